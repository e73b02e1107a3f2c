//! Events that wait for their turn: in memory, and when that is full in a temporary file.
//!
//! Each overflow is written as one sorted sequence of compressed blocks. Only the first block of each sequence is read
//! back at a time, so every event is written and read once at most.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use logweir_model::{Event, Lane, Order, Source};

use crate::budget::Lease;
use crate::cursor::Rank;
use crate::limits::{HELD_BYTES_MAX, HELD_BYTES_MIN};
use crate::read::{Hit, Job, Stream};
use crate::{Error, Result};

/// In memory. An event that is larger has a block to itself.
const BLOCK_BYTES: usize = 64 << 10;
const COMPRESSION_LEVEL: i32 = 1;

/// A stream's number, an event and its text.
type Record<'a> = (usize, Event, &'a [u8]);

struct Block {
    first: Rank,
    offset: u64,
    len: usize,
}

/// What is left of one overflow. Its next event is the first of `hits`, or else of `blocks`.
#[derive(Default)]
struct Sequence {
    hits: VecDeque<Hit>,
    blocks: VecDeque<Block>,
}

pub struct Sorter<'a> {
    job: &'a Job<'a>,
    order: Order,
    held: BTreeMap<Rank, Hit>,
    held_bytes: usize,
    /// By the rank of each one's next event.
    sequences: BTreeMap<Rank, Sequence>,
    sequences_bytes: usize,
    /// For `held` and `sequences`.
    memory: Lease,
    /// It has no name, so it goes with the query.
    file: Option<File>,
    /// Its length.
    disk: Lease,
    streams: Vec<Arc<Stream>>,
    stream_numbers: HashMap<(Lane, Source), usize>,
}

fn disk_failure(error: io::Error) -> Error {
    Error::Disk(format!(
        "cannot sort these events in {}: {error}; narrow the range, use `download`, or set the server's TMPDIR",
        std::env::temp_dir().display()
    ))
}

