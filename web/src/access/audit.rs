//! Who changed what. Each change is JSON under the key `audit/1/MICROSECONDS-RANDOM` in the store's catalog.

use logweir_api::access::AuditEntry;
use logweir_model::now_ms;
use logweir_store::{Catalog, Result};

use super::Who;
use crate::timestamp;

const PREFIX: &str = "audit/1/";
const CHANGES_MAX: usize = 10_000;
const DETAIL_CHARS_MAX: usize = 1000;
/// Trimming reads the whole trail, so only about one change in this many does it.
const TRIM_EVERY: u32 = 100;

/// The change is already made, so a failure to record it is only logged.
pub fn record(store: &dyn Catalog, who: &Who, action: &str, target: &str, detail: &str) {
    let detail: String = detail.chars().take(DETAIL_CHARS_MAX).collect();
    let entry = AuditEntry {
        time: timestamp(now_ms()),
        who: who.name.clone(),
        kind: Some(who.kind.word().into()),
        action: action.into(),
        target: target.into(),
        detail,
    };
    let change = serde_json::to_string(&entry).expect("an entry serialises");
    let key = format!("{PREFIX}{:020}-{:08x}", jiff::Timestamp::now().as_microsecond(), fastrand::u32(..));
    let recorded = store.compare_and_put(&key, None, Some(change.as_bytes()));
    let trimmed = recorded
        .and_then(|_| if fastrand::u32(..TRIM_EVERY) == 0 { trim(store, CHANGES_MAX) } else { Ok(()) });
    if let Err(error) = trimmed {
        tracing::warn!(%change, %error, "cannot keep the audit trail");
    }
}

fn trim(store: &dyn Catalog, keep: usize) -> Result<()> {
    let mut old = store.list(PREFIX)?.into_iter().rev().skip(keep);
    old.try_for_each(|(key, change)| store.compare_and_put(&key, Some(&change), None).map(drop))
}

pub fn newest(store: &dyn Catalog, limit: usize) -> Result<Vec<AuditEntry>> {
    let changes = store.list(PREFIX)?.into_iter().rev().take(limit);
    Ok(changes.filter_map(|(_, change)| serde_json::from_slice(&change).ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trail_keeps_the_newest_changes() {
        let folder = tempfile::tempdir().unwrap();
        let store = logweir_store::embedded::open(folder.path()).unwrap().catalog;
        for target in ["a", "b", "c"] {
            record(&*store, &crate::samples::who(logweir_model::Role::Admin, &[]), "add log", target, "");
        }
        trim(&*store, 2).unwrap();
        assert_eq!(
            newest(&*store, 9).unwrap().iter().map(|change| &change.target).collect::<Vec<_>>(),
            ["c", "b"]
        );
    }
}
