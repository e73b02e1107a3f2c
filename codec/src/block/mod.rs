//! A run as compressed bytes. Any run comes back exactly; damaged bytes give an error.
//!
//! A block is a codec byte, four bytes of the XXH3 of the rest (little-endian), and sections. A section is its
//! length, its stored length, and a zstd frame, or its own bytes if the lengths are equal. Numbers are LEB128.
//!
//! **Codec 2, plain,** has one section: the run in postcard. Every release reads it.
//!
//! **Codec 3** is what the first release wrote. `old` reads it.
//!
//! **Codec 4, columns,** splits each line into a template and values:
//!
//! ```text
//! Mar 11 10:11:12 mx1 postfix/qmgr[1187]: 4F2A9C: from=<ann@example.com>, size=2210
//! Mar __ ........ HHH PPPPPPPPPPPP[IIII]: ______: from=<FFFFFFFFFFFFFFF>, size=SSSS
//! ```
//!
//! The clock (dots) is written again from the event's time. Each field (capitals) has a column, and so has each kind of
//! variable (underscores) in the text that is left. A column is a dictionary of values, and a code for each time that it
//! is used. So a reader can have one field without the text, and the text of some events without the others.
//!
//! | Piece | Job |
//! | --- | --- |
//! | `encoder`, `fields`, `variables`, `clock`, `shapes` | Split lines into templates and values |
//! | `columns`, `column`, `dictionary` | Gather the values |
//! | `leaders`, `codes`, `events`, `write` | Turn those into bytes |
//! | `layout`, `template` | The head, and templates, as they are stored |
//! | `read`, `search`, `alike`, `rebuild` | Give fields, find text, tell which events are alike, and write events again |

mod alike;
mod clock;
mod codes;
mod column;
mod columns;
mod dictionary;
mod encoder;
mod events;
mod fields;
mod layout;
mod leaders;
mod old;
mod read;
mod rebuild;
mod search;
mod shapes;
mod template;
#[cfg(test)]
mod tests;
mod values;
mod variables;
mod wire;
mod write;

use logweir_model::Run;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};
pub use alike::{Compared, chained};
pub use encoder::Encoder;
pub use fields::FieldValue;
pub use layout::Extent;
pub use read::{Block, Field};
pub use search::fragments_of;
pub use values::Values;
use wire::WireReader;

const CODEC_PLAIN: u8 = 2;
const CODEC_OLD: u8 = 3;
const CODEC_COLUMNS: u8 = 4;
const HEADER_BYTES: usize = 5;
/// A block with this many events is from a busy log. Time counts for more there, and size for more in the others.
const BUSY_EVENTS_MIN: usize = 4000;

/// A run in the plain codec.
pub fn encode_plain(run: &Run) -> Vec<u8> {
    let mut block = vec![CODEC_PLAIN; HEADER_BYTES];
    wire::put_section(&mut block, &postcard::to_stdvec(run).expect("a run serialises"), wire::Effort::Usual);
    seal(&mut block);
    block
}

/// Gives back exactly the run that was encoded.
pub fn decode(block: &[u8]) -> Result<Run> {
    match body_of(block)? {
        (CODEC_PLAIN, body) => read_plain(body).ok_or(Error::Damaged),
        (CODEC_OLD, body) => old::read(body).ok_or(Error::Damaged),
        (_, body) => Block::read(body)?.rebuild_all(),
    }
}

/// Makes a block ready to be read in pieces. `None` if its codec can only be decoded whole.
pub fn open(block: &[u8]) -> Result<Option<Block<'_>>> {
    (block.first() == Some(&CODEC_COLUMNS)).then(|| Block::read(body_of(block)?.1)).transpose()
}

/// Checks a block's checksum, which is much less work than decoding it.
pub fn verify(block: &[u8]) -> Result<()> {
    body_of(block).map(drop)
}

/// The codec, and the sections.
fn body_of(block: &[u8]) -> Result<(u8, WireReader<'_>)> {
    let ([codec, sum @ ..], body) = block.split_first_chunk::<HEADER_BYTES>().ok_or(Error::Damaged)?;
    match *codec {
        _ if *sum != checksum(body) => Err(Error::Damaged),
        CODEC_PLAIN | CODEC_OLD | CODEC_COLUMNS => Ok((*codec, WireReader(body))),
        _ => Err(Error::UnknownCodec(*codec)),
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

fn read_plain(mut body: WireReader<'_>) -> Option<Run> {
    let run: Run = postcard::from_bytes(&body.section()?.unpack()?).ok()?;
    let is_sound = run.events.is_sorted_by_key(|event| event.end)
        && run.events.iter().all(|event| {
            event.end as usize <= run.text.len() && usize::from(event.source) < run.sources.len()
        });
    is_sound.then_some(run)
}
