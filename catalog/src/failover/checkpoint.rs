//! A lane's marks at a stamp before which the store has all of the lane.
//!
//! The key `marks/1/MASTER/LOG` holds a line of JSON, the head, and then the first piece of the marks. Further pieces are
//! under `more-marks/1/MASTER/LOG/SLOT/NUMBER`. Two slots take turns, so the pieces that a head names are never overwritten.

use std::collections::BTreeMap;

use logweir_model::{Lane, LogId, MasterId, Stamp};
use logweir_store::{Catalog as Store, Error, in_parallel};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{last_id, lease, parse};
use crate::Result;

const HEADS: &str = "marks/1/";
const PIECES: &str = "more-marks/1/";
/// A compare-and-put carries two, and a gateway may take no more than 2 MiB.
const PIECE_BYTES: usize = if cfg!(test) { 8 } else { 512 << 10 };
const THREADS: usize = if cfg!(test) { 1 } else { 4 };
/// A master that is at work may replace a checkpoint twice while it is being read.
const READS_MAX: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub end: Stamp,
    /// Only masters read them.
    pub marks: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Head {
    /// [`Stamp::MIN`] if there is no checkpoint yet.
    end: Stamp,
    hash: u64,
    slot: u8,
    more_pieces: usize,
    is_sealed: bool,
}

fn head_key(Lane { log, master }: Lane) -> String {
    format!("{HEADS}{master}/{log}")
}

fn piece_key(Lane { log, master }: Lane, slot: u8, number: usize) -> String {
    format!("{PIECES}{master}/{log}/{slot}/{number}")
}

fn join(head: Head, first_piece: &[u8]) -> Vec<u8> {
    [&serde_json::to_vec(&head).expect("a head serialises")[..], b"\n", first_piece].concat()
}

fn split<'a>(key: &str, stored: Option<&'a [u8]>) -> Result<(Head, &'a [u8])> {
    let mut lines = stored.into_iter().flat_map(|stored| stored.splitn(2, |&byte| byte == b'\n'));
    Ok((parse(key, lines.next())?.unwrap_or_default(), lines.next().unwrap_or_default()))
}

/// Replaces checkpoints of `master`, and says whether they count. They do not if it has been fenced.
pub fn publish(store: &dyn Store, master: MasterId, checkpoints: &[(LogId, &Checkpoint)]) -> Result<bool> {
    let written = in_parallel(THREADS, checkpoints, |&(log, checkpoint)| {
        write(store, Lane { log, master }, checkpoint)
    })?;
    // Afterwards: the first checkpoint of a lane may land when a sealer has already listed the others.
    Ok(!written.contains(&false) && !lease::is_fenced(store, master)?)
}

/// False if the lane is sealed.
fn write(store: &dyn Store, lane: Lane, checkpoint: &Checkpoint) -> Result<bool> {
    let key = head_key(lane);
    let mut pieces = checkpoint.marks.chunks(PIECE_BYTES);
    let first_piece = pieces.next().unwrap_or_default();
    loop {
        let mut stored = store.get(&key)?;
        let (old, old_piece) = split(&key, stored.as_deref())?;
        if old.is_sealed {
            return Ok(false);
        }
        let slot = old.slot ^ 1;
        if pieces.len() > 0 {
            // Writing the head as it is keeps an earlier try, which names the same slot, from landing late.
            let same = join(old, old_piece);
            if !store.compare_and_put(&key, stored.as_deref(), Some(&same))? {
                continue;
            }
            stored = Some(same);
        }
        for (number, piece) in pieces.clone().enumerate() {
            let key = piece_key(lane, slot, number);
            while !store.compare_and_put(&key, store.get(&key)?.as_deref(), Some(piece))? {}
        }
        // A data folder from a backup may be behind what its master has stored since, which must go on counting.
        let end = checkpoint.end.max(old.end);
        let head =
            Head { end, hash: xxh3_64(&checkpoint.marks), slot, more_pieces: pieces.len(), is_sealed: false };
        if store.compare_and_put(&key, stored.as_deref(), Some(&join(head, first_piece)))? {
            return Ok(true);
        }
    }
}

/// Freezes the checkpoints of a master that has been fenced, and gives their ends.
pub fn seal(store: &dyn Store, master: MasterId) -> Result<BTreeMap<LogId, Stamp>> {
    let freeze = |(key, listed): &(String, Vec<u8>)| -> Result<_> {
        let mut stored = Some(listed.clone());
        loop {
            let (head, piece) = split(key, stored.as_deref())?;
            let sealed = join(Head { is_sealed: true, ..head }, piece);
            if head.is_sealed || store.compare_and_put(key, stored.as_deref(), Some(&sealed))? {
                return Ok((LogId(last_id(key)), head.end));
            }
            stored = store.get(key)?;
        }
    };
    let ends = in_parallel(THREADS, &store.list(&format!("{HEADS}{master}/"))?, freeze)?;
    Ok(ends.into_iter().filter(|(_, end)| *end > Stamp::MIN).collect())
}

pub fn read(store: &dyn Store, lane: Lane) -> Result<Option<Checkpoint>> {
    assemble(store, lane, store.get(&head_key(lane))?)
}

/// All those of one master.
pub fn read_all(store: &dyn Store, master: MasterId) -> Result<BTreeMap<LogId, Checkpoint>> {
    let mut all = BTreeMap::new();
    for (key, stored) in store.list(&format!("{HEADS}{master}/"))? {
        let log = LogId(last_id(&key));
        all.extend(assemble(store, Lane { log, master }, Some(stored))?.map(|checkpoint| (log, checkpoint)));
    }
    Ok(all)
}

fn assemble(store: &dyn Store, lane: Lane, mut stored: Option<Vec<u8>>) -> Result<Option<Checkpoint>> {
    let key = head_key(lane);
    for _ in 0..READS_MAX {
        let (head, first_piece) = split(&key, stored.as_deref())?;
        if head.end == Stamp::MIN {
            return Ok(None);
        }
        let mut marks = first_piece.to_vec();
        for number in 0..head.more_pieces {
            marks.extend(store.get(&piece_key(lane, head.slot, number))?.unwrap_or_default());
        }
        if xxh3_64(&marks) == head.hash {
            return Ok(Some(Checkpoint { end: head.end, marks }));
        }
        stored = store.get(&key)?;
    }
    Err(Error::Corrupt(format!("the catalog's record {key} fails its checksum")).into())
}

/// Deletes a master's checkpoint of one log, or all of them.
pub fn forget(store: &dyn Store, master: MasterId, log: Option<LogId>) -> Result<()> {
    let log = log.map(|log| log.to_string()).unwrap_or_default();
    for prefix in [HEADS, PIECES] {
        for (key, stored) in store.list(&format!("{prefix}{master}/{log}"))? {
            store.compare_and_put(&key, Some(&stored), None)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_pinned() {
        let golden =
            b"{\"end\":{\"millis\":5,\"index\":1},\"hash\":9,\"slot\":1,\"more_pieces\":2,\"is_sealed\":true}\na\nb";
        let (head, piece) = split("", Some(golden)).unwrap();
        assert_eq!((join(head, piece), piece), (golden.to_vec(), &b"a\nb"[..]));
    }
}
