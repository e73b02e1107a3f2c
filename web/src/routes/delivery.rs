//! Sending an import or a restored archive to a master.
//!
//! The content's hash names it, and the master keeps how much of it has come. So sending it again, even after
//! a failure midway or from two places at once, adds each byte once.

use std::sync::Arc;
use std::time::Duration;

use logweir_model::{Invalid, Log, LogId, Masks};
use logweir_peer::Error::Refused;
use logweir_peer::{Peer, Piece};
use tokio::sync::OwnedSemaphorePermit;

use crate::call::Call;
use crate::error::Result;

const BATCH_BYTES_FULL: usize = 2 << 20;
const BATCH_PIECES_MAX: usize = 1000;
const SETTLE_TIME_MAX: Duration = Duration::from_secs(600);

pub struct Delivery {
    peer: Arc<dyn Peer>,
    log: LogId,
    file: u64,
    log_masks: Vec<String>,
    /// Those of them that the content still needs.
    masks: Masks,
    /// How much of the content the master has.
    delivered: u64,
    /// Each with the size that it counts as.
    batch: Vec<(Piece, u64)>,
    batch_bytes: usize,
    added_bytes: u64,
    _slot: OwnedSemaphorePermit,
}

impl Delivery {
    /// Chooses the master that has some of the content already, or else one that follows from the hash. `masked`
    /// are the masks that the content has had already.
    pub fn begin(call: &Call, log: &Log, hash: &[u8], masked: &[String]) -> Result<Delivery> {
        let slot = call.app.imports.take()?;
        let file = u64::from_be_bytes(*hash.first_chunk().expect("a hash has 64 bits"));
        let mut masters = call.app.ask_about(log.id, |peer| peer.imported(log.id, file))?;
        let turn = (file % masters.len() as u64) as usize;
        masters.rotate_left(turn);
        let (peer, delivered) =
            masters.into_iter().max_by_key(|(_, len)| *len).expect("a master has answered");
        Ok(Delivery {
            peer,
            log: log.id,
            file,
            log_masks: log.settings.reading.mask.clone(),
            masks: Masks::new(&log.settings.reading.mask)?.without(masked),
            delivered,
            batch: Vec::new(),
            batch_bytes: 0,
            added_bytes: 0,
            _slot: slot,
        })
    }

    /// Where the next piece must start.
    pub fn offset(&self) -> u64 {
        self.batch.last().map_or(self.delivered, |(piece, _)| piece.to)
    }

    pub fn delivered_bytes(&self) -> u64 {
        self.delivered
    }

    /// Takes a piece, unless the master has it. The last one taken is sent only by [`Delivery::finish`].
    pub fn add(&mut self, mut piece: Piece) -> Result<()> {
        if self.batch_bytes >= BATCH_BYTES_FULL || self.batch.len() >= BATCH_PIECES_MAX {
            self.send()?;
        }
        if piece.to <= self.offset() {
            return Ok(());
        }
        if piece.from < self.offset() {
            return Err(
                Invalid("the same content is being imported with other settings; try again".into()).into()
            );
        }
        if !piece.gap && !self.masks.is_empty() {
            piece.text = self.masks.apply_in(&piece.format, &piece.text).into_owned();
        }
        // What a restore leaves out is covered by the next piece's range.
        let size = piece.to - piece.from;
        piece.from = self.offset();
        self.batch_bytes += piece.text.len();
        self.batch.push((piece, size));
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        while !self.batch.is_empty() {
            let pieces = self.batch.iter().map(|(piece, _)| piece.clone()).collect();
            let Err(error) = self.peer.import(self.log, self.file, &self.log_masks, pieces) else {
                self.delivered = self.offset();
                self.added_bytes += self.batch.drain(..).map(|(_, size)| size).sum::<u64>();
                break;
            };
            // Somebody else may be sending the same content.
            match (&error, self.peer.imported(self.log, self.file)) {
                (Refused(_), Ok(delivered)) if delivered > self.delivered => self.delivered = delivered,
                _ => return Err(error.into()),
            }
            self.batch.retain(|(piece, _)| piece.to > self.delivered);
        }
        self.batch_bytes = 0;
        Ok(())
    }

    /// Returns once all is searchable, with how many bytes were new.
    pub fn finish(mut self) -> Result<u64> {
        self.send()?;
        self.peer.settle(&[self.log], false, SETTLE_TIME_MAX)?;
        Ok(self.added_bytes)
    }
}
