//! Patterns: their counts are exact, their queries find their events, and how the lines are stored changes nothing.

use fastrand::Rng;
use logweir_ingester::Upto;
use logweir_model::Stamp;
use serde_json::{Value, json};

use crate::world::{HOUR_MS, START_MS, World, access_line, public_log, python_line, text};

/// Gives the rows.
fn check_queries(world: &World, q: &str, case: &str) -> Vec<Value> {
    let rows = world.patterns(json!({ "q": q })).all("row");
    assert_eq!(rows.iter().map(|row| row["count"].as_u64().unwrap()).sum::<u64>(), world.count(q), "{case}");
    for row in &rows {
        let query = row["query"].as_str().unwrap();
        let oldest = world.search(json!({ "q": query, "limit": 1, "oldest_first": true })).texts("raw");
        assert_eq!(world.count(query), row["count"], "{case}: {row}");
        assert!(oldest[0].starts_with(row["example"].as_str().unwrap()), "{case}: {row}");
    }
    rows
}

#[test]
fn each_query_finds_exactly_its_events_whatever_the_messages_are() {
    let words = [
        "user", "ann", "bob", "Ann", "7", "k=v", "k=w,", "k=8", "(x)", "/a/b", "\"q\"", "\\", "<_>", "<*>",
        "é", "a:", "IOError",
    ];
    let mut joined = 0;
    for seed in 0..8 {
        let random = &mut Rng::with_seed(seed);
        let line = |random: &mut Rng| {
            let mut message = ["the", "job", "was", "run", "by"];
            for _ in 0..random.usize(..3) {
                let place = random.usize(..message.len());
                message[place] = random.choice(words).unwrap();
            }
            python_line(START_MS, ["INFO", "ERROR"][usize::from(random.u8(..9) == 0)], &message.join(" "))
        };
        let mut lines = Vec::from_iter((0..random.usize(20..150)).map(|_| line(random)));
        let rows = check_queries(
            &World::with_file("python", lines.concat()),
            ["", "job or -by"][seed as usize % 2],
            &format!("seed {seed}"),
        );
        joined += rows.iter().filter(|row| row["query"].as_str().unwrap().contains("!=")).count();

        let whole = World::with_file("python", lines.concat()).patterns(json!({})).table(&["query", "count"]);
        random.shuffle(&mut lines);
        let scattered = World::new();
        for (lines, master) in lines.chunks(17).zip(1..) {
            scattered.put(master, &[text("web1", "python", START_MS, lines.concat())], Upto::End);
        }
        assert_eq!(scattered.patterns(json!({})).table(&["query", "count"]), whole, "seed {seed}");
    }
    assert!(joined > 5, "too few patterns overlapped to test anything: {joined}");
}

#[test]
#[ignore = "needs the public logs"]
fn real_logs_become_a_few_kinds_of_message() {
    let logs = [
        ("java/kafka-server.log", 150),
        ("access/apache-combined-10k.log", 100),
        ("mail/postfix-mail.log", 130),
    ];
    for (name, most) in logs {
        let bytes = public_log(name);
        let format = logweir_parsers::detect(&Default::default(), &bytes);
        let world = World::new();
        let texts = [logweir_ingester::Text {
            stamp: Stamp::at(START_MS),
            ..text("web1", &format, 1_800_000_000_000, bytes)
        }];
        world.put(1, &texts, Upto::End);
        let rows = world.patterns(json!({})).all("row");
        assert!(rows.len() <= most, "{name}: {}", rows.len());
        for row in rows.iter().step_by(rows.len() / 8) {
            assert_eq!(world.count(row["query"].as_str().unwrap()), row["count"], "{name}: {row}");
        }
    }
}

#[test]
fn a_comparison_puts_the_largest_changes_first() {
    let mut world = World::new();
    world.scope.now_ms = START_MS + 2 * HOUR_MS;
    let kinds = [
        ("INFO", "served # pages", [300, 310]),
        ("WARN", "retry # of job", [20, 200]),
        ("INFO", "cache # is warm", [8, 0]),
    ];
    let trace = "failed\nTraceback (most recent call last):\n  File \"a.py\", line #, in f\n";
    let traces = [
        ("ERROR", &*format!("{trace}KeyError: #"), [0, 12]),
        ("ERROR", &*format!("{trace}OSError: #"), [5, 6]),
    ];
    for hour in 0..2 {
        let millis = START_MS + hour * HOUR_MS + 1000;
        let lines = kinds.iter().chain(&traces).flat_map(|(level, message, counts)| {
            (0..counts[hour as usize])
                .map(move |number| python_line(millis, level, &message.replace('#', &format!("{number}"))))
        });
        world.put(1, &[text("web1", "python", millis, lines.collect::<String>())], Upto::End);
    }
    let answer = world.patterns(json!({ "since": "1h", "compare": "1h", "slices": 2 }));
    let expected = json!([
        ["up", "retry <*> of job", "warn", 20, [200, 0]],
        ["new", "failed [exception: KeyError]", "error", 0, [12, 0]],
        ["gone", "cache <*> is warm", "info", 8, [0, 0]],
        ["same", "served <*> pages", "info", 300, [310, 0]],
        ["same", "failed [exception: OSError]", "error", 5, [6, 0]],
    ]);
    assert_eq!(answer.table(&["change", "pattern", "level", "before_count", "counts"]), expected);
    assert_eq!(answer.all("row")[0]["share"], 200.0 / 528.0);
    assert!(
        world.patterns(json!({ "since": "1h", "compare": "1d" })).texts("warning")[0]
            .contains("all looks new")
    );
}

#[test]
fn requests_go_by_method_route_and_status() {
    let pages = (b'a'..=b'z').map(|letter| (format!("/page/{}", letter as char), 200));
    let orders = (0..30).map(|id| (format!("/api/orders/{id}"), if id < 20 { 200 } else { 500 }));
    let lines = pages.chain(orders).map(|(path, status)| access_line("10.0.0.1", START_MS, &path, status, 1));
    let rows = check_queries(&World::with_file("access", lines.collect::<String>()), "", "requests");
    let first = Vec::from_iter(rows.iter().take(3).map(|row| row["pattern"].clone()));
    assert_eq!(first, ["GET /api/orders/* 200", "GET <*> 200", "GET /api/orders/* 500"]);
}
