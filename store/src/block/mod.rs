//! A run as compressed bytes. A block starts with a codec byte.

use logweir_model::Run;

use crate::{Error, Result, filter};

const CODEC_PLAIN: u8 = 1;

/// A run ready to be kept.
pub struct Encoded {
    pub block: Vec<u8>,
    pub filter: Vec<u8>,
}

/// Encodes a run and builds its word filter. The same run always gives the same bytes.
pub fn encode(run: &Run) -> Encoded {
    let plain = postcard::to_stdvec(run).expect("a run serialises");
    let mut block = vec![CODEC_PLAIN];
    block.extend(zstd::bulk::compress(&plain, 1).expect("compressing into memory succeeds"));
    Encoded { block, filter: filter::build(run) }
}

/// Gives back exactly the run that was encoded.
pub fn decode(block: &[u8]) -> Result<Run> {
    let Some((&CODEC_PLAIN, packed)) = block.split_first() else {
        return Err(Error::Corrupt("a block has an unknown codec".into()));
    };
    let plain = zstd::stream::decode_all(packed).map_err(|error| Error::Corrupt(error.to_string()))?;
    postcard::from_bytes(&plain).map_err(|error| Error::Corrupt(error.to_string()))
}
