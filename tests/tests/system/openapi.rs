//! Real replies from every route, against the OpenAPI document that the server gives.

use std::collections::BTreeSet;
use std::fs;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

/// The SHA-256 of `abc`.
const ABC_HASH: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

struct Checker {
    http: Http,
    document: Value,
    /// The operations that have succeeded.
    called: BTreeSet<String>,
}

impl Checker {
    /// Each operation with its method and path.
    fn operations(&self) -> Vec<(String, String, Value)> {
        let mut all = Vec::new();
        for (path, methods) in self.document["paths"].as_object().unwrap() {
            let methods = methods.as_object().unwrap().iter();
            all.extend(
                methods.map(|(method, operation)| (method.to_uppercase(), path.clone(), operation.clone())),
            );
        }
        all
    }

    /// `name` is for `{name}` in the path.
    #[track_caller]
    fn send(&mut self, id: &str, name: &str, query: &str, body: &[u8]) -> Reply {
        let (method, path, operation) =
            self.operations().into_iter().find(|(.., it)| it["operationId"] == id).unwrap();
        if let Some(schema) = operation["requestBody"]["content"]["application/json"].get("schema") {
            self.assert_fits(id, schema, &serde_json::from_slice(body).unwrap());
        }
        let reply = self.http.send(&method, &format!("{}?{query}", path.replace("{name}", name)), body);
        let response = match operation["responses"].get(reply.status.to_string()) {
            Some(response) => {
                self.called.insert(id.into());
                response
            }
            None => &self.document["components"]["responses"]["Error"],
        };
        let media_type = reply.header("content-type").split(';').next().unwrap();
        if response.get("content").is_none() {
            assert_eq!(reply.body, b"", "{id}");
            return reply;
        }
        let schema = response["content"][media_type].get("schema");
        let schema = schema.unwrap_or_else(|| panic!("{id} gave {} as {media_type}", reply.status));
        match media_type {
            "application/json" => self.assert_fits(id, schema, &reply.json()),
            "application/x-ndjson" => {
                reply.text().lines().for_each(|line| self.assert_fits(id, schema, &line.parse().unwrap()))
            }
            _ => assert_eq!(schema["type"], "string", "{id}"),
        }
        reply
    }

    /// The reply must succeed and hold `expected`, so that an empty list does not pass for a check of its items.
    #[track_caller]
    fn call(&mut self, id: &str, name: &str, query: &str, body: Value, expected: &str) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.send(id, name, query, body.as_bytes());
        assert!(
            reply.status < 300 && reply.text().contains(expected),
            "{id}: {} {}",
            reply.status,
            reply.text()
        );
        reply
    }

    #[track_caller]
    fn get(&mut self, id: &str, query: &str, expected: &str) -> Reply {
        self.call(id, "", query, Value::Null, expected)
    }

    fn faults(&self, schema: &Value, value: &Value) -> Vec<String> {
        let schema = json!({ "allOf": [schema], "components": self.document["components"] });
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        validator.iter_errors(value).map(|error| error.to_string()).collect()
    }

    #[track_caller]
    fn assert_fits(&self, id: &str, schema: &Value, value: &Value) {
        assert_eq!(self.faults(schema, value), [""; 0], "{id}");
    }
}

#[test]
fn every_route_gives_what_the_document_says() {
    let rig = Rig::bare().collecting("app.log", "--format logfmt");
    append(&rig.file, b"level=info n=1 ms=0.5 ok=true\nnot \xff logfmt\nlevel=error n=2\n");
    rig.server
        .run(&format!("import shop/mail {}", checkout().join("parsers/tests/fixtures/mail.log").display()));
    rig.settle();
    let document = rig.server.anonymous().get("/api/v1/openapi.json").json();
    let mut api = Checker { http: rig.server.http(), document, called: BTreeSet::new() };

    read(&mut api, &rig);
    manage_alerts(&mut api);
    manage_logs(&mut api, &rig);
    manage_people(&mut api, &rig);
    push(&mut api, &rig);
    api.get("listAgents", "", "web1");
    api.call("invite", "", "", json!({ "uses": 1 }), "expires");
    api.call("moveAgent", "web1", "", json!({ "master": rig.server.status("master")[0]["name"] }), "{}");
    api.call("changeAgent", "web1", "", json!({ "projects": [] }), "{}");
    api.call("revokeAgent", "web1", "", Value::Null, "still valid");
    api.call("forgetAgent", "web1", "", Value::Null, "{");
    let invites = api.get("listInvites", "", "valid").json();
    api.call("withdrawInvite", invites["invites"][0]["id"].as_str().unwrap(), "", Value::Null, "{}");
    manage_masters(&mut api);
    api.call("backup", "", "", json!({ "folder": rig.server.path("backup") }), "folder");
    for (id, expected) in [("openapi", "paths"), ("health", "ok"), ("metrics", "logweir_store_up 1")] {
        api.get(id, "", expected);
    }
    assert!(api.send("search", "", "log=app&q=(a", b"").json()["at"].is_object());
    assert_eq!(api.send("getLog", "absent", "", b"").status, 404);

    let ids = api
        .operations()
        .into_iter()
        .map(|(.., operation)| operation["operationId"].as_str().unwrap().to_owned());
    assert_eq!(Vec::from_iter(ids.filter(|id| !api.called.contains(id))), [""; 0], "these were not called");
    let event = json!({ "$ref": "#/components/schemas/Event" });
    assert!(!api.faults(&event, &json!({ "log": 1 })).is_empty(), "the check cannot fail");
}

