//! From a listener's queue into its log's lane.

use std::time::Duration;

use logweir_model::{Gap, Origin, Protocol, now_ms};
use logweir_peer::Piece;
use logweir_spool::Ledgers;
use logweir_spool::format::{FrameHeader, Kind};

use super::queue::{News, Queue};
use crate::lane::ledger_of;
use crate::push::lock_with_masked;
use crate::submit::{Sync, header_of};
use crate::{Error, Master, Result};

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Stands for the hosts that come after a log has reached its limit of streams.
const OTHER_HOSTS: &str = "other-hosts";

pub fn run(master: &Master, queue: &Queue) {
    let name = queue.address.to_string();
    let mut is_first = true;
    loop {
        let News { batch, dropped, has_senders } = queue.take();
        let mut pieces = batch.into_pieces();
        if dropped > 0 {
            pieces.push(notice(
                &name,
                format!("{dropped} datagrams were dropped, since they came faster than they could be stored"),
            ));
        }
        let mut complaint = None;
        while let Err(error) = write(master, queue, &pieces, has_senders, is_first) {
            if complaint.replace(error.to_string()) != Some(error.to_string()) {
                tracing::warn!(listener = name, %error, "syslog waits");
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        is_first = false;
    }
}

fn notice(listener: &str, reason: String) -> Piece {
    let origin = Origin { agent: "master".into(), path: Protocol::Syslog.name().into() };
    let text = Gap { file: listener.into(), bytes: None, reason }.to_line();
    Piece { origin, gap: true, text, ..Piece::default() }
}

fn write(master: &Master, queue: &Queue, pieces: &[Piece], has_senders: bool, is_first: bool) -> Result<()> {
    let name = queue.address.to_string();
    let log = master.catalog.view().logs.get(&queue.address.log.to_string()).map(|log| log.id);
    let removed =
        || Error::Unavailable(format!("the log {} has been removed; add it again", queue.address.log));
    let shared = master.lane_to_write(log.ok_or_else(removed)?)?;
    let (mut lane, pieces) = lock_with_masked(&shared, pieces, Duration::ZERO)?;

    let ledger = ledger_of(&lane.writer, Ledgers::SENDERS);
    let first_seq = ledger.seq + 1;
    let had_senders = ledger.senders.as_ref().is_some_and(|senders| senders.busy_listeners.contains(&name));
    let restart = (is_first && had_senders).then(|| {
        notice(&name, "the server stopped while it had senders, and syslog does not send again".into())
    });
    let mut frames = Vec::new();
    for piece in restart.iter().chain(pieces.iter()) {
        let mut header = header_of(piece, 0, 0);
        if !piece.gap && !lane.streams.admit([&piece.origin].into_iter(), now_ms()) {
            header.agent = OTHER_HOSTS.into();
        }
        frames.push((header, &piece.text[..]));
    }
    // Last, so that a crash in the middle leaves a listener that is closing still open.
    if has_senders != had_senders {
        let kind = if has_senders { Kind::Begun } else { Kind::End };
        frames.push((FrameHeader { kind, fingerprint: name, ..FrameHeader::default() }, &[]));
    }
    for ((header, _), seq) in frames.iter_mut().zip(first_seq..) {
        header.seq = seq;
        header.sent = true;
    }
    master.submit(&shared, lane, frames, Sync::Soon)
}
