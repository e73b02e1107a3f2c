//! Reads stay cheap as the data grows.

use logweir_ingester::Upto;
use serde_json::{Value, json};

use crate::world::{Answer, HOUR_MS, START_MS, World, access_line, text};

/// Parts of ten runs, the newest in hour 99. One of the last five has the only line of a rare client.
fn world_of(parts: u64) -> World {
    let mut world = World::new();
    world.reading().index = vec!["client".into()];
    for hour in 100 - parts..100 {
        let run = |run: u64| {
            let millis = START_MS + hour * HOUR_MS + run * 301_000;
            let line = |index: u64| match (hour, run, index) {
                (96, 4, 7) => access_line("203.0.113.9", millis, "/zebra", 500, 1),
                _ => access_line(&format!("10.0.0.{index}"), millis, "/shop", 200, 10),
            };
            text("web1", "access", millis, (0..20).map(line).collect::<String>())
        };
        world.put(1, &Vec::from_iter((0..10).map(run)), Upto::End);
    }
    world
}

type Read = fn(&World, Value) -> Answer;

/// Each read, and how many lines its answer has before the end.
fn reads(world: &World) -> Vec<(Read, Value, usize)> {
    let older = world.tail(json!({ "n": 250 })).all("cursor").remove(0);
    let second_page = world.search(json!({})).end()["cursor"].clone();
    let position = world.search(json!({ "q": "zebra" })).all("position").remove(0);
    vec![
        (World::tail, json!({ "n": 100 }), 100),
        (World::tail, json!({ "n": 100, "before": older }), 100),
        (World::tail, json!({ "after": older }), 249),
        (World::search, json!({}), 100),
        (World::search, json!({ "after": second_page }), 100),
        (World::search, json!({ "q": "client=203.0.113.9" }), 1),
        (World::search, json!({ "since": "3h", "until": "2h", "limit": 0 }), 200),
        (World::show, json!({ "position": position, "context": 30 }), 61),
        (World::stats, json!({ "by": "status" }), 2),
        (World::stats, json!({ "q": "status>=500" }), 1),
        (World::stats, json!({ "sum": "bytes", "by": "@agent" }), 1),
    ]
}

#[test]
fn ten_times_the_data_takes_the_same_calls() {
    let [small, large] = [5, 50].map(|parts| {
        let world = world_of(parts);
        let calls = |(read, parameters, lines): (Read, Value, usize)| {
            *world.store.watch.lock() = Default::default();
            assert_eq!(read(&world, parameters.clone()).lines.len() - 1, lines, "{parameters}");
            world.store.watch.lock().calls
        };
        reads(&world).into_iter().map(calls).collect::<Vec<_>>()
    });
    assert_eq!(small, large);
    assert_eq!(small[8], 2, "a count needs the lanes and the summaries alone");
}

#[test]
fn nothing_is_read_below_the_horizon() {
    let mut world = world_of(12);
    world.scope.logs[0].trimmed_ms = START_MS + 95 * HOUR_MS + 5 * 301_000;
    world.scope.logs[0].trimmed_by_retain = true;
    let mut reads = reads(&world);
    reads.push((World::tail, json!({ "n": 5000 }), 900));
    reads.push((World::search, json!({ "limit": 0, "oldest_first": true }), 900));
    for (read, parameters, lines) in reads {
        assert_eq!(read(&world, parameters.clone()).lines.len() - 1, lines, "{parameters}");
    }
    assert_eq!(world.count(""), 900);
    assert_eq!(world.store.watch.lock().lowest_part, Some(START_MS + 95 * HOUR_MS));

    let warnings = world.search(json!({ "since": "6h" })).texts("warning");
    assert!(warnings[0].contains("shop/app") && warnings[0].contains("2021-03-04T23:25:05Z"), "{warnings:?}");
}

#[test]
fn rare_things_are_found_without_a_scan() {
    let world = world_of(5);
    for query in
        ["zebra", "client=203.0.113.9", "path=/zebra", "status=500", r"/GET \/zebra HTTP/", "203.0.113.9"]
    {
        let answer = world.search(json!({ "q": query }));
        assert_eq!(answer.all("raw").len(), 1, "{query}");
        assert!(answer.explain("runs_read") <= 2, "{query}: {}", answer.end());
        assert_eq!(answer.explain("runs_read") + answer.explain("runs_skipped"), 50);
    }
    assert_eq!(world.stats(json!({ "by": "status" })).explain("runs_counted"), 50);
}
