//! Changing users, groups from a proxy, invites, agents' projects, and a renewed certificate. The page's tests sign in
//! through a real OpenID provider.

use std::fs;
use std::process::Command;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

fn with_logs(options: &str) -> Server {
    let server = Server::new("serve", &Store::Embedded).options(options).started();
    for log in ["shop/app", "bank/app"] {
        server.feed(&format!("import {log} -"), "a line\n").ok();
    }
    server
}

fn logs(cli: &Cli) -> Vec<String> {
    column(&cli.json("logs list"), "name")
}

#[test]
fn a_users_role_projects_and_password_can_be_changed() {
    let server = with_logs("");
    let password = server.run("users add dev --role read --project shop");
    let (user, login) = (Cli::new(&server.path("home")), format!("login {} --user dev", server.url()));
    user.feed(&login, &password).ok();
    server.run("users set dev --role admin");
    user.run("logs pause shop/app");
    assert_eq!(logs(&user), ["shop/app"]);
    server.run("users set dev --project bank");
    assert_eq!(logs(&user), ["bank/app"]);
    server.run("users set dev --all-projects --role read");
    assert_eq!(logs(&user).len(), 2);
    server.attempt("users set dve --role read").refused(&["no user"]);

    user.feed("users password", "not the old one\nmy own password\n").refused(&["old password is wrong"]);
    user.feed("users password", format!("{password}my own password\n")).ok();
    assert_eq!(logs(&user).len(), 2);
    user.attempt("users password dev").refused(&["not allowed"]);
    user.feed(&login, "my own password").ok();
    let reset = server.run("users password dev");
    user.attempt("logs list").refused(&["sign in again"]);
    user.feed(&login, reset).ok();
    server.attempt("users password").refused(&["owner has no password"]);
}

#[test]
fn a_proxy_gives_groups_and_may_pass_on_a_token_of_its_own() {
    let server = with_logs("--proxy-header X-User --proxy-groups-header X-Groups --trusted-proxy 127.0.0.1");
    server.run("groups add 'Shop Admins/eu' --role admin --project shop");
    server.run("groups add staff --role read");
    let member = |groups: &str| {
        let http = server.anonymous().header("x-user", "ann@example.com").header("x-groups", groups);
        http.header("x-logweir", "1").bearer("eyJhbGciOiJSUzI1NiJ9.e30.c2ln")
    };
    let seen = |groups| column(member(groups).get("/api/v1/logs").json()["logs"].as_array().unwrap(), "name");
    assert_eq!(seen("guests, Shop Admins/eu"), ["shop/app"]);
    let both = "staff,Shop Admins/eu";
    assert_eq!(seen(both).len(), 2);
    let pause = |log: &str| {
        member(both).send_json("PATCH", &format!("/api/v1/logs/{log}"), &json!({"paused": true})).status
    };
    assert_eq!(
        [pause("shop/app"), pause("bank/app"), member(both).get("/api/v1/users").status],
        [200, 404, 403]
    );
    assert_eq!(server.json("audit --limit 1")[0]["kind"], "person");

    server.run("groups remove 'Shop Admins/eu'");
    for groups in ["Shop Admins/eu", ""] {
        let refusal = member(groups).get("/api/v1/search?log=*");
        assert!(
            refusal.status == 403 && refusal.text().contains("signed in as ann@example.com"),
            "{}",
            refusal.text()
        );
    }
    let with_token = server.http().header("x-user", "ann@example.com");
    assert_eq!(with_token.get("/api/v1/session").json()["name"], "owner");
}

