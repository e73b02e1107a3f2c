//! Whatever is skipped or counted, the answer is that of a plain scan. The scan here knows each line's values
//! from generating it, and shares no code with the engine.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use logweir_ingester::Upto;
use logweir_model::{Flags, Gap};
use serde_json::json;

use crate::world::{HOUR_MS, START_MS, World, access_line, instant, text};

const AGENTS: [&str; 3] = ["web1", "web2", "db1"];
const WORDS: [&str; 6] = ["cart", "carts", "login", "Héllo", "rare", "注文履歴"];
const STATUSES: [u16; 4] = [200, 304, 404, 500];

#[derive(Clone)]
struct Line {
    arrival: (u64, u32),
    time_ms: u64,
    agent: &'static str,
    word: &'static str,
    /// The client's last number, the status and the size, unless the line is not in the format.
    fields: Option<(u8, u16, u64)>,
    raw: String,
}

/// Mostly `usual`, so that runs differ and some can be skipped.
fn mostly(random: &mut Rng, usual: usize, all: usize) -> usize {
    if random.u8(..8) == 0 { random.usize(..all) } else { usual % all }
}

fn fill(world: &mut World, random: &mut Rng) -> Vec<Line> {
    let mut lines = Vec::new();
    for (hour, master) in (0..4).flat_map(|hour| [(hour, 1), (hour, 2)]) {
        let mut texts = Vec::new();
        for window in 0..random.u64(1..5) {
            let usual = [(); 4].map(|()| random.usize(..60));
            for step in 0..random.u64(1..9) {
                let millis = START_MS + hour * HOUR_MS + window * 600_000 + step * 1000;
                let (agent, word) = (AGENTS[mostly(random, usual[0], 3)], WORDS[mostly(random, usual[1], 6)]);
                let fields = (
                    mostly(random, usual[2], 5) as u8,
                    STATUSES[mostly(random, usual[3], 4)],
                    random.u64(..900),
                );
                let time_ms =
                    millis - 1000 * if random.u8(..6) == 0 { random.u64(..9000) } else { random.u64(..3) };
                let raw = access_line(
                    &format!("10.0.0.{}", fields.0),
                    time_ms,
                    &format!("/{word}/x"),
                    fields.1,
                    fields.2,
                );
                let line =
                    Line { arrival: (millis, master), time_ms, agent, word, fields: Some(fields), raw };
                let line = match random.u8(..20) {
                    0 => Line { time_ms: millis, fields: None, raw: format!("oops /{word}/x\n"), ..line },
                    1 => {
                        let gap = Gap { file: "rare".into(), bytes: None, reason: "cart".into() }.to_line();
                        texts.push(logweir_ingester::Text {
                            flags: Flags::GAP,
                            rests: Vec::new(),
                            ..text(agent, "access", millis, gap)
                        });
                        continue;
                    }
                    _ => line,
                };
                texts.push(text(
                    agent,
                    "access",
                    millis,
                    line.raw.clone() + if random.u8(..20) == 0 { "\n" } else { "" },
                ));
                lines.push(line);
            }
        }
        world.reading().options.format = (random.u8(..5) == 0).then(|| "plain".into());
        world.reading().index = if random.bool() { vec!["client".into()] } else { Vec::new() };
        world.put(master, &texts, if hour == 3 && random.bool() { Upto::OpenRun } else { Upto::End });
    }
    world.reading().options.format = None;
    let label = |agent: &str| (agent.to_string(), BTreeMap::from([("tier".to_string(), "web".to_string())]));
    world.scope.labels = Arc::new([label("web1"), label("web2")].into());
    let trimmed_ms = START_MS + random.u64(..HOUR_MS) * u64::from(random.bool());
    world.scope.logs[0].trimmed_ms = trimmed_ms;
    lines.retain(|line| line.arrival.0 >= trimmed_ms);
    lines
}

type Condition = (String, Box<dyn Fn(&Line) -> bool>);

fn condition(random: &mut Rng, depth: u8) -> Condition {
    let (word, agent) = (WORDS[random.usize(..5)], AGENTS[random.usize(..3)]);
    let (client, status) = (random.u8(..6), STATUSES[random.usize(..4)]);
    let field = |query: String, test: Box<dyn Fn((u8, u16, u64)) -> bool>| -> Condition {
        (query, Box::new(move |line| line.fields.is_some_and(&test)))
    };
    match random.u8(..if depth == 0 { 16 } else { 28 }) {
        0 => (word.to_uppercase(), Box::new(move |line| line.word == word)),
        1 => ("car*".into(), Box::new(|line| line.word.starts_with("car"))),
        2 => ("文履".into(), Box::new(|line| line.word == WORDS[5])),
        3 => (format!("/\\/{word}\\/x( |$)/"), Box::new(move |line| line.word == word)),
        4 => (format!("\"get /{word}\""), Box::new(move |line| line.word == word && line.fields.is_some())),
        5 => (
            format!("path=/{word}*"),
            Box::new(move |line| line.word.starts_with(word) && line.fields.is_some()),
        ),
        6 => (format!("path~^/{word}/"), Box::new(move |line| line.word == word && line.fields.is_some())),
        7 => (format!("@agent={agent}"), Box::new(move |line| line.agent == agent)),
        8 => ("@label.tier=web".into(), Box::new(|line| line.agent != "db1")),
        9 => (
            format!("status!={status}"),
            Box::new(move |line| line.fields.is_none_or(|fields| fields.1 != status)),
        ),
        10 => field(format!("status>={status}"), Box::new(move |fields| fields.1 >= status)),
        11 => field(format!("@key={status}"), Box::new(move |fields| fields.1 == status)),
        12 => field(format!("client=10.0.0.{client}"), Box::new(move |fields| fields.0 == client)),
        13 => field("client=10.0.0.2/31".into(), Box::new(|fields| fields.0 / 2 == 1)),
        14 => field("bytes<300".into(), Box::new(|fields| fields.2 < 300)),
        15 => ("status=\"\"".into(), Box::new(|line| line.fields.is_none())),
        kind => {
            let ((one, first), (other, second)) =
                (condition(random, depth - 1), condition(random, depth - 1));
            match kind % 3 {
                0 => (format!("({one} {other})"), Box::new(move |line| first(line) && second(line))),
                1 => (format!("({one} or {other})"), Box::new(move |line| first(line) || second(line))),
                _ => (format!("-{one}"), Box::new(move |line| !first(line))),
            }
        }
    }
}

