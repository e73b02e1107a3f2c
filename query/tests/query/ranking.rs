//! Ranking, ratios, empty intervals and comparisons.

use logweir_ingester::Upto;
use serde_json::json;

use crate::world::{HOUR_MS, START_MS, World, access_line, instant, text};

const MINUTE_MS: u64 = 60_000;

/// Each request is its minute, its path, its status and its size. It is now ten minutes past the second hour.
fn world_of(requests: &[(u64, &str, u16, u64)]) -> World {
    let mut world = World::new();
    world.scope.now_ms = START_MS + 70 * MINUTE_MS;
    for (&(minute, path, status, bytes), master) in requests.iter().zip(1..) {
        let millis = START_MS + minute * MINUTE_MS;
        world.put(
            master,
            &[text("web1", "access", millis, access_line("10.0.0.1", millis, path, status, bytes))],
            Upto::End,
        );
    }
    world
}

fn shop() -> World {
    world_of(&[
        (1, "/gone", 200, 5),
        (2, "/a", 200, 10),
        (61, "/a", 200, 1),
        (61, "/a", 500, 2),
        (64, "/a", 200, 3),
        (61, "/b", 500, 4),
        (64, "/b", 500, 4),
        (64, "/big", 200, 900),
    ])
}

#[test]
fn top_ranks_by_the_column_that_is_named() {
    let top = |sort: &str, ascending: bool, every: &str| {
        let parameters = json!({
            "by": "path", "sum": "bytes", "percentiles": "bytes", "ratio": "status>=500", "top": 1,
            "sort": sort, "ascending": ascending, "every": every,
        });
        let mut paths = shop().stats(parameters).table(&["path"]).as_array().unwrap().clone();
        paths.dedup();
        paths
    };
    for every in ["", "1m"] {
        let cases = [
            ("", false, "/a"),
            ("sum_bytes", false, "/big"),
            ("P99_BYTES", false, "/big"),
            ("ratio", false, "/b"),
            ("sum_bytes", true, "/gone"),
            ("path", false, "/gone"),
        ];
        for (sort, ascending, path) in cases {
            assert_eq!(top(sort, ascending, every), [json!([path])], "{sort} {every}");
        }
    }
    let busiest = shop().stats(json!({ "every": "1m", "sum": "bytes", "sort": "sum_bytes", "top": 2 }));
    assert_eq!(busiest.table(&["sum_bytes"]), json!([[907], [10]]));
}

#[test]
fn a_ratio_is_the_same_from_statistics_as_from_events() {
    let lines =
        [200, 500, 200, 503].map(|status| access_line("10.0.0.1", START_MS, "/a", status, 1)).concat();
    let world = World::with_file("access", lines);
    let [counted, read] = ["status>=500", r"/50\d\s/"].map(|ratio| world.stats(json!({ "ratio": ratio })));
    assert_eq!([counted.explain("runs_read"), read.explain("runs_read")], [0, 1]);
    assert_eq!(
        [counted.all("row"), read.all("row")],
        [0, 1].map(|_| vec![json!({ "count": 4, "ratio": 0.5 })])
    );
}

#[test]
fn an_outage_is_rows_of_zero_also_while_it_lasts() {
    let filled =
        shop().stats(json!({ "since": "10m", "every": "2m", "fill": true, "sum": "bytes", "avg": "bytes" }));
    assert_eq!(filled.table(&["count", "sum_bytes"]), json!([[3, 7], [0, 0], [3, 907], [0, 0], [0, 0]]));
    assert_eq!(filled.all("row")[1]["avg_bytes"], json!(null));
    let by_path = shop().stats(json!({ "q": "path=/b*", "every": "3m", "fill": true, "by": "path" }));
    assert_eq!(by_path.table(&["path", "count"]), json!([["/b", 1], ["/big", 0], ["/b", 1], ["/big", 1]]));
    let future = shop()
        .stats(json!({ "q": "nothing", "since": "10m", "until": "2030-01-01", "every": "5m", "fill": true }));
    assert_eq!(future.table(&["count"]), json!([[0], [0]]));
}

