//! Text that comes from a user and not from an agent. It is a file like any other, known by its content's hash.

use std::time::{Duration, Instant};

use logweir_model::{LogId, now_ms};
use logweir_peer::Piece;
use logweir_spool::Ledgers;
use logweir_spool::format::{FRAME_TEXT_BYTES_MAX, FrameHeader, Kind};

use crate::lane::{Appended, SharedLane, ledger_of};
use crate::{Error, Master, Result};

/// How long an import waits for room in the spool.
const ROOM_TIMEOUT: Duration = Duration::from_secs(60);
/// The most that a piece may say about itself.
const DESCRIPTION_BYTES_MAX: usize = 8 << 10;

impl Master {
    fn import_lane(&self, log: LogId) -> Result<SharedLane> {
        if self.lane(log).is_none() {
            self.catch_up();
        }
        self.lane(log).ok_or_else(|| match self.why_broken(log) {
            Some(error) => Error::Unavailable(error),
            None => Error::Refused("the log has been removed".into()),
        })
    }

    /// How much of an import is here. Marks whose data has expired end first.
    pub fn imported(&self, log: LogId, file: u64) -> Result<u64> {
        self.catch_up();
        let shared = self.import_lane(log)?;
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
        let offset = ledger_of(&lane.writer, Ledgers::IMPORTS).marks.get(&file).map_or(0, |mark| mark.offset);
        drop(lane);
        self.want_sync(&shared);
        Ok(offset)
    }

    /// Adds to an import, and returns once that is synced. `masked` names the masks that the pieces have had, which an
    /// older web server does not say.
    pub fn import(&self, log: LogId, file: u64, masked: Option<&[String]>, pieces: &[Piece]) -> Result<()> {
        let is_too_big = |Piece { origin, format, zone, text, .. }: &Piece| {
            text.len() > FRAME_TEXT_BYTES_MAX
                || origin.agent.len() + origin.path.len() + format.len() + zone.len() > DESCRIPTION_BYTES_MAX
        };
        if pieces.iter().any(is_too_big) {
            return Err(Error::Refused(format!(
                "an event may take {FRAME_TEXT_BYTES_MAX} bytes, and its path {DESCRIPTION_BYTES_MAX}"
            )));
        }
        let shared = self.import_lane(log)?;
        let deadline = Instant::now() + ROOM_TIMEOUT;
        let has_room = || {
            let lane = shared.lock();
            lane.blockage().is_none() && !lane.is_throttled()
        };
        self.wait_for(&shared, deadline, has_room)?;
        let mut lane = shared.lock();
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
        let frames = pieces
            .iter()
            .zip(ledger.seq + 1..)
            .map(|(piece, seq)| (header_of(piece, file, seq), &piece.text[..]));
        match lane.append(frames.collect()) {
            Appended::All => {}
            Appended::Refused(refusal) => return Err(Error::Refused(refusal)),
            Appended::DiskFailed => return Err(Error::Unavailable(lane.blockage().unwrap_or_default())),
        }
        let lane_files = lane.writer.lane_files().clone();
        let end = lane.writer.end();
        let write_failures = lane.writer.write_failures();
        drop(lane);
        self.want_sync(&shared);
        let failed = || shared.lock().writer.write_failures() != write_failures;
        self.wait_for(&shared, deadline + ROOM_TIMEOUT, || lane_files.end() >= end || failed())?;
        match failed() {
            true => Err(Error::Unavailable("the master's disk failed; import again to go on".into())),
            false => Ok(()),
        }
    }
}

fn header_of(piece: &Piece, file: u64, seq: u64) -> FrameHeader {
    FrameHeader {
        kind: if piece.gap { Kind::Gap } else { Kind::Data },
        agent: piece.origin.agent.clone(),
        path: piece.origin.path.clone(),
        file,
        from: piece.from,
        to: piece.to,
        seq,
        format: piece.format.clone(),
        zone: piece.zone.clone(),
        continued: piece.continued,
        rests: piece.rests.clone(),
        imported: true,
        then_ms: piece.then_ms,
        ..FrameHeader::default()
    }
}
