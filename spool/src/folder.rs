//! A lane's folder: the names of its hourly files, and its snapshot.
//!
//! The snapshot, `LOGID.snapshot`, is JSON and is replaced atomically. It holds the marks as they were at the
//! end of a sealed part, so that this part and those before it may be deleted. A removed log and a new one
//! of the same name share a folder, and are told apart by id. Its first key, `checksum`, is the XXH3 of all that
//! follows that key's comma, in 16 hex digits. Version 1 has none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use logweir_model::{Lane, LogName, Stamp, fault, write_durably};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::format::{MILLIS_MAX, VERSION};
use crate::{Error, Ledgers, Result, at};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub version: u32,
    /// The number of the last part that it covers.
    pub through: u64,
    /// The stamp after the last frame that it covers.
    pub end: Stamp,
    /// The sealed length of each covered part that was still there.
    pub lengths: BTreeMap<u64, u64>,
    /// The store has the parts up to this number, so only a later one can be missing. Version 1 does not say.
    #[serde(default)]
    pub stored_through: Option<u64>,
    pub ledgers: Ledgers,
}

/// The start of a snapshot that goes on with `rest`.
fn checksum_key(rest: &[u8]) -> String {
    format!("{{\"checksum\":\"{:016x}\",", xxh3_64(rest))
}

fn fails_checksum(snapshot: &[u8]) -> bool {
    let Some((key, rest)) = snapshot.split_at_checked(checksum_key(b"").len()) else { return false };
    key.starts_with(b"{\"checksum\"") && key != checksum_key(rest).as_bytes()
}

#[derive(Clone, Debug)]
pub struct LaneFolder {
    pub lane: Lane,
    pub path: PathBuf,
}

impl LaneFolder {
    pub fn new(spool: &Path, name: &LogName, lane: Lane) -> LaneFolder {
        LaneFolder { lane, path: spool.join(&name.project).join(&name.name) }
    }

    /// Creates the folder, and makes it and the names in it durable.
    pub(crate) fn sync(&self) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        self.path.ancestors().take(4).try_for_each(|folder| File::open(folder)?.sync_all())
    }

    pub(crate) fn part_path(&self, number: u64) -> PathBuf {
        let time = jiff::Timestamp::from_millisecond(number as i64).unwrap_or(jiff::Timestamp::MAX);
        self.path.join(format!("{}.{number}.log", time.strftime("%Y-%m-%dT%H")))
    }

    /// The numbers of the hourly files in the folder, ascending. Some may be another log's.
    pub(crate) fn part_numbers(&self) -> Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(at(&self.path))?,
        };
        let number = |entry: &fs::DirEntry| {
            entry.file_name().to_str()?.strip_suffix(".log")?.split_once('.')?.1.parse().ok()
        };
        let mut numbers: Vec<u64> = entries.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn snapshot_path(&self) -> PathBuf {
        self.path.join(format!("{}.snapshot", self.lane.log))
    }

    pub(crate) fn read_snapshot(&self) -> Result<Snapshot> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = self.snapshot_path();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Snapshot::default()),
            bytes => bytes.map_err(at(&path))?,
        };
        let damaged = |cause: String| Error::DamagedSnapshot { path: path.clone(), cause };
        if fails_checksum(&bytes) {
            return Err(damaged("it fails its checksum".into()));
        }
        let damaged = |error: serde_json::Error| damaged(error.to_string());
        match serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.version {
            found if found > VERSION => Err(Error::Newer { path, found }),
            _ => match serde_json::from_slice::<Snapshot>(&bytes).map_err(damaged)? {
                snapshot if snapshot.through.max(snapshot.end.millis) <= MILLIS_MAX => Ok(snapshot),
                _ => Err(Error::DamagedSnapshot { path, cause: "it has an impossible time".into() }),
            },
        }
    }

    pub(crate) fn write_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let path = self.snapshot_path();
        let json = serde_json::to_vec(snapshot).expect("a snapshot serialises");
        let bytes = [checksum_key(&json[1..]).as_bytes(), &json[1..]].concat();
        fault::point("snapshot")
            .and_then(|()| self.sync())
            .and_then(|()| write_durably(&path, &bytes))
            .map_err(at(&path))
    }
}