#[test]
fn a_comparison_keeps_the_groups_that_are_gone() {
    let compared = shop().stats(json!({ "since": "10m", "compare": "1h", "by": "path", "max": "bytes" }));
    let expected = json!([["/a", 3, 1, 10], ["/b", 2, 0, null], ["/big", 1, 0, null], ["/gone", 0, 1, 5]]);
    assert_eq!(compared.table(&["path", "count", "before_count", "before_max_bytes"]), expected);
    let by_time = shop().stats(json!({ "since": "10m", "compare": "1h", "every": "2m" }));
    let minute = |minute| instant(START_MS + HOUR_MS + minute * MINUTE_MS);
    assert_eq!(
        by_time.table(&["time", "count", "before_count"]),
        json!([[minute(0), 3, 1], [minute(2), 0, 1], [minute(4), 3, 0]])
    );
    assert_eq!(compared.all("warning"), [""; 0]);
    for (since, compare, warning) in
        [("10m", "1d", "all looks new"), ("10m", "5m", "overlaps"), ("30m", "1h", "begin only at")]
    {
        assert!(
            shop().stats(json!({ "since": since, "compare": compare })).texts("warning")[0].contains(warning),
            "{warning}"
        );
    }
}

#[test]
fn a_bad_option_is_refused_with_its_cure() {
    let cases = [
        (json!({ "by": "path", "sort": "bytes" }), "use one of count, path"),
        (json!({ "fill": true }), "add --every"),
        (json!({ "compare": "1h" }), "add --since"),
        (json!({ "ratio": "(a" }), "in ratio: this bracket"),
        (json!({ "ascending": true }), "add --sort"),
        (json!({ "since": "1d", "every": "1ms", "fill": true }), "longer interval"),
    ];
    for (parameters, cure) in cases {
        let message = shop().stats_refusal(parameters);
        assert!(message.contains(cure), "{message}");
    }
}

#[test]
fn a_sorted_search_gives_the_first_of_all_events_in_that_order() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = World::new();
        let mut all = Vec::new();
        for hour in 0..6 {
            let lines = (0..40).map(|_| {
                let took = (random.u8(..5) > 0).then(|| random.u32(..30));
                all.push((took, all.len()));
                format!(
                    "n={} {}\n",
                    all.len() - 1,
                    took.map_or("x=1".into(), |took| format!("took={}ms", took * 100))
                )
            });
            world.put(
                1,
                &[text("web1", "logfmt", START_MS + hour * HOUR_MS, lines.collect::<String>())],
                Upto::End,
            );
        }
        let (ascending, limit) = (random.bool(), [1, 7, 0][seed as usize % 3]);
        all.sort_by_key(|&(took, number)| {
            (took.is_none(), took.map(|took| if ascending { took } else { 99 - took }), usize::MAX - number)
        });
        all.truncate(if limit == 0 { all.len() } else { limit });
        let answer = world.search(json!({ "sort": "took", "ascending": ascending, "limit": limit }));
        let numbers =
            Vec::from_iter(answer.all("fields").iter().map(|fields| fields["n"].as_u64().unwrap() as usize));
        assert_eq!(numbers, Vec::from_iter(all.iter().map(|(_, number)| *number)), "seed {seed}");
        assert_eq!(answer.end()["more"], limit > 0);
    }
}

#[test]
fn a_tail_since_a_time_gives_all_from_then_unless_a_number_is_given() {
    let world = world_of(&Vec::from_iter((40..70).map(|minute| (minute, "/a", 200, minute))));
    assert_eq!(world.tail(json!({ "since": "25m" })).all("raw").len(), 25);
    assert_eq!(world.tail(json!({ "since": "25m", "follow": true })).all("raw").len(), 25);
    assert_eq!([3, 40].map(|n| world.tail(json!({ "since": "25m", "n": n })).all("raw").len()), [3, 25]);
}
