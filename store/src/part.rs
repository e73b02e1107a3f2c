//! What is known about a run or a part without reading its events.
//!
//! A descriptor is stored as a version byte and `postcard`; a part summary as a version byte and JSON.

use std::collections::BTreeMap;

use logweir_model::units::Span;
use logweir_model::{Correction, Lane, Layout, Origin, PARSER_VERSION, Reading, Stamp};
use serde::{Deserialize, Serialize};

use crate::{Error, Packing, Result};

const VERSION: u8 = 1;
/// Of the summary of a part with large runs, so that the first release refuses what it could not read.
const LARGE_RUNS_VERSION: u8 = 2;

/// How often each value of a field occurs. Events without the field are not in it.
pub type Tally = BTreeMap<String, u64>;

/// The sum of a field over the `count` events that have it as an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    pub sum: i64,
    pub count: u64,
}

/// Statistics over some events. Gap notices and blank lines are in `count`, `raw_bytes` and the ranges only.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub count: u64,
    pub gaps: u64,
    pub blank: u64,
    pub unparsed: u64,
    pub errors: u64,
    pub raw_bytes: u64,
    /// The stamps of the first and the last event.
    pub first: Stamp,
    pub last: Stamp,
    pub time_min_us: i64,
    pub time_max_us: i64,
    /// Every origin, sorted, with its number of countable events. `None`: too many to list.
    pub origins: Option<Vec<(Origin, u64)>>,
    /// A field that is here is counted exactly, by its value as text. `@key` is one of them.
    pub tallies: BTreeMap<String, Tally>,
    /// A field that is here is summed exactly, and never has a value other than an integer.
    pub totals: BTreeMap<String, Total>,
}

impl Digest {
    /// More origins, or more values of a field, than this are not listed.
    pub const VALUES_MAX: usize = 64;

    /// The tally of events by the name of what `auto` made of their files.
    pub const FORMATS: &str = "@format";

    /// The tally of events whose times are doubtful: by the unknown zone that they name, or under [`Digest::NO_TIME`].
    pub const DOUBTFUL_TIMES: &str = "@doubtful times";
    pub const NO_TIME: &str = "";

    /// The tally of events that have a field such as `@pod` of their own. It is empty if none has.
    pub const OWN_POD_FIELDS: &str = "@own pods";

    /// Whether `@pod` and its like are known to follow from the events' origins alone.
    pub fn has_pods_by_origin(&self) -> bool {
        self.tallies.get(Digest::OWN_POD_FIELDS).is_some_and(Tally::is_empty)
    }

    pub fn formats(&self) -> Option<&Tally> {
        self.tallies.get(Digest::FORMATS)
    }

    /// The number of events that search finds and statistics count.
    pub fn countable(&self) -> u64 {
        self.count - self.gaps - self.blank
    }

