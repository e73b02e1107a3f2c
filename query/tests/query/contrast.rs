//! What sets some events apart, and what only looks as if it did.

use fastrand::Rng;
use logweir_ingester::Upto;
use serde_json::json;

use crate::world::{START_MS, World, instant, python_line, text};

/// Three agents' requests, one a second. `fails` is given the agent and the route's number.
fn requests(seed: u64, fails: impl Fn(&mut Rng, usize, usize) -> bool) -> World {
    let random = &mut Rng::with_seed(seed);
    let world = World::new();
    for agent in 0..3 {
        let lines = (0..1000).map(|second| {
            let route = random.usize(..8);
            let (status, id) = (if fails(random, agent, route) { 500 } else { 200 }, random.u32(..));
            let line = format!(
                "time={} status={status} path=/{}/{id} req=r{id:08x} user={} method={}\n",
                instant(START_MS + second * 1000),
                ["a", "b", "c", "d", "e", "f", "g", "orders"][route],
                random.u8(..40),
                ["GET", "GET", "POST"][random.usize(..3)],
            );
            line.repeat(if second % 100 == 0 { 3 } else { 1 })
        });
        let lines = lines.collect::<String>();
        world.put(
            agent as u32 + 1,
            &[text(&format!("web{}", agent + 1), "logfmt", START_MS + 1_000_000, lines)],
            Upto::End,
        );
    }
    world
}

#[test]
fn the_causes_are_told_with_exact_shares_and_nothing_else_is() {
    let world = requests(1, |random, agent, route| (agent, route) == (1, 7) || random.u16(..600) == 0);
    let rows = world.contrast(json!({ "q": "status>=500" })).all("row");
    assert_eq!(
        json!(Vec::from_iter(rows.iter().map(|row| &row["term"]))),
        json!(["route=\"/orders/*\"", "@agent=\"web2\""])
    );
    for row in rows {
        let share = |q: &str| {
            world.count(&format!("{q} {}", row["term"].as_str().unwrap())) as f64 / world.count(q) as f64
        };
        assert_eq!([&row["share"], &row["share_of_rest"]], [share("status>=500"), share("status<500")]);
    }
}

#[test]
fn differences_that_chance_explains_are_not_told() {
    for (seed, one_in) in [(1, 3), (2, 30), (3, 100), (4, 300), (5, 600)] {
        let answer =
            requests(seed, |random, _, _| random.u16(..one_in) == 0).contrast(json!({ "q": "status>=500" }));
        assert_eq!(answer.all("row"), [""; 0], "seed {seed}");
        assert!(answer.texts("warning")[0].contains("more than chance"));
    }
}

#[test]
fn a_stretch_of_time_is_compared_by_its_messages_and_their_pairs() {
    let line = |second: u64| match second {
        100..130 if second.is_multiple_of(2) => {
            python_line(START_MS + second * 1000, "INFO", &format!("import {second} began"))
        }
        100..130 => python_line(START_MS + second * 1000, "INFO", "served tenant=acme"),
        _ => python_line(START_MS + second * 1000, "INFO", &format!("served tenant={}", second % 50)),
    };
    let world = World::with_file("python", (0..400).map(line).collect::<String>());
    let answer =
        world.contrast(json!({ "from": instant(START_MS + 100_000), "to": instant(START_MS + 131_000) }));
    let expected = json!([
        ["@pattern", "import <*> began", 15, 0],
        ["@pattern", "served tenant=acme", 15, 0],
        ["tenant", "acme", 15, 0]
    ]);
    assert_eq!(answer.table(&["field", "value", "count", "count_of_rest"]), expected);
    assert_eq!(world.contrast(json!({ "q": "acme" })).table(&["field"]), json!([["tenant"]]));
}

#[test]
fn nothing_to_compare_is_said() {
    let world = requests(1, |_, _, _| false);
    assert!(
        world.contrast(json!({ "q": "status>=500" })).texts("warning")[0]
            .contains("no event in this range matches")
    );
    assert!(world.contrast(json!({ "q": "status<500" })).texts("warning")[0].contains("every event"));
}
