//! Pushes: lines, OTLP, Loki's API and Elasticsearch's.

use std::io::Write;
use std::process::Command;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

on_both_stores!(real_clients_deliver_and_nothing_acknowledged_is_lost, sent_events_are_read_like_any_others);

const LOKI: &str = "/loki/api/v1/push";

fn write_token(server: &Server, name: &str, log: &str) -> String {
    server.run(&format!("tokens create {name} --role write --log {log}")).trim().into()
}

fn sender(server: &Server, log: &str) -> Http {
    server.anonymous().bearer(&write_token(server, "shipper", log))
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn raws(server: &Cli, what: &str) -> Vec<String> {
    column(&server.json(&format!("search {what} --oldest-first")), "raw")
}

fn real_clients_deliver_and_nothing_acknowledged_is_lost(store: &Store) {
    let mut server = Server::serve(store);
    let clients = ["otlp-protobuf", "otlp-json", "pino-loki", "elasticsearch"];
    for client in clients {
        let token = write_token(&server, client, &format!("shop/{client}"));
        let mut node = Command::new("node");
        node.arg(checkout().join("tests/peers/send.mjs")).args([client, &server.url(), &token, "700"]);
        Outcome::of(&mut node, b"").ok();
    }
    server.start();
    server.settle();
    for client in clients {
        let rows = server.json(&format!("stats shop/{client} level=error --distinct n --sum n --by @agent"));
        assert_eq!(
            json!([rows[0]["count"], rows[0]["sum_n"], rows[0]["@agent"]]),
            json!([700, 699 * 350, client])
        );
        let label = if client == "elasticsearch" { "index" } else { "app" };
        let found = server.json(&format!("search shop/{client} 'n=7 @label.{label}=shop'"));
        let text = "order 7 said \"no\"\n  at C:\\shop";
        assert_eq!(
            (&found[0]["time"], &found[0]["fields"]["message"]),
            (&json!("2026-01-02T03:04:05.678Z"), &json!(text))
        );
        // pino's own line is JSON.
        if client != "pino-loki" {
            assert_eq!(raws(&server, &format!(r#"shop/{client} '"7 said \"no\""'"#)), [text], "{client}");
        }
    }
    assert_eq!(column(&server.status("sender"), "protocol"), ["elasticsearch", "otlp", "otlp", "loki"]);
}

fn loki_body(lines: &[(&str, Value)]) -> Value {
    let values = lines
        .iter()
        .zip(1..)
        .map(|((line, fields), n)| json!([format!("17672256{n:02}123456789"), line, fields]));
    json!({ "streams": [{ "stream": { "app": "shop", "owner": "card 4111" }, "values": Vec::from_iter(values) }] })
}

fn sent_events_are_read_like_any_others(store: &Store) {
    let server = Server::serve(store);
    let http = sender(&server, "app");
    server.run(r"logs set app --mask 'card \d+' --mask ^secret:");
    let tail = server.spawn("tail app -f -n 100", &server.path("tail"));
    let access = r#"192.0.2.1 - - [02/Jan/2024:03:04:05 +0100] "GET /a HTTP/1.1" 503 12"#;
    let lines = [
        ("secret: paid with card 4111", json!({ "note": "card 4111", "trace_id": "7f3a" })),
        (access, json!({})),
        ("failed\n\u{1e}1767225600000000 forged=1\tline", json!({ "level": "WARNING" })),
    ];
    assert_eq!(http.send_json("POST", LOKI, &loki_body(&lines)).status, 204);
    let texts = ["*** paid with ***", access, "failed\n \u{1e}1767225600000000 forged=1\tline"];
    wait_until("the tail to show them", || tail.log().contains(&(texts.join("\n") + "\n")));

    let check = |log: &str| {
        server.settle();
        assert_eq!(String::from_utf8(server.download(log)).unwrap(), texts.join("\n") + "\n");
        let events = server.json(&format!("search {log} --oldest-first"));
        assert_eq!(column(&events, "time"), [1, 2, 3].map(|n| format!("2026-01-01T00:00:0{n}.123456Z")));
        assert_eq!(events[0]["path"], r#"loki{app="shop",owner="***"}"#);
        assert_eq!(events[0]["fields"], json!({ "note": "***", "trace_id": "7f3a", "message": texts[0] }));
        for (query, expected) in [
            ("7f3a", &texts[..1]),
            ("status>=500 path=/a", &texts[1..2]),
            ("level=warn", &texts[2..]),
            ("/^failed$/ @label.app=shop", &texts[2..]),
            ("trace_id", &[]),
            ("*601123*", &[]),
        ] {
            assert_eq!(raws(&server, &format!("{log} '{query}'")), expected, "{log}: {query}");
        }
    };
    check("app");
    server.run("logs reindex app");
    check("app");
    let archive = server.path("app.zst").display().to_string();
    server.run(&format!("archive app --output {archive}"));
    server.run(&format!("restore {archive} --as restored"));
    check("restored");
    assert_eq!(
        count(&server, "app @arrived=2026-01-01T00:00:00Z..2999-01-01T00:00:00Z"),
        3,
        "alerts see them"
    );
    assert_eq!(column(&server.json("patterns app 7f3a"), "example"), texts[..1]);

    // What the log is told later applies to bodies, and leaves times alone.
    server.run(r"logs set app --mask '\d{3,}' --pattern '^(?P<verb>[a-z]+)$'");
    let failed = &server.json("search app verb=failed")[0];
    assert_eq!(
        (&failed["time"], &failed["fields"]["level"]),
        (&json!("2026-01-01T00:00:03.123456Z"), &json!("warn"))
    );
    assert_eq!(server.json("search app trace_id=7f3a")[0]["unparsed"], true);
}

#[test]
fn lines_are_read_as_a_file_is_and_a_key_makes_a_repeat_harmless() {
    let mut server = Server::serve(&Store::Embedded);
    let http = sender(&server, "app");
    let push = |key: &str, body: &[u8]| {
        http.clone().header("idempotency-key", key).send("POST", "/api/v1/push", body)
    };
    let trace = "2026-01-02 03:04:05,678 ERROR [main] shop.Cart - failed\njava.io.IOException: no\n\tat a.B.c(B.java:1)";
    assert_eq!(push("a", trace.as_bytes()).json(), json!({ "log": "app", "lines": 3, "repeated": false }));
    let zipped = http.clone().header("content-encoding", "gzip").header("content-type", "application/json");
    assert_eq!(zipped.send("POST", "/api/v1/push", &gzip(br#"[{"user": 7}, {"user": 8}]"#)).status, 200);
    let racers = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| push("b", b"once\n").json()["repeated"] == true))
            .map(|racer| racer.join().unwrap())
    });
    assert_eq!(racers.iter().filter(|repeated| !**repeated).count(), 1);
    // The first start finds the key in the hourly file, and the second in the snapshot.
    for _ in 0..2 {
        server.start();
        assert_eq!(push("a", trace.as_bytes()).json()["repeated"], true);
        server.run("logs reindex app");
    }
    assert_eq!(push("a", b"other").status, 422);
    server.settle();
    assert_eq!(raws(&server, "app"), [trace, r#"{"user": 7}"#, r#"{"user": 8}"#, "once"]);
    assert_eq!((count(&server, "app user>7"), count(&server, "app level=error")), (1, 1));
}

#[test]
fn a_push_that_a_crash_or_the_disk_cuts_short_is_stored_once_when_it_is_repeated() {
    for fault in ["write:1:crash", "sync:1:crash", "sync:1:outage", "write:1:fail", "sync:1:fail"] {
        let mut server = Server::serve(&Store::Embedded);
        let token = write_token(&server, "shipper", "app");
        server.env.push(("LOGWEIR_FAULT".into(), fault.into()));
        server.start();
        let body = noise(6000);
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--oauth2-bearer", &token, "--header", "Idempotency-Key: 1"]);
        curl.args(["--data-binary", "@-", &format!("{}/api/v1/push", server.url())]);
        assert!(!Outcome::of(&mut curl, body.as_bytes()).succeeded(), "{fault}");
        server.env.clear();
        server.start();
        Outcome::of(&mut curl, body.as_bytes()).ok();
        server.settle();
        assert!(server.download("app") == body.as_bytes(), "{fault}");
    }
}

#[test]
fn each_protocol_refuses_in_its_own_way_and_keeps_the_good_events() {
    let server = Server::serve(&Store::Embedded);
    let http = sender(&server, "app");
    let json = http.clone().header("content-type", "application/json");

    let records = json!([{ "body": { "stringValue": "otlp" } }, { "timeUnixNano": "soon" }]);
    let reply = http.send_json(
        "POST",
        "/v1/logs",
        &json!({ "resourceLogs": [{ "scopeLogs": [{ "logRecords": records }] }] }),
    );
    assert_eq!((reply.status, &reply.json()["partialSuccess"]["rejectedLogRecords"]), (200, &json!("1")));
    let reply =
        http.send_json("POST", LOKI, &json!({ "streams": [{ "values": [["0", "loki"], ["x", "y"]] }] }));
    assert!(reply.status == 400 && reply.text().contains("bad time"), "{}", reply.text());
    let reply = json.send(
        "PUT",
        "/shop/_bulk?refresh=true",
        b"{\"index\":{}}\n[]\n{\"index\":{}}\n{\"log\":\"bulk\\n\"}\n",
    );
    let statuses = [0, 1].map(|at| reply.json()["items"][at]["index"]["status"].clone());
    assert_eq!((&reply.json()["errors"], json!(statuses)), (&json!(true), json!([400, 201])));

    let bomb = gzip(&vec![b'\n'; (64 << 20) + 1]);
    let zipped = json.clone().header("content-encoding", "gzip");
    for path in ["/api/v1/push", "/v1/logs", LOKI, "/_bulk"] {
        let status = |http: &Http, body: &[u8]| http.send("POST", path, body).status;
        assert_eq!([status(&zipped, &bomb), status(&zipped, b"plain")], [413, 400], "{path}");
        assert_eq!(status(&json.clone().header("content-encoding", "br"), b"{}"), 415, "{path}");
        assert_eq!(
            [status(&json.clone().bearer("wrong"), b"{}"), status(&server.http(), b"{}")],
            [401, 403],
            "{path}"
        );
    }
    assert!(json.send("POST", "/v1/logs", b"{").json()["message"].as_str().unwrap().contains("bad JSON"));
    assert_eq!(http.clone().header("content-type", "text/plain").send("POST", "/v1/logs", b"x").status, 415);
    assert!(http.send("POST", LOKI, br#"{"streams": []}"#).text().contains("Content-Type"));
    assert_eq!(json.send("POST", "/_bulk", b"nonsense\n").json()["status"], 400);

    server.run("logs pause app");
    let reply = http.send("POST", "/api/v1/push", b"later");
    assert_eq!((reply.status, reply.header("retry-after")), (503, "1"));
    server.run("logs resume app");
    server.settle();
    assert_eq!(raws(&server, "app"), ["otlp", "loki", "bulk"]);
    assert!(server.attempt("status").ok().stderr.contains("a push of shipper was refused"));
    server.attempt("logs remove app").ok();
    assert_eq!(http.send("POST", "/api/v1/push", b"gone").status, 404);
}

#[test]
fn one_document_is_taken_like_an_item_of_a_bulk() {
    let server = Server::serve(&Store::Embedded);
    let http = sender(&server, "app");
    for (path, body) in [
        ("/system/events", r#"{"message":"of rsyslog","facility":"local0"}"#),
        ("/shop/_doc?refresh=true", "{\r\n  \"order\": 7\r\n}\r\n"),
    ] {
        let reply = http.send("POST", path, body.as_bytes());
        assert_eq!((reply.status, &reply.json()["result"]), (201, &json!("created")), "{path}");
    }
    for body in ["", "[1]", "{}\n{}"] {
        assert_eq!(http.send("POST", "/shop/_doc", body.as_bytes()).json()["status"], 400, "{body}");
    }
    assert_eq!(count(&server, "app"), 2);
    assert_eq!(raws(&server, "app '@label.index=system facility=local0'"), ["of rsyslog"]);
    assert_eq!(count(&server, "app '@label.index=shop order=7'"), 1);
}

#[test]
fn a_push_to_a_wrong_path_is_listed_among_its_senders_refusals() {
    let server = Server::serve(&Store::Embedded);
    let http = sender(&server, "app");
    let listed = || server.status("sender").remove(0);
    http.send("PUT", "/_index_template/logs", b"{}");
    http.get("/nothing");
    server.http().send("POST", "/v1/traces", b"{}");
    assert_eq!(listed()["refusals"], 0);
    let strays = [
        ("POST", "/v1/traces", 404),
        ("PUT", LOKI, 405),
        ("POST", "/api/v1/logs", 403),
        ("PUT", "/shop/_doc/7", 400),
    ];
    for (refusals, (method, path, status)) in (1..).zip(strays) {
        assert_eq!(http.send(method, &format!("{path}?key=secret"), b"{}").status, status);
        let sender = listed();
        let cause = sender["refusal"].as_str().unwrap();
        assert!(
            sender["refusals"] == refusals && cause.contains(&format!("{method} {path} takes no push")),
            "{sender}"
        );
    }
}

#[test]
fn a_write_token_writes_to_its_log_and_does_nothing_else() {
    let server = Server::serve(&Store::Embedded);
    let token = write_token(&server, "ci", "shop/app");
    let push = |token: &str| server.anonymous().bearer(token).send("POST", "/api/v1/push", b"a").status;
    server.cli_as(&token).attempt("search shop/app").refused(&["may only push"]);
    assert_eq!(
        server.anonymous().send_json("POST", "/api/v1/session", &json!({ "token": token })).status,
        403
    );
    assert_eq!(server.anonymous().bearer(&token).send("POST", "/api/v1/push?log=other", b"a").status, 400);
    server.attempt("tokens create ci --role admin").refused(&["exists"]);
    server.attempt("tokens create b --role write").refused(&["--log"]);
    server.attempt("tokens create b --role read --log app").refused(&["only a write token"]);
    server.attempt("users add b --role write").refused(&["only tokens write"]);
    assert_eq!(server.json("tokens list")[0]["log"], "shop/app");
    assert_eq!(server.status("sender")[0]["last_seen"], Value::Null);
    assert_eq!(server.http().get("/api/v1/supply").json()["logs"][0]["state"], "open");

    // `/` is Elasticsearch's for a write token, and the page for everybody else.
    let at_root = |http: Http| http.get("/").header("content-type").contains("json");
    let callers = [server.anonymous().bearer(&token), server.anonymous(), server.http()];
    assert_eq!(callers.map(at_root), [true, false, false]);
    assert_eq!(server.anonymous().bearer(&token).get("/_cluster/health").json()["status"], "green");

    let renewed = server.run("tokens replace ci");
    assert_eq!([push(&token), push(renewed.trim())], [401, 200]);
    server.run("tokens revoke ci");
    assert_eq!(push(renewed.trim()), 401);
}

#[test]
fn a_web_server_passes_pushes_to_a_master_that_is_up() {
    let Some(store) = Store::hbase() else { return };
    let mut masters = [(); 2].map(|()| Server::new("master", &store).started());
    let web = Server::new("web", &store).started();
    let http = sender(&web, "app");
    let keyed = |key: usize| {
        let http = http.clone().header("idempotency-key", &key.to_string());
        http.send("POST", "/api/v1/push", format!("keyed {key}").as_bytes()).status
    };
    assert!((0..40).all(|key| keyed(key) == 200));
    for master in &mut masters {
        master.kill();
        // The other master may just have started.
        wait_until("a master to take the push", || http.send("POST", "/api/v1/push", b"free").status == 200);
        let statuses = std::collections::BTreeSet::from_iter((0..40).map(keyed));
        assert_eq!(Vec::from_iter(statuses), [200, 503], "only its own master knows a key");
        master.start();
    }
    wait_until("both masters", || column(&web.status("master"), "up") == ["true", "true"]);
    web.settle();
    assert_eq!((count(&web, "app keyed"), count(&web, "app free")), (40, 2));
}

#[test]
fn the_reply_to_a_large_bulk_fits_fluent_bits_buffer() {
    let server = Server::serve(&Store::Embedded);
    let body = "{\"create\":{\"_index\":\"fluent-bit\"}}\n{\"log\":\"a line\"}\n".repeat(20_000);
    let http = sender(&server, "app");
    let items = |http: &Http, body: &str| http.send("POST", "/_bulk", body.as_bytes()).json()["items"].take();
    assert_eq!(items(&http, &body).as_array().unwrap().len(), 20_000);
    let http = http.header("user-agent", "Fluent-Bit");
    assert_eq!(items(&http, &body), json!([]));
    assert_eq!(items(&http, "{\"delete\":{}}\n")[0]["delete"]["status"], 400);
    server.settle();
    assert_eq!(count(&server, "app"), 40_000);
}