fn manage_masters(api: &mut Checker) {
    let Some(store) = Store::hbase() else {
        return api.called.extend(["drainMaster", "resumeMaster", "removeMaster"].map(String::from));
    };
    let (server, mut master) = (Server::serve(&store), Server::new("master", &store).started());
    let embedded = std::mem::replace(&mut api.http, server.http());
    for id in ["drainMaster", "resumeMaster"] {
        api.call(id, &master.grpc_address, "", Value::Null, "{}");
    }
    master.stop();
    api.call("removeMaster", &master.grpc_address, "", Value::Null, "{}");
    api.http = embedded;
}

fn read(api: &mut Checker, rig: &Rig) {
    let position = column(&rig.server.json("tail app"), "position").remove(0);
    api.get("tail", "log=app", "raw_base64");
    api.get("search", "log=app&q=error&context=1", "\"context\":true");
    api.get("show", &format!("position={position}"), "level=info");
    api.get("stats", "log=app&by=level&every=1h&sum=n&avg=ms&percentiles=ms&distinct=ok", "p99_ms");
    api.get("patterns", "log=app&since=1h&compare=1h&slices=3", "before_count");
    rig.server.feed("import pairs - --format logfmt", "a=1 b=1\na=2 b=2\n".repeat(20)).ok();
    api.get("contrast", "log=pairs&q=a=1", "share_of_rest");
    api.get("mail", "log=shop/mail&status=typo", "warning");
    api.get("mail", "log=shop/mail", "bounced");
    api.get("download", "log=app", "level=error");
    api.get("listFields", "log=app", "bool");
    api.get("supply", "log=app", "flowing");
    api.get("range", "since=1h", "now");
    api.get("overview", "", "minutes");
    api.get("overview", "compact=true", "minute_events");
    api.get("status", "wait=true", "app.log");
    api.get("browse", &format!("agent=web1&path={}", rig.agent.path("")), "app.log");
    api.call(
        "preview",
        "",
        "",
        json!({ "agent": "web1", "path": rig.agent.path("app.log"), "year": null }),
        "ms",
    );
    // Writing over a file that has unread lines leaves a notice.
    rig.server.run("logs pause app");
    append(&rig.file, "level=info n=3\n");
    rig.file_status("app.log", |file| file["lag"] != 0);
    fs::write(&rig.file, "x=1\n").unwrap();
    rig.server.run("logs resume app");
    rig.settle();
    api.get("tail", "log=app", "\"gap\":{");
}

fn manage_logs(api: &mut Checker, rig: &Rig) {
    let new = json!({ "name": "shop/new", "paths": ["/a"], "agents": { "role": "none" }, "max_size": "1GB" });
    api.call("addLog", "", "", new, "warnings");
    api.get("listLogs", "", "shop/new");
    api.call("getLog", "shop%2Fnew", "", Value::Null, "1GB");
    api.call("getLog", "shop/new", "", Value::Null, "1GB");
    api.call("changeLog", "app", "dry_run=true", json!({ "retain": "1s" }), "deletes");
    api.call("changeLog", "app", "", json!({ "mask": ["n=1"], "retain": null }), "n=1");
    api.call("reindexLog", "app", "dry_run=true", Value::Null, "alters");
    api.call("reindexLog", "app", "", Value::Null, "parts");
    api.call("apply", "", "", json!({ "logs": [{ "name": "shop/new", "retain": "7d" }] }), "7d");
    api.get("check", "", "checked");
    api.send("import", "", &format!("log=shop/new&path=a&id={ABC_HASH}"), b"abc");
    let archive = api.get("archive", "log=shop/new", "").body;
    api.send("restore", "", "log=restored", &archive);
    assert_eq!(rig.server.download("restored"), b"abc");
    api.call("removeLog", "restored", "purge=true&dry_run=true", Value::Null, "deletes");
    api.call("removeLog", "restored", "", Value::Null, "{}");
}

