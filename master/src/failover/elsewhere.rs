//! The pushes and imports that other masters have taken, by their checkpoints. A repeat may come to another master than
//! the first try did, once masters have come or gone.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use logweir_catalog::failover::checkpoint;
use logweir_model::{Lane, LogId, MasterId};
use logweir_spool::{Ledger, Ledgers, Mark};

use crate::{Error, Master, Result};

/// It is read again whenever the masters change.
#[derive(Default)]
pub(super) struct Known {
    /// Each with whether it is retired.
    masters: BTreeSet<(MasterId, bool)>,
    by_log: HashMap<LogId, Arc<Elsewhere>>,
}

/// Of one log.
#[derive(Default)]
pub(crate) struct Elsewhere {
    senders: Vec<Ledger>,
    /// Each with whether its master is retired.
    imports: Vec<(Ledger, bool)>,
}

impl Elsewhere {
    /// See [`logweir_spool::Senders::pushed`].
    pub fn pushed(&self, key: u64) -> Option<&(u64, String)> {
        self.senders.iter().filter_map(|ledger| ledger.senders.as_ref()?.pushed(key)).max()
    }

    /// The furthest mark of an import, among the retired masters or among the others.
    pub fn imported(&self, file: u64, of_retired: bool) -> Option<&Mark> {
        let ledgers = self.imports.iter().filter(|(_, is_retired)| *is_retired == of_retired);
        ledgers.filter_map(|(ledger, _)| ledger.marks.get(&file)).max_by_key(|mark| mark.offset)
    }
}

impl Master {
    pub(crate) fn elsewhere(&self, log: LogId) -> Result<Arc<Elsewhere>> {
        let view = self.catalog.view();
        let active = view.active_masters().map(|master| (master.id, false));
        let mut masters =
            BTreeSet::from_iter(active.chain(view.retired.values().map(|retired| (retired.id, true))));
        masters.retain(|(master, _)| *master != self.id());
        let mut known = self.failover.elsewhere.lock();
        if known.masters != masters {
            *known = Known { masters: masters.clone(), by_log: HashMap::new() };
        }
        if let Some(found) = known.by_log.get(&log) {
            return Ok(found.clone());
        }
        drop(known);
        let mut found = Elsewhere::default();
        for &(master, is_retired) in &masters {
            self.catalog.trouble().map_or(Ok(()), |trouble| Err(Error::Unavailable(trouble)))?;
            let lane = Lane { log, master };
            let published = checkpoint::read(self.catalog.raw(), lane)?;
            let counts =
                |published: &checkpoint::Checkpoint| view.seal(lane).is_none_or(|seal| published.end <= seal);
            let Some(published) = published.filter(counts) else { continue };
            let mut ledgers = Ledgers::unpack(&published.marks).map_err(Error::Refused)?.0;
            found.senders.extend(ledgers.remove(Ledgers::SENDERS));
            found.imports.extend(ledgers.remove(Ledgers::IMPORTS).map(|ledger| (ledger, is_retired)));
        }
        let found = Arc::new(found);
        let mut known = self.failover.elsewhere.lock();
        if known.masters == masters {
            known.by_log.insert(log, found.clone());
        }
        Ok(found)
    }
}