fn raws<'a>(lines: impl IntoIterator<Item = &'a &'a Line>) -> Vec<&'a str> {
    lines.into_iter().map(|line| line.raw.trim_end()).collect()
}

#[test]
fn every_answer_is_that_of_a_plain_scan() {
    let (mut skipped, mut counted) = (0, 0);
    for seed in 0..12 {
        let (mut random, mut world) = (Rng::with_seed(seed), World::new());
        let lines = fill(&mut world, &mut random);
        for _ in 0..25 {
            let (q, test) = if random.u8(..8) == 0 {
                (String::new(), Box::new(|_: &Line| true) as _)
            } else {
                condition(&mut random, 2)
            };
            let mut wanted: Vec<&Line> = lines.iter().filter(|line| test(line)).collect();
            let case = format!("seed {seed}: {q}");

            wanted.sort_by_key(|line| line.arrival);
            let tail = world.tail(json!({ "q": q, "n": 1000 }));
            let shown = tail
                .lines
                .iter()
                .filter(|line| line.get("gap").is_none())
                .filter_map(|line| line["raw"].as_str());
            assert_eq!(shown.filter(|raw| !raw.is_empty()).collect::<Vec<_>>(), raws(&wanted), "{case}");

            let (mut since, mut until) = (String::new(), String::new());
            if random.bool() {
                let start_ms = START_MS - HOUR_MS + random.u64(..4 * 3600) * 1000;
                let range = start_ms..start_ms + random.u64(..3 * 3600) * 1000;
                since = instant(range.start);
                until = instant(range.end);
                wanted.retain(|line| range.contains(&line.time_ms));
            }
            let bytes =
                String::from_utf8(world.download(json!({ "q": q, "since": since, "until": until }))).unwrap();
            assert_eq!(
                bytes.lines().filter(|raw| !raw.is_empty()).collect::<Vec<_>>(),
                raws(&wanted),
                "{case}"
            );

            wanted.sort_by_key(|line| (line.time_ms, line.arrival));
            let (oldest_first, limit) = (random.bool(), [0, 7, 30][random.usize(..3)]);
            if !oldest_first {
                wanted.reverse();
            }
            let (mut found, mut after) = (Vec::new(), json!(""));
            loop {
                let page = world.search(json!({
                    "q": q, "since": since, "until": until, "oldest_first": oldest_first, "limit": limit, "after": after,
                }));
                let lines = page.lines.iter().filter(|line| line.get("gap").is_none());
                found.extend(lines.filter_map(|line| line["raw"].as_str()).map(String::from));
                assert!(after == "" || !page.all("raw").is_empty(), "more was promised: {case}");
                if page.end()["more"] == false {
                    skipped += page.explain("runs_skipped") * u64::from(limit == 0);
                    break;
                }
                after = page.end()["cursor"].clone();
            }
            assert_eq!(found, raws(&wanted), "{case}");

            let by = ["", "status", "@agent", "status,@agent"][random.usize(..4)];
            let (every, sum) = (["", "1h"][random.usize(..2)], ["", "", "bytes"][random.usize(..3)]);
            let mut expected = BTreeMap::<String, (u64, u64)>::new();
            for line in &wanted {
                let key = json!([
                    (!every.is_empty()).then(|| instant(line.time_ms - line.time_ms % HOUR_MS)),
                    line.fields.map(|fields| fields.1).filter(|_| by.contains("status")),
                    by.contains("@agent").then_some(line.agent),
                ]);
                let group = expected.entry(key.to_string()).or_default();
                *group = (
                    group.0 + 1,
                    group.1 + line.fields.filter(|_| !sum.is_empty()).map_or(0, |fields| fields.2),
                );
            }
            let report = world.stats(
                json!({ "q": q, "since": since, "until": until, "by": by, "every": every, "sum": sum }),
            );
            let rows = report.all("row").into_iter().filter(|row| row["count"] != 0).map(|row| {
                let sums = (row["count"].as_u64().unwrap(), row["sum_bytes"].as_u64().unwrap_or(0));
                (json!([row["time"], row["status"], row["@agent"]]).to_string(), sums)
            });
            assert_eq!(rows.collect::<BTreeMap<_, _>>(), expected, "{case} by {by} every {every}");
            counted += report.explain("runs_counted");
        }
    }
    assert!(
        skipped > 300 && counted > 300,
        "the shortcuts were hardly taken: {skipped} skipped, {counted} counted"
    );
}
