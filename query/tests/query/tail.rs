//! A tail drops and repeats nothing, whatever its masters and the store do.

use std::sync::Arc;

use fastrand::Rng;
use logweir_ingester::{Text, Upto};
use logweir_model::{Event, Flags, Gap, MasterId, Run};
use serde_json::json;

use crate::watched::Master;
use crate::world::{HOUR_MS, START_MS, World, request, text};

/// A world with masters, whose lines go to their feeds first and to the store later.
struct Live {
    world: World,
    masters: Vec<(Arc<Master>, Vec<Text<'static>>)>,
}

impl Live {
    fn new(masters: u32) -> Live {
        let mut world = World::new();
        let masters: Vec<_> =
            (0..masters).map(|id| Arc::new(Master { id: MasterId(id), files: Default::default() })).collect();
        world.scope.feeds = masters.iter().map(|master| master.clone() as _).collect();
        world.scope.now_ms = START_MS;
        Live { world, masters: masters.into_iter().map(|master| (master, Vec::new())).collect() }
    }

    fn write(&mut self, master: usize, line: &str, flags: Flags) {
        self.world.scope.now_ms += 1;
        let text = Text {
            flags,
            ..text("web1", "plain", self.world.scope.now_ms, line.trim_end().to_owned() + "\n")
        };
        let event = Event { end: text.bytes.len() as u32, source: 0, flags, stamp: text.stamp, time_us: 0 };
        let (master, unstored) = &mut self.masters[master];
        let mut files = master.files.lock();
        files.runs.push(Run {
            text: text.bytes.to_vec(),
            events: vec![event],
            sources: vec![text.source.clone()],
        });
        files.head.end = text.stamp.plus(1);
        unstored.push(text);
    }

    fn line(&mut self, master: usize, line: &str) {
        self.write(master, line, Flags::default());
    }

