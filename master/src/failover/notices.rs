//! Gap notices for what a retired master may have acknowledged and nobody will send again.

use std::collections::BTreeSet;
use std::time::Instant;

use logweir_catalog::View;
use logweir_model::{Fate, Gap, Log, LogId, MasterId, Origin, RetiredMaster};
use logweir_peer::Piece;
use logweir_spool::Ledgers;

use super::adoption::{Published, SAFE_TIMEOUT};
use crate::submit::{Sync, header_of};
use crate::{Master, Result};

const REASON: &str = "this master failed; the last pushes, syslog messages and lines of agents that cannot fail over may be \
    on its disk alone, and are stored only if it returns";

/// Whether the log had a source there that cannot go on from the seal at another master.
fn may_have_lost(view: &View, retired: &RetiredMaster, published: &Published, log: &Log) -> bool {
    let mut agents = view.agents.iter().filter(|(_, agent)| agent.master == retired.id && !agent.revoked);
    published.get(&log.id).is_some_and(|(_, ledgers)| ledgers.0.contains_key(Ledgers::SENDERS))
        || view.writers.values().any(|writer| writer.log == log.name)
        || agents.any(|(name, agent)| !agent.may_move && agent.collects(name, log))
}

impl Master {
    /// `written` keeps a second try from repeating the notices of the first.
    pub(super) fn write_notices(&self, written: &mut BTreeSet<(MasterId, LogId)>) -> Result<()> {
        let view = self.catalog.view();
        for retired in view.inherited_by(self.id()).filter(|retired| retired.owes_notices) {
            let published = self.published_by(retired.id)?;
            let logs = view.logs.values().filter(|_| retired.fate != Fate::Returned);
            let mut lanes = Vec::new();
            for log in logs.filter(|log| may_have_lost(&view, retired, &published, log)) {
                let shared = self.lane_to_write(log.id)?;
                if !written.contains(&(retired.id, log.id)) {
                    let lane = shared.lock();
                    let text =
                        Gap { file: retired.address.clone(), bytes: None, reason: REASON.into() }.to_line();
                    let origin = Origin { agent: "master".into(), path: retired.address.clone() };
                    let header = header_of(&Piece { origin, gap: true, ..Piece::default() }, 0, 0);
                    self.submit_sent(&shared, lane, vec![(header, &text)], Sync::AtOnce)?;
                    written.insert((retired.id, log.id));
                }
                lanes.push(shared);
            }
            self.await_safe(&lanes, Instant::now() + SAFE_TIMEOUT)?;
            self.catalog.change_retired(retired.id, |retired| retired.owes_notices = false)?;
        }
        Ok(())
    }
}
