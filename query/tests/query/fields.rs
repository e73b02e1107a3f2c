//! Fields that a query adds, and warnings for those that no event has.

use std::collections::BTreeMap;
use std::sync::Arc;

use logweir_ingester::Upto;
use serde_json::json;

use crate::world::{HOUR_MS, START_MS, World, access_line, instant, python_line, request, text};

fn python(messages: &[&str]) -> World {
    let lines = messages.iter().map(|message| python_line(START_MS, "INFO", message));
    World::with_file("python", lines.collect::<String>())
}

#[test]
fn a_pair_in_a_message_is_a_field_unless_the_format_gives_that_name() {
    let world = python(&[
        "paid user_id=39",
        "paid user_id=390 level=error",
        r#"got {"user_id": 39}"#,
        "other_user_id=39",
    ]);
    assert_eq!([world.count("user_id=39"), world.count("user_id>39"), world.count("user_id!=39")], [2, 1, 2]);
    assert_eq!(world.count("level=error"), 0);
    let rows = world.stats(json!({ "by": "user_id" })).table(&["user_id", "count"]);
    assert_eq!(rows, json!([[39, 2], [null, 1], [390, 1]]));
    assert_eq!(world.tail(json!({ "q": "user_id=390" })).all("raw").len(), 1);

    for (format, line) in [("json", r#"{"msg":"user_id=39"}"#), ("logfmt", r#"a=1 msg="user_id=39""#)] {
        assert_eq!(World::with_file(format, format!("{line}\n")).count("user_id=39"), 0, "{format}");
    }
}

#[test]
fn one_request_is_found_in_every_format_whatever_is_indexed_or_counted() {
    let lines = [
        (
            "access",
            access_line("10.0.0.1", START_MS, "/", 200, 1)
                .replace('\n', " \"-\" \"-\" request_id=f3a9c1d2\n"),
        ),
        ("python", python_line(START_MS, "INFO", "charged request_id=f3a9c1d2 status=402 bytes=5")),
        (
            "postgres",
            "2021-03-01 00:00:00.000 UTC [7] LOG:  statement: SELECT 1 /* request_id=f3a9c1d2 */\n".into(),
        ),
        ("json", "{\"request_id\":\"f3a9c1d2\"}\n".into()),
    ];
    for apart_ms in [1, HOUR_MS] {
        let mut world = World::new();
        world.reading().index = vec!["request_id".into()];
        world.reading().options.key = Some("status".into());
        let texts = Vec::from_iter(
            lines
                .iter()
                .zip(0..)
                .map(|((format, line), at)| text("a", format, START_MS + at * apart_ms, line.clone())),
        );
        texts
            .chunks(if apart_ms == 1 { 4 } else { 1 })
            .for_each(|texts| drop(world.put(1, texts, Upto::End)));
        assert_eq!(
            [world.count("request_id=f3a9c1d2"), world.count("status=402"), world.count("status=\"\"")],
            [4, 1, 2]
        );
        assert_eq!(world.stats(json!({ "sum": "bytes" })).table(&["sum_bytes"]), json!([[6]]));
    }
}

#[test]
fn a_named_group_is_a_field_for_the_query_and_every_option() {
    let world = python(&["job a done in 250ms", "job b done in 90ms", "job a done in 120ms", "idle"]);
    let q = r"/job (?P<job>\w) done in (?P<ms>\d+)ms/ ms>100";
    let report = world.stats(json!({ "q": q, "by": "job", "max": "ms", "ratio": "ms>200" }));
    assert_eq!(report.table(&["job", "count", "max_ms", "ratio"]), json!([["a", 2, 250, 0.5]]));
    assert_eq!(report.all("warning"), [""; 0]);
    let fields =
        world.search(json!({ "q": q, "sort": "ms", "ascending": true, "columns": "ms,level" })).all("fields");
    assert_eq!(fields, [json!({ "ms": 120, "level": "info" }), json!({ "ms": 250, "level": "info" })]);
    assert_eq!(world.search(json!({ "q": q })).all("fields")[0]["job"], "a");
    assert_eq!(world.count(r#"message~"in (?P<n>\d)" n=9"#), 1);
    assert_eq!(world.count(r"/job (?P<level>\w)/ level=info"), 3, "an event's own field wins");
    assert_eq!(world.count(r"a~(?P<a>x) or b~(?P<a>y) or a~(?P<b>z)"), 0);
}

#[test]
fn durations_and_sizes_are_numbers() {
    let world = World::with_file(
        "logfmt",
        "duration=9ms size=3MB\nduration=1.2s size=2KiB\nduration=0.6 size=7\nduration=slow\n",
    );
    let counts = [r#"duration>"500ms""#, "duration>500ms", "duration<0.01", "size>=1MB", "duration=1200ms"]
        .map(|q| world.count(q));
    assert_eq!(counts, [2, 2, 1, 1, 0]);
    let report = world.stats(json!({ "sum": "duration,size", "min": "duration" }));
    assert_eq!(
        report.table(&["sum_duration", "sum_size", "min_duration"]),
        json!([[1.809, 3_002_055, 0.009]])
    );
}

#[test]
fn a_route_is_the_path_without_its_ids_unless_the_event_has_its_own() {
    let paths = ["/api/orders/17", "/api/orders/9?x=1", "/api/orders/9/items"];
    let world = World::with_file(
        "access",
        paths.map(|path| access_line("10.0.0.1", START_MS, path, 500, 1)).concat(),
    );
    assert_eq!(
        world.stats(json!({ "by": "route" })).table(&["route", "count"]),
        json!([["/api/orders/*", 2], ["/api/orders/*/items", 1]])
    );
    assert_eq!([world.count("route=\"/api/orders/*\""), world.count("route=/api/orders/*")], [2, 3]);
    let world = World::with_file("logfmt", "path=/a/1 route=mine\npath=/a/2 x=1\n");
    assert_eq!(world.stats(json!({ "by": "route" })).table(&["route"]), json!([["/a/*"], ["mine"]]));
}

fn shop() -> World {
    let mut world = World::with_file("access", access_line("10.0.0.1", START_MS, "/a", 500, 1));
    world.scope.labels = Arc::new([("web1".into(), BTreeMap::from([("env".into(), "prod".into())]))].into());
    world.scope.is_log = Some(Arc::new(|name| name == "shop/app"));
    world
}

#[test]
fn a_field_that_no_event_has_is_named_with_the_nearest_wherever_it_stands() {
    let world = shop();
    let mut downloaded = Vec::new();
    let download = request(json!({ "q": "stauts>=500" }));
    world
        .engine
        .download(
            &world.scope,
            &download,
            &mut |warning| downloaded.push(warning.to_owned()),
            &mut Vec::new(),
        )
        .unwrap();
    let of_stats = ["by", "sum", "avg", "percentiles", "distinct", "min", "max"]
        .map(|option| world.stats(json!({ option: "stauts" })));
    let others = [
        world.search(json!({ "q": "stauts>=500" })),
        world.search(json!({ "q": "stauts!=200" })),
        world.search(json!({ "q": "xylophone stauts=1" })),
        world.search(json!({ "sort": "stauts" })),
        world.search(json!({ "columns": "time,raw,stauts" })),
        world.tail(json!({ "q": "stauts>=500" })),
        world.stats(json!({ "ratio": "stauts>=500" })),
        world.patterns(json!({ "q": "stauts>=500" })),
    ];
    for warnings in of_stats.iter().chain(&others).map(|answer| answer.texts("warning")).chain([downloaded]) {
        assert_eq!(
            warnings,
            [
                "no event in this range has the field `stauts`; the nearest is `status`, and `logweir fields LOG` lists them"
            ]
        );
    }
    for (q, nearest) in [
        ("@agnet=web1", "`@agent`"),
        ("@label.evn=prod", "`@label.env`"),
        ("rout=/a", "`route`"),
        ("@agent=wbe1", "`web1`"),
        ("@log=app", "`shop/app`"),
        ("time>1", "--since"),
        ("took>1", "named group"),
    ] {
        let warnings = world.search(json!({ "q": q })).texts("warning");
        assert!(warnings.len() == 1 && warnings[0].contains(nearest), "{warnings:?}");
    }
    for q in [
        "status=404",
        "client=10.9.9.9",
        "xylophone path=/b",
        "@label.env=prod status=1",
        "@agent=WEB1 status=1",
        "route=/b",
        "@key=1",
    ] {
        assert_eq!(world.search(json!({ "q": q })).all("warning"), [""; 0], "{q}");
    }
    assert!(
        world.stats(json!({ "sum": "path" })).texts("warning")[0]
            .contains("`path` that are no numbers, such as \"/a\"")
    );
}

#[test]
fn a_comparison_of_a_field_without_numbers_is_named() {
    let world =
        World::with_file("logfmt", "path=/a took=slow size=-\npath=/a took=1.5s size=7\npath=/a took=slow\n");
    for q in ["path>5", "-path<=5", "xylophone path>5ms", "path>5 path<9", "took>9 OR path>5"] {
        let answers =
            [world.search(json!({ "q": q })), world.stats(json!({ "q": q })), world.tail(json!({ "q": q }))];
        for answer in answers {
            assert_eq!(
                answer.texts("warning"),
                [
                    "no event in this range has a number in `path`, only values such as \"/a\"; text is tested with = or ~"
                ],
                "{q}"
            );
        }
    }
    assert!(world.stats(json!({ "ratio": "path>5" })).texts("warning")[0].contains("a number in `path`"));
    assert!(world.search(json!({ "q": "@agent>5" })).texts("warning")[0].contains("a number in `@agent`"));
    for q in ["path>\"/\"", "took>9", "size>100", "xylophone size>100"] {
        assert_eq!(world.search(json!({ "q": q })).all("warning"), [""; 0], "{q}");
    }
}

#[test]
fn a_field_counts_only_if_an_event_within_the_range_has_it() {
    let lines =
        format!("time={} level=warn old=1\ntime={} new=1\n", instant(START_MS - HOUR_MS), instant(START_MS));
    let world = World::with_file("logfmt", lines);
    let warnings = |q, since_ms| world.stats(json!({ "q": q, "since": instant(since_ms) })).texts("warning");
    assert!(warnings("old=2", START_MS - HOUR_MS).is_empty() && warnings("new=2", START_MS).is_empty());
    assert!(
        warnings("old=2", START_MS)[0].contains("`old`")
            && warnings("level=warn", START_MS)[0].contains("`level`")
    );
    assert!(warnings("new=1", START_MS + 1000)[0].contains("no events at all"));
    assert_eq!(World::new().tail(json!({ "q": "a=1" })).all("warning"), [""; 0]);
}

#[test]
fn text_is_taken_for_a_slip_only_if_it_names_a_field_or_a_log() {
    let warnings = |q| shop().search(json!({ "q": q })).texts("warning");
    assert!(warnings("status:500")[0].contains("write status=500"));
    assert!(warnings("shop/app")[0].contains("a log's name"));
    assert_eq!([warnings("db:5432"), warnings("\"status:500\""), warnings("\"shop/app\"")].concat(), [""; 0]);
}

#[test]
fn fields_are_listed_with_their_shares_and_examples() {
    let world = python(&["paid took=5ms path=/a/1", "paid took=7ms", "idle", "idle"]);
    let list =
        |parameters| json!(world.engine.fields(&world.scope, &request(parameters), &mut |_| {}).unwrap());
    let all = list(json!({ "added": true }));
    let named = |name: &str| {
        all["fields"].as_array().unwrap().iter().find(|field| field["name"] == name).unwrap().clone()
    };
    let took = json!({ "name": "took", "type": "number", "count": 2, "share": 0.5, "examples": ["7ms", "5ms"], "from": "message" });
    assert_eq!([named("took"), named("route")["examples"].clone()], [took, json!(["/a/*"])]);
    let newest = list(json!({ "events": 3 }));
    assert_eq!(json!([all["more"], newest["more"], newest["events"]]), json!([false, true, 3]));
    assert!(!newest.to_string().contains("\"name\":\"took\""));
}