    /// Stores a master's lines, and deletes its hourly files.
    fn store(&mut self, master: usize) {
        let (feed, unstored) = &mut self.masters[master];
        if !unstored.is_empty() {
            self.world.put(master as u32, &std::mem::take(unstored), Upto::End);
            let mut files = feed.files.lock();
            files.head.start = files.head.end;
            files.runs = Vec::new();
        }
    }
}

#[test]
fn every_line_comes_once_through_failures_and_reconnections() {
    for seed in 0..25 {
        let (mut random, mut live) = (Rng::with_seed(seed), Live::new(2));
        let q = ["", "kept"][seed as usize % 2];
        let mut tail = live.world.open_tail(json!({ "q": q, "follow": true }));
        let mut cursor = live.world.drain(&mut tail).all("live")[0]["cursor"].clone();
        let (mut written, mut seen) = ([Vec::new(), Vec::new()], Vec::new());
        for step in 0..150 {
            let master = random.usize(..2);
            let is_down = live.masters[master].0.files.lock().is_down;
            match random.u8(..16) {
                0..9 if !is_down => {
                    let line = format!("m{master} {step} {}", ["kept", "other"][random.usize(..2)]);
                    live.line(master, &line);
                    written[master].extend(line.contains(q).then_some(line));
                }
                9 => live.store(master),
                10 => live.masters[master].0.files.lock().is_down = random.u8(..3) == 0,
                11 => live.world.store.watch.lock().is_down = random.u8(..3) == 0,
                12 => live.world.scope.now_ms += 1500,
                kind => {
                    let mut answer = live.world.drain(&mut tail);
                    // The connection breaks, perhaps in the middle of what was sent.
                    if kind == 13 {
                        answer.lines.truncate(random.usize(..=answer.lines.len()));
                    } else {
                        answer.push(&logweir_api::Control::Live(tail.live()));
                    }
                    seen.extend(answer.texts("raw"));
                    let cursors =
                        answer.lines.iter().filter_map(|line| line.get("live").unwrap_or(line).get("cursor"));
                    cursor = cursors.into_iter().next_back().cloned().unwrap_or(cursor);
                    if kind == 13 {
                        tail = live.world.open_tail(json!({ "q": q, "follow": true, "after": cursor }));
                    }
                }
            }
        }
        live.masters.iter().for_each(|(master, _)| master.files.lock().is_down = false);
        live.world.store.watch.lock().is_down = false;
        live.world.scope.now_ms += 1500;
        seen.extend(live.world.drain(&mut tail).texts("raw"));
        assert_eq!(seen.len(), written.concat().len(), "seed {seed}");
        for (master, written) in written.iter().enumerate() {
            assert!(
                seen.iter().filter(|line| line.starts_with(&format!("m{master} "))).eq(written),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn paging_back_crosses_feeds_and_parts_to_the_first_line() {
    let (mut random, mut live) = (Rng::with_seed(1), Live::new(3));
    let lines = Vec::from_iter((0..100).map(|index| format!("line {index}")));
    for (index, line) in lines.iter().enumerate() {
        live.line(random.usize(..3), line);
        if index < 80 && index % 4 == 0 {
            live.store(random.usize(..3));
        }
    }
    for key in ["cursor", "position"] {
        let mut page = live.world.tail(json!({ "n": 7 }));
        let mut seen = page.texts("raw");
        while page.end()["more"] == true {
            page = live.world.tail(json!({ "n": 7, "before": page.all(key)[0] }));
            seen.splice(..0, page.texts("raw"));
        }
        assert_eq!(seen, lines);
        assert_eq!(live.world.tail(json!({ "after": page.all(key)[0] })).texts("raw"), lines[1..]);
    }
    let unstored = live.world.tail(json!({ "n": 1 })).all("position").remove(0);
    assert_eq!(live.world.show(json!({ "position": unstored })).texts("raw"), ["line 99"]);
}

#[test]
fn live_lines_go_on_while_the_store_is_down() {
    let mut live = Live::new(1);
    live.line(0, "stored");
    live.store(0);
    let refusal = {
        live.world.store.watch.lock().is_down = true;
        live.world.engine.tail(&live.world.scope, &request(json!({}))).err().unwrap()
    };
    assert!(matches!(refusal, logweir_query::Error::Store(_)));
    live.line(0, "recent");
    let mut tail = live.world.open_tail(json!({ "follow": true }));
    let first = live.world.drain(&mut tail);
    assert_eq!((first.texts("raw"), first.all("live").len()), (vec!["recent".to_string()], 1));
    assert_eq!(first.texts("warning"), ["older lines cannot be read now: the store is off"]);
    live.line(0, "new");
    assert_eq!(live.world.drain(&mut tail).texts("raw"), ["new"]);
}

#[test]
fn a_master_that_is_down_is_named_and_what_it_stored_is_read() {
    let mut live = Live::new(2);
    live.line(1, "stored");
    live.store(1);
    live.line(1, "unstored");
    live.masters[1].0.files.lock().is_down = true;
    for answer in [live.world.tail(json!({})), live.world.search(json!({}))] {
        assert_eq!(answer.texts("raw"), ["stored"]);
        assert!(answer.texts("warning")[0].starts_with("master m1 is down"));
    }
    live.masters[1].0.files.lock().is_down = false;
    live.masters[1].0.files.lock().head = Default::default();
    assert_eq!(live.world.tail(json!({})).texts("raw"), ["stored"], "a master without its hourly files");
}

#[test]
fn an_expired_cursor_gives_a_gap_notice_and_a_quiet_one_does_not() {
    let mut live = Live::new(1);
    live.line(0, "seen");
    let stale = live.world.tail(json!({})).end()["cursor"].clone();
    live.line(0, "expired");
    live.store(0);
    live.world.scope.now_ms += 31 * 24 * HOUR_MS;
    let mut quiet = live.world.open_tail(json!({ "follow": true }));
    assert!(live.world.drain(&mut quiet).all("raw").is_empty());
    live.line(0, "kept");
    assert_eq!(live.world.drain(&mut quiet).texts("raw"), ["kept"]);

    let late = live.world.tail(json!({ "after": stale }));
    assert!(late.lines[0]["gap"]["reason"].as_str().unwrap().contains("expired"));
    assert_eq!(late.texts("raw")[1..], ["kept"]);
}

#[test]
fn a_filter_never_hides_a_gap_in_its_streams() {
    let mut live = Live::new(1);
    let gap = Gap { file: "/var/log/app.log.1".into(), bytes: Some(9), reason: "deleted".into() };
    live.write(0, str::from_utf8(&gap.to_line()).unwrap(), Flags::GAP);
    live.line(0, "other");
    for _ in ["in the feed", "in the store"] {
        assert_eq!(live.world.tail(json!({ "q": "absent" })).texts("raw"), [gap.to_string()]);
        assert!(live.world.tail(json!({ "q": "@agent=db1" })).all("raw").is_empty());
        live.store(0);
    }
}

#[test]
fn followers_share_one_read_and_see_a_new_mask_at_once() {
    let mut live = Live::new(1);
    let mut tails = Vec::from_iter((0..100).map(|_| live.world.open_tail(json!({ "follow": true }))));
    live.line(0, "key=secret");
    *live.world.store.watch.lock() = Default::default();
    for tail in &mut tails[..99] {
        assert_eq!(live.world.drain(tail).texts("raw"), ["key=secret"]);
    }
    assert_eq!((live.masters[0].0.files.lock().reads, live.world.store.watch.lock().calls), (1, 0));
    live.world.reading().mask = vec!["secret".into()];
    assert_eq!(live.world.drain(&mut tails[99]).texts("raw"), ["key=***"]);
}
