//! A run as compressed bytes. Any run comes back exactly; damaged bytes give [`Error::Corrupt`].
//!
//! A block is a codec byte, four bytes of the XXH3 of the rest (little-endian), and sections. A section is its
//! length, its stored length, and a zstd frame, or its own bytes if the lengths are equal. Numbers are LEB128.
//!
//! **Codec 2, plain,** has one section: the run in postcard. It is for runs too small or too odd for columns.
//!
//! **Codec 3, columns,** splits each line into a template and values:
//!
//! ```text
//! Mar 11 10:11:12 mx1 postfix/qmgr[1187]: 4F2A9C: from=<ann@example.com>, size=2210
//! Mar __ ........ ___ postfix/qmgr[____]: ______: from=<_______________>, size=____
//! ```
//!
//! The clock (dots) is written again from the event's time. Each other slot draws from a column, which has a
//! dictionary. Access lines have a fixed column per field (`access`); in other text, `variables` finds the slots.
//! The eight sections are named in `layout`. The head holds, in order:
//!
//! | What | How |
//! | --- | --- |
//! | sources, stamps, flags | see `events` |
//! | sizes | of the text; of the lines; of the columns |
//! | the lines' templates | a mode byte, as for a column |
//! | each template | flags; its clock and the clock's slot, if any; the number of other slots; a column byte each |
//! | each column in use | a mode byte, and its leader's number if it has one |
//!
//! Codes (see `ids`), the templates' pieces and the dictionaries follow one another in their sections in that same
//! order. A piece or value ends with a line feed, which none can hold.

mod access;
mod clock;
mod dictionary;
mod events;
mod ids;
mod layout;
mod outline;
mod read;
mod script;
mod split;
#[cfg(test)]
mod tests;
mod variables;
mod wire;
mod write;

use logweir_model::Run;
use xxhash_rust::xxh3::xxh3_64;

use crate::filter::Terms;
use crate::{Error, Result};
pub use outline::{Outline, Outlined};
use wire::WireReader;

const CODEC_PLAIN: u8 = 2;
const CODEC_COLUMNS: u8 = 3;
const HEADER_BYTES: usize = 5;
/// With fewer events, columns cost more than they save.
const COLUMNS_EVENTS_MIN: usize = 8;

/// A run ready to be kept.
pub struct Encoded {
    pub block: Vec<u8>,
    pub filter: Vec<u8>,
}

/// Encodes a run and builds its word filter. The same run always gives the same bytes.
pub fn encode(run: &Run) -> Encoded {
    let mut block = vec![CODEC_COLUMNS; HEADER_BYTES];
    let mut terms = Terms::default();
    if run.events.len() < COLUMNS_EVENTS_MIN || write::write(run, &mut terms, &mut block).is_none() {
        block[0] = CODEC_PLAIN;
        wire::put_section(&mut block, &postcard::to_stdvec(run).expect("a run serialises"));
        terms.add_events(run);
    }
    seal(&mut block);
    Encoded { block, filter: terms.finish(run) }
}

/// Gives back exactly the run that was encoded.
pub fn decode(block: &[u8]) -> Result<Run> {
    open(block, None)
}

/// Checks a block's checksum, which is much less work than decoding it.
pub fn verify(block: &[u8]) -> Result<()> {
    body_of(block).map(drop)
}

fn damaged() -> Error {
    Error::Corrupt("a block is damaged".into())
}

/// The codec, and the sections.
fn body_of(block: &[u8]) -> Result<(u8, &[u8])> {
    let ([codec, sum @ ..], body) = block.split_first_chunk::<HEADER_BYTES>().ok_or_else(damaged)?;
    match *codec {
        _ if *sum != checksum(body) => Err(damaged()),
        CODEC_PLAIN | CODEC_COLUMNS => Ok((*codec, body)),
        _ => Err(Error::Corrupt(format!("a block has codec {codec}, which this build does not know"))),
    }
}

fn checksum(body: &[u8]) -> [u8; 4] {
    (xxh3_64(body) as u32).to_le_bytes()
}

/// Gives a block the checksum of what it holds.
pub fn seal(block: &mut [u8]) {
    let (header, body) = block.split_at_mut(HEADER_BYTES);
    header[1..].copy_from_slice(&checksum(body));
}

fn open(block: &[u8], outline: Option<outline::OutlineScan<'_>>) -> Result<Run> {
    match body_of(block)? {
        (CODEC_PLAIN, body) => read_plain(WireReader(body)),
        (_, body) => read::read(WireReader(body), outline),
    }
    .ok_or_else(damaged)
}

fn read_plain(mut body: WireReader<'_>) -> Option<Run> {
    let run: Run = postcard::from_bytes(&body.section()?.unpack()?).ok()?;
    let is_sound = run.events.is_sorted_by_key(|event| event.end)
        && run.events.iter().all(|event| {
            event.end as usize <= run.text.len() && usize::from(event.source) < run.sources.len()
        });
    is_sound.then_some(run)
}
