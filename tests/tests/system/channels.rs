//! Notifications reach a real Alertmanager, a real SMTP server, and a receiver that stands in for Slack.

use std::process::Command;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::alerts::{Shop, line};
use crate::rig::*;

const HOSTILE: &str = "<!channel> =?utf-8?q?x?= \\r\\nBcc: spy@example.com";

#[test]
fn a_redirect_is_not_followed_and_no_url_is_shown_again() {
    let shop = Shop::new(&Store::Embedded);
    let elsewhere = Receiver::start();
    shop.run("channels test hook");
    assert_eq!(shop.hook.wait_for("logweir/test", &["firing"])["condition"], "this is a test");
    shop.hook.answer_with(&format!("307 Moved\r\nlocation: {}", elsewhere.url));
    let refusal = shop.attempt("channels test hook").refused(&["307", "not followed"]).stderr;
    assert_eq!(elsewhere.bodies().len(), 0);

    shop.run(&format!("channels add closed --slack http://{}/secret-path", free_address()));
    let failure = shop.attempt("channels test closed").refused(&["refused"]).stderr;
    shop.alert("shop/errors", "level=error --when count>0");
    let shown =
        ["channels list", "channels list --json", "audit", "logs export"].map(|command| shop.run(command));
    assert!(
        ![shown.concat(), refusal, failure, shop.rig.server.process().log()].concat().contains("secret-path")
    );
    for (address, cause) in [
        ("--webhook example.com/x", "not a URL"),
        ("--email nobody", "not a mail address"),
        ("--email a@example.com", "[smtp]"),
    ] {
        shop.attempt(&format!("channels add bad {address}")).refused(&[cause]);
    }
}

#[test]
fn slack_is_told_of_firing_and_resolving_with_log_text_as_plain_text() {
    let (shop, slack) = (Shop::new(&Store::Embedded), Receiver::start());
    shop.run(&format!("channels add slack --slack {}", slack.url));
    shop.alert("shop/errors", "level=error --by message --when count>0 --over 10m --notify slack");
    shop.write(line("error", "pay", HOSTILE));
    let message = |at: usize| wait_for("the message", || slack.bodies().get(at).cloned());
    let firing = message(0);
    assert!(firing["text"].as_str().unwrap().to_lowercase().contains("firing"), "{firing}");
    let blocks = firing["blocks"].as_array().unwrap();
    let with_log_text =
        Vec::from_iter(blocks.iter().filter(|block| block.to_string().contains("&lt;!channel&gt;")));
    assert!(!with_log_text.is_empty() && !firing.to_string().contains("<!channel>"), "{firing}");
    assert!(with_log_text.iter().all(|block| block["text"]["type"] == "plain_text"), "{firing}");

    shop.run("alerts set shop/errors --when count>5");
    assert!(message(1)["text"].as_str().unwrap().to_lowercase().contains("resolved"));
}

#[test]
fn alertmanager_has_the_alert_through_a_kill_until_it_resolves() {
    let mut shop = Shop::new(&Store::Embedded);
    let (address, server) = (free_address(), &shop.rig.server);
    shop.run(&format!("channels add manager --alertmanager http://{address}"));
    shop.alert("shop/errors", "level=error --by route,@agent --when count>0 --over 10m --notify manager");
    shop.write([line("error", "pay", HOSTILE), line("error", "cart", "lost")].concat());
    shop.wait_for("shop/errors", |alert| alert["trouble"].to_string().contains("cannot notify manager"));

    let config = put(server.path("manager.yml"), "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    let mut command = Command::new("prometheus-alertmanager");
    command.args(words(&format!(
        "--config.file={config} --storage.path={} --web.listen-address={address} --cluster.listen-address=",
        server.path("manager").display()
    )));
    let log = server.path("manager.log");
    shop.rig.server.kill();
    let _manager = Process::spawn(&mut command, &log);
    wait_until("Alertmanager to listen", || std::net::TcpStream::connect(&address).is_ok());
    shop.rig.server.start();
    let active = |count| {
        let all = || Http::new(&format!("http://{address}")).get("/api/v2/alerts").json().as_array().cloned();
        wait_for("Alertmanager's alerts", || all().filter(|all| all.len() == count))
    };
    let pay = active(2).into_iter().find(|alert| alert["labels"]["route"] == "pay").unwrap();
    assert_eq!(pay["labels"], json!({"alertname": "shop/errors", "agent": "web1", "route": "pay"}));
    assert!(pay["annotations"]["examples"].as_str().unwrap().contains(HOSTILE), "{pay}");

    shop.run("alerts set shop/errors shop/app level=error route=pay");
    active(1);
    shop.run("alerts remove shop/errors");
    active(0);
}

#[test]
fn mail_goes_over_tls_through_a_kill_and_log_text_adds_no_header() {
    for tls in ["starttls", "implicit"] {
        let mut server = Server::new("serve", &Store::Embedded);
        let certified = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let certificate = put(server.path("smtp.pem"), certified.cert.pem());
        let key = put(server.path("smtp.key"), certified.signing_key.serialize_pem());
        let port = free_address().rsplit(':').next().unwrap().to_owned();
        let (path, log) = (server.path("server.toml"), server.path("smtp.log"));
        let settings = |ca: &str, password: &str| {
            let table =
                format!("host = '127.0.0.1'\nport = {port}\ntls = '{tls}'\n{ca}\nfrom = 'logs@example.com'");
            put(
                &path,
                format!(
                    "public_url = 'https://logs.example.com/'\n[smtp]\n{table}\nusername = 'logs'\npassword = '{password}'"
                ),
            )
        };
        server = server.options(&format!("--config {}", settings("", "sesame")));
        let mut command = Command::new("node");
        let smtp = Process::spawn(
            command.arg(checkout().join("tests/peers/smtp.mjs")).args([&port, &certificate, &key, tls]),
            &log,
        );
        smtp.wait_for_log("listening");

        let mut shop = Shop::on(Rig::on(server.started()));
        shop.run("channels add mail --email oncall@example.com");
        shop.attempt("channels test mail").refused(&["certificate"]);
        let ca = format!("ca = '{certificate}'");
        settings(&ca, "wrong");
        shop.rig.server.start();
        shop.alert("shop/errors", "level=error --by message --when count>0 --over 10m --notify mail");
        shop.write(line("error", "pay", HOSTILE));
        shop.wait_for("shop/errors", |alert| alert["trouble"].to_string().contains("wrong password"));

        settings(&ca, "sesame");
        shop.rig.server.start();
        let got: Value =
            wait_for("the mail", || smtp.log().lines().find_map(|line| serde_json::from_str(line).ok()));
        assert_eq!((&got["secure"], &got["to"]), (&json!(true), &json!(["oncall@example.com"])));
        let (head, body) = got["mail"].as_str().unwrap().split_once("\r\n\r\n").unwrap();
        assert!(
            head.contains("Subject: [firing] shop/errors: message=")
                && !head.contains("\nBcc")
                && !head.contains("=?utf-8?q?x"),
            "{head}"
        );
        assert!(body.replace("=\r\n", "").contains("https://logs.example.com/?view"), "{body}");
    }
}
