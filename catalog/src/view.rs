//! All records at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use logweir_model::{Alert, Log, LogId, RetiredMaster, Rule, SavedView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{
    AgentRecord, DamageRecord, FormatRecord, GroupRecord, InviteRecord, MasterRecord, PeerRecord,
    PersonRecord, RemovedLog, SessionRecord, TokenRecord, UserRecord, WriterRecord,
};

/// Records of one kind, by name. Views share the tables and the records that did not change.
pub type Table<R> = Arc<BTreeMap<String, Arc<R>>>;

pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned {
    const KIND: &str;

    fn table(view: &mut View) -> &mut Table<Self>;
}

macro_rules! view {
    ($($(#[$doc:meta])* $field:ident: $record:ty,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct View {
            $($(#[$doc])* pub $field: Table<$record>,)*
        }

        $(impl Record for $record {
            const KIND: &str = stringify!($field);

            fn table(view: &mut View) -> &mut Table<Self> {
                &mut view.$field
            }
        })*

        impl View {
            /// Adds a stored record. A kind that only a newer version knows is left out.
            pub(crate) fn load(&mut self, kind: &str, name: &str, json: &[u8]) -> serde_json::Result<()> {
                match kind {
                    $(stringify!($field) => self.put::<$record>(name, Some(serde_json::from_slice(json)?)),)*
                    _ => {}
                }
                Ok(())
            }
        }
    };
}

view! {
    /// By the name as it is shown: `NAME` or `PROJECT/NAME`.
    logs: Log,
    removed: RemovedLog,
    rules: Rule,
    agents: AgentRecord,
    invites: InviteRecord,
    masters: MasterRecord,
    retired: RetiredMaster,
    peers: PeerRecord,
    users: UserRecord,
    groups: GroupRecord,
    people: PersonRecord,
    tokens: TokenRecord,
    writers: WriterRecord,
    sessions: SessionRecord,
    damage: DamageRecord,
    formats: FormatRecord,
    /// Their settings alone. What they find changes too often to be here.
    alerts: Alert,
    views: SavedView,
}

impl View {
    pub(crate) fn put<R: Record>(&mut self, name: &str, record: Option<R>) {
        let table = Arc::make_mut(R::table(self));
        match record {
            Some(record) => table.insert(name.into(), Arc::new(record)),
            None => table.remove(name),
        };
    }

    /// The log with this id, unless it was removed.
    pub fn log(&self, id: LogId) -> Option<&Arc<Log>> {
        self.logs.values().find(|log| log.id == id)
    }

    /// Removed logs. One whose removal was cut short is still a log, and is not among them.
    pub fn removed_logs(&self) -> impl Iterator<Item = &RemovedLog> {
        let is_live = |log: &Log| self.logs.get(&log.name.to_string()).is_some_and(|live| live.id == log.id);
        self.removed.values().map(Arc::as_ref).filter(move |removed| !is_live(&removed.log))
    }

    /// The other logs that have had the name of `log`, and whose data is kept.
    pub fn namesakes<'a>(&'a self, log: &'a Log) -> impl Iterator<Item = &'a Log> {
        self.kept_logs_removed().filter(|other| other.name == log.name && other.id != log.id)
    }

    /// The removed logs that were not purged.
    fn kept_logs_removed(&self) -> impl Iterator<Item = &Log> {
        self.removed_logs().filter(|removed| !removed.purge).map(|removed| &removed.log)
    }

    /// Every log whose data is kept, removed or not.
    pub fn kept_logs(&self) -> impl Iterator<Item = &Log> {
        self.logs.values().map(Arc::as_ref).chain(self.kept_logs_removed())
    }

    /// What can be read under a name: the log, or else the last one removed, if it was not purged.
    pub fn readable(&self, name: &str) -> Option<&Log> {
        self.logs.get(name).map(Arc::as_ref).or_else(|| {
            let named = self.removed_logs().filter(|removed| removed.log.name.to_string() == name);
            named
                .max_by_key(|removed| removed.removed_ms)
                .filter(|removed| !removed.purge)
                .map(|removed| &removed.log)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_every_record_opens_whole() {
        let golden = include_str!("../tests/golden.json");
        let view: View = serde_json::from_str(golden).unwrap();
        assert_keeps(&serde_json::to_value(view).unwrap(), &serde_json::from_str(golden).unwrap());
    }

    /// Keys may be added.
    fn assert_keeps(present: &serde_json::Value, old: &serde_json::Value) {
        match old.as_object() {
            Some(old) => old.iter().for_each(|(key, old)| assert_keeps(&present[key], old)),
            None => assert_eq!(present, old),
        }
    }
}
