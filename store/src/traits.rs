//! The contract of a store.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use logweir_codec::block;
use logweir_codec::filter::{self, Filters, Word};
use logweir_model::units::Span;
use logweir_model::{Lane, LogId, MasterId, Order, Run};

use crate::{Descriptor, Error, Part, Result};

/// A run on its way into the store. It has at least one event.
#[derive(Clone, Debug, Default)]
pub struct NewRun {
    pub descriptor: Descriptor,
    /// In a part with large runs it is empty, since `encoded` has it all.
    pub run: Run,
    /// Given unless the part's packing is plain.
    pub encoded: Option<Encoded>,
    /// The distinct keys of its events. None is empty.
    pub keys: Vec<String>,
    /// For each event, an index into `keys`.
    pub key_of: Vec<u16>,
}

/// A block of columns, and the filters of its words. The open run needs no filters.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    pub events: usize,
    pub block: Vec<u8>,
    pub filters: Filters,
}

impl NewRun {
    pub(crate) fn block(&self) -> Cow<'_, [u8]> {
        self.encoded
            .as_ref()
            .map_or_else(|| block::encode_plain(&self.run).into(), |encoded| Cow::from(&encoded.block))
    }

    pub(crate) fn filters(&self) -> Cow<'_, Filters> {
        self.encoded
            .as_ref()
            .map_or_else(|| Cow::Owned(filter::build(&self.run)), |encoded| Cow::Borrowed(&encoded.filters))
    }
}

/// Which runs of a part hold each value of its indexed fields, as sorted pairs of a term and a run number.
/// Terms are hashes, so a lookup may name a run too many, and never one too few.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldIndex(pub Vec<(u64, u32)>);

impl FieldIndex {
    /// The term for a field's value as text. ASCII letter case is ignored.
    #[inline]
    pub fn term(field: &str, value: &[u8]) -> u64 {
        let seed = xxhash_rust::xxh3::xxh3_64(field.as_bytes());
        match value.iter().fold(false, |any, byte| any | byte.is_ascii_uppercase()) {
            true => xxhash_rust::xxh3::xxh3_64_with_seed(&value.to_ascii_lowercase(), seed),
            false => xxhash_rust::xxh3::xxh3_64_with_seed(value, seed),
        }
    }
}

/// One step in storing a part.
#[derive(Clone, Copy)]
pub struct Commit<'a> {
    /// Consecutive runs, from the first one that was not closed before. The last is the open run if its number
    /// is `part.runs_closed`; it replaces a shorter version of itself.
    pub runs: &'a [NewRun],
    /// Given exactly when the part is finished.
    pub index: Option<&'a FieldIndex>,
    /// Whether to write the summary. A rewrite publishes its edition only with its last commit.
    pub publish: bool,
}

/// Which to read of a run that is kept both as rows and as a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The rows, which other programs read too.
    AsKept,
    /// The block, which is much quicker.
    Block,
}

/// A run as the store gives it back. Decoding is left to the reader's threads.
#[derive(Clone, Debug)]
pub enum StoredRun {
    Block(Vec<u8>),
    Plain(Run),
    /// The store has lost all of it, or with `rest` those events whose text is empty there.
    Damaged {
        cause: String,
        rest: Option<Run>,
    },
}

impl StoredRun {
    /// Damage gives [`Error::Corrupt`].
    pub fn decode(self) -> Result<Run> {
        match self {
            StoredRun::Block(bytes) => Ok(block::decode(&bytes)?),
            StoredRun::Plain(run) => Ok(run),
            StoredRun::Damaged { cause, .. } => Err(Error::Corrupt(cause)),
        }
    }
}

