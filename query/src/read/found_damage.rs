//! The damage that one request has met.

use std::collections::{BTreeMap, HashSet};

use logweir_store::PartId;
use logweir_store::damage::Damage;
use parking_lot::Mutex;

use crate::OnDamage;

/// What was not taken is reported when this is dropped, so that a query that fails still reports it.
pub struct FoundDamage<'a> {
    report: &'a OnDamage,
    parts: Mutex<BTreeMap<PartId, Damage>>,
    /// A run may be read twice, and is lost once.
    runs: Mutex<HashSet<(PartId, u32)>>,
}

impl<'a> FoundDamage<'a> {
    pub fn new(report: &'a OnDamage) -> FoundDamage<'a> {
        FoundDamage { report, parts: Mutex::default(), runs: Mutex::default() }
    }

    pub fn add_run(&self, number: u32, damage: Damage) {
        if self.runs.lock().insert((damage.part, number)) {
            self.add(damage);
        }
    }

    pub fn add(&self, damage: Damage) {
        self.parts.lock().entry(damage.part).and_modify(|known| known.add(damage.clone())).or_insert(damage);
    }

    /// Reports what has been found since the last call, and gives it.
    pub fn take(&self) -> Vec<Damage> {
        let found = Vec::from_iter(std::mem::take(&mut *self.parts.lock()).into_values());
        found.iter().for_each(self.report);
        found
    }
}

impl Drop for FoundDamage<'_> {
    fn drop(&mut self) {
        self.take();
    }
}
