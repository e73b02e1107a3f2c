//! Checksums for filters and indexes, which are read a few bytes at a time.
//!
//! Every 512 bytes are followed by 4: the low bits of their XXH3, seeded with the page's place in its file,
//! little-endian. The last page may be shorter.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::segment::SegmentReader;
use crate::Result;

const DATA_BYTES: usize = 512;
const SUM_BYTES: usize = 4;
const PAGE_BYTES: usize = DATA_BYTES + SUM_BYTES;

fn checksum(data: &[u8], offset: u64) -> [u8; SUM_BYTES] {
    (xxh3_64_with_seed(data, offset) as u32).to_le_bytes()
}

/// `bytes` as they are to be stored at `offset`.
pub fn encode(bytes: &[u8], offset: u64) -> Vec<u8> {
    let mut pages = Vec::with_capacity(bytes.len().div_ceil(DATA_BYTES) * PAGE_BYTES);
    for data in bytes.chunks(DATA_BYTES) {
        let sum = checksum(data, offset + pages.len() as u64);
        pages.extend_from_slice(data);
        pages.extend_from_slice(&sum);
    }
    pages
}

/// Where a filter or an index lies in its segment.
#[derive(Clone, Copy)]
pub struct Stored {
    pub offset: u64,
    pub stored_len: usize,
    /// False in a segment of version 1, which has the bytes as they are.
    pub has_checksums: bool,
}

impl Stored {
    /// Without the checksums.
    pub fn len(self) -> usize {
        let sums = if self.has_checksums { self.stored_len.div_ceil(PAGE_BYTES) * SUM_BYTES } else { 0 };
        self.stored_len.saturating_sub(sums)
    }

    pub fn read(self, segment: &mut SegmentReader, range: Range<usize>) -> Result<Vec<u8>> {
        if range.end > self.len() {
            return Err(segment.damaged("an index points past its end"));
        }
        if !self.has_checksums || range.is_empty() {
            return segment.read(self.offset + range.start as u64, range.len());
        }
        let first_page = range.start / DATA_BYTES;
        let end = self.stored_len.min(range.end.div_ceil(DATA_BYTES) * PAGE_BYTES);
        let offset = self.offset + (first_page * PAGE_BYTES) as u64;
        let pages = segment.read(offset, end - first_page * PAGE_BYTES)?;
        let data = decode(&pages, offset)
            .ok_or_else(|| segment.damaged("a filter or an index fails its checksum"))?;
        let skipped = first_page * DATA_BYTES;
        Ok(data[range.start - skipped..range.end - skipped].to_vec())
    }
}

fn decode(pages: &[u8], offset: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(pages.len());
    for (page, offset) in pages.chunks(PAGE_BYTES).zip((offset..).step_by(PAGE_BYTES)) {
        let (data, _) = page.split_last_chunk().filter(|(data, sum)| checksum(data, offset) == **sum)?;
        bytes.extend_from_slice(data);
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_pinned() {
        let pages = encode(&[1; 514], 6);
        assert_eq!((pages.len(), &pages[512..]), (522, &[194, 147, 195, 119, 1, 1, 161, 179, 214, 28][..]));
    }

    #[test]
    fn any_range_reads_back_unless_one_of_its_pages_has_a_flipped_bit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let bytes = Vec::from_iter(
                (0..random.choice([1, 511, 512, 513, 1024, 3000]).unwrap()).map(|_| random.u8(..)),
            );
            let mut pages = encode(&bytes, 7);
            let stored = Stored { offset: 7, stored_len: pages.len(), has_checksums: true };
            assert_eq!(stored.len(), bytes.len(), "seed {seed}");
            let flipped = random.usize(..pages.len());
            pages[flipped] ^= 1 << random.u8(..8);
            std::fs::write(&file, [&[0; 7], &pages[..]].concat()).unwrap();
            let start = random.usize(..bytes.len());
            let range = start..random.usize(start + 1..=bytes.len());
            let is_hit =
                (range.start / DATA_BYTES..range.end.div_ceil(DATA_BYTES)).contains(&(flipped / PAGE_BYTES));
            let read = stored.read(&mut SegmentReader::new(file.path().into()), range.clone());
            assert_eq!(read.ok().as_deref(), (!is_hit).then(|| &bytes[range]), "seed {seed}");
        }
    }
}
