//! From a listener's queue into its log's lane.

use std::time::Duration;

use logweir_model::{Gap, Origin, Protocol, now_ms};
use logweir_peer::Piece;
use logweir_spool::Ledgers;
use logweir_spool::format::{FrameHeader, Kind};

use super::queue::{News, Queue};
use crate::lane::{SharedLane, ledger_of};
use crate::push::lock_with_masked;
use crate::submit::{Sync, header_of};
use crate::{Error, Master, Result};

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Stands for the hosts that come after a log has reached its limit of streams.
const OTHER_HOSTS: &str = "other-hosts";

pub fn run(master: &Master, queue: &Queue) {
    let name = queue.address.to_string();
    let (mut is_first, mut is_noted_busy) = (true, false);
    loop {
        let News { batch, dropped, has_senders } = queue.take();
        let mut pieces = batch.into_pieces();
        if dropped > 0 {
            pieces.push(notice(
                &name,
                format!("{dropped} datagrams were dropped, since they came faster than they could be stored"),
            ));
        }
        // First, and even while the log is paused: if the server stops with these in hand, its next start must know.
        let is_busy = has_senders || !pieces.is_empty();
        if is_first || (is_busy && !is_noted_busy) {
            persist(&name, || note_senders(master, queue, is_busy, is_first));
        }
        if !pieces.is_empty() {
            persist(&name, || write(master, queue, &pieces));
        }
        if !has_senders && (is_busy || is_noted_busy) {
            persist(&name, || note_senders(master, queue, false, false));
        }
        (is_first, is_noted_busy) = (false, has_senders);
    }
}

fn persist(listener: &str, attempt: impl Fn() -> Result<()>) {
    let mut complaint = None;
    while let Err(error) = attempt() {
        if complaint.replace(error.to_string()) != Some(error.to_string()) {
            tracing::warn!(listener, %error, "syslog waits");
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}

fn notice(listener: &str, reason: String) -> Piece {
    let origin = Origin { agent: "master".into(), path: Protocol::Syslog.name().into() };
    let text = Gap { file: listener.into(), bytes: None, reason }.to_line();
    Piece { origin, gap: true, text, ..Piece::default() }
}

fn lane_of(master: &Master, queue: &Queue) -> Result<SharedLane> {
    let log = master.catalog.view().logs.get(&queue.address.log.to_string()).map(|log| log.id);
    let removed =
        || Error::Unavailable(format!("the log {} has been removed; add it again", queue.address.log));
    master.lane_to_write(log.ok_or_else(removed)?)
}

/// Records whether the listener has senders. If it had some before a restart, that is a gap.
fn note_senders(master: &Master, queue: &Queue, has_senders: bool, is_first: bool) -> Result<()> {
    let (name, shared) = (queue.address.to_string(), lane_of(master, queue)?);
    let lane = shared.lock();
    let senders = ledger_of(&lane.writer, Ledgers::SENDERS).senders.as_ref();
    let had_senders = senders.is_some_and(|senders| senders.busy_listeners.contains(&name));
    let restart = (is_first && had_senders).then(|| {
        notice(&name, "the server stopped while it had senders, and syslog does not send again".into())
    });
    let mut frames = Vec::from_iter(restart.iter().map(|piece| (header_of(piece, 0, 0), &piece.text[..])));
    if has_senders != had_senders {
        let kind = if has_senders { Kind::Begun } else { Kind::End };
        frames.push((FrameHeader { kind, fingerprint: name, ..FrameHeader::default() }, &[]));
    }
    master.submit_sent(&shared, lane, frames, Sync::Soon)
}

fn write(master: &Master, queue: &Queue, pieces: &[Piece]) -> Result<()> {
    let shared = lane_of(master, queue)?;
    let (mut lane, pieces) = lock_with_masked(&shared, pieces, Duration::ZERO)?;
    let mut frames = Vec::new();
    for piece in pieces.iter() {
        let mut header = header_of(piece, 0, 0);
        if !piece.gap && !lane.streams.admit([&piece.origin].into_iter(), now_ms()) {
            header.agent = OTHER_HOSTS.into();
        }
        frames.push((header, &piece.text[..]));
    }
    master.submit_sent(&shared, lane, frames, Sync::Soon)
}