    /// Adds the events that follow these.
    pub fn append(&mut self, next: &Digest) {
        if self.count == 0 {
            return self.clone_from(next);
        }
        if self.countable() == 0 {
            self.tallies.clone_from(&next.tallies);
            self.totals.clone_from(&next.totals);
        } else if next.countable() > 0 {
            self.tallies.retain(|field, tally| {
                let Some(more) = next.tallies.get(field) else { return false };
                for (value, count) in more {
                    *tally.entry(value.clone()).or_default() += count;
                }
                tally.len() <= Digest::VALUES_MAX
            });
            self.totals.retain(|field, total| {
                let Some(more) = next.totals.get(field) else { return false };
                total.count += more.count;
                total.sum.checked_add(more.sum).map(|sum| total.sum = sum).is_some()
            });
        }
        self.origins = self.origins.take().zip(next.origins.as_ref()).and_then(|(mut origins, more)| {
            for (origin, count) in more {
                match origins.binary_search_by(|(known, _)| known.cmp(origin)) {
                    Ok(at) => origins[at].1 += count,
                    Err(at) => origins.insert(at, (origin.clone(), *count)),
                }
            }
            (origins.len() <= Digest::VALUES_MAX).then_some(origins)
        });
        self.count += next.count;
        self.gaps += next.gaps;
        self.blank += next.blank;
        self.unparsed += next.unparsed;
        self.errors += next.errors;
        self.raw_bytes += next.raw_bytes;
        self.last = next.last;
        self.time_min_us = self.time_min_us.min(next.time_min_us);
        self.time_max_us = self.time_max_us.max(next.time_max_us);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Descriptor {
    /// Runs are numbered from 0 within their part.
    pub number: u32,
    pub digest: Digest,
}

/// What arrived in one minute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Minute {
    pub start_ms: u64,
    pub events: u64,
    pub errors: u64,
}

/// The summary of a part. A stored part has at least one event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub lane: Lane,
    /// The millisecond at which the part began. Its events arrived from then on, within the same UTC hour,
    /// and before the lane's next part began.
    pub number: u64,
    /// Rises each time the part is rewritten. Editions do not share data.
    #[serde(rename = "generation")]
    pub edition: u32,
    pub reading: Reading,
    pub layout: Layout,
    /// The log's retention when this edition was begun.
    pub retain: Span,
    /// Runs below this number never change.
    pub runs_closed: u32,
    /// `runs_closed`, or one more if there is an open run.
    pub runs: u32,
    /// The recorded offset: every frame before it in the hourly file is in a closed run.
    pub spool_offset: u64,
    /// All runs are closed, and the field index is written.
    pub finished: bool,
    /// The fields that a finished part's index covers.
    pub indexed: Vec<String>,
    /// What the closed runs and the index take in the store. [`crate::Events::commit`] keeps it.
    pub stored_bytes: u64,
    /// The same for the open run.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub open_bytes: u64,
    /// Over all runs, the open one included.
    pub digest: Digest,
    pub minutes: Vec<Minute>,
    /// Whether its filters and its index have checksums, which the first release did not write. Blocks always have.
    #[serde(default)]
    pub has_checksums: bool,
    /// Masks that its text has had besides those of `reading`, and that the log had given up by its last rewrite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_masks: Vec<String>,
    /// The [`PARSER_VERSION`] that gave its times, statistics and index. The first release's is 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub parser_version: u32,
    /// Those that arrived within this part, and are still to be applied to it and to the parts before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    /// The stamps of what was imported or restored, ascending. The first release did not record them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported: Vec<std::ops::Range<Stamp>>,
    #[serde(default, skip_serializing_if = "Packing::is_plain")]
    pub packing: Packing,
}

fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}

/// Names one edition of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartId {
    pub lane: Lane,
    pub number: u64,
    pub edition: u32,
}

impl std::fmt::Display for PartId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}-{}", self.lane, self.number, self.edition)
    }
}

fn versioned<'a>(what: &str, bytes: &'a [u8], newest: u8) -> Result<&'a [u8]> {
    match bytes.split_first() {
        Some((version, rest)) if (VERSION..=newest).contains(version) => Ok(rest),
        Some((version, _)) => Err(Error::Incompatible(format!(
            "{what} has format version {version}, this build reads up to {newest}; upgrade logweir"
        ))),
        None => Err(Error::Corrupt(format!("{what} is empty"))),
    }
}

impl Descriptor {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![VERSION]).expect("a descriptor serialises")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Descriptor> {
        postcard::from_bytes(versioned("a run descriptor", bytes, VERSION)?)
            .map_err(|error| Error::Corrupt(format!("a run descriptor: {error}")))
    }
}

impl Part {
    /// The longest time between a part's number and its last event.
    pub const SPAN_MS_MAX: u64 = 3_600_000;

    /// A part with no runs yet.
    pub fn new(lane: Lane, number: u64, reading: Reading, layout: Layout, retain: Span) -> Part {
        Part {
            lane,
            number,
            edition: 0,
            reading,
            layout,
            retain,
            runs_closed: 0,
            runs: 0,
            spool_offset: 0,
            finished: false,
            indexed: Vec::new(),
            stored_bytes: 0,
            open_bytes: 0,
            digest: Digest::default(),
            minutes: Vec::new(),
            has_checksums: true,
            earlier_masks: Vec::new(),
            parser_version: PARSER_VERSION,
            corrections: Vec::new(),
            imported: Vec::new(),
            packing: Packing::default(),
        }
    }

    pub fn has_present_parsers(&self) -> bool {
        self.parser_version == PARSER_VERSION
    }

    pub fn id(&self) -> PartId {
        PartId { lane: self.lane, number: self.number, edition: self.edition }
    }

    /// Every mask that its text has had.
    pub fn masked(&self) -> Vec<String> {
        [&self.earlier_masks[..], &self.reading.mask].concat()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![if self.packing.has_large_runs() { LARGE_RUNS_VERSION } else { VERSION }];
        serde_json::to_writer(&mut bytes, self).expect("a part summary serialises");
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Part> {
        serde_json::from_slice(versioned("a part summary", bytes, LARGE_RUNS_VERSION)?)
            .map_err(|error| Error::Corrupt(format!("a part summary: {error}")))
    }
}
