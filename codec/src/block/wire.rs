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
/// zstd looks for a match at one place in so many. From 1 to 6 costs a tenth of the size.
const SKIP_BYTES: u32 = 6;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor().expect("zstd has these settings"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Unpacking takes time for each match, whatever its length, and queries unpack far more than they use.
fn compressor() -> std::io::Result<Compressor<'static>> {
    let mut zstd = Compressor::new(1)?;
    zstd.set_parameter(CParameter::MinMatch(7))?;
    zstd.set_parameter(CParameter::TargetLength(SKIP_BYTES))?;
    // Skipping would turn it off.
    zstd.set_parameter(CParameter::LiteralCompressionMode(ParamSwitch::Enable))?;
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

pub fn put_section(out: &mut Vec<u8>, raw: &[u8]) {
    let packed = (PACK_BYTES_MIN..=UNPACKED_BYTES_MAX).contains(&raw.len()).then(|| {
        COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(raw)).expect("compressing into memory succeeds")
    });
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
