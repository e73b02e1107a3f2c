//! Staged incidents. Each cause hides in ordinary lines, and one command must put it in its first three rows.

use std::fs;

use fastrand::Rng;
use logweir_tests::*;
use serde_json::Value;

use crate::rig::*;

on_both_stores!(the_manual_leads_from_symptom_to_cause);

const ORDINARY_LINES: u64 = 1_000_000;
/// 2024-03-09T10:00:00Z. Every incident lies in the hour from then.
const START_MS: i64 = 1_709_978_400_000;
const SECOND_HALF: &str = "--since 2024-03-09T10:30Z --until 2024-03-09T11:00Z";
const ROUTES: [&str; 8] = [
    "/",
    "/search",
    "/api/cart",
    "/api/orders/#",
    "/api/orders/#/items",
    "/api/users/#",
    "/api/stock/#",
    "/img/#.jpg",
];

/// The times of so many lines, spread over the hour, each with its minute.
fn times(count: u64) -> impl Iterator<Item = (jiff::Timestamp, u64)> {
    let offsets_ms = (0..count).map(move |number| number * 3_600_000 / count);
    offsets_ms.map(|ms| (jiff::Timestamp::from_millisecond(START_MS + ms as i64).unwrap(), ms / 60_000))
}

fn access_line(time: jiff::Timestamp, random: &mut Rng, route: &str, status: u16, request: u32) -> String {
    let bytes = if status == 200 { random.u32(200..9000) } else { 157 };
    format!(
        "192.0.2.{} - - [{} +0000] \"GET {} HTTP/1.1\" {status} {bytes} \"-\" \"curl/8.5.0\" request_id={request:08x}\n",
        random.u8(..),
        time.strftime("%d/%b/%Y:%H:%M:%S"),
        route.replace('#', &random.u32(1..90_000).to_string()),
    )
}

fn python_line(time: jiff::Timestamp, level: &str, message: &str) -> String {
    format!("{},000 {level} shop.web: {message}\n", time.strftime("%Y-%m-%d %H:%M:%S"))
}

fn failure(time: jiff::Timestamp, random: &mut Rng, request: u32, exception: &str) -> String {
    let trace = "Traceback (most recent call last):\n  File \"shop/orders.py\", line 88, in show";
    let message = format!(
        "request failed request_id={request:08x} user_id={}\n{trace}\n{exception}",
        random.u16(..500)
    );
    python_line(time, "ERROR", &message)
}

fn ordinary_message(time: jiff::Timestamp, random: &mut Rng) -> String {
    let (number, request) = (random.u16(..500), random.u32(..));
    match random.u16(..1000) {
        0..2 => failure(time, random, request, "TimeoutError: stock did not answer"),
        2..20 => python_line(time, "WARNING", &format!("slow query took {number}ms")),
        20..300 => python_line(time, "INFO", &format!("cache miss for item {number}")),
        _ => python_line(time, "INFO", &format!("served request_id={request:08x} user_id={number}")),
    }
}

fn imported(text: String) -> Server {
    let server = Server::serve(&Store::Embedded);
    server.run(&format!("import log {} --timezone UTC", put(server.path("input.log"), text)));
    server
}

/// Three agents, each with the files that `write` makes for its number.
fn fleet(store: &Store, logs: &[&str], write: impl Fn(u64) -> Vec<String>) -> (Server, Vec<Agent>) {
    let server = Server::serve(store);
    let mut agents =
        Vec::from_iter((1..=3).map(|number| Agent::new(&format!("web{number}"), &server.invite())));
    for (agent, number) in agents.iter_mut().zip(1..) {
        for (log, text) in logs.iter().zip(write(number)) {
            put(agent.path(&format!("{log}.log")), text);
        }
        let mut command = agent.command();
        command.current_dir(&agent.logs);
        agent.start_as(command);
        agent.wait_connected(&server);
    }
    for log in logs {
        // As on three machines, one path leads each agent to a file of its own.
        server.run(&format!("logs add shop/{log} --timezone UTC --path /proc/self/cwd/{log}.log"));
    }
    server.settle();
    (server, agents)
}

#[track_caller]
fn assert_in_first_three(cli: &Cli, command: &str, causes: &[&str]) -> Vec<Value> {
    let mut rows = cli.json(command);
    rows.truncate(3);
    for cause in causes {
        let has_cause = |row: &Value| {
            ["pattern", "@pattern", "value", "route", "raw"]
                .iter()
                .any(|key| row[key].to_string().contains(cause))
        };
        assert!(rows.iter().any(has_cause), "{command} lacks {cause}: {rows:#?}");
    }
    rows
}

#[test]
fn a_new_exception_on_one_host() {
    let (server, _agents) = fleet(&Store::Embedded, &["app"], |host| {
        let random = &mut Rng::with_seed(host);
        let line = |(time, minute)| match host == 2 && minute >= 45 && random.u16(..400) == 0 {
            true => failure(time, random, 7, "KeyError: 'discount'"),
            false => ordinary_message(time, random),
        };
        vec![times(ORDINARY_LINES.div_ceil(3)).map(line).collect()]
    });
    let rows = assert_in_first_three(
        &server,
        &format!("patterns shop/app {SECOND_HALF} --compare 30m"),
        &["KeyError"],
    );
    assert_eq!(column(&rows, "change"), ["new", "same", "same"]);
    assert_in_first_three(&server, &format!("contrast shop/app '{}'", column(&rows, "query")[0]), &["web2"]);
}

