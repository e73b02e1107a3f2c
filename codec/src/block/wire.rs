//! Numbers as bytes, and sections: byte strings that are compressed each on its own.

use std::borrow::Cow;
use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, ParamSwitch};

use super::values::STRIDE;

/// A section never expands to more than this. A larger one is not compressed.
const UNPACKED_BYTES_MAX: usize = 6 << 20;
/// Below this, zstd's header outweighs what it saves.
const PACK_BYTES_MIN: usize = 32;
/// For [`Effort::QuickToRead`], zstd looks for a match at one place in so many, and takes none that is shorter than this.
const SKIP_BYTES: u32 = 6;
const MATCH_BYTES_MIN: u32 = 7;

/// How a section is compressed.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Usual,
    /// A tenth larger. Unpacking takes time for each match, whatever its length, so it has fewer.
    QuickToRead,
    /// A tenth smaller, for three times the work.
    Thorough,
}

thread_local! {
    /// By effort. Each is made when it is first needed.
    static COMPRESSORS: RefCell<[Option<Compressor<'static>>; 3]> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

fn compressor(effort: Effort) -> std::io::Result<Compressor<'static>> {
    let mut zstd = Compressor::new(if effort == Effort::Thorough { 6 } else { 1 })?;
    if effort == Effort::QuickToRead {
        zstd.set_parameter(CParameter::MinMatch(MATCH_BYTES_MIN))?;
        zstd.set_parameter(CParameter::TargetLength(SKIP_BYTES))?;
        // Skipping would turn it off.
        zstd.set_parameter(CParameter::LiteralCompressionMode(ParamSwitch::Enable))?;
    }
    Ok(zstd)
}

#[inline]
pub fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn put_signed(out: &mut Vec<u8>, number: i64) {
    put(out, (number << 1 ^ number >> 63) as u64);
}

pub fn put_section(out: &mut Vec<u8>, raw: &[u8], effort: Effort) {
    let compress = |all: &mut [Option<Compressor<'static>>; 3]| {
        let zstd =
            all[effort as usize].get_or_insert_with(|| compressor(effort).expect("zstd has these settings"));
        zstd.compress(raw).expect("compressing into memory succeeds")
    };
    let packed = (PACK_BYTES_MIN..=UNPACKED_BYTES_MAX)
        .contains(&raw.len())
        .then(|| COMPRESSORS.with_borrow_mut(compress));
    let stored = packed.as_deref().filter(|packed| packed.len() < raw.len()).unwrap_or(raw);
    put_sized(out, raw.len(), stored);
}

/// For bytes that are known not to compress.
pub fn put_stored_section(out: &mut Vec<u8>, raw: &[u8]) {
    put_sized(out, raw.len(), raw);
}

fn put_sized(out: &mut Vec<u8>, len: usize, stored: &[u8]) {
    put(out, len as u64);
    put(out, stored.len() as u64);
    out.extend_from_slice(stored);
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub len: usize,
    stored: &'a [u8],
}

impl<'a> Section<'a> {
    pub fn unpack(self) -> Option<Cow<'a, [u8]>> {
        if self.stored.len() == self.len {
            return Some(self.stored.into());
        }
        // With the room that a dictionary needs after its values.
        let mut out = Vec::with_capacity(self.len + STRIDE);
        let len = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_to_buffer(self.stored, &mut out));
        (len.ok()? == self.len).then_some(out.into())
    }
}

/// Every read gives `None` if the bytes are not what a writer would have made.
pub struct WireReader<'a>(pub &'a [u8]);

impl<'a> WireReader<'a> {
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    #[inline]
    pub fn signed(&mut self) -> Option<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }

    #[inline]
    pub fn up_to(&mut self, max: usize) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&number| number <= max)
    }

    pub fn section(&mut self) -> Option<Section<'a>> {
        let len = self.up_to(UNPACKED_BYTES_MAX.max(self.0.len()))?;
        let stored_len = self.up_to(len)?;
        Some(Section { len, stored: self.0.split_off(..stored_len)? })
    }
}
