//! The end of a finished segment, which says all that `events.db` says of it.
//!
//! It is a version byte and [`Footer`] in postcard, compressed by zstd; then the length of that in four bytes, and its XXH3
//! in eight, little-endian.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::segment;
use crate::Result;

const VERSION: u8 = 1;
const TRAILER_BYTES: usize = 4 + 8;

#[derive(Serialize, Deserialize)]
pub struct Footer {
    /// Its `stored_bytes` ends before the footer.
    pub summary: Vec<u8>,
    pub index_offset: u64,
    pub runs: Vec<Place>,
}

/// A closed run. Its filter follows its block.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub descriptor: Vec<u8>,
    pub offset: u64,
    pub block_len: usize,
    pub filter_len: usize,
}

impl Footer {
    pub fn to_bytes(&self) -> Vec<u8> {
        let plain = postcard::to_extend(self, vec![VERSION]).expect("a footer serialises");
        let packed = zstd::bulk::compress(&plain, 1).expect("compressing into memory succeeds");
        [&packed[..], &(packed.len() as u32).to_le_bytes(), &xxh3_64(&packed).to_le_bytes()].concat()
    }

    /// The footer of a segment file, and the file's length. `None` if it has none, or a damaged one.
    pub fn read(path: &Path) -> Result<Option<(Footer, u64)>> {
        let read = || -> std::io::Result<Option<(Footer, u64)>> {
            let file = File::open(path)?;
            let length = file.metadata()?.len();
            let Some(end) = length.checked_sub(TRAILER_BYTES as u64) else { return Ok(None) };
            let (mut len, mut sum) = ([0; 4], [0; 8]);
            file.read_exact_at(&mut len, end)?;
            file.read_exact_at(&mut sum, end + 4)?;
            let Some(start) = end.checked_sub(u32::from_le_bytes(len).into()) else { return Ok(None) };
            let mut packed = vec![0; (end - start) as usize];
            file.read_exact_at(&mut packed, start)?;
            let plain =
                (xxh3_64(&packed).to_le_bytes() == sum).then(|| zstd::decode_all(&packed[..]).ok()).flatten();
            let footer = plain.and_then(|plain| postcard::from_bytes(plain.strip_prefix(&[VERSION])?).ok());
            Ok(footer.map(|footer| (footer, length)))
        };
        read().map_err(|error| segment::loss_or_io_error(path, &error))
    }
}
