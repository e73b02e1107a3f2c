//! The kinds of record. Secrets are kept only as hashes.

use std::collections::{BTreeMap, BTreeSet};

use logweir_model::{Log, LogName, LogSettings, MasterId, Role};
use logweir_store::damage::Damage;
use serde::{Deserialize, Serialize};

/// A log that is no longer collected, by its id. Its data stays until it expires, unless it is purged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemovedLog {
    pub log: Log,
    pub removed_ms: u64,
    pub purge: bool,
}

/// A damaged part, by its id, until it is repaired or expires.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DamageRecord {
    pub damage: Damage,
    pub found_ms: u64,
}

/// By the agent's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentRecord {
    pub master: MasterId,
    /// Set while its marks are on their way to another master. No master serves it meanwhile.
    pub moving_to: Option<MasterId>,
    pub revoked: bool,
    pub credential_hash: String,
    /// The invite that it joined with. It may use that one again after losing its state.
    pub invite_hash: String,
    pub machine_hash: String,
    pub place_hash: String,
    /// As the agent last said.
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub allow: Vec<String>,
    #[serde(default)]
    pub reads_journal: bool,
    /// That of its invite, unless an admin has changed it.
    #[serde(default)]
    pub binding: Binding,
    /// It looks for another master when its own fails. Agents of the first release wait.
    #[serde(default)]
    pub may_move: bool,
    /// Set while it is on its way to whichever master it reaches. No master serves it meanwhile.
    #[serde(default)]
    pub leaving: Option<Leaving>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaving {
    /// Tells this time from the next, so that marks which were read for one cannot be used for the other.
    pub serial: u64,
    /// Its master has published its final marks.
    pub is_released: bool,
}

impl Leaving {
    #[expect(clippy::new_without_default, reason = "each is different")]
    pub fn new() -> Leaving {
        Leaving { serial: fastrand::u64(..), is_released: false }
    }
}

impl AgentRecord {
    /// Whether the agent called `name` is one of those of `log`.
    pub fn collects(&self, name: &str, log: &Log) -> bool {
        self.binding.admits(&log.name.project) && self.fits(name, &log.settings)
    }

    /// Whether it has all the labels that `settings` ask for, and may read some of what they name.
    pub fn fits(&self, name: &str, settings: &LogSettings) -> bool {
        let has = |(key, value): (&String, &String)| {
            self.labels.get(key) == Some(value) || (key == "name" && value == name)
        };
        (!settings.paths.is_empty() || (settings.journal && self.reads_journal))
            && settings.agents.iter().all(has)
    }
}

/// What an invite holds its agents to, whatever they say of themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// They write to no others. Empty means all projects.
    pub projects: Vec<String>,
    /// They have these and no others. Empty leaves their labels to them.
    pub labels: BTreeMap<String, String>,
}

impl Binding {
    pub fn admits(&self, project: &str) -> bool {
        self.projects.is_empty() || self.projects.iter().any(|own| own == project)
    }

    pub fn labels_of(&self, claimed: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        if self.labels.is_empty() { claimed } else { &self.labels }.clone()
    }
}

/// By the hash of its secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InviteRecord {
    pub expires_ms: u64,
    pub uses_max: Option<u64>,
    /// The credential hashes of those who used it, if uses are limited.
    pub used_by: BTreeSet<String>,
    #[serde(default)]
    pub binding: Binding,
    /// It has also been given an end in the past, for the sake of older masters.
    #[serde(default)]
    pub is_withdrawn: bool,
    /// The agents that joined with it, were revoked, and have been forgotten.
    #[serde(default)]
    pub barred: BTreeSet<String>,
}

/// By the master's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MasterRecord {
    pub id: MasterId,
    /// Where agents and web servers reach it. It is also its name.
    pub address: String,
    pub fingerprints: Vec<String>,
    /// Whether it reads blocks of columns, which the first release does not.
    #[serde(default)]
    pub reads_columns: bool,
    /// It lets its agents go, and takes no others, until it is resumed or restarted.
    #[serde(default)]
    pub is_draining: bool,
}

/// A server that may call masters, by the hash of its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerRecord {
    pub created_ms: u64,
    /// As for a master.
    #[serde(default)]
    pub reads_columns: bool,
}

/// A stored format that servers have begun to write, by its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatRecord {
    pub since_ms: u64,
}

/// By the user's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRecord {
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
    pub password_hash: String,
}

/// What the members of one of the company's groups may do, by the group's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupRecord {
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
}

/// One sign-in through OpenID Connect, by a random id. It is no [`SessionRecord`], since older servers know no such holder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PersonRecord {
    pub name: String,
    /// The provider's own name for them, which never changes.
    pub subject: String,
    /// As the provider last said.
    pub groups: Vec<String>,
    /// Of the browser's session, and of those that were made from it for terminals.
    pub secret_hashes: Vec<String>,
    pub expires_ms: u64,
}

/// By the token's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenRecord {
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
    pub secret_hash: String,
    pub created_ms: u64,
}

/// A token that pushes to one log, by its name. It is no [`TokenRecord`], since older servers know no such role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriterRecord {
    pub log: LogName,
    pub secret_hash: String,
    pub created_ms: u64,
}

/// Whom a session stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Owner,
    User(String),
    Token(String),
}

/// A sign-in, by the hash of its secret. It grants whatever its holder has at the time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRecord {
    pub holder: Holder,
    /// A hash of the holder's own hashed secret, so that it does not pass to a successor with the same name.
    pub proof: String,
    pub expires_ms: u64,
}