/// Parts and runs.
///
/// Run numbers given to a read are ascending and below `part.runs`, and answers come in the same order. An
/// open run may have grown since its part's summary was read. Reading a discarded part gives
/// [`Error::Gone`]. What is damaged, or missing from a part that was not discarded, gives [`Error::Corrupt`] and
/// never a wrong answer; [`crate::damage`] gets the rest of such a part.
pub trait Events: Send + Sync {
    /// Durably writes the runs, then the index, then the summary, and keeps the part's sizes. After an
    /// error or a crash the same runs may be committed again, in other batches, and are stored once. A
    /// summary never replaces one of a later edition or with more events.
    fn commit(&self, part: &mut Part, commit: Commit<'_>) -> Result<()>;

    /// Frees one edition's data, and drops the summary if it is that edition's. Safe to repeat.
    fn discard(&self, part: &Part) -> Result<()>;

    /// The masters that have stored parts of a log.
    fn lanes(&self, log: LogId) -> Result<Vec<MasterId>>;

    /// Up to `limit` summaries whose numbers are within `numbers`.
    fn parts(&self, lane: Lane, numbers: Range<u64>, order: Order, limit: usize) -> Result<Vec<Part>>;

    fn descriptors(&self, part: &Part, runs: &[u32]) -> Result<Vec<Descriptor>>;

    /// For each run, a mask whose bit `i` is set if the run may hold `words[i]`. At most 64 words.
    fn probe(&self, part: &Part, runs: &[u32], words: &[Word]) -> Result<Vec<u64>>;

    /// For each of these finished parts, the ascending runs that may hold a [`FieldIndex::term`].
    fn lookup(&self, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>>;

    /// The runs' events. Ask for at most 64 at a time.
    fn read(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>>;

    /// Like [`Events::read`], but see [`Form::Block`].
    fn read_blocks(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>> {
        self.read(part, runs)
    }

    /// Whether the store keeps this part for at least `retain`. If not, the part must be rewritten.
    fn keeps(&self, part: &Part, retain: Span) -> bool;

    /// Reads all of a part's filters and its index, and gives [`Error::Corrupt`] if one is damaged.
    fn verify_lookups(&self, part: &Part) -> Result<()>;

    /// Gives [`Error::Corrupt`] if the store's own tables are damaged.
    fn verify_tables(&self) -> Result<()>;

    /// The damage that the last [`Events::verify_tables`] found. Any answer may be wrong while there is some.
    fn table_damage(&self) -> Option<String> {
        None
    }

    /// Whether the data is on this machine's disk, where it is cheap to read again and nobody else verifies it.
    fn is_local(&self) -> bool;

    /// Copies what this store holds on the local disk into `folder`, consistently, while it is in use. Says what was
    /// too damaged to copy.
    fn back_up(&self, folder: &Path) -> Result<Vec<String>>;

    /// The published edition of a part.
    fn part(&self, lane: Lane, number: u64) -> Result<Option<Part>> {
        Ok(self.parts(lane, number..number + 1, Order::OldestFirst, 1)?.pop())
    }
}

/// Visits a lane's parts from the number `from` on, oldest first, and holds only a page of them at a time.
pub fn each_part<E: From<Error>>(
    events: &dyn Events,
    lane: Lane,
    mut from: u64,
    mut visit: impl FnMut(Part) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    const PAGE_PARTS: usize = 200;
    loop {
        let page = events.parts(lane, from..u64::MAX, Order::OldestFirst, PAGE_PARTS)?;
        let next = page.get(PAGE_PARTS - 1).map(|last| last.number + 1);
        page.into_iter().try_for_each(&mut visit)?;
        let Some(next) = next else { return Ok(()) };
        from = next;
    }
}

/// Small records that never expire. Values are never empty.
pub trait Catalog: Send + Sync {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;

    /// The records whose keys start with `prefix`, in key order.
    fn list(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>>;

    /// Replaces the value if it is `expected`, and says whether it was. `None` means absent.
    fn compare_and_put(&self, key: &str, expected: Option<&[u8]>, value: Option<&[u8]>) -> Result<bool>;

    /// Moves the changes so far to where damage cannot undo them unseen.
    fn checkpoint(&self) {}
}

/// Both halves of one store.
#[derive(Clone)]
pub struct Store {
    pub events: Arc<dyn Events>,
    pub catalog: Arc<dyn Catalog>,
}
