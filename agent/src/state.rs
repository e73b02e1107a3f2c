//! The state folder: `agent.json`, which says who the agent is and where its master is.
//!
//! It is replaced atomically, and only on joining or when the masters' addresses or certificates change. If it is
//! lost or damaged, the agent joins again and takes over its old marks.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use logweir_proto::{Identity, Target, digest, new_secret};
use serde::{Deserialize, Serialize};

use crate::Config;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Saved {
    version: u32,
    name: String,
    credential: String,
    address: String,
    fingerprints: Vec<String>,
    /// The other masters' addresses and certificates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<(String, Vec<String>)>,
}

pub struct State {
    folder: PathBuf,
    saved: Saved,
    /// What the file holds.
    written: Option<Saved>,
    lock: Option<File>,
    /// Stands for the machine and the folder of a server's own agent, which goes wherever its data folder goes.
    home: Option<String>,
}

impl State {
    /// It writes nothing until [`State::save`].
    pub fn open(config: &Config) -> Result<State> {
        let path = config.state.join("agent.json");
        let written = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => parse(&bytes.with_context(|| format!("cannot read {}", path.display()))?, &path)?,
        };
        let saved = match (written.clone(), &config.join) {
            (Some(saved), _) if config.name.as_ref().is_none_or(|name| *name == saved.name) => saved,
            (Some(saved), _) => bail!(
                "{} belongs to the agent {}; leave out --name, or use another --state",
                config.state.display(),
                saved.name
            ),
            (None, Some(invite)) => Saved {
                version: VERSION,
                name: config
                    .name
                    .clone()
                    .unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into()),
                credential: new_secret(),
                address: invite.target.address.clone(),
                fingerprints: invite.target.fingerprints.clone(),
                others: Vec::new(),
            },
            (None, None) => bail!(
                "{} holds no identity; join with --join and the line that `logweir agents invite` prints",
                config.state.display()
            ),
        };
        let home = config.join.as_ref().filter(|_| config.built_in).map(|invite| digest(&invite.secret));
        let mut state = State { folder: config.state.clone(), saved, written, lock: None, home };
        if state.folder.exists() {
            state.take_lock()?;
        }
        Ok(state)
    }

    fn take_lock(&mut self) -> Result<()> {
        let folder = self.folder.display();
        let lock = File::open(&self.folder).with_context(|| format!("cannot open {folder}"))?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            bail!("another agent is running on {folder}; stop it, or use another --state");
        }
        self.lock = Some(lock);
        Ok(())
    }

    pub fn has_joined(&self) -> bool {
        self.written.is_some()
    }

    pub fn identity(&self) -> Identity {
        // Containers have no machine id. Their host name is no stand-in, since it changes with each one.
        let machine = fs::read("/etc/machine-id").unwrap_or_default();
        let place = std::path::absolute(&self.folder).unwrap_or_default();
        let [machine, place] = [
            digest([b"logweir", machine.trim_ascii()].concat()),
            digest(place.components().collect::<PathBuf>().as_os_str().as_encoded_bytes()),
        ]
        .map(|found| self.home.clone().unwrap_or(found));
        Identity { name: self.saved.name.clone(), credential: self.saved.credential.clone(), machine, place }
    }

    pub fn target(&self) -> Target {
        Target { address: self.saved.address.clone(), fingerprints: self.saved.fingerprints.clone() }
    }

    pub fn others(&self) -> Vec<Target> {
        self.saved
            .others
            .iter()
            .cloned()
            .map(|(address, fingerprints)| Target { address, fingerprints })
            .collect()
    }

    /// Remembers the masters. If the disk is full, the agent goes on with what it has in memory.
    pub fn save(&mut self, own: Target, others: Vec<Target>) {
        self.saved.address = own.address;
        self.saved.fingerprints = own.fingerprints;
        self.saved.others = others.into_iter().map(|other| (other.address, other.fingerprints)).collect();
        if self.written.as_ref() != Some(&self.saved) {
            match self.write() {
                Ok(()) => self.written = Some(self.saved.clone()),
                Err(error) => tracing::warn!(
                    folder = %self.folder.display(),
                    error = format!("{error:#}"),
                    "cannot save the state; the next start will need --join"
                ),
            }
        }
    }

    fn write(&mut self) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        if self.lock.is_none() {
            self.take_lock()?;
        }
        let draft = self.folder.join("agent.new");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(&self.saved)?)?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join("agent.json"))?;
        Ok(File::open(&self.folder)?.sync_all()?)
    }
}

/// `None` if it is damaged.
fn parse(bytes: &[u8], path: &Path) -> Result<Option<Saved>> {
    let json: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
    if let Some(version) = json["version"].as_u64().filter(|&version| version > VERSION.into()) {
        bail!(
            "cannot open {}: format version {version}, this build reads up to {VERSION}; upgrade logweir-agent",
            path.display()
        );
    }
    let damaged = |_: &_| tracing::warn!(path = %path.display(), "the state is damaged; it must join again");
    Ok(serde_json::from_value(json).inspect_err(damaged).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_and_a_newer_one_is_refused() {
        let golden =
            r#"{"version":1,"name":"web1","credential":"c","address":"m:7041","fingerprints":["f"]}"#;
        let parse = |text: &str| parse(text.as_bytes(), Path::new("agent.json"));
        assert_eq!(serde_json::to_string(&parse(golden).unwrap()).unwrap(), golden);
        assert_eq!(parse(&golden[..20]).unwrap(), None);
        assert!(parse(&golden.replace(":1,", ":2,")).unwrap_err().to_string().contains("upgrade"));
    }
}
