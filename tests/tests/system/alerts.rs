//! When alerts fire and resolve, and what they say when they cannot tell.

use std::ops::Deref;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

on_both_stores!(
    late_errors_fire_once_for_all_groups_and_resolve,
    imports_and_restores_do_not_fire,
    new_patterns_fire_and_known_ones_do_not,
    delivery_outlives_a_kill_and_a_receiver_that_is_down,
);

/// Its lines are years old by their own time.
pub fn line(level: &str, route: &str, message: &str) -> String {
    format!("time=2020-01-01T00:00:00Z level={level} route={route} msg=\"{message}\"\n")
}

/// The log `shop/app`, and the channel `hook`.
pub struct Shop {
    pub rig: Rig,
    pub hook: Receiver,
}

impl Deref for Shop {
    type Target = Cli;

    fn deref(&self) -> &Cli {
        &self.rig.server
    }
}

impl Shop {
    pub fn on(rig: Rig) -> Shop {
        append(&rig.file, line("info", "home", "started"));
        rig.add("shop/app", "app.log", "--format logfmt --mask 'card [0-9]+'");
        rig.settle();
        let shop = Shop { rig, hook: Receiver::start() };
        shop.run(&format!("channels add hook --webhook {}", shop.hook.url));
        shop
    }

    pub fn new(store: &Store) -> Shop {
        Shop::on(Rig::on(Server::serve(store)))
    }

    /// Returns once it has been checked.
    #[track_caller]
    pub fn alert(&self, name: &str, rest: &str) {
        let notify = if rest.contains("--notify") { "" } else { "--notify hook" };
        self.run(&format!("alerts add {name} shop/app {rest} --check-every 1s {notify}"));
        self.wait_for(name, |alert| alert["reason"].is_null());
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for("the alert", || Some(self.json(&format!("alerts show {name}")).remove(0)).filter(&holds))
    }

    pub fn write(&self, lines: impl AsRef<[u8]>) {
        append(&self.rig.file, lines);
    }

    /// Returns once an alert that is made now has fired, so others have had their turn too.
    #[track_caller]
    fn let_checks_pass(&self) {
        let name = format!("shop/probe{}", fastrand::u32(..));
        self.run(&format!(
            "alerts add {name} shop/app nothing --when count<1 --over 1s --for 3s --notify hook"
        ));
        self.hook.wait_for(&name, &["firing"]);
        self.run(&format!("alerts remove {name}"));
    }
}

fn linked_lines(server: &Server, link: &Value) -> Vec<String> {
    let (_, parameters) = link.as_str().unwrap().split_once("/?view=search&").unwrap();
    let answer = server.http().get(&format!("/api/v1/search?{parameters}")).text();
    answer
        .lines()
        .filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["raw"].as_str()?.into()))
        .collect()
}

