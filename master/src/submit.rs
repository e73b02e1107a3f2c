//! The way into a lane for all that does not come from an agent.

use std::time::{Duration, Instant};

use logweir_model::LogId;
use logweir_peer::Piece;
use logweir_spool::Ledgers;
use logweir_spool::format::{FRAME_TEXT_BYTES_MAX, FrameHeader, Kind};
use parking_lot::MutexGuard;

use crate::lane::{Appended, Lane, SharedLane, ledger_of};
use crate::{Error, Master, Result};

/// The most that a piece may say about itself.
const DESCRIPTION_BYTES_MAX: usize = 32 << 10;
const ROOM_POLL: Duration = Duration::from_millis(20);

/// Whether somebody waits for the sync.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sync {
    AtOnce,
    /// It may wait a few milliseconds for more frames.
    Soon,
}

impl Master {
    pub(crate) fn lane_to_write(&self, log: LogId) -> Result<SharedLane> {
        if self.lane(log).is_none() {
            self.catch_up();
        }
        self.lane(log).ok_or_else(|| match self.why_broken(log) {
            Some(error) => Error::Unavailable(error),
            None => Error::Refused("the log has been removed".into()),
        })
    }

    /// [`Master::submit`] for frames that senders have brought, which it numbers.
    pub(crate) fn submit_sent(
        &self,
        shared: &SharedLane,
        lane: MutexGuard<'_, Lane>,
        mut frames: Vec<(FrameHeader, &[u8])>,
        sync: Sync,
    ) -> Result<()> {
        for ((header, _), seq) in frames.iter_mut().zip(ledger_of(&lane.writer, Ledgers::SENDERS).seq + 1..) {
            (header.seq, header.sent) = (seq, true);
        }
        self.submit(shared, lane, frames, sync)
    }

    /// Writes frames to the locked lane, and returns once they and all before them are synced. If that fails, none of
    /// them counts.
    pub(crate) fn submit(
        &self,
        shared: &SharedLane,
        mut lane: MutexGuard<'_, Lane>,
        frames: Vec<(FrameHeader, &[u8])>,
        sync: Sync,
    ) -> Result<()> {
        let appended = if frames.is_empty() { Appended::All } else { lane.append(frames) };
        let synced = lane.await_sync(sync == Sync::AtOnce);
        drop(lane);
        self.want_sync(shared);
        let failed =
            || Error::Unavailable(shared.lock().blockage().unwrap_or("the master's disk failed".into()));
        match appended {
            Appended::All => synced.recv().map_err(|_| failed()),
            Appended::Refused(refusal) => Err(Error::Refused(refusal)),
            Appended::DiskFailed => Err(failed()),
        }
    }
}

/// Locks the lane once its hourly files have room.
pub(crate) fn lock_with_room(shared: &SharedLane, timeout: Duration) -> Result<MutexGuard<'_, Lane>> {
    let deadline = Instant::now() + timeout;
    loop {
        let lane = shared.lock();
        match lane.why_no_room() {
            None => return Ok(lane),
            Some(cause) if Instant::now() >= deadline => {
                return Err(Error::Unavailable(format!("log {} is held back: {cause}", lane.log.name)));
            }
            Some(_) => drop(lane),
        }
        std::thread::sleep(ROOM_POLL);
    }
}

pub(crate) fn check_sizes(pieces: &[Piece]) -> Result<()> {
    let is_too_big = |Piece { origin, format, zone, text, .. }: &Piece| {
        text.len() > FRAME_TEXT_BYTES_MAX
            || origin.agent.len() + origin.path.len() + format.len() + zone.len() > DESCRIPTION_BYTES_MAX
    };
    match pieces.iter().any(is_too_big) {
        false => Ok(()),
        true => Err(Error::Refused(format!(
            "an event may take {FRAME_TEXT_BYTES_MAX} bytes, and its path {DESCRIPTION_BYTES_MAX}"
        ))),
    }
}

pub(crate) fn header_of(piece: &Piece, file: u64, seq: u64) -> FrameHeader {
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
        then_ms: piece.then_ms,
        ..FrameHeader::default()
    }
}
