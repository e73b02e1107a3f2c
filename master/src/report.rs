//! What a master says about itself, its agents and their files.

use logweir_model::LogId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub spool_bytes: u64,
    /// Commits to the store since the master started, and the time that they took.
    pub commits: u64,
    pub commit_seconds: f64,
    /// The agents that have connected since the master started.
    pub agents: Vec<AgentReport>,
    pub lanes: Vec<LaneReport>,
    pub files: Vec<FileReport>,
    /// How far its clock is ahead of the time by which it deletes, after a step or a long downtime.
    pub clock_ahead_ms: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentReport {
    pub name: String,
    pub connected: bool,
    pub last_seen_ms: u64,
    pub pinned_bytes: u64,
    /// They name no log and no path, so every reader may see them.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaneReport {
    pub log: LogId,
    /// Why agents are held back, unless the log is merely paused.
    pub held: Option<String>,
    /// Why the ingester's last attempt failed.
    pub store_error: Option<String>,
    /// The last thing that went wrong with its hourly files, for people, and when.
    pub incident: Option<(String, u64)>,
    /// What the hourly files have and the store has not.
    pub behind_bytes: u64,
    pub streams: Vec<StreamReport>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StreamReport {
    pub agent: String,
    pub path: String,
    /// Received since the master started.
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReport {
    pub log: LogId,
    pub agent: String,
    /// The stream.
    pub path: String,
    /// Where the file is now.
    pub file: String,
    pub size: u64,
    pub sent: u64,
    pub stored: u64,
    /// For how long some of its bytes have been waiting, to be read or to be stored.
    pub behind_ms: u64,
    /// The stream's gap notices, given with its newest file only.
    pub gaps: u64,
    pub last_gap_ms: Option<u64>,
    /// reading, idle, rotated, deleted, skipped, unreadable or missing.
    pub state: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub entries: Vec<Entry>,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub folder: bool,
    pub size: u64,
    pub modified_ms: Option<u64>,
}

/// The last whole lines of a file, after its byte order mark if it has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub bytes: Vec<u8>,
    /// The agent's time zone.
    pub zone: String,
}