fn late_errors_fire_once_for_all_groups_and_resolve(store: &Store) {
    let shop = Shop::new(store);
    shop.alert("shop/errors", "level=error --by route --when count>1 --over 3s");
    shop.alert("shop/share", "--ratio level=error --when ratio>50% --over 3s");
    let paid = line("error", "pay", "declined card 4111");
    shop.write(
        [
            paid.repeat(4),
            line("error", "cart", "lost").repeat(2),
            line("error", "home", "odd"),
            line("info", "pay", "fine"),
        ]
        .concat(),
    );

    let fired = shop.hook.wait_for("shop/errors", &["firing"]);
    assert_eq!((&fired["group"], &fired["value"]), (&json!({"route": "pay"}), &json!(4.0)));
    assert_eq!(
        Vec::from_iter(fired["groups"].as_array().unwrap().iter().map(|one| &one["value"])),
        [4.0, 2.0]
    );
    assert!(
        fired["examples"].as_array().unwrap().len() == 3 && !fired.to_string().contains("4111"),
        "{fired}"
    );
    let resolved = shop.hook.wait_for("shop/errors", &["firing", "resolved"]);
    assert_eq!((resolved["groups"].as_array().unwrap().len(), &resolved["value"]), (2, &json!(0.0)));
    shop.hook.wait_for("shop/share", &["firing", "resolved"]);

    shop.write(&paid);
    shop.settle();
    assert!(fired["link"].as_str().unwrap().starts_with(&shop.rig.server.url()));
    let lines = linked_lines(&shop.rig.server, &fired["link"]);
    assert!(lines.len() == 4 && lines.iter().all(|line| *line == fired["examples"][0]), "{lines:?}");
    assert_eq!(linked_lines(&shop.rig.server, &shop.hook.about("shop/share")[0]["link"]).len(), 7);

    let tried = shop.json("alerts try shop/errors --since 7d");
    assert!(tried.len() == 2 && tried.iter().all(|firing| firing["resolved"].is_string()), "{tried:?}");
    assert_eq!(column(&shop.json("alerts try shop/errors --when count>3"), "group"), [r#"{"route":"pay"}"#]);
    let shown = shop.wait_for("shop/errors", |alert| alert["history"].as_array().unwrap().len() == 4);
    assert_eq!(
        column(shown["history"].as_array().unwrap(), "what"),
        ["delivered", "resolved", "delivered", "firing"]
    );
}

fn imports_and_restores_do_not_fire(store: &Store) {
    let shop = Shop::new(store);
    shop.rig.add("shop/old", "old.log", "--format logfmt");
    append(shop.rig.agent.path("old.log"), line("error", "pay", "restored").repeat(5));
    shop.settle();
    let archive = shop.rig.server.path("old.zst");
    shop.run(&format!("archive shop/old -o {}", archive.display()));

    shop.alert("shop/errors", "level=error --when count>1 --over 10m");
    shop.write(line("error", "pay", "first"));
    shop.settle();
    shop.feed("import shop/app -", line("error", "pay", "imported").repeat(5)).ok();
    shop.run(&format!("restore {} --as shop/app", archive.display()));
    shop.write(line("error", "pay", "second"));
    let fired = shop.hook.wait_for("shop/errors", &["firing"]);
    assert_eq!((&fired["value"], count(&shop, "shop/app level=error")), (&json!(2.0), 12));

    shop.run("logs reindex shop/app");
    assert_eq!(linked_lines(&shop.rig.server, &fired["link"]).len(), 2);
    let all_time = "level=error @arrived=2000-01-01T00:00:00Z..2100-01-01T00:00:00Z";
    let expected = [line("error", "pay", "first"), line("error", "pay", "second")].concat();
    assert_eq!(shop.run(&format!("download shop/app {all_time}")), expected);
    shop.attempt(&format!("search shop/app a or {all_time}")).refused(&["narrows the whole query"]);
}

fn new_patterns_fire_and_known_ones_do_not(store: &Store) {
    let mut shop = Shop::new(store);
    let known =
        |name: &str, ms: u32| line("info", "home", &format!("user {name} has signed in after {ms} ms"));
    shop.write(["ana", "bo", "cy", "di", "ed", "flo"].map(|name| known(name, 5)).concat());
    shop.settle();
    shop.alert("shop/young", "--new-patterns --over 2s");
    shop.alert("shop/new", "--new-patterns --over 2s --learn 1ms");
    let novel = |id: u32| line("error", "pay", &format!("pool exhausted for order {id}"));
    shop.write([known("gus", 900), novel(1), novel(2)].concat());
    let fired = shop.hook.wait_for("shop/new", &["firing"]);
    assert_eq!(fired["groups"].as_array().unwrap().len(), 1, "{fired}");
    assert_eq!(
        (&fired["group"]["pattern"], &fired["value"]),
        (&json!("pool exhausted for order <*>"), &json!(2.0))
    );
    assert_eq!(linked_lines(&shop.rig.server, &fired["link"]).len(), 2);
    shop.hook.wait_for("shop/new", &["firing", "resolved"]);

    shop.rig.server.start();
    shop.write([novel(3), line("warn", "pay", "the disk is nearly full")].concat());
    assert_eq!(
        shop.hook.wait_for("shop/new", &["firing", "resolved", "firing"])["group"]["pattern"],
        "the disk is nearly full"
    );
    shop.wait_for("shop/young", |alert| alert["state"] == "learning");
    assert_eq!(shop.hook.about("shop/young").len(), 0);
}

fn delivery_outlives_a_kill_and_a_receiver_that_is_down(store: &Store) {
    let mut shop = Shop::new(store);
    let other = Receiver::start();
    shop.run(&format!("channels add other --webhook {}", other.url));
    shop.alert("shop/errors", "level=error --when count>0 --over 2s --notify hook other");
    shop.hook.answer_with("503 Busy");
    shop.write(line("error", "pay", "declined"));
    other.wait_for("shop/errors", &["firing", "resolved"]);
    shop.attempt("status --check").refused(&["alert shop/errors cannot notify hook", "503"]);
    shop.hook.wait_for("shop/errors", &["firing"]);

    shop.rig.server.kill();
    shop.hook.answer_with("200 OK");
    shop.rig.server.start();
    shop.hook.wait_for("shop/errors", &["firing", "resolved"]);
    assert!(shop.hook.bodies().len() > 2);
    assert_eq!(shop.hook.about("shop/errors"), other.about("shop/errors"));
    wait_until("the status to clear", || shop.attempt("status --check").succeeded());
    let history = shop.run("alerts show shop/errors");
    assert!(history.contains("retrying") && !history.contains("secret-path"), "{history}");
}

#[test]
fn nothing_resolves_while_an_agent_is_away_and_silence_fires() {
    let mut shop = Shop::new(&Store::Embedded);
    shop.alert("shop/errors", "level=error --when count>0 --over 8s");
    shop.alert("shop/quiet", "--by @agent --when count<1 --over 8s");
    shop.alert("shop/rare", "level=fatal --when count>0");
    wait_until("errors to fire", || {
        shop.write(line("error", "pay", "declined"));
        shop.settle();
        !shop.hook.about("shop/errors").is_empty()
    });
    shop.rig.kill_agent();

    let quiet =
        wait_for("silence", || shop.hook.about("shop/quiet").pop().filter(|last| last["doubt"].is_string()));
    assert_eq!((&quiet["state"], &quiet["group"]), (&json!("firing"), &json!({"@agent": "web1"})));
    shop.let_checks_pass();
    let errors =
        shop.wait_for("shop/errors", |alert| alert["reason"] == "log shop/app: agent web1 is offline");
    assert!(errors["state"] == "firing" && shop.hook.about("shop/errors").len() == 1, "{errors}");
    shop.wait_for("shop/rare", |alert| alert["state"] == "unknown");
    shop.attempt("status --check").refused(&["alert shop/rare cannot be judged"]);

    shop.rig.restart_agent();
    shop.hook.wait_for("shop/errors", &["firing", "resolved"]);
    assert!(shop.attempt("logs remove shop/app").ok().stderr.contains("alert shop/rare watches"));
    shop.wait_for("shop/rare", |alert| alert["reason"].to_string().contains("is being collected"));
}

#[test]
fn odd_groups_stay_apart_and_each_links_to_its_own_lines() {
    let shop = Shop::new(&Store::Embedded);
    let long = |end| format!("user={}{end}", "x".repeat(300));
    let users =
        ["user=Bob", "user=bob", r#"user="""#, "", r#"user="a.\"b\\""#, &long(1), &long(2)].map(String::from);
    let lines =
        users.iter().zip(1..).map(|(user, count)| format!("level=error msg=failed {user}\n").repeat(count));
    shop.write(String::from_iter(lines));
    shop.settle();
    shop.alert("shop/users", "level=error --by user --when count>0 --over 10m");
    let fired = shop.hook.wait_for("shop/users", &["firing"]);
    let found = |group: &Value| {
        (group["value"].as_f64().unwrap() as usize, linked_lines(&shop.rig.server, &group["link"]).len())
    };
    // The link of a long value finds all that start as it does.
    assert_eq!(
        Vec::from_iter(fired["groups"].as_array().unwrap().iter().map(found)),
        [(7, 13), (6, 13), (5, 5), (4, 4), (3, 3), (2, 2), (1, 1)]
    );
}

#[test]
fn the_slowest_lines_are_the_examples_and_go_when_a_mask_is_added() {
    let shop = Shop::new(&Store::Embedded);
    shop.write(["level=info pin=1234 took=900ms\n".repeat(9), "level=info took=5ms\n".repeat(3)].concat());
    shop.settle();
    shop.alert("shop/slow", "--percentiles took --when p99_took>500ms --over 10m");
    assert_eq!(
        shop.hook.wait_for("shop/slow", &["firing"])["examples"],
        json!(vec!["level=info pin=1234 took=900ms"; 3])
    );
    shop.run("logs set shop/app --mask pin=[0-9]+");
    shop.wait_for("shop/slow", |alert| alert["groups"][0]["examples"] == json!([]));
    shop.run("alerts set shop/slow --when p99_took>1s");
    assert!(!shop.hook.wait_for("shop/slow", &["firing", "resolved"]).to_string().contains("pin="));
}

#[test]
fn a_change_of_channels_tells_the_new_one_and_still_resolves_the_old() {
    let (shop, other) = (Shop::new(&Store::Embedded), Receiver::start());
    shop.run(&format!("channels add other --webhook {}", other.url));
    shop.alert("shop/any", "--when count>0 --over 10m");
    shop.hook.wait_for("shop/any", &["firing"]);
    shop.run("alerts set shop/any --notify other");
    other.wait_for("shop/any", &["firing"]);
    shop.run("alerts set shop/any --when count>9");
    for receiver in [&shop.hook, &other] {
        receiver.wait_for("shop/any", &["firing", "resolved"]);
    }
}

#[test]
fn the_servers_own_outage_is_not_taken_for_silence() {
    let mut shop = Shop::new(&Store::Embedded);
    shop.alert("shop/quiet", "nothing --when count<1 --over 1s --for 1h");
    shop.wait_for("shop/quiet", |alert| alert["state"] == "pending");
    shop.rig.server.kill();
    let killed = jiff::Timestamp::now();
    wait_until("the outage to outlast --for", || jiff::Timestamp::now().duration_since(killed).as_secs() > 9);
    let restarted = jiff::Timestamp::now();
    shop.rig.server.start();
    shop.run("alerts set shop/quiet --for 8s");
    let fired: jiff::Timestamp =
        shop.hook.wait_for("shop/quiet", &["firing"])["since"].as_str().unwrap().parse().unwrap();
    assert!(fired.duration_since(restarted).as_secs() >= 8, "{fired} {restarted}");
}

#[test]
fn a_check_that_hangs_shows_in_status_and_delays_no_other() {
    let shop = Shop::on(Rig::on(
        Server::new("serve", &Store::Embedded).env("LOGWEIR_FAULT", "judge:1:hang").started(),
    ));
    shop.run("alerts add shop/stuck shop/app level=error --when count>0 --check-every 1s --notify hook");
    shop.rig.server.process().wait_for_log("injected fault at judge");
    shop.alert("shop/errors", "level=error --when count>0");
    shop.write(line("error", "pay", "declined"));
    shop.hook.wait_for("shop/errors", &["firing"]);
    wait_until("status to name it", || shop.attempt("status --check").stderr.contains("shop/stuck"));
    assert_eq!(shop.json("alerts show shop/stuck")[0]["state"], "unknown");
    assert_eq!(shop.hook.about("shop/stuck").len(), 0);
}

#[test]
fn a_mute_holds_back_what_fires_until_it_ends() {
    let shop = Shop::new(&Store::Embedded);
    shop.alert("shop/errors", "level=error --when count>0 --over 10m");
    shop.alert("shop/patient", "level=error --when count>0 --over 10m --for 1h");
    shop.run("alerts mute shop/errors --for 1h");
    shop.let_checks_pass();
    shop.write(line("error", "pay", "declined"));
    shop.wait_for("shop/errors", |alert| alert["state"] == "firing" && alert["muted_until"].is_string());
    shop.let_checks_pass();
    assert_eq!(column(&shop.json("alerts list"), "state"), ["firing", "pending"]);
    assert_eq!(shop.hook.about("shop/errors").len() + shop.hook.about("shop/patient").len(), 0);

    shop.run("alerts unmute shop/errors");
    shop.hook.wait_for("shop/errors", &["firing"]);
    shop.run("alerts set shop/patient --for 0");
    shop.hook.wait_for("shop/patient", &["firing"]);
    shop.run("alerts set shop/errors --when count>5");
    shop.hook.wait_for("shop/errors", &["firing", "resolved"]);
}

#[test]
fn a_bad_alert_is_refused_with_its_cause() {
    let shop = Shop::new(&Store::Embedded);
    for (rest, cause) in [
        ("shop/app levle=error --when count>1", "the nearest is `level`"),
        ("shop/app --by rout --when count>1", "the nearest is `route`"),
        ("shop/app level:error --when count>1", "level=error"),
        ("shop/app (a --when count>1", "bracket"),
        ("shop/app --avg route --when avg_route>1", "no numbers"),
        ("shop/app --when p99_took>1", "no column"),
        ("shop/app", "either --when"),
        ("shop/app --new-patterns --by route", "takes no measures"),
        ("shop/app --when count>1 --over 8d", "from 1s to 7d"),
        ("shop/ap --when count>1", "no log"),
        ("shop/app --when count>1 --notify hoko", "no channel"),
    ] {
        shop.attempt(&format!("alerts add shop/bad {rest} --notify hook")).refused(&[cause]);
    }
    shop.attempt("alerts add shop/bad shop/app --when count>1").refused(&["--notify"]);
    assert_eq!(shop.json("alerts list").len(), 0);
    shop.run("alerts add shop/rare shop/app exception=* --when count>1 --notify hook --force");
    shop.run("alerts set shop/rare --over 1m");
    shop.attempt("alerts add shop/rare shop/app --when count>1 --notify hook").refused(&["exists"]);
    shop.attempt("channels remove hook").refused(&["shop/rare"]);
}

#[test]
fn a_projects_admin_alerts_on_its_own_logs_only() {
    let shop = Shop::new(&Store::Embedded);
    shop.rig.add("bank/ledger", "ledger.log", "--format logfmt");
    let token = |options: &str| {
        shop.rig.server.cli_as(shop.run(&format!("tokens create t{} {options}", fastrand::u32(..))).trim())
    };
    let (admin, both) =
        (token("--role admin --project shop"), token("--role admin --project shop --project bank"));
    let rest = "level=error --when count>0 --over 10m --check-every 1s --notify hook --force";
    admin.attempt(&format!("alerts add shop/spy bank/ledger {rest}")).refused(&["no log"]);
    admin.attempt(&format!("alerts add bank/spy shop/app {rest}")).refused(&["only of shop"]);
    both.attempt(&format!("alerts add shop/spy bank/ledger {rest}")).refused(&["not of the project shop"]);
    admin.attempt("channels add own --webhook http://127.0.0.1:1/").refused(&["all projects"]);
    assert_eq!(admin.json("channels list"), [json!({"name": "hook", "kind": "webhook", "to": ""})]);
    admin.run(&format!("alerts add shop/all * {rest}"));
    shop.run(&format!("alerts add shop/fleet * {rest}"));

    append(shop.rig.agent.path("ledger.log"), line("error", "vault", "private"));
    shop.hook.wait_for("shop/fleet", &["firing"]);
    shop.write(line("error", "pay", "declined"));
    assert_eq!(shop.hook.wait_for("shop/all", &["firing"])["value"], 1.0);
    assert_eq!(column(&admin.json("alerts list"), "name"), ["shop/all"]);
    admin.attempt("alerts show shop/fleet").refused(&["no alert"]);
    token("--role admin --project bank").attempt("alerts try shop/all").refused(&["no alert"]);
}

#[test]
fn on_hbase_another_web_server_takes_over_and_catches_up_without_firing_again() {
    let Some(store) = Store::hbase() else { return };
    let mut master = Server::new("master", &store).started();
    let mut shop = Shop::on(Rig::on(Server::new("web", &store).started()));
    shop.alert("shop/long", "level=error --when count>0 --over 10m");
    shop.alert("shop/brief", "level=fatal --when count>0 --over 1s");
    let mut second = Server::new("web", &store).started();
    shop.write(line("error", "pay", "declined"));
    shop.hook.wait_for("shop/long", &["firing"]);

    // The other takes over only after this has left its window.
    shop.rig.server.kill();
    shop.write(line("fatal", "pay", "crashed"));
    std::mem::swap(&mut shop.rig.server, &mut second);
    shop.hook.wait_for("shop/brief", &["firing", "resolved"]);
    second.start();
    shop.let_checks_pass();
    shop.hook.wait_for("shop/long", &["firing"]);

    // One that is frozen wakes with an old state, and must not fire for what the other has seen.
    shop.alert("shop/once", "level=warn --when count>0 --over 10m");
    shop.rig.server.process().frozen(|| {
        shop.write(line("warn", "pay", "slow"));
        shop.hook.wait_for("shop/once", &["firing"]);
    });
    shop.let_checks_pass();
    shop.hook.wait_for("shop/once", &["firing"]);

    master.kill();
    shop.wait_for("shop/brief", |alert| {
        alert["state"] == "unknown" && alert["reason"] == "no master answers"
    });
    master.start();
    shop.wait_for("shop/brief", |alert| alert["state"] == "ok");
    shop.hook.wait_for("shop/long", &["firing"]);
    let cached = files_below(&master.data).into_iter().filter_map(|file| std::fs::read_to_string(file).ok());
    let cached = String::from_iter(cached.filter(|text| text.contains("shop/long")));
    assert!(
        cached.contains("count>0") && !cached.contains("secret-path") && !cached.contains("declined"),
        "{cached}"
    );
}

#[test]
fn while_hbase_is_away_alerts_say_so_and_its_errors_fire_afterwards() {
    let Some(hbase) = Hbase::shared() else { return };
    let proxy = Proxy::to(&hbase.gateway());
    let shop = Shop::new(&Store::Hbase(format!("hbase://{}/{}", proxy.address, Hbase::new_prefix())));
    shop.alert("shop/brief", "level=error --when count>0 --over 1s");
    proxy.set(Link::Refusing);
    proxy.cut();
    shop.write(line("error", "pay", "declined"));
    wait_until("the line to arrive", || shop.attempt("tail shop/app -n 1").text().contains("declined"));
    shop.wait_for("shop/brief", |alert| {
        alert["state"] == "unknown" && alert["reason"].to_string().contains("the store is down")
    });
    proxy.set(Link::Open);
    shop.hook.wait_for("shop/brief", &["firing", "resolved"]);
}
