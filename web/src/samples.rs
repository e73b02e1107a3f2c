//! A small company, for tests.

use std::sync::Arc;

use logweir_catalog::{AgentRecord, MasterRecord, Table, View};
use logweir_model::{Log, LogId, LogSettings, MasterId, Role};

use crate::access::{Kind, Who};

pub const NOW_MS: u64 = 1_798_200_000_000;

pub fn table<R>(records: impl IntoIterator<Item = (&'static str, R)>) -> Table<R> {
    Arc::new(records.into_iter().map(|(name, record)| (name.to_owned(), Arc::new(record))).collect())
}

/// A log that is collected from the agent named like its project.
pub fn log(name: &str) -> Log {
    let id = LogId(name.bytes().map(u32::from).sum());
    let mut log = Log::new(id, name.parse().unwrap(), LogSettings::default(), 0);
    log.settings.paths = vec![format!("/var/log/{name}")];
    log.settings.agents.insert("name".into(), log.name.project.clone());
    log
}

pub fn who(role: Role, projects: &[&str]) -> Who {
    Who {
        name: "someone".into(),
        kind: Kind::User,
        admin_only_of: None,
        role,
        log: None,
        projects: projects.iter().map(|&project| project.into()).collect(),
    }
}

pub fn view() -> View {
    let agent = AgentRecord {
        master: MasterId(1),
        moving_to: None,
        revoked: false,
        credential_hash: String::new(),
        invite_hash: String::new(),
        machine_hash: String::new(),
        place_hash: String::new(),
        version: "1".into(),
        labels: Default::default(),
        allow: vec!["/var/log/shop".into(), "/var/log/bank".into()],
        reads_journal: false,
        binding: Default::default(),
        may_move: true,
        leaving: None,
    };
    let master = MasterRecord {
        id: MasterId(1),
        address: "one:7041".into(),
        fingerprints: Vec::new(),
        reads_columns: true,
        is_draining: false,
    };
    View {
        logs: table(["app", "bank/ledger", "shop/access", "shop/app"].map(|name| (name, log(name)))),
        agents: table([("bank", agent.clone()), ("shop", agent)]),
        masters: table([("00000001", master)]),
        ..View::default()
    }
}
