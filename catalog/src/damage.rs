//! Keeping track of damaged parts, so that every server's status shows them.

use logweir_model::{LogId, now_ms};
use logweir_store::PartId;
use logweir_store::damage::Damage;

use crate::{Catalog, DamageRecord, Result, View};

/// Past this many, only a log's first is recorded. The others are found again once these are repaired.
const DAMAGED_PARTS_MAX: usize = 1000;

impl View {
    pub fn damage_of(&self, log: LogId) -> impl Iterator<Item = &Damage> {
        // A part's id starts with its log's.
        let from_log = self.damage.range(log.to_string()..).map(|(_, record)| &record.damage);
        from_log.take_while(move |damage| damage.part.lane.log == log)
    }

    pub fn is_damaged(&self, part: PartId) -> bool {
        !self.damage.is_empty() && self.damage.contains_key(&part.to_string())
    }
}

impl Catalog {
    /// Records damage, unless as much is known of that part. Whoever found it has told their reader, so a failure is
    /// only logged.
    pub fn record_damage(&self, damage: &Damage) {
        let view = self.view();
        let key = damage.part.to_string();
        let is_news = match view.damage.get(&key) {
            Some(known) => known.damage.lost_events() < damage.lost_events(),
            None => {
                view.damage.len() < DAMAGED_PARTS_MAX || view.damage_of(damage.part.lane.log).next().is_none()
            }
        };
        if is_news {
            tracing::error!(part = key, cause = damage.cause, "stored data is damaged; run `logweir check`");
            let record = DamageRecord { damage: damage.clone(), found_ms: now_ms() };
            if let Err(error) = self.update(&key, |_| Ok(Some(record.clone()))) {
                tracing::warn!(%error, "cannot record damage");
            }
        }
    }

    pub fn forget_damage(&self, part: PartId) -> Result<()> {
        match self.view().is_damaged(part) {
            true => self.update::<DamageRecord>(&part.to_string(), |_| Ok(None)).map(drop),
            false => Ok(()),
        }
    }
}