impl<'a> Sorter<'a> {
    pub fn new(job: &'a Job<'a>, order: Order) -> Sorter<'a> {
        Sorter {
            job,
            order,
            held: BTreeMap::new(),
            held_bytes: 0,
            sequences: BTreeMap::new(),
            sequences_bytes: 0,
            memory: job.memory.empty_lease(),
            file: None,
            disk: job.sort_files().empty_lease(),
            streams: Vec::new(),
            stream_numbers: HashMap::new(),
        }
    }

    fn rank(&self, hit: &Hit) -> Rank {
        hit.view().key().rank(self.order)
    }

    /// How much may be held in memory now.
    pub fn held_bytes_max(&self) -> usize {
        (self.memory.bytes() + self.job.spare_bytes()).clamp(HELD_BYTES_MIN, HELD_BYTES_MAX)
    }

    pub fn first(&self) -> Option<Rank> {
        self.held.keys().next().into_iter().chain(self.sequences.keys().next()).min().copied()
    }

    /// A rank that at least `count` events are not after, if that is known.
    pub fn bound_of_first(&self, count: usize) -> Option<Rank> {
        self.held.last_key_value().filter(|_| self.held.len() >= count).map(|(rank, _)| *rank)
    }

    /// Takes in events. No more than the first `wanted` of all will be asked for.
    pub fn add(&mut self, hits: impl Iterator<Item = Hit>, wanted: usize) -> Result<()> {
        for hit in hits {
            self.held_bytes += hit.held_bytes();
            self.held.insert(self.rank(&hit), hit);
        }
        while self.held.len() > wanted
            && let Some((_, hit)) = self.held.pop_last()
        {
            self.held_bytes -= hit.held_bytes();
        }
        let bytes_max = self.held_bytes_max();
        if self.held_bytes > bytes_max {
            self.overflow(bytes_max / 4)?;
        }
        self.memory.resize(self.held_bytes + self.sequences_bytes)
    }

    pub fn pop(&mut self) -> Result<Option<(Rank, Hit)>> {
        let Some(rank) = self.first() else { return Ok(None) };
        if let Some(first) = self.held.first_entry().filter(|first| *first.key() == rank) {
            let hit = first.remove();
            self.held_bytes -= hit.held_bytes();
            return Ok(Some((rank, hit)));
        }
        let (_, mut sequence) = self.sequences.pop_first().expect("the first event is in a sequence");
        if sequence.hits.is_empty() {
            sequence.hits =
                self.read_block(&sequence.blocks.pop_front().expect("a sequence is not empty"))?;
            self.sequences_bytes += sequence.hits.iter().map(Hit::held_bytes).sum::<usize>();
            self.memory.resize(self.held_bytes + self.sequences_bytes)?;
        }
        let hit = sequence.hits.pop_front().expect("a block is not empty");
        self.sequences_bytes -= hit.held_bytes();
        self.enqueue(sequence);
        Ok(Some((rank, hit)))
    }

    fn enqueue(&mut self, sequence: Sequence) {
        let next = sequence
            .hits
            .front()
            .map(|hit| self.rank(hit))
            .or(sequence.blocks.front().map(|block| block.first));
        self.sequences.extend(next.map(|next| (next, sequence)));
    }

    /// Writes out the last events, and keeps `kept_bytes` of the first.
    fn overflow(&mut self, kept_bytes: usize) -> Result<()> {
        let mut bytes = 0;
        let first_to_go = self.held.iter().find(|(_, hit)| {
            bytes += hit.held_bytes();
            bytes > kept_bytes
        });
        let Some((&first_to_go, _)) = first_to_go else { return Ok(()) };
        let mut sequence = Sequence::default();
        let mut hits = self.held.split_off(&first_to_go).into_iter().peekable();
        let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL).map_err(disk_failure)?;
        while let Some(&(first, _)) = hits.peek() {
            let mut records = Vec::new();
            let mut block_bytes = 0;
            while let Some((_, hit)) = hits.next_if(|_| block_bytes < BLOCK_BYTES) {
                // The text is copied whole, which is much quicker than serialising it byte by byte.
                let stream = self.stream_number(&hit);
                let view = hit.view();
                records = postcard::to_extend(&(stream, view.event, view.bytes.len()), records)
                    .expect("a record serialises");
                records.extend_from_slice(view.bytes);
                block_bytes += hit.held_bytes();
            }
            self.held_bytes -= block_bytes;
            sequence
                .blocks
                .push_back(self.write_block(first, &compressor.compress(&records).map_err(disk_failure)?)?);
        }
        self.enqueue(sequence);
        Ok(())
    }

    fn stream_number(&mut self, hit: &Hit) -> usize {
        *self.stream_numbers.entry((hit.view().lane, hit.view().source.clone())).or_insert_with(|| {
            self.streams.push(hit.stream().clone());
            self.streams.len() - 1
        })
    }

    fn write_block(&mut self, first: Rank, bytes: &[u8]) -> Result<Block> {
        let block = Block { first, offset: self.disk.bytes() as u64, len: bytes.len() };
        self.disk.grow(bytes.len())?;
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(disk_failure)?),
        };
        file.write_all_at(bytes, block.offset).map_err(disk_failure)?;
        Ok(block)
    }

    fn read_block(&self, block: &Block) -> Result<VecDeque<Hit>> {
        let read = || {
            let mut bytes = vec![0; block.len];
            self.file.as_ref().expect("a block has been written").read_exact_at(&mut bytes, block.offset)?;
            let records = zstd::decode_all(&bytes[..])?;
            let mut rest = &records[..];
            let mut hits = VecDeque::new();
            while !rest.is_empty() {
                let ((stream, event, text), after): (Record<'_>, _) =
                    postcard::take_from_bytes(rest).map_err(io::Error::other)?;
                hits.push_back(Hit::new(self.streams[stream].clone(), event, text));
                rest = after;
            }
            Ok(hits)
        };
        read().map_err(disk_failure)
    }
}
