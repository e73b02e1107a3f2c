//! A master that was fenced, and has come back under a new id, stores what its old hourly files hold past their seals:
//! pushes, imports, and the lines of the agents that nobody has taken over.
//!
//! Its lanes get the ledgers as they were at the seals, and then the same frames with the same numbers. So it can be cut
//! short and begun again.

use std::path::Path;
use std::sync::Arc;

use logweir_model::{Fate, Lane as LaneId, Masks, MasterId, Stamp};
use logweir_spool::format::{FrameHeader, Kind};
use logweir_spool::{Item, LaneFolder, LaneWriter, Ledgers};

use super::adoption::SEAL_NOTICE;
use super::elsewhere::Elsewhere;
use crate::lane::{Appended, SharedLane, ledger_of};
use crate::{Error, Master, Result};

impl Master {
    /// Call it before any agent or sender is served. Says whether all of `spool` could be read.
    pub fn salvage(&self, former: MasterId, spool: &Path) -> Result<bool> {
        let retired = self.catalog.retire(former)?;
        let view = self.catalog.view();
        let waiting = view.agents.iter().filter(|(_, agent)| agent.master == former);
        std::thread::sleep(SEAL_NOTICE);
        self.take_over(&Vec::from_iter(waiting.map(|(name, _)| name.clone())), |agent| {
            agent.master == former
        })?;
        let published = self.published_by(former)?;
        let mut is_whole = true;
        for shared in self.lanes() {
            let mut lane = shared.lock();
            let log = lane.log.clone();
            if let Some((end, ledgers)) = published.get(&log.id) {
                let mut names = vec![Ledgers::IMPORTS, Ledgers::SENDERS];
                names.retain(|name| !lane.writer.ledgers().0.contains_key(*name));
                let of_name = |name| (name, ledgers.0.get(name).map(|ledger| (ledger.clone(), *end)));
                lane.replace_ledgers(names.into_iter().map(of_name))?;
            }
            drop(lane);
            let folder = LaneFolder::new(spool, &log.name, LaneId { log: log.id, master: former });
            let at_seal = published.get(&log.id).map(|(_, ledgers)| ledgers);
            match LaneWriter::open(folder, Arc::default()) {
                Ok(old) => is_whole &= self.copy_frames(&old, retired.seal(log.id), at_seal, &shared)?,
                Err(error) => {
                    tracing::error!(log = %log.name, %error, "cannot read what this master held before it was fenced");
                    is_whole = false;
                }
            }
            self.seal(&shared)?;
        }
        self.catalog.change_retired(former, |retired| retired.fate = Fate::Returned)?;
        Ok(is_whole)
    }

    /// Says whether it met no damage.
    fn copy_frames(
        &self,
        old: &LaneWriter,
        seal: Stamp,
        at_seal: Option<&Ledgers>,
        to: &SharedLane,
    ) -> Result<bool> {
        if old.end() <= seal {
            return Ok(true);
        }
        let view = self.catalog.view();
        let elsewhere = self.elsewhere(old.folder().lane.log)?;
        let mut lane = to.lock();
        let (mut is_whole, mut has_room) = (true, true);
        for file in old.lane_files().files() {
            let masks: Masks = lane.masks()?.without(&file.header.reading.mask);
            let copy = |item: Item<'_>, _| {
                let Item::Frame(frame) = item else {
                    is_whole = false;
                    return true;
                };
                let (mut header, mut text) = (frame.header, frame.text);
                let name = Ledgers::name_for(&header);
                let ledger = ledger_of(&lane.writer, name);
                let is_agents = name == header.agent;
                let is_ours =
                    !is_agents || view.agents.get(name).is_some_and(|agent| agent.master == self.id());
                // Nobody sends these again, so after damage they go on with the next number.
                if header.sent && !is_whole {
                    header.seq = header.seq.min(ledger.seq + 1);
                }
                if header.stamp() < seal || !is_ours || header.seq != ledger.seq + 1 {
                    return true;
                }
                if is_stored_elsewhere(&header, &elsewhere, at_seal) {
                    let kind = if header.sent { Kind::Mark } else { Kind::Begun };
                    let FrameHeader { seq, sent, imported, .. } = header;
                    (header, text) =
                        (FrameHeader { kind, seq, sent, imported, ..FrameHeader::default() }, &[]);
                }
                header.then_ms.get_or_insert(header.millis);
                let text = if header.kind == Kind::Data {
                    masks.apply_in(&header.format, text)
                } else {
                    text.into()
                };
                has_room = lane.append(vec![(header, &text)]) != Appended::DiskFailed;
                has_room
            };
            file.scan(file.start..file.progress().synced, copy)
                .map_err(|error| Error::Unavailable(error.to_string()))?;
            if !has_room {
                return Err(Error::Unavailable(lane.blockage().unwrap_or_default()));
            }
        }
        Ok(is_whole)
    }
}

/// Whether its sender has repeated it to another master meanwhile.
fn is_stored_elsewhere(header: &FrameHeader, elsewhere: &Elsewhere, at_seal: Option<&Ledgers>) -> bool {
    let sealed = at_seal.and_then(|ledgers| ledgers.0.get(Ledgers::IMPORTS)?.marks.get(&header.file));
    let has_gone_on = |mark: &logweir_spool::Mark| mark.offset > sealed.map_or(0, |sealed| sealed.offset);
    match (header.sent, header.imported) {
        (true, _) => elsewhere.pushed(header.file).is_some_and(|&(offset, _)| offset >= header.to),
        (_, true) => elsewhere.imported(header.file, false).is_some_and(has_gone_on),
        _ => false,
    }
}
