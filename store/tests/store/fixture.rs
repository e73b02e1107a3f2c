//! Parts to store, and what a store must give back for them.

use std::ops::Range;

use logweir_model::units::Span;
use logweir_model::{Event, Flags, Lane, Layout, LogId, MasterId, Order, Origin, Run, Source, Stamp, now_ms};
use logweir_store::{Commit, Descriptor, Digest, FieldIndex, NewRun, Part, Result, Store};

/// A lane that no other test, nor an earlier run on the same HBase, has used.
pub fn new_lane() -> Lane {
    Lane { log: LogId(fastrand::u32(1..)), master: MasterId(fastrand::u32(..)) }
}

pub struct Line {
    pub stream: usize,
    pub key: &'static str,
    pub text: Vec<u8>,
}

pub fn origin(stream: usize) -> Origin {
    Origin { agent: format!("web-{}", stream / 2), path: format!("/var/log/{}.log", stream % 2) }
}

/// Lines over two streams, each with a word of its own: `word0x`, `word1x` and so on.
pub fn plain_lines(count: usize) -> Vec<Line> {
    let line = |n| Line { stream: n % 2, key: "200", text: format!("GET /page word{n}x\n").into() };
    (0..count).map(line).collect()
}

/// A part's lines, cut into runs of `run_lines`. Three lines arrive each millisecond.
pub struct Sample {
    pub empty: Part,
    pub lines: Vec<Line>,
    pub run_lines: usize,
}

impl Sample {
    pub fn new(layout: Layout, lines: Vec<Line>, run_lines: usize) -> Sample {
        let mut empty = Part::new(new_lane(), now_ms() - 60_000, Default::default(), layout, Span::days(30));
        empty.indexed = vec!["line".into()];
        Sample { empty, lines, run_lines }
    }

    fn run(&self, lines: Range<usize>) -> NewRun {
        fn place<T: PartialEq>(known: &mut Vec<T>, item: T) -> u16 {
            known.iter().position(|other| *other == item).unwrap_or_else(|| {
                known.push(item);
                known.len() - 1
            }) as u16
        }
        let (mut run, mut keys, mut key_of) = (Run::default(), Vec::new(), Vec::new());
        for (line, n) in self.lines[lines.clone()].iter().zip(lines.start as u64..) {
            let source = Source { origin: origin(line.stream), format: "plain".into(), zone: "UTC".into() };
            run.text.extend(&line.text);
            run.events.push(Event {
                end: run.text.len() as u32,
                source: place(&mut run.sources, source),
                flags: if n % 7 == 6 { Flags::UNPARSED } else { Flags::default() },
                stamp: Stamp { millis: self.empty.number + n / 3, index: n as u32 % 3 * 2 },
                time_us: (n as i64 * 7919 % 1000 - 500) * 1_000_003,
            });
            key_of.push(place(&mut keys, line.key.to_string()));
        }
        let (first, last) = (run.events[0].stamp, run.events[lines.len() - 1].stamp);
        let (count, raw_bytes) = (lines.len() as u64, run.text.len() as u64);
        let digest = Digest { count, raw_bytes, first, last, ..Digest::default() };
        NewRun {
            descriptor: Descriptor { number: (lines.start / self.run_lines) as u32, digest },
            run,
            keys,
            key_of,
            encoded: None,
        }
    }

    /// The runs once `count` lines have arrived.
    pub fn runs(&self, count: usize) -> Vec<NewRun> {
        (0..count)
            .step_by(self.run_lines)
            .map(|start| self.run(start..count.min(start + self.run_lines)))
            .collect()
    }

    /// The index has a term for each line's number, and one for its key.
    pub fn term(value: impl ToString) -> u64 {
        FieldIndex::term("line", value.to_string().as_bytes())
    }

    fn index(&self) -> FieldIndex {
        let terms = |(n, line): (usize, &Line)| {
            [Sample::term(n), Sample::term(format!("key {}", line.key))]
                .map(|term| (term, (n / self.run_lines) as u32))
        };
        let mut pairs: Vec<_> = self.lines.iter().enumerate().flat_map(terms).collect();
        pairs.sort_unstable();
        pairs.dedup();
        FieldIndex(pairs)
    }

    /// Commits what follows `before`, up to `count` lines, as the ingester does. The last line finishes the part.
    pub fn advance(&self, store: &Store, before: &Part, count: usize) -> Result<Part> {
        let (runs, finished) = (self.runs(count), count == self.lines.len());
        let mut part =
            Part { runs: runs.len() as u32, finished, digest: Digest::default(), ..before.clone() };
        part.runs_closed = if finished { part.runs } else { (count / self.run_lines) as u32 };
        runs.iter().for_each(|new| part.digest.append(&new.descriptor.digest));
        let index = finished.then(|| self.index());
        let publish = finished || part.edition == 0;
        let commit = Commit { runs: &runs[before.runs_closed as usize..], index: index.as_ref(), publish };
        store.events.commit(&mut part, commit).map(|()| part)
    }

    pub fn store_all(&self, store: &Store) -> Part {
        self.advance(store, &self.empty, self.lines.len()).unwrap()
    }

    pub fn published(&self, store: &Store) -> Option<Part> {
        let Part { lane, number, .. } = self.empty;
        store.events.parts(lane, number..number + 1, Order::OldestFirst, 9).unwrap().pop()
    }

    /// Checks that the store holds exactly the first `count` lines.
    #[track_caller]
    pub fn assert_stored(&self, store: &Store, count: usize) {
        let (part, expected) = (self.published(store).expect("the part is listed"), self.runs(count));
        assert_eq!((part.digest.count, part.runs), (count as u64, expected.len() as u32));
        for expected in expected.chunks(64) {
            let numbers: Vec<u32> = expected.iter().map(|new| new.descriptor.number).collect();
            let descriptors = store.events.descriptors(&part, &numbers).unwrap();
            assert!(descriptors.iter().eq(expected.iter().map(|new| &new.descriptor)), "descriptors differ");
            assert!(
                read(store, &part, &numbers).unwrap().iter().eq(expected.iter().map(|new| &new.run)),
                "runs differ"
            );
        }
    }
}

pub fn read(store: &Store, part: &Part, runs: &[u32]) -> Result<Vec<Run>> {
    store.events.read(part, runs)?.into_iter().map(|run| run.decode()).collect()
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, start: &str, cure: &str) {
    let text = format!("{:?}", result.err());
    assert!(text.starts_with(&format!("Some({start}")) && text.contains(cure), "{text}");
}
