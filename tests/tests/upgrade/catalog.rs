//! Settings, users, tokens and invites from the old version.

use logweir_tests::{Agent, Reply, Server, append};
use serde_json::json;

use crate::answers::{Answers, text};
use crate::site::{Backend, Site};

on_every_backend!(settings_and_access_are_kept);

const PASSWORD: &str = "correct horse battery";

fn sign_in(server: &Server, password: &str) -> Reply {
    server.anonymous().send_json("POST", "/api/v1/session", &json!({"name": "ann", "password": password}))
}

fn settings_and_access_are_kept(backend: &Backend) {
    let mut site = Site::old(backend);
    let file = site.agent.path("shop.log");
    append(&file, "paid with card-1234\n");
    site.add_log("shop/app", "shop.log", "--mask 'card-[0-9]+' --retain 90d --max-size 1GB --ack stored");
    site.add_log("bank/app", "bank.log", "--format logfmt --index user --agents name=web1 --exclude '/x/*'");
    site.server.run("logs pause bank/app");
    site.settle();
    site.server.feed("users add ann --role read --project shop --password-stdin", PASSWORD).ok();
    let session = text(&sign_in(&site.server, PASSWORD).json(), "token").to_owned();
    let reader = site.server.run("tokens create reader --role read --project shop");
    let admin = site.server.run("tokens create admin --role admin");
    let revoked = site.server.run("tokens create revoked --role admin");
    site.server.run("tokens revoke revoked");
    let invite = site.server.invite();
    let masked = site.server.download("shop/app");
    assert!(masked.starts_with(b"paid with ") && !masked.ends_with(b"1234\n"));
    let mut answers = Answers::default();
    for command in ["logs list", "users list", "tokens list", "audit"] {
        answers.note(&site.server, command);
    }

    site.upgrade(|| append(&file, "paid with card-1234\n"));
    let server = &site.server;
    answers.check(server);
    assert_eq!(sign_in(server, "not the password").status, 401);
    let new_session = text(&sign_in(server, PASSWORD).json(), "token").to_owned();
    for token in [&session, &new_session, &reader] {
        let cli = server.cli_as(token);
        assert_eq!(cli.download("shop/app"), masked.repeat(2));
        cli.attempt("download bank/app").refused(&["bank/app"]);
        cli.attempt("logs pause shop/app").refused(&[]);
    }
    server.cli_as(&admin).run("logs resume bank/app");
    assert_eq!(server.anonymous().bearer(revoked.trim()).get("/api/v1/logs").status, 401);
    Agent::new("web2", &invite).connected(server);
}
