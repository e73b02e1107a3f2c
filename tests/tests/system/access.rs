//! Who may do what.

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

const PASSWORD: &str = "correct horse battery";

/// Two projects, each with a log and an agent of its own.
fn two_teams() -> (Server, [Agent; 2]) {
    let server = Server::serve(&Store::Embedded);
    let agents = ["shop", "bank"].map(|team| {
        let agent = Agent::join(&format!("{team}1"), &server);
        append(agent.path(&format!("{team}.log")), format!("{team}_field=1 level=info\n"));
        server.run(&format!(
            "logs add {team}/app --path {} --agents name={team}1",
            agent.path(&format!("{team}.log"))
        ));
        agent
    });
    server.settle();
    (server, agents)
}

fn token(server: &Server, name: &str, options: &str) -> String {
    server.run(&format!("tokens create {name} {options}")).trim().into()
}

fn sign_in(server: &Server, name: &str, password: &str) -> Reply {
    server.anonymous().send_json("POST", "/api/v1/session", &json!({"name": name, "password": password}))
}

/// A well-formed request about the project `shop`, which changes nothing that a later one needs.
fn request(method: &str, route: &str, position: &str, file: &str) -> (String, Option<Value>) {
    let name = route.strip_prefix("/api/v1/").unwrap_or(route);
    let (rest, body) = match (method, name) {
        ("get", "tail" | "search" | "stats" | "mail" | "download" | "fields" | "archive") => {
            ("?log=shop/app".into(), None)
        }
        ("get", "show") => (format!("?position={position}"), None),
        ("get", "browse") => ("?agent=shop1".into(), None),
        ("post", "import") => {
            (format!("?log=shop/app&path=a&id={}", "0".repeat(64)), Some(json!("not its hash")))
        }
        ("post", "restore") => ("?log=shop/app".into(), Some(json!("no archive"))),
        ("post", "logs") => (String::new(), Some(json!({"name": "shop/app", "paths": ["/a"]}))),
        ("post", "apply") => (String::new(), Some(json!({"logs": [{"name": "shop/new"}], "dry_run": true}))),
        ("post", "preview") => (String::new(), Some(json!({"agent": "shop1", "path": file}))),
        ("post" | "patch", _) => (String::new(), Some(json!({}))),
        _ => (String::new(), None),
    };
    let subject = match (method, name.starts_with("logs/")) {
        ("delete", true) => "shop%2Fspare",
        (_, true) => "shop%2Fapp",
        _ => "absent",
    };
    (route.replace("{name}", subject) + &rest, body)
}

#[test]
fn every_route_against_every_role() {
    let (server, agents) = two_teams();
    let position = column(&server.json("tail shop/app"), "position").remove(0);
    // Each caller, with the roles that let them through on a log of `shop`.
    let callers = [
        (None, "none"),
        (Some("wrong".into()), "none"),
        (Some(token(&server, "a", "--role read --project shop")), "none read"),
        (Some(token(&server, "b", "--role read")), "none read all-projects"),
        (Some(token(&server, "c", "--role admin --project shop")), "none read admin"),
        (Some(token(&server, "d", "--role admin")), "none read all-projects admin owner"),
        (Some(token(&server, "w", "--role write --log shop/app")), "none write"),
    ];
    let outsider = server.anonymous().bearer(&token(&server, "e", "--role admin --project bank"));
    let contract = server.anonymous().get("/api/v1/openapi.json").json();
    let mut routes = 0;
    for (route, methods) in contract["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            routes += 1;
            let need = if operation["x-all-projects"] == true {
                "all-projects"
            } else {
                operation["x-role"].as_str().unwrap()
            };
            let (path, body) = request(method, route, &position, &agents[0].path("shop.log"));
            let call = |http: &Http| {
                server.http().send_json("POST", "/api/v1/logs", &json!({"name": "shop/spare"}));
                match &body {
                    Some(body) => http.send_json(&method.to_uppercase(), &path, body),
                    None => http.send(&method.to_uppercase(), &path, b""),
                }
            };
            let writer = server.anonymous().bearer(callers[6].0.as_ref().unwrap());
            let owners = call(&if need == "write" { writer } else { server.http() }).status;
            assert!(
                ![401, 403].contains(&owners) && owners < 500,
                "{method} {path} gives the owner {owners}"
            );
            for (token, roles) in &callers {
                let reply = call(&token.iter().fold(server.anonymous(), |http, token| http.bearer(token)));
                let expected = match roles.split(' ').any(|role| role == need) {
                    true => owners,
                    false if *roles == "none" => 401,
                    false => 403,
                };
                assert_eq!(reply.status, expected, "{method} {path} as {roles:?}: {}", reply.text());
            }
            let is_about_shop = path.contains("log=shop")
                || path.contains("shop%2F")
                || path.contains("position=")
                || body.iter().any(|body| body.to_string().contains("\"shop/"));
            if is_about_shop {
                let reply = call(&outsider);
                assert!(
                    [403, 404].contains(&reply.status),
                    "{method} {path} from outside: {} {}",
                    reply.status,
                    reply.text()
                );
            }
        }
    }
    assert!(routes > 30);
}

