//! The cells that a commit writes, in the order in which they must land. No I/O happens here.

use logweir_model::Layout;

use super::cells::{self, Filter, Listing};
use super::keys;
use super::rows::Change;
use crate::{Commit, NewRun, Part};

/// Changes that share a timestamp.
pub type Step<'a> = (i64, Vec<Change<'a>>);

/// The lines of an open run that HBase has acknowledged.
#[derive(Clone, Copy, Default)]
pub struct Sent {
    pub run: u32,
    pub lines: usize,
}

/// How many bytes a commit's closed runs and index take, and its open run.
#[derive(Default)]
pub struct Sizes {
    pub closed: u64,
    pub open: u64,
}

fn bytes_of(changes: &[Change<'_>]) -> u64 {
    changes.iter().filter_map(|change| change.value.as_deref()).map(|value| value.len() as u64).sum()
}

/// The cells of a run's row.
fn run_cells<'a>(part: &Part, new: &'a NewRun, listing: Option<Listing>, closed: bool) -> Vec<Change<'a>> {
    let filter =
        closed.then(|| Filter { seed: new.descriptor.digest.first, bits: new.filters().first.clone() });
    let block = (listing.is_none() || new.encoded.is_some()).then(|| new.block());
    let cells = [
        (keys::DESCRIPTOR, Some(new.descriptor.to_bytes().into())),
        (keys::LISTING, listing.map(|listing| listing.into_cell().into())),
        (keys::BLOCK, block),
        (keys::FILTER, Some(cells::encode_lookup(part, &filter).into())),
    ];
    let row = keys::run(part, new.descriptor.number);
    cells.into_iter().filter_map(|(column, value)| Some(Change::put(row.clone(), column, value?))).collect()
}

/// The steps for the table of events.
pub fn of_events<'a>(
    part: &Part,
    commit: Commit<'a>,
    line_column: &'a str,
    sent: Sent,
) -> (Vec<Step<'a>>, Sizes) {
    let mut lines = Vec::new();
    let mut closed = Vec::new();
    let mut open = None;
    let mut sizes = Sizes::default();
    for new in commit.runs {
        let is_closed = new.descriptor.number < part.runs_closed;
        let listing = (part.layout == Layout::Lines).then(|| Listing::of(new));
        let skipped = if new.descriptor.number == sent.run { sent.lines } else { 0 };
        for (index, row) in listing.iter().flat_map(|listing| listing.rows(part.lane.log)).enumerate() {
            let text = new.run.bytes(index);
            *(if is_closed { &mut sizes.closed } else { &mut sizes.open }) += (row.len() + text.len()) as u64;
            if index >= skipped {
                lines.push(Change::put(row, line_column, text));
            }
        }
        let cells = run_cells(part, new, listing, is_closed);
        if is_closed {
            closed.extend(cells);
        } else {
            sizes.open += bytes_of(&cells);
            let events = new.encoded.as_ref().map_or(new.run.events.len(), |encoded| encoded.events);
            open = Some((keys::open_timestamp(part, events), cells));
        }
    }
    for (bucket, number) in commit.index.iter().flat_map(|index| cells::buckets(part, index)).zip(0..) {
        closed.push(Change::put(
            keys::index_bucket(part, number),
            keys::INDEX,
            cells::encode_lookup(part, &bucket),
        ));
    }
    sizes.closed += bytes_of(&closed);
    // Lines go first: whoever finds a listing must find its lines.
    let timestamp = keys::closed_timestamp(part);
    ([(timestamp, lines), (timestamp, closed)].into_iter().chain(open).collect(), sizes)
}

/// The step for the table of parts.
pub fn of_summary<'a>(part: &Part, lane_column: &'a str) -> Step<'a> {
    let lane = Change::put(keys::lanes(part.lane.log), lane_column, cells::encode(&()));
    (
        keys::summary_timestamp(part),
        vec![lane, Change::put(keys::summary(part), keys::SUMMARY, part.to_bytes())],
    )
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use logweir_model::units::Span;
    use logweir_model::{Event, Flags, Lane, LogId, MasterId, Origin, Run, Source, Stamp};

    use super::super::cells::Record;
    use super::*;
    use crate::FieldIndex;

    const MILLIS: u64 = 1_798_221_600_000;

    fn sample() -> NewRun {
        let origin = |agent: &str| Origin { agent: agent.into(), path: "/var/log/access.log".into() };
        let source = |agent| Source { origin: origin(agent), format: "access".into(), zone: "UTC".into() };
        let event = |end, source, millis, index, time_us| Event {
            end,
            source,
            flags: Flags(source as u8 * 4),
            stamp: Stamp { millis, index },
            time_us,
        };
        let events = vec![event(4, 0, MILLIS, 7, 1000), event(8, 1, MILLIS + 1, 0, -5)];
        let run = Run { text: b"one\ntwo\n".into(), events, sources: vec![source("web-1"), source("db_2")] };
        NewRun { run, keys: vec!["200".into(), "no key".into()], key_of: vec![0, 1], ..NewRun::default() }
    }

    #[test]
    fn keys_timestamps_and_cells_are_those_of_the_golden_files() {
        check_golden("hbase-cells.txt", false);
        check_golden("hbase-cells-with-checksums.txt", true);
    }

    fn check_golden(name: &str, has_checksums: bool) {
        let lane = Lane { log: LogId(42), master: MasterId(7) };
        let (runs, index) = ([sample()], FieldIndex(vec![(FieldIndex::term("client", b"10.0.0.1"), 0)]));
        let mut text = String::new();
        for (layout, finished) in [(Layout::Lines, false), (Layout::Lines, true), (Layout::Blocks, true)] {
            let mut part = Part::new(lane, MILLIS, Default::default(), layout, Span::days(30));
            part.edition = 3;
            part.runs = 1;
            part.runs_closed = finished.into();
            part.finished = finished;
            part.digest.count = 2;
            part.has_checksums = has_checksums;
            part.parser_version = 0;
            let commit = Commit { runs: &runs, index: finished.then_some(&index), publish: true };
            let column = keys::line_column(&part);
            let (mut steps, _) = of_events(&part, commit, &column, Sent::default());
            steps.push(of_summary(&part, "p:00000007"));
            writeln!(text, "# {layout:?}, finished: {finished}").unwrap();
            for (timestamp, changes) in steps {
                for Change { row, column, value } in changes {
                    // These have golden files of their own.
                    let elsewhere = [keys::BLOCK, keys::DESCRIPTOR, keys::SUMMARY].contains(&column);
                    let value = if elsewhere { b"...".into() } else { value.unwrap() };
                    writeln!(text, "{row} {column} {timestamp} {}", value.escape_ascii()).unwrap();
                }
            }
        }
        let record = cells::encode(&Record { mark: 300, value: Some(b"{}".into()) });
        writeln!(text, "# Catalog\n{} {} {}", keys::record("log/shop"), keys::RECORD, record.escape_ascii())
            .unwrap();

        let golden = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
        if std::env::var_os("LOGWEIR_BLESS").is_some() && !golden.exists() {
            std::fs::write(&golden, &text).unwrap();
        }
        assert_eq!(text, std::fs::read_to_string(golden).unwrap());
        assert_eq!(Listing::from_cell(&Listing::of(&runs[0]).into_cell()).unwrap(), Listing::of(&runs[0]));
    }
}
