//! What senders push over HTTP.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use logweir_model::{LogId, Masks, Protocol, labels_of, now_ms};
use logweir_peer::{Piece, Push, Pushed};
use logweir_spool::Ledgers;
use logweir_spool::format::FrameHeader;
use parking_lot::MutexGuard;

use crate::lane::{Lane, SharedLane, ledger_of};
use crate::submit::{Sync, check_sizes, header_of, lock_with_room};
use crate::{Error, Master, Result};

/// Shorter than the time for which shippers wait, so that they hear why they must try again.
const ROOM_TIMEOUT: Duration = Duration::from_secs(3);

impl Master {
    /// See [`logweir_peer::Peer::push`].
    pub fn push(&self, log: LogId, push: &Push) -> Result<Pushed> {
        let shared = self.lane_to_write(log)?;
        let outcome =
            if push.pieces.is_empty() { Ok(Pushed::Synced) } else { self.write_push(&shared, push) };
        let refusal = match &outcome {
            Ok(Pushed::Synced | Pushed::Repeated) => push.refusal.clone(),
            Ok(Pushed::KeyReused) => Some("it used an Idempotency-Key again for another body".into()),
            Ok(Pushed::TooManyStreams) => Some("the log has too many streams".into()),
            Err(error) => Some(error.to_string()),
        };
        refusal.into_iter().for_each(|cause| shared.lock().refusals.add(push, cause, now_ms()));
        outcome
    }

    fn write_push(&self, shared: &SharedLane, push: &Push) -> Result<Pushed> {
        let log = shared.lock().log.id;
        // Pushes go on while the store is down.
        let elsewhere = (push.key != 0).then(|| self.elsewhere(log).ok()).flatten().unwrap_or_default();
        let (mut lane, pieces) = lock_with_masked(shared, &push.pieces, ROOM_TIMEOUT)?;
        let ledger = ledger_of(&lane.writer, Ledgers::SENDERS);
        let here = ledger.senders.as_ref().and_then(|senders| senders.pushed(push.key));
        let offset = match here.max(elsewhere.pushed(push.key)) {
            Some((_, body_hash)) if *body_hash != push.body_hash => return Ok(Pushed::KeyReused),
            known => known.map_or(0, |(offset, _)| *offset),
        };
        // A crash may have left the start of it.
        let new = &pieces[pieces.partition_point(|piece| piece.to <= offset)..];
        if !lane.streams.admit(new.iter().map(|piece| &piece.origin), now_ms()) {
            return Ok(Pushed::TooManyStreams);
        }
        let frames = new.iter().map(|piece| {
            let header = header_of(piece, push.key, 0);
            (FrameHeader { fingerprint: push.body_hash.clone(), ..header }, &piece.text[..])
        });
        // A repeat waits too, since the first attempt may not be synced yet.
        self.submit_sent(shared, lane, frames.collect(), Sync::AtOnce)?;
        Ok(if new.is_empty() { Pushed::Repeated } else { Pushed::Synced })
    }
}

/// Locks the lane once it has room, and gives the pieces with the masks that the log has then.
pub(crate) fn lock_with_masked<'a, 'p>(
    shared: &'a SharedLane,
    pieces: &'p [Piece],
    timeout: Duration,
) -> Result<(MutexGuard<'a, Lane>, Cow<'p, [Piece]>)> {
    loop {
        // Masking takes a while, so the lane is not locked meanwhile.
        let masks = shared.lock().masks()?;
        let masked = match masks.is_empty() {
            true => Cow::Borrowed(pieces),
            false => pieces.iter().map(|piece| masked(piece, &masks)).collect(),
        };
        check_sizes(&masked)?;
        let mut lane = lock_with_room(shared, timeout)?;
        if lane.log.settings.paused {
            return Err(Error::Unavailable(format!("log {} is paused; resume it", lane.log.name)));
        }
        if Arc::ptr_eq(&masks, &lane.masks()?) {
            return Ok((lane, masked));
        }
    }
}

fn masked(piece: &Piece, masks: &Masks) -> Piece {
    let mut piece = piece.clone();
    if let Some(protocol) = Protocol::of_path(&piece.origin.path) {
        let label = |(key, value): (&str, &str)| {
            let hidden = masks.of_field(key.as_bytes(), value.as_bytes());
            (key.into(), hidden.map_or(value.into(), |value| String::from_utf8_lossy(&value).into()))
        };
        piece.origin.path = protocol.path(&BTreeMap::from_iter(labels_of(&piece.origin.path).map(label)));
    }
    if !piece.gap {
        piece.text = masks.apply_in(&piece.format, &piece.text).into_owned();
    }
    piece
}
