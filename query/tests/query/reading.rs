//! Search, context, reports, downloads, masks and refusals.

use std::io::{self, Write};
use std::sync::atomic::Ordering;

use logweir_api::Fields;
use logweir_ingester::Upto;
use logweir_query::limits::{CALLER_QUERIES_MAX, HELD_BYTES_MAX};
use logweir_query::{Engine, RowSink, Sink, Walk};
use logweir_query::{Error, Scope};
use logweir_store::Part;
use serde_json::{Value, json};

use crate::world::{Answer, START_MS, World, access_line, public_log, request, text, write_part};

#[test]
#[ignore = "needs the public logs"]
fn the_public_access_log_has_its_known_answers() {
    let bytes = public_log("access/apache-combined-10k.log");
    let world = World::with_file("access", bytes.clone());
    assert_eq!(world.stats(json!({ "by": "status" })).all("row")[0], json!({ "status": 200, "count": 9126 }));
    let paths = world.stats(json!({ "by": "path", "top": 3 }));
    let expected = [("/favicon.ico", 807), ("/", 575), ("/style2.css", 546)];
    assert_eq!(paths.all("row"), expected.map(|(path, count)| json!({ "path": path, "count": count })));
    assert_eq!(paths.end()["more"], true);
    let hour =
        world.search(json!({ "since": "2015-05-18T12:00Z", "until": "2015-05-18T13:00Z", "limit": 0 }));
    assert_eq!(hour.all("raw").len(), 120);
    assert_eq!(world.count("client=66.249.73.135"), 482);
    let totals = world.stats(json!({ "sum": "bytes", "distinct": "client" })).all("row");
    assert_eq!(totals, [json!({ "count": 10_000, "sum_bytes": 2_747_282_740_u64, "distinct_client": 1753 })]);
    assert!(world.download(json!({})) == bytes);
}

#[test]
fn fields_are_typed_compared_and_measured() {
    let line =
        |(level, took): (&str, &str)| format!("{{\"level\":\"{level}\",\"took\":{took},\"ok\":true}}\n");
    let lines = [("INFO", "0.1"), ("WARNING", "0.2"), ("error", "3"), ("info", "\"slow\"")];
    let world = World::with_file("json", lines.map(line).concat());
    for (query, count) in
        [("level>=warn", 2), ("level=Warning", 1), ("took=0.10", 1), ("took>0.15", 2), ("no=*", 0)]
    {
        assert_eq!(world.count(query), count, "{query}");
    }
    let row = world
        .stats(json!({ "by": "ok,no", "sum": "took", "avg": "took,no", "percentiles": "took" }))
        .all("row");
    let expected = json!({
        "ok": true, "no": null, "count": 4, "sum_took": 3.3, "avg_took": 1.1, "avg_no": null,
        "p50_took": 0.2, "p90_took": 3, "p99_took": 3,
    });
    assert_eq!(row, [expected]);
    let few = world.search(json!({ "limit": 1, "fields": false })).all("fields");
    assert_eq!(few, [json!({ "level": "info" })]);
    let listed = json!(world.engine.fields(&world.scope, &Default::default(), &mut |_| {}).unwrap());
    assert_eq!(listed["format"], "json");
    assert!(
        listed["fields"]
            .as_array()
            .unwrap()
            .iter()
            .any(|field| field["name"] == "ok" && field["type"] == "bool"),
        "{listed}"
    );
}

#[test]
fn context_comes_from_the_same_stream_and_once() {
    let world = World::new();
    // Far enough apart for every few lines to be in another run.
    let line = |index: u64| {
        let agent = ["web1", "web2"][index as usize % 2];
        let mark = if [6, 8, 16].contains(&index) { " hit" } else { "" };
        text(agent, "plain", START_MS + index * 100_000, format!("l{index}{mark}\n"))
    };
    world.put(1, &Vec::from_iter((0..20).map(line)), Upto::End);
    let mut expected = vec!["l2", "l4", "l6 hit", "l8 hit", "l10", "l12", "l14", "l16 hit", "l18"];
    let found = world.search(json!({ "q": "hit", "context": 2, "oldest_first": true }));
    assert_eq!(found.texts("raw"), expected);
    assert_eq!(found.all("context").len(), 6);
    expected.reverse();
    assert_eq!(world.search(json!({ "q": "hit", "context": 2 })).texts("raw"), expected);

    let position = &found.all("position")[0];
    assert_eq!(
        world.show(json!({ "position": position, "context": 2 })).texts("raw"),
        ["l0", "l2", "l4", "l6 hit"]
    );
    let stranger = Scope { logs: Vec::new(), ..world.scope.clone() };
    let refusal =
        world.engine.show(&stranger, &request(json!({ "position": position })), &mut Answer::default());
    assert!(matches!(refusal, Err(Error::NotFound(_))));
}

