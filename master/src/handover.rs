//! Passing an agent's marks from one master to another, while the catalog says that it is moving.

use std::time::{Duration, Instant};

use logweir_model::{LogId, Stamp};
use logweir_spool::Ledger;
use serde::{Deserialize, Serialize};

use crate::{Error, Master, Result};

const SAFE_TIMEOUT: Duration = Duration::from_secs(60);

/// An agent's ledgers, each with the stamp after its lane's last frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handover(Vec<(LogId, Ledger, Stamp)>);

impl Master {
    fn check_away(&self, agent: &str) -> Result<()> {
        self.catch_up();
        if self.catalog.view().agents.get(agent).is_some_and(|known| self.serves(known)) {
            return Err(Error::Unavailable("a master has not heard of the move yet; try again".into()));
        }
        self.check_lanes_are_open()
    }

    /// The agent's final marks here. All that they cover is safe.
    pub fn release(&self, agent: &str) -> Result<Handover> {
        self.check_away(agent)?;
        let mut handover = Handover::default();
        let mut lanes = self.lanes();
        lanes.retain(|lane| lane.lock().writer.ledgers().0.contains_key(agent));
        for lane in &lanes {
            self.seal(lane)?;
            let lane = lane.lock();
            let ledger = lane.writer.ledgers().0.get(agent);
            handover.0.extend(ledger.map(|ledger| (lane.log.id, ledger.clone(), lane.writer.end())));
        }
        self.await_safe(&lanes, Instant::now() + SAFE_TIMEOUT).map(|()| handover)
    }

    /// Durably makes these the agent's only marks here. With none, it forgets the agent.
    pub fn adopt(&self, agent: &str, handover: &Handover) -> Result<()> {
        let _adopting = self.failover.adopting.lock();
        self.check_away(agent)?;
        let mut changed = Vec::new();
        for shared in self.lanes() {
            let mut lane = shared.lock();
            let given = handover.0.iter().find(|(log, ..)| *log == lane.log.id);
            if lane.replace_ledgers(
                [(agent, given.map(|(_, ledger, end)| (ledger.clone(), *end)))].into_iter(),
            )? {
                changed.push(shared.clone());
            }
        }
        self.await_safe(&changed, Instant::now() + SAFE_TIMEOUT)
    }
}