#[test]
fn one_route_that_fails_behind_ids() {
    let random = &mut Rng::with_seed(1);
    let line = |(time, minute)| {
        let route = ROUTES[random.usize(..ROUTES.len())];
        let one_in = if route == "/api/stock/#" && minute >= 45 { 10 } else { 2000 };
        let (status, request) = (if random.u16(..one_in) == 0 { 502 } else { 200 }, random.u32(..));
        access_line(time, random, route, status, request)
    };
    let server = imported(times(ORDINARY_LINES).map(line).collect());
    let rows = assert_in_first_three(&server, "contrast log status>=500", &["/api/stock/*"]);
    assert_eq!(column(&rows, "field"), ["route", "bytes"]);
    assert_in_first_three(
        &server,
        "stats log --by route --ratio status>=500 --sort ratio",
        &["/api/stock/*"],
    );
    assert_in_first_three(
        &server,
        &format!("patterns log {SECOND_HALF} --compare 30m"),
        &["/api/stock/* 502"],
    );
}

#[test]
fn one_slow_sql_statement() {
    let random = &mut Rng::with_seed(1);
    let tables = ["users", "carts", "stock", "sessions", "prices", "items", "orders"];
    let line = |(time, _): (jiff::Timestamp, _)| {
        let (table, id) = (tables[random.usize(..tables.len())], random.u32(..90_000));
        let (millis, statement) = match random.u16(..5000) {
            0 => (
                random.u32(2000..4000),
                format!("SELECT * FROM orders\n\tWHERE note LIKE '%{}%'", random.alphabetic()),
            ),
            1..1000 => (random.u32(..9), format!("UPDATE {table} SET seen = now() WHERE id = {id}")),
            _ => (random.u32(..4), format!("SELECT * FROM {table} WHERE id = {id}")),
        };
        let time = time.strftime("%Y-%m-%d %H:%M:%S");
        format!("{time}.000 UTC [{}] LOG:  duration: {millis}.25 ms  statement: {statement}\n", 100 + id % 20)
    };
    let server = imported(times(ORDINARY_LINES).map(line).collect());
    let slow = "FROM orders WHERE note LIKE <*>";
    assert_in_first_three(
        &server,
        "stats log --by @pattern --percentiles duration --sort p99_duration",
        &[slow],
    );
    assert_in_first_three(&server, "contrast log duration>1s", &[slow]);
    assert_in_first_three(&server, "search log --sort duration -n 3", &["note LIKE"]);
}

#[test]
fn one_address_that_guesses_ssh_passwords() {
    let random = &mut Rng::with_seed(1);
    let line = |(time, minute): (jiff::Timestamp, _)| {
        let (port, client) = (random.u16(1024..), format!("10.0.{}.{}", random.u8(..4), random.u8(..)));
        let user = ["ann", "bob", "deploy", "git"][random.usize(..4)];
        let message = match random.u16(..1000) {
            0..4 if minute >= 30 => {
                let guess = String::from_iter((0..5).map(|_| random.lowercase()));
                format!("Failed password for invalid user {guess} from 203.0.113.66 port {port} ssh2")
            }
            4 => format!("Failed password for {user} from {client} port {port} ssh2"),
            5..500 => format!("Accepted publickey for {user} from {client} port {port} ssh2"),
            _ => format!("pam_unix(sshd:session): session closed for user {user}"),
        };
        format!("{} gate sshd[{}]: {message}\n", time.strftime("%Y-%m-%dT%H:%M:%S+00:00"), random.u16(..))
    };
    let server = imported(times(ORDINARY_LINES).map(line).collect());
    assert_in_first_three(&server, "contrast log '\"failed password\"'", &["203.0.113.66"]);
    let rows = assert_in_first_three(
        &server,
        &format!("patterns log {SECOND_HALF} --compare 30m"),
        &["invalid user <*> from"],
    );
    assert!(rows[0]["example"].to_string().contains("203.0.113.66"), "{rows:#?}");
}

/// Each command of `docs/incident.md` must print what the page shows.
fn the_manual_leads_from_symptom_to_cause(store: &Store) {
    let (server, _agents) = fleet(store, &["access", "app"], |host| {
        let random = &mut Rng::with_seed(host);
        let (mut access, mut app) = (String::new(), String::new());
        let mut is_broken = false;
        for (time, minute) in times(6000) {
            if host == 2 && minute == 22 && !std::mem::replace(&mut is_broken, true) {
                app += &python_line(time, "INFO", "loaded release 2024.3.9");
            }
            let (route, request) = (ROUTES[random.usize(..ROUTES.len())], random.u32(..));
            let fails = is_broken && route == "/api/orders/#";
            let status = if fails || random.u16(..900) == 0 { 500 } else { 200 };
            // A request is logged when it ends.
            access += &access_line(time + jiff::SignedDuration::from_secs(1), random, route, status, request);
            app += &if fails {
                failure(time, random, request, "KeyError: 'discount'")
            } else {
                ordinary_message(time, random)
            };
        }
        vec![access, app]
    });
    let cli = Cli::clone(&server).env("TZ", "UTC");
    let page = fs::read_to_string(checkout().join("docs/incident.md")).unwrap();
    let steps = Vec::from_iter(
        blocks(&page, "console")
            .map(|block| block.strip_prefix("$ logweir ").unwrap().split_once('\n').unwrap()),
    );
    assert!(steps.len() >= 5);
    // The page leaves out the date, since its reader asks on the same day.
    let dated = |command: &str| command.replace("--since 1", "--since 2024-03-09T1");
    let printed = steps.iter().map(|(command, _)| {
        let outcome = cli.attempt(&dated(command)).ok();
        outcome.text() + &outcome.stderr
    });
    let printed = Vec::from_iter(printed);
    assert!(
        printed.iter().eq(steps.iter().map(|(_, shown)| shown)),
        "the commands print:\n{}",
        printed.join("\n")
    );
}