#[test]
fn a_new_mask_hides_old_lines_on_every_path_and_cannot_be_probed() {
    let mut world = World::new();
    world.reading().index = vec!["path".into()];
    let line = access_line("10.0.0.1", START_MS, "/reset/hunter2", 200, 5);
    world.put(1, &[text("web1", "access", START_MS, line)], Upto::End);
    let position = world.search(json!({ "q": "hunter2" })).all("position").remove(0);
    world.reading().mask = vec![r"hunter\d".into()];

    let mut walked = Vec::new();
    world
        .engine
        .walk(&world.scope, &Walk::default(), &mut |_| {}, &mut |_, run| walked.write_all(&run.text))
        .unwrap();
    let answers = [
        world.search(json!({})),
        world.tail(json!({})),
        world.show(json!({ "position": position })),
        world.stats(json!({ "by": "path" })),
    ];
    let answers = answers.into_iter().map(|answer| Value::from(answer.lines).to_string().into_bytes());
    for text in
        answers.chain([walked, world.download(json!({}))]).map(|bytes| String::from_utf8(bytes).unwrap())
    {
        assert!(text.contains("/reset/***") && !text.contains("hunter"), "{text}");
    }
    for query in ["hunter2", "hunt*", "/hunter[0-4]/", "path=/reset/hunter2"] {
        // Not even the count of skipped runs tells a right guess from a wrong one.
        let [right, wrong] =
            [query, &query.replace("hunt", "bunt")].map(|query| world.search(json!({ "q": query })).lines);
        assert_eq!((right.len(), &right), (1, &wrong), "{query}");
    }
}

#[test]
fn a_download_is_exact_and_keeps_streams_apart() {
    let world = World::new();
    let odd = b"\xef\xbb\xbfone\r\n\r\nbad \xff\r\nunended";
    world.put(
        1,
        &[text("web1", "plain", START_MS, *odd), text("web2", "plain", START_MS + 1, "two\n")],
        Upto::End,
    );
    assert_eq!(world.download(json!({ "agent": "web1" })), odd);
    assert_eq!(world.download(json!({})), [&odd[..], b"\ntwo\n"].concat());
    let tail = world.tail(json!({}));
    assert_eq!(tail.texts("raw"), ["one", "", "bad \u{fffd}", "unended", "two"]);
    assert_eq!(tail.texts("raw_base64"), ["YmFkIP8="]);
}

#[test]
fn more_than_can_be_held_still_comes_in_order() {
    const LINES: u64 = 1500;
    let padding = "x".repeat(HELD_BYTES_MAX * 3 / 2 / LINES as usize);
    // Every run spans the whole range of times, so none can be given before all are read.
    let line = |index: u64| {
        access_line("10.0.0.1", START_MS - index * 61 % LINES * 1000, &format!("/{padding}"), 200, index)
    };
    let mut world = World::new();
    world.reading().options.format = Some("access".into());
    let part = world.put(
        1,
        &[text("web1", "access", START_MS, (0..LINES).map(line).collect::<String>())],
        Upto::End,
    );
    let found = world.search(json!({ "limit": 0, "oldest_first": true, "fields": false }));
    let times = found.texts("time");
    assert!(times.len() == LINES as usize && times.is_sorted_by(|one, next| one < next));
    assert_eq!(found.explain("runs_read"), u64::from(part.runs), "each run is read once");
    let sizes = world.tail(json!({ "n": LINES, "fields": false })).texts("raw");
    assert!(sizes.iter().map(|raw| raw.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).eq(0..LINES));
}

#[test]
fn a_part_that_is_rewritten_under_a_query_is_read_once() {
    type Count = fn(&World) -> usize;
    let reads: [Count; 4] = [
        |world| world.search(json!({})).all("raw").len(),
        |world| world.count("line") as usize,
        |world| world.tail(json!({})).all("raw").len(),
        |world| world.download(json!({})).len() / "line\n".len(),
    ];
    for read in reads {
        let world = World::new();
        let texts =
            Vec::from_iter((0..5).map(|run| text("web1", "plain", START_MS + run * 400_000, "line\n")));
        let (old, store) = (world.put(1, &texts, Upto::End), world.store.inner.clone());
        let new = Part { edition: 1, ..world.part(1, &texts) };
        world.store.watch.lock().before_read = Some(Box::new(move || {
            write_part(&*store, new, &texts, Upto::End);
            store.discard(&old).unwrap();
        }));
        assert_eq!(read(&world), 5);
    }
}

#[test]
fn bad_requests_are_refused_before_the_first_byte() {
    let world = World::with_file("plain", "a\n");
    let refusal = |parameters: Value| {
        let mut out = Answer::default();
        let error = world.engine.search(&world.scope, &request(parameters), &mut out).unwrap_err();
        assert!(!out.is_flushed && out.lines.len() == out.all("warning").len());
        error
    };
    for (query, start, end, hint) in [
        ("é /a(b/", 4, 5, "unclosed group"),
        ("level>=loud", 7, 11, "not a level"),
        ("status>abc", 7, 10, "not a number"),
        (r"/\w{1000}{1000}/", 1, 15, "smaller counts"),
    ] {
        let Error::Invalid { message, at } = refusal(json!({ "q": query })) else { panic!("{query}") };
        assert_eq!(at, Some(start..end), "{query}");
        assert!(message.contains(hint), "{message}");
    }
    for parameters in [json!({ "after": "x" }), json!({ "context": 1001 }), json!({ "since": "soon" })] {
        assert!(matches!(refusal(parameters), Error::Invalid { .. }));
    }
    assert!(serde_json::from_value::<logweir_api::reading::SearchRequest>(json!({ "limt": 1 })).is_err());
    world.store.watch.lock().is_down = true;
    assert!(matches!(refusal(json!({ "since": "2000-01-01" })), Error::Store(_)));
}

