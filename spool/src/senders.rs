//! What a lane remembers of the frames that senders have brought.
//!
//! | Frame | Means |
//! | --- | --- |
//! | Data with a `file` | Bytes `from` to `to` of the push with that key. `fingerprint` is a hash of its body |
//! | Begun, End | The syslog listener that `fingerprint` names has senders, or has none any more |
//! | Gap | Syslog messages were lost, or a master has failed with what senders brought |

use std::collections::{BTreeMap, BTreeSet};

use logweir_model::Protocol;
use serde::{Deserialize, Serialize};

use crate::format::{FrameHeader, Kind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sender {
    pub last_ms: u64,
    pub lines: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Senders {
    /// By `PROTOCOL NAME`.
    pub by_name: BTreeMap<String, Sender>,
    /// For each push's key, how much of it is here and the hash of its body. The older half is forgotten at once.
    keys: [BTreeMap<u64, (u64, String)>; 2],
    /// If one is here after a restart, its senders went on sending while nobody listened.
    pub busy_listeners: BTreeSet<String>,
    pub last_gap_ms: Option<u64>,
}

impl Senders {
    /// At least so many of the latest keys are remembered.
    pub const KEYS_KEPT: usize = 50_000;
    /// Past this many, those that have been silent for longest are forgotten.
    const SENDERS_MAX: usize = 10_000;

    /// How much is here of the push with this key, and the hash of its body.
    pub fn pushed(&self, key: u64) -> Option<&(u64, String)> {
        self.keys.iter().find_map(|keys| keys.get(&key))
    }

    pub(crate) fn apply(&mut self, frame: &FrameHeader) {
        match frame.kind {
            Kind::Data => self.apply_data(frame),
            Kind::Gap if Protocol::of_path(&frame.path).is_some() => self.last_gap_ms = Some(frame.millis),
            Kind::Begun => drop(self.busy_listeners.insert(frame.fingerprint.clone())),
            Kind::End => drop(self.busy_listeners.remove(&frame.fingerprint)),
            Kind::Gap | Kind::Mark => {}
        }
    }

    fn apply_data(&mut self, frame: &FrameHeader) {
        if frame.file != 0 {
            let [newer, older] = &mut self.keys;
            if newer.len() >= Senders::KEYS_KEPT {
                *older = std::mem::take(newer);
            }
            newer.insert(frame.file, (frame.to, frame.fingerprint.clone()));
        }
        let protocol = Protocol::of_path(&frame.path).map_or("", Protocol::name);
        let sender = self.by_name.entry(format!("{protocol} {}", frame.agent)).or_default();
        sender.last_ms = frame.millis;
        sender.lines += u64::from(frame.lines);
        if self.by_name.len() > Senders::SENDERS_MAX {
            let mut times = Vec::from_iter(self.by_name.values().map(|sender| sender.last_ms));
            let oldest_ms = *times.select_nth_unstable(Senders::SENDERS_MAX / 10).1;
            self.by_name.retain(|_, sender| sender.last_ms > oldest_ms);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_keys_are_remembered_in_bounded_room() {
        let mut senders = Senders::default();
        let count = 2 * Senders::KEYS_KEPT as u64 + 1;
        (1..=count).for_each(|file| senders.apply(&FrameHeader { file, to: 7, ..FrameHeader::default() }));
        let is_known = |key| senders.pushed(key).is_some_and(|&(offset, _)| offset == 7);
        assert!((count - Senders::KEYS_KEPT as u64..=count).all(is_known) && !is_known(1));
    }
}
