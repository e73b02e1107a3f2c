//! Looking for damage in a whole part.

use logweir_codec::block;

use super::{Damage, LostRun, read_each};
use crate::{Digest, Error, Events, Form, Part, Result, StoredRun};

const READ_RUNS: usize = 8;
const DESCRIBED_RUNS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Checksums,
    /// Every block is decoded too.
    Contents,
}

/// Reads all that the store has of `part`. `pace` is told the size of each block, and may wait.
pub fn examine(
    events: &dyn Events,
    part: &Part,
    depth: Depth,
    mut pace: impl FnMut(usize),
) -> Result<Option<Damage>> {
    let mut damage: Option<Damage> = None;
    for numbers in Vec::from_iter(0..part.runs).chunks(READ_RUNS) {
        for (&number, stored) in numbers.iter().zip(read_each(events, part, numbers, Form::AsKept)?) {
            if let StoredRun::Block(block) = &stored {
                pace(block.len());
                if depth == Depth::Checksums && block::verify(block).is_ok() {
                    continue;
                }
            }
            if let Err(lost) = LostRun::decode(events, part, number, stored)? {
                lost.damage().add_to(&mut damage);
            }
        }
    }
    if damage.is_some() {
        return Ok(damage);
    }
    match events.verify_lookups(part).and_then(|()| verify_statistics(events, part)) {
        Err(Error::Corrupt(cause)) => Ok(Some(Damage::to_lookups(part, cause))),
        verified => verified.map(|()| None),
    }
}

/// Descriptors and summaries have no checksum, but the one is the sum of the others.
fn verify_statistics(events: &dyn Events, part: &Part) -> Result<()> {
    let mut sum = Digest::default();
    for numbers in Vec::from_iter(0..part.runs).chunks(DESCRIBED_RUNS) {
        events.descriptors(part, numbers)?.iter().for_each(|descriptor| sum.append(&descriptor.digest));
    }
    // An open run may have grown since the summary was read.
    match sum == part.digest || !part.finished {
        true => Ok(()),
        false => Err(Error::Corrupt("the statistics of a part's runs do not add up to its summary".into())),
    }
}
