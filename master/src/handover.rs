//! Passing an agent's marks from one master to another, while the catalog says that it is moving.

use logweir_model::{LogId, Stamp};
use logweir_spool::Ledger;
use serde::{Deserialize, Serialize};

use crate::{Error, Master, Result};

/// An agent's ledgers, each with the stamp after its lane's last frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handover(Vec<(LogId, Ledger, Stamp)>);

impl Master {
    fn check_away(&self, agent: &str) -> Result<()> {
        self.catch_up();
        match (self.catalog.view().agents.get(agent), self.broken.lock().values().next()) {
            (Some(known), _) if self.serves(known) => {
                Err(Error::Unavailable("a master has not heard of the move yet; try again".into()))
            }
            (_, Some(error)) => Err(Error::Unavailable(error.clone())),
            _ => Ok(()),
        }
    }

    /// The agent's final marks here. All that they cover is synced.
    pub fn release(&self, agent: &str) -> Result<Handover> {
        self.check_away(agent)?;
        let mut handover = Handover::default();
        for lane in self.lanes().iter().filter(|lane| lane.lock().writer.ledgers().0.contains_key(agent)) {
            self.seal(lane)?;
            let lane = lane.lock();
            let ledger = lane.writer.ledgers().0.get(agent);
            handover.0.extend(ledger.map(|ledger| (lane.log.id, ledger.clone(), lane.writer.end())));
        }
        Ok(handover)
    }

    /// Durably makes these the agent's only marks here. With none, it forgets the agent.
    pub fn adopt(&self, agent: &str, handover: &Handover) -> Result<()> {
        self.check_away(agent)?;
        for lane in self.lanes() {
            let mut lane = lane.lock();
            let given = handover.0.iter().find(|(log, ..)| *log == lane.log.id);
            if given.is_some() || lane.writer.ledgers().0.contains_key(agent) {
                // Readers merge lanes by arrival time, so the agent's next line must arrive after its last.
                let after = given.map_or(Stamp::MIN, |(.., end)| Stamp::at(end.millis + 1));
                let outcome =
                    lane.writer.replace_ledger(agent, given.map(|(_, ledger, _)| ledger.clone()), after);
                lane.check(outcome).ok_or_else(|| Error::Unavailable(lane.blockage().unwrap_or_default()))?;
            }
        }
        Ok(())
    }
}
