//! A master's sign of life, as JSON under the key `lease/1/MASTER`. A fenced lease stays so for good.

use std::collections::BTreeMap;

use logweir_model::MasterId;
use logweir_store::Catalog as Store;
use serde::{Deserialize, Serialize};

use super::{last_id, parse};
use crate::Result;

const PREFIX: &str = "lease/1/";

/// What a master says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// How long the others are to wait for it.
    pub failover_after_ms: u64,
    /// It has stopped, and its checkpoints cover all that it took.
    pub has_stopped: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub renewals: u64,
    pub terms: Terms,
    pub is_fenced: bool,
}

pub type Leases = BTreeMap<MasterId, Lease>;

pub fn of(store: &dyn Store, master: MasterId) -> Result<Option<Lease>> {
    let key = format!("{PREFIX}{master}");
    parse(&key, store.get(&key)?.as_deref())
}

pub fn is_fenced(store: &dyn Store, master: MasterId) -> Result<bool> {
    Ok(of(store, master)?.is_some_and(|lease| lease.is_fenced))
}

pub fn all(store: &dyn Store) -> Result<Leases> {
    let read = |(key, json): (String, Vec<u8>)| {
        Ok((MasterId(last_id(&key)), parse(&key, Some(&json))?.unwrap_or_default()))
    };
    store.list(PREFIX)?.into_iter().map(read).collect()
}

/// Replaces the lease with what `change` makes of it, unless that is `None` or it is fenced. Says whether it is fenced now.
fn change(
    store: &dyn Store,
    master: MasterId,
    change: impl Fn(Option<Lease>) -> Option<Lease>,
) -> Result<bool> {
    let key = format!("{PREFIX}{master}");
    loop {
        let stored = store.get(&key)?;
        let old: Option<Lease> = parse(&key, stored.as_deref())?;
        let was_fenced = old.is_some_and(|old| old.is_fenced);
        let Some(new) = change(old).filter(|_| !was_fenced) else { return Ok(was_fenced) };
        let json = serde_json::to_vec(&new).expect("a lease serialises");
        if store.compare_and_put(&key, stored.as_deref(), Some(&json))? {
            return Ok(new.is_fenced);
        }
    }
}

/// False if the master has been fenced. Without a lease it cannot fail over, so it `may_begin` one only once every lane
/// that it has stored lines of has a checkpoint.
pub fn renew(store: &dyn Store, master: MasterId, terms: Terms, may_begin: bool) -> Result<bool> {
    let renewed = |old: Option<Lease>| {
        let old = old.or(may_begin.then(Lease::default))?;
        Some(Lease { renewals: old.renewals + 1, terms, is_fenced: false })
    };
    change(store, master, renewed).map(|is_fenced| !is_fenced)
}

/// Fences a master whose lease is still as it was `seen`, and says whether it is fenced now.
pub fn fence(store: &dyn Store, master: MasterId, seen: Option<Lease>) -> Result<bool> {
    change(store, master, |old| (old == seen).then(|| Lease { is_fenced: true, ..old.unwrap_or_default() }))
}

/// For how long one master has watched the others' leases stand still. It does no I/O.
#[derive(Default)]
pub struct Silences {
    silent_ms: BTreeMap<MasterId, (Lease, u64)>,
}

impl Silences {
    /// Takes the leases as they are `elapsed_ms` after the last look, and gives those that have run out. A look that comes
    /// late counts as no more than `elapsed_ms_max`: the store, or this master, may have stood still meanwhile.
    pub fn look(&mut self, leases: &Leases, elapsed_ms: u64, elapsed_ms_max: u64) -> Leases {
        let silence = |(&master, &lease): (&MasterId, &Lease)| {
            let same = self.silent_ms.get(&master).filter(|(known, _)| *known == lease);
            (master, (lease, same.map_or(0, |(_, silent_ms)| silent_ms + elapsed_ms.min(elapsed_ms_max))))
        };
        self.silent_ms = leases.iter().map(silence).collect();
        let has_run_out = |(lease, silent_ms): &(Lease, u64)| *silent_ms >= lease.terms.failover_after_ms;
        let run_out = self.silent_ms.iter().filter(|(_, silence)| has_run_out(silence));
        run_out.map(|(&master, &(lease, _))| (master, lease)).collect()
    }

    /// Silence counts only while the store answers.
    pub fn start_again(&mut self) {
        self.silent_ms.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_counts_only_while_the_store_answers_and_the_watcher_runs() {
        let terms = Terms { failover_after_ms: 3000, has_stopped: false };
        let leases = |renewals| Leases::from([(MasterId(1), Lease { renewals, terms, is_fenced: false })]);
        let mut silences = Silences::default();
        let looks_until_due = |silences: &mut Silences, renewals, elapsed_ms| {
            (1..).find(|_| !silences.look(&leases(renewals), elapsed_ms, 1000).is_empty()).unwrap()
        };
        assert_eq!(looks_until_due(&mut silences, 1, 500), 7);
        assert_eq!(looks_until_due(&mut silences, 2, 3_600_000), 4);
        silences.start_again();
        assert_eq!(looks_until_due(&mut silences, 2, 1000), 4);
    }

    #[test]
    fn version_1_is_pinned() {
        let golden =
            r#"{"renewals":7,"terms":{"failover_after_ms":30000,"has_stopped":false},"is_fenced":true}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Lease>(golden).unwrap()).unwrap(), golden);
    }
}
