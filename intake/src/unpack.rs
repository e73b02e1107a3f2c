//! Compressed bodies.

use std::io::Read;

use crate::limits::BODY_BYTES_MAX;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Deflate,
    Zstd,
    Snappy,
}

impl Packing {
    /// By a `Content-Encoding`.
    pub fn named(name: &str) -> Result<Option<Packing>> {
        Ok(Some(match name.to_ascii_lowercase().as_str() {
            "" | "identity" => return Ok(None),
            "gzip" | "x-gzip" => Packing::Gzip,
            "deflate" => Packing::Deflate,
            "zstd" => Packing::Zstd,
            "snappy" => Packing::Snappy,
            _ => {
                return Err(Error::Invalid(format!(
                    "the Content-Encoding {name:?} is unknown; use gzip, deflate, zstd, snappy or none"
                )));
            }
        }))
    }

    /// `reserve` is asked before each further stretch of memory is used, and may refuse it.
    pub fn unpack<E: From<Error>>(
        self,
        body: &[u8],
        mut reserve: impl FnMut(usize) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<u8>, E> {
        const STEP_BYTES: usize = 1 << 20;
        let damaged = |cause: &dyn std::fmt::Display| {
            let name = format!("{self:?}").to_lowercase();
            Error::Invalid(format!("the body cannot be read as {name}: {cause}; check its Content-Encoding"))
        };
        let check = |len: usize| match len <= BODY_BYTES_MAX {
            true => Ok(()),
            false => Err(Error::TooLarge(format!(
                "the body is over {BODY_BYTES_MAX} bytes when it is decompressed; send smaller batches"
            ))),
        };
        let mut reader: Box<dyn Read> = match self {
            Packing::Gzip => Box::new(flate2::read::MultiGzDecoder::new(body)),
            Packing::Deflate => Box::new(flate2::read::ZlibDecoder::new(body)),
            Packing::Zstd => Box::new(zstd::Decoder::new(body).map_err(|error| damaged(&error))?),
            Packing::Snappy => {
                let len = snap::raw::decompress_len(body).map_err(|error| damaged(&error))?;
                check(len)?;
                reserve(len)?;
                return Ok(snap::raw::Decoder::new()
                    .decompress_vec(body)
                    .map_err(|error| damaged(&error))?);
            }
        };
        let mut text = Vec::new();
        loop {
            let read = reader.by_ref().take(STEP_BYTES as u64).read_to_end(&mut text);
            let len = read.map_err(|error| damaged(&error))?;
            check(text.len())?;
            reserve(len)?;
            if len < STEP_BYTES {
                return Ok(text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_grows_past_the_limit_or_is_cut_short_is_refused() {
        let unpack = |body: &[u8]| Packing::Zstd.unpack::<Error>(body, |_| Ok(())).map(|text| text.len());
        let packed = |len: usize| zstd::encode_all(std::io::repeat(b'a').take(len as u64), 1).unwrap();
        assert_eq!(unpack(&packed(BODY_BYTES_MAX)), Ok(BODY_BYTES_MAX));
        assert!(matches!(unpack(&packed(BODY_BYTES_MAX + 1)), Err(Error::TooLarge(_))));
        assert!(matches!(unpack(&packed(100)[..12]), Err(Error::Invalid(_))));
    }
}
