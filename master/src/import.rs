//! Text that comes from a user and not from an agent. It is a file like any other, known by its content's hash.

use std::time::Duration;

use logweir_model::{LogId, now_ms};
use logweir_peer::Piece;
use logweir_spool::Ledgers;
use logweir_spool::format::{FrameHeader, Kind};

use crate::lane::{Appended, ledger_of};
use crate::submit::{Sync, check_sizes, header_of, lock_with_room};
use crate::{Error, Master, Result};

/// How long an import waits for room in the spool.
const ROOM_TIMEOUT: Duration = Duration::from_secs(60);

impl Master {
    /// How much of an import is here. Marks whose data has expired end first.
    pub fn imported(&self, log: LogId, file: u64) -> Result<u64> {
        self.catch_up();
        let shared = self.lane_to_write(log)?;
        let has_retired = !self.catalog.view().retired.is_empty();
        let elsewhere = has_retired.then(|| self.elsewhere(log)).transpose()?.unwrap_or_default();
        let mut lane = shared.lock();
        let ledger = ledger_of(&lane.writer, Ledgers::IMPORTS);
        let horizon_ms = lane.log.horizon_ms(now_ms());
        let expired = ledger.marks.iter().filter(|(_, mark)| mark.moved.millis < horizon_ms);
        let end = |((&file, _), seq)| {
            (FrameHeader { kind: Kind::End, imported: true, file, seq, ..Default::default() }, &[][..])
        };
        let ends: Vec<_> = expired.zip(ledger.seq + 1..).map(end).collect();
        if !ends.is_empty() && lane.append(ends) == Appended::DiskFailed {
            return Err(Error::Unavailable(lane.blockage().unwrap_or_default()));
        }
        let ledger = ledger_of(&lane.writer, Ledgers::IMPORTS);
        let own_offset = ledger.marks.get(&file).map_or(0, |mark| mark.offset);
        // A retired master cannot be asked, so this one goes on where that one's seal is.
        let sealed = elsewhere.imported(file, true).filter(|mark| mark.moved.millis >= horizon_ms);
        let offset = own_offset.max(sealed.map_or(0, |mark| mark.offset));
        let mark = FrameHeader {
            kind: Kind::Mark,
            imported: true,
            file,
            to: offset,
            seq: ledger.seq + 1,
            ..Default::default()
        };
        if offset > own_offset && lane.append(vec![(mark, &[])]) == Appended::DiskFailed {
            return Err(Error::Unavailable(lane.blockage().unwrap_or_default()));
        }
        drop(lane);
        self.want_sync(&shared);
        Ok(offset)
    }

    /// Adds to an import, and returns once that is synced. `masked` names the masks that the pieces have had, which an
    /// older web server does not say.
    pub fn import(&self, log: LogId, file: u64, masked: Option<&[String]>, pieces: &[Piece]) -> Result<()> {
        check_sizes(pieces)?;
        let shared = self.lane_to_write(log)?;
        let lane = lock_with_room(&shared, ROOM_TIMEOUT)?;
        // Readers take the part's word for which masks its text has had.
        if masked.is_some_and(|masked| masked != lane.log.settings.reading.mask) {
            return Err(Error::Refused("the log's masks changed meanwhile; import again to go on".into()));
        }
        let ledger = ledger_of(&lane.writer, Ledgers::IMPORTS);
        let overtaken =
            || Error::Refused("the same content is being imported by somebody else; try again".into());
        if pieces
            .first()
            .is_some_and(|first| first.from != ledger.marks.get(&file).map_or(0, |mark| mark.offset))
        {
            return Err(overtaken());
        }
        let frame =
            |(piece, seq)| (FrameHeader { imported: true, ..header_of(piece, file, seq) }, &piece.text[..]);
        let frames = pieces.iter().zip(ledger.seq + 1..).map(frame).collect();
        self.submit(&shared, lane, frames, Sync::AtOnce).map_err(|error| match error {
            Error::Unavailable(cause) => Error::Unavailable(format!("{cause}; import again to go on")),
            refusal => refusal,
        })
    }
}