#[test]
fn a_reader_sees_nothing_of_other_projects() {
    let (server, mut agents) = two_teams();
    agents[1].kill();
    let token = token(&server, "reader", "--role read --project shop");
    let (reader, http) = (server.cli_as(&token), server.anonymous().bearer(&token));
    let commands = [
        "logs list",
        "logs export",
        "agents list",
        "status --json",
        "tail * --json",
        "search * --json",
        "stats * --by @log",
        "download *",
    ];
    let paths = ["/api/v1/overview", "/api/v1/fields?log=*"];
    let readings = |cli: &Cli, http: &Http| {
        commands
            .iter()
            .map(|command| cli.run(command))
            .chain(paths.iter().map(|path| http.get(path).text()))
            .collect::<Vec<_>>()
    };
    for (owners, readers) in readings(&server, &server.http()).iter().zip(readings(&reader, &http)) {
        assert!(
            owners.contains("bank") && readers.contains("shop") && !readers.contains("bank"),
            "{owners}\n{readers}"
        );
    }
    reader.run("status --check");
    let refusal = |log: &str| reader.attempt(&format!("tail {log}")).refused(&[]).stderr.replace(log, "LOG");
    assert_eq!(refusal("bank/app"), refusal("bank/absent"));
    let event = server.json("tail bank/app");
    reader.attempt(&format!("show {}", column(&event, "position")[0])).refused(&[]);
    assert!(
        !reader.attempt(&format!("tail * --after {}", column(&event, "cursor")[0])).text().contains("bank")
    );
}

#[test]
fn revoking_ends_open_tails_and_sessions() {
    let mut rig = Rig::new();
    rig.write(1);
    rig.check();
    let server = &rig.server;
    server.feed("users add dev --role read --password-stdin", PASSWORD).ok();
    let session = sign_in(server, "dev", PASSWORD).json()["token"].as_str().unwrap().to_owned();
    for (secret, revocation) in
        [(token(server, "ci", "--role read"), "tokens revoke ci"), (session, "users remove dev")]
    {
        let mut tail = server.cli_as(&secret).spawn("tail app -f", &server.path("tail"));
        check_followed(&tail, &rig.lines);
        server.run(revocation);
        assert_eq!(tail.wait_for_exit().code(), Some(1));
        assert_eq!(server.anonymous().bearer(&secret).get("/api/v1/logs").status, 401);
    }
    let audit = server.run("audit --json");
    assert!(["ci", "dev", "app", "owner"].iter().all(|name| audit.contains(name)), "{audit}");
}

#[test]
fn a_password_signs_in_and_no_secret_is_stored() {
    let mut server = Server::serve(&Store::Embedded);
    server.feed("users add ops --role admin --password-stdin", PASSWORD).ok();
    let (user, login) = (Cli::new(&server.path("home")), format!("login {} --user ops", server.url()));
    user.feed(&login, "not the password").refused(&["password"]);
    user.feed(&login, PASSWORD).ok();
    let (token, invite) = (token(&server, "ci", "--role read"), server.invite());
    server.start();
    user.run("logs add app --path /var/log/app.log");
    assert!(server.run("audit --limit 1 --json").contains("ops"));
    for file in files_below(&server.data) {
        let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        for secret in [PASSWORD, &token, invite.rsplit(',').next().unwrap()] {
            assert!(!content.contains(secret), "{file:?} holds {secret}");
        }
    }
    user.run("logout");
    user.attempt("logs list").refused(&[]);
}

#[test]
fn a_cookie_alone_changes_nothing() {
    let server = Server::serve(&Store::Embedded);
    let reply = server.anonymous().send_json("POST", "/api/v1/session", &json!({"token": server.token()}));
    let cookie = reply.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"), "{cookie}");
    let browser = server.anonymous().header("cookie", cookie.split(';').next().unwrap());
    let add = |http: Http| http.send_json("POST", "/api/v1/logs", &json!({"name": "app"})).status;
    assert_eq!(browser.get("/api/v1/logs").status, 200);
    assert_eq!(add(browser.clone()), 403);
    let foreign = browser
        .clone()
        .header("origin", "https://other.example")
        .header("access-control-request-method", "POST");
    assert_eq!(foreign.send("OPTIONS", "/api/v1/logs", b"").header("access-control-allow-origin"), "");
    assert_eq!(add(browser.header("x-logweir", "1")), 201);
}

#[test]
fn failed_sign_ins_are_limited() {
    let server = Server::serve(&Store::Embedded);
    for name in ["dev", "ops"] {
        server.feed(&format!("users add {name} --role read --password-stdin"), PASSWORD).ok();
    }
    (0..10).for_each(|_| assert_eq!(sign_in(&server, "dev", "a mistake").status, 401));
    assert_eq!(sign_in(&server, "dev", PASSWORD).status, 429);
    assert_eq!(sign_in(&server, "ops", PASSWORD).status, 200);
}

#[test]
fn only_a_trusted_proxy_signs_users_in() {
    for (network, expected) in [("127.0.0.1/32", 200), ("127.0.0.9/32", 401)] {
        let server = Server::new("serve", &Store::Embedded);
        let config = put(
            server.path("config.toml"),
            format!("proxy_header = \"X-User\"\ntrusted_proxies = [\"{network}\"]\n"),
        );
        let server = server.options(&format!("--config {config}")).started();
        server.run("users add dev --role read");
        let status = |name| server.anonymous().header("x-user", name).get("/api/v1/logs").status;
        assert_eq!([status("dev"), status("stranger")], [expected, 401]);
    }
}