#[test]
fn queries_are_limited_and_end_with_their_reader() {
    /// Starts another query while it is being written to, until one is refused.
    struct Nesting<'a>(&'a World, usize);
    impl Sink for Nesting<'_> {
        fn warning(&mut self, _: String) -> io::Result<()> {
            Ok(())
        }
    }
    impl RowSink for Nesting<'_> {
        fn row(&mut self, _: Fields<'_>) -> io::Result<()> {
            let Nesting(world, running) = *self;
            match world.engine.stats(&world.scope, &request(json!({})), &mut Nesting(world, running + 1)) {
                Err(Error::Limit(_)) => assert_eq!(running, CALLER_QUERIES_MAX),
                result => assert!(result.is_ok() && running < CALLER_QUERIES_MAX),
            }
            Ok(())
        }
    }
    let world = World::new();
    let texts = Vec::from_iter((0..9).map(|run| text("web1", "plain", START_MS + run * 400_000, "line\n")));
    world.put(1, &texts, Upto::End);
    Nesting(&world, 0).row(Fields::default()).unwrap();

    let cancel = world.scope.cancel.clone();
    world.store.watch.lock().before_read = Some(Box::new(move || cancel.store(true, Ordering::Relaxed)));
    let result =
        world.engine.search(&world.scope, &request(json!({ "q": "/none/" })), &mut Answer::default());
    assert!(matches!(result, Err(Error::Cancelled)));
}

#[test]
fn an_export_that_expiry_overtakes_fails_and_leaves_no_hole() {
    let world = World::new();
    let put =
        |hour: u64| world.put(1, &[text("web1", "plain", START_MS + hour * 3_600_000, "line\n")], Upto::End);
    let parts: Vec<Part> = (0..3).map(put).collect();
    let mut given = 0;
    let outcome = world.engine.walk(&world.scope, &Walk::default(), &mut |_| {}, &mut |_, run| {
        given += run.events.len();
        parts[..2].iter().for_each(|part| world.store.inner.discard(part).unwrap());
        Ok(())
    });
    assert!(outcome.unwrap_err().to_string().contains("expired"));
    assert_eq!(given, 1);
}

#[test]
fn large_runs_of_many_lanes_are_read_in_little_memory() {
    let mut world = World::new();
    let line = |lane: u32, number: u64| format!("{lane} {number} {}\n", "x".repeat(300));
    for lane in 0..12 {
        let frame = |frame: u64| {
            let lines: String =
                (frame * 1000..frame * 1000 + 1000).map(|number| line(lane, number)).collect();
            text("web1", "plain", START_MS + frame * 12 + u64::from(lane), lines)
        };
        assert_eq!(world.put(lane, &Vec::from_iter((0..11).map(frame)), Upto::End).runs, 1);
    }
    // The twelve runs have 40 MB of text.
    world.engine = Engine::new(world.store.clone(), 32_000_000, Box::new(|_| {}));
    let lines_of =
        |frame: u64| (0..12).flat_map(move |lane| (0..1000).map(move |at| line(lane, frame * 1000 + at)));
    let expected = Vec::from_iter((0..11).flat_map(lines_of));
    assert!(world.download(json!({})) == expected.concat().as_bytes());
    let last = world.tail(json!({ "n": 30_000 })).texts("raw");
    assert!(last.iter().eq(expected[expected.len() - 30_000..].iter().map(|line| line.trim_end())));
}

#[test]
fn a_download_outlasts_the_merging_of_every_part() {
    let world = World::new();
    let texts = |hour: u64| [text("web1", "plain", START_MS + hour * 3_600_000, format!("{hour}\n"))];
    let parts = Vec::from_iter((0..30).map(|hour| world.put(1, &texts(hour), Upto::End)));
    let mut given = Vec::new();
    let outcome = world.engine.walk(&world.scope, &Walk::default(), &mut |_| {}, &mut |_, run| {
        given.push(String::from_utf8(run.text.clone()).unwrap());
        if let Some(next) = parts.get(given.len()) {
            let texts = texts(given.len() as u64);
            write_part(&*world.store.inner, Part { edition: 1, ..world.part(1, &texts) }, &texts, Upto::End);
            world.store.inner.discard(next).unwrap();
        }
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(given, Vec::from_iter((0..30).map(|hour| format!("{hour}\n"))));
}