fn push(api: &mut Checker, rig: &Rig) {
    let new = api
        .call("createToken", "", "", json!({ "name": "w", "role": "write", "log": "sent" }), "sent")
        .json();
    api.http = rig.server.anonymous().bearer(new["token"].as_str().unwrap());
    api.send("push", "", "", b"a line");
    for id in ["pushBulk", "putBulk", "pushBulkToIndex", "putBulkToIndex"] {
        api.send(id, "index", "", b"{\"index\":{}}\n{}\n");
    }
    for id in ["pushDocument", "pushDocumentOfRsyslog"] {
        api.send(id, "index", "", b"{}");
    }
    api.http = api.http.clone().header("content-type", "application/x-protobuf");
    api.send("pushOtlp", "", "", b"");
    // Nothing, in snappy.
    api.send("pushLoki", "", "", b"\0");
    api.http = rig.server.http();
    api.get("status", "", "elasticsearch");
    api.call("addLog", "", "", json!({ "name": "{team}/app", "paths": ["/{team}/a"] }), "no logs yet");
    api.get("listLogs", "", "{team}/app");
}

fn manage_people(api: &mut Checker, rig: &Rig) {
    let account = json!({ "name": "ci", "role": "read", "projects": ["shop"] });
    let password = api.call("addUser", "", "", account.clone(), "password").json()["password"].clone();
    api.get("listUsers", "", "shop");
    let session = api.call("signIn", "", "", json!({ "name": "ci", "password": password }), "token").json();
    api.http = rig.server.anonymous().bearer(session["token"].as_str().unwrap());
    api.get("getSession", "", "embedded");
    api.get("signInWays", "", "oidc");
    api.get("copySession", "", "token");
    let change = json!({ "old_password": password, "password": "another password" });
    let session = api.call("changePassword", "", "", change, "token").json();
    api.http = rig.server.anonymous().bearer(session["token"].as_str().unwrap());
    api.get("signOut", "", "{}");
    assert_eq!(api.send("getSession", "", "", b"").status, 401);
    api.http = rig.server.http();
    api.call("changeUser", "ci", "", json!({ "role": "admin", "generate_password": true }), "password");
    api.call("addGroup", "", "", account.clone(), "shop");
    api.get("listGroups", "", "shop");
    api.call("removeGroup", "ci", "", Value::Null, "{}");
    api.call("removeUser", "ci", "", Value::Null, "{}");
    api.call("createToken", "", "", account, "token");
    api.get("listTokens", "", "created");
    api.call("replaceToken", "ci", "", Value::Null, "token");
    api.call("revokeToken", "ci", "", Value::Null, "{}");
    api.get("audit", "", "remove token");
}

#[test]
fn a_wrong_method_or_path_is_refused_in_json() {
    let server = Server::serve(&Store::Embedded);
    let reply = server.http().send("PUT", "/api/v1/logs", b"{}");
    assert_eq!((reply.status, reply.header("allow")), (405, "GET,HEAD,POST"));
    assert!(reply.json()["error"].as_str().unwrap().ends_with("use GET or POST"));
    for (path, status) in [("/api/v1/logs/", 404), ("/api/v1/absent", 404), ("/api/v1/logs/%ff", 400)] {
        let reply = server.http().get(path);
        assert_eq!((reply.status, reply.json()["error"].is_string()), (status, true), "{path}");
    }
    assert_eq!(server.http().send("HEAD", "/api/v1/logs", b"").status, 200);
}

fn manage_alerts(api: &mut Checker) {
    let hook = Receiver::start();
    api.call("addChannel", "", "", json!({ "name": "hook", "webhook": hook.url }), "webhook");
    api.get("listChannels", "", "127.0.0.1");
    api.call("testChannel", "hook", "", Value::Null, "{}");
    let alert = json!({ "name": "errors", "log": "app", "by": "level", "when": "count>0", "check_every": "1s", "notify": ["hook"] });
    api.call("addAlert", "", "force=true", alert, "state");
    hook.wait_for("errors", &["firing"]);
    api.get("listAlerts", "", "firing");
    api.call("getAlert", "errors", "", Value::Null, "examples");
    api.call("tryAlert", "", "", json!({ "name": "errors", "settings": { "over": "1m" } }), "fired");
    api.call("changeAlert", "errors", "", json!({ "for": "1m" }), "1m");
    api.call("muteAlert", "errors", "", json!({ "for": "1h" }), "muted_until");
    api.call("removeAlert", "errors", "", Value::Null, "{");
    api.call("removeChannel", "hook", "", Value::Null, "{}");
    api.call(
        "saveView",
        "",
        "",
        json!({ "name": "levels", "log": "app", "by": "level", "top": 3 }),
        "levels",
    );
    api.get("listViews", "", "levels");
    api.call("getView", "levels", "", Value::Null, "top");
    api.call("removeView", "levels", "", Value::Null, "{}");
}
