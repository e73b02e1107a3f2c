//! What a request has read, for `--explain`. That counts in runs of up to 1000 events, however many a block holds.

use std::collections::HashMap;

use logweir_api::Explain;
use logweir_model::{Lane, Run};
use logweir_store::Part;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Usage(Mutex<HashMap<(Lane, u64), OfPart>>);

#[derive(Default)]
struct OfPart {
    runs: u64,
    counted: u64,
    /// For each block that was fetched, how many of its runs were read. A block may be fetched twice.
    read: HashMap<u32, u64>,
}

fn runs_of(events: u64) -> u64 {
    events.div_ceil(Run::EVENTS_MAX as u64)
}

fn runs_in(part: &Part) -> u64 {
    runs_of(part.digest.count).max(part.runs.into())
}

impl Usage {
    pub fn listed(&self, part: &Part) {
        self.note(part, |usage| usage.runs = runs_in(part));
    }

    /// From its statistics.
    pub fn counted_whole(&self, part: &Part) {
        self.note(part, |usage| usage.counted = runs_in(part));
    }

    pub fn counted_block(&self, part: &Part, events: u64) {
        self.note(part, |usage| usage.counted += runs_of(events));
    }

    pub fn fetched(&self, part: &Part, blocks: &[u32]) {
        self.note(part, |usage| blocks.iter().for_each(|&block| _ = usage.read.entry(block).or_default()));
    }

    pub fn read_whole(&self, part: &Part, block: u32, events: usize) {
        self.note(part, |usage| _ = usage.read.insert(block, runs_of(events as u64)));
    }

    /// `picks` are the ascending indexes of the events that the block's columns have left.
    pub fn read_some(&self, part: &Part, block: u32, mut picks: &[u32]) {
        let run_of = |pick: &u32| *pick as usize / Run::EVENTS_MAX;
        let mut runs = 0;
        while let Some(run) = picks.first().map(run_of) {
            picks = &picks[picks.partition_point(|pick| run_of(pick) == run)..];
            runs += 1;
        }
        self.note(part, |usage| _ = usage.read.insert(block, runs));
    }

    fn note(&self, part: &Part, change: impl FnOnce(&mut OfPart)) {
        change(self.0.lock().entry((part.lane, part.number)).or_default());
    }

    pub fn explain(&self) -> Explain {
        let mut explain = Explain::default();
        for usage in self.0.lock().values() {
            let read = usage.read.values().sum::<u64>();
            explain.parts_read += u64::from(!usage.read.is_empty());
            explain.parts_skipped += u64::from(usage.read.is_empty());
            explain.blocks_read += usage.read.len() as u64;
            explain.runs_read += read;
            explain.runs_counted += usage.counted;
            explain.runs_skipped += usage.runs.saturating_sub(read + usage.counted);
        }
        explain
    }
}