#[test]
fn a_revoked_machine_stays_out_and_can_be_forgotten() {
    let server = Server::serve(&Store::Embedded);
    let invite = server.invite();
    let mut agent = Agent::new("web1", &invite).connected(&server);
    let stays = Agent::new("web2", &invite).connected(&server);
    let listed = &server.json("agents invites")[0];
    assert_eq!(json!([listed["state"], listed["agents"]]), json!(["valid", 2]));
    server.attempt("agents forget web1").refused(&["revoke it first"]);
    let warning = server.attempt("agents revoke web1").ok().stderr;
    assert!(warning.contains(&format!("agents withdraw {}", listed["id"].as_str().unwrap())), "{warning}");
    agent.process_mut().wait_for_exit();
    server.run("agents forget web1");
    assert_eq!(column(&server.json("agents list"), "name"), ["web2"]);
    Outcome::of(&mut agent.command(), b"").refused(&["was revoked"]);

    server.run(&format!("agents withdraw {invite}"));
    assert_eq!(server.json("agents invites")[0]["state"], "withdrawn");
    Outcome::of(&mut Agent::new("web3", &invite).command(), b"").refused(&["withdrawn"]);
    server.attempt("agents withdraw 0123456789ab").refused(&["no such invite"]);
    assert!(server.is_connected(&stays.name));
    agent.invite = server.invite();
    agent.connected(&server);
}

#[test]
fn an_admin_cannot_browse_or_collect_from_another_teams_agent() {
    let mut rig = Rig::bare();
    rig.write(1);
    let token = rig.server.run("tokens create shop --role admin --project shop");
    let (admin, http) = (rig.server.cli_as(&token), rig.server.anonymous().bearer(token.trim()));
    let preview = json!({"agent": "web1", "path": rig.file});
    let looks = || {
        [
            http.get("/api/v1/browse?agent=web1").status,
            http.send_json("POST", "/api/v1/preview", &preview).status,
        ]
    };
    admin.run(&format!("logs add shop/app --path {}", rig.file));
    assert_eq!((looks(), rig.stored("shop/app").lines().count()), ([200, 200], 1));

    let warning = rig.server.attempt("agents set web1 --project bank").ok().stderr;
    assert!(warning.contains("no longer collects log shop/app"), "{warning}");
    rig.add("bank/app", "app.log", "");
    wait_for_lines(&rig.server, "bank/app", &rig.lines);
    rig.write(1);
    // Nor does it get its invite's projects back by losing its state.
    rig.kill_agent();
    fs::remove_dir_all(&rig.agent.state).unwrap();
    rig.agent.start();
    assert_eq!(["bank/app", "shop/app"].map(|log| rig.stored(log).lines().count()), [2, 1]);
    assert_eq!((looks(), admin.json("agents list").len()), ([404, 404], 0));
    // Nor by being revoked, and joining with an invite for all projects.
    rig.kill_agent();
    rig.server.run("agents revoke web1");
    rig.agent.invite = rig.server.invite();
    rig.agent.start();
    rig.agent.wait_connected(&rig.server);
    assert_eq!(looks(), [404, 404]);
    rig.server.run("agents set web1 --all-projects");
    wait_for_lines(&rig.server, "shop/app", &rig.lines);
}

#[test]
fn a_renewed_certificate_is_taken_up_without_a_restart() {
    let server = Server::new("serve", &Store::Embedded);
    let [chain, key, new_chain, new_key] =
        ["chain", "key", "new-chain", "new-key"].map(|name| server.path(name));
    for (chain, key) in [(&chain, &key), (&new_chain, &new_key)] {
        let mut openssl = Command::new("openssl");
        openssl
            .args(words("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=logs -out"));
        Outcome::of(openssl.arg(chain).arg("-keyout").arg(key), b"").ok();
    }
    let server =
        server.options(&format!("--tls-cert {} --tls-key {}", chain.display(), key.display())).started();
    let old_chain = put(server.path("old-chain"), fs::read(&chain).unwrap());
    let is_trusted_by =
        |ca: &str| server.cli_as(&server.token()).env("LOGWEIR_CA", ca).attempt("logs list").succeeded();
    fs::copy(&new_chain, &chain).unwrap();
    wait_until("the half-renewed pair to be noticed", || {
        assert!(is_trusted_by(&old_chain));
        server.process().log().contains("keeping the old certificate")
    });
    fs::copy(&new_key, &key).unwrap();
    wait_until("the new certificate", || is_trusted_by(new_chain.to_str().unwrap()));
    assert!(!is_trusted_by(&old_chain));
}
