//! The data folder: its lock, and `logweir.json`, which says whose it is and carries its format version.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use logweir_cluster::Node;
use logweir_model::MasterId;
use logweir_model::write_durably;
use logweir_proto::new_secret;
use serde::{Deserialize, Serialize};
use serde_json::json;

const VERSION: u32 = 1;
pub const EMBEDDED_FOLDER: &str = "store";
pub const SERVER_FILE: &str = "server.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    version: u32,
    /// `embedded`, or `hbase/` and the table prefix.
    pub store: String,
    /// The last address of HBase, for `logweir hbase`.
    pub hbase: Option<String>,
    pub master: Option<MasterId>,
    /// The id that it had when it was fenced, until it has stored what it still held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_master: Option<MasterId>,
    pub owner_token: String,
    pub peer_secret: String,
    /// Port 0 picks this one again if it is free, since agents remember it.
    pub grpc_port: Option<u16>,
    /// The folders of the files that have been named to `serve`.
    pub allow: Vec<PathBuf>,
    /// Those of the last `serve --journal`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub journal: Vec<PathBuf>,
    /// The last `--max-disk`, to tell when it is lowered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_disk: Option<u64>,
}

pub struct DataFolder {
    pub path: PathBuf,
    pub identity: Identity,
    saved: Option<Identity>,
    lock: Option<File>,
    /// What `server.json` has, but for the token.
    announced: serde_json::Value,
}

pub fn read_identity(folder: &Path) -> Result<Option<Identity>> {
    let path = folder.join(Node::IDENTITY_FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => {
            bytes.with_context(|| format!("cannot read {}; name a folder with --data", path.display()))?
        }
    };
    let damaged = || format!("{} is damaged; restore the data folder from a backup", path.display());
    let json: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
    if let Some(version) = json["version"].as_u64().filter(|&version| version > VERSION.into()) {
        bail!(
            "cannot open {}: format version {version}, this build reads up to {VERSION}; upgrade logweir",
            folder.display()
        );
    }
    serde_json::from_value(json).with_context(damaged)
}

impl DataFolder {
    /// Locks the folder if it exists. It writes nothing until [`DataFolder::save`].
    pub fn open(path: &Path, store: String) -> Result<DataFolder> {
        let saved = read_identity(path)?;
        if let Some(other) = saved.as_ref().map(|saved| &saved.store).filter(|other| **other != store) {
            bail!(
                "{} belongs to the store {other}, not {store}; give that --store, or use a new --data folder and move \
                 logs with `logweir archive` and `logweir restore`",
                path.display()
            );
        }
        let has_files =
            |folder: &&str| fs::read_dir(path.join(folder)).is_ok_and(|mut files| files.next().is_some());
        if let Some(folder) =
            [Node::SPOOL_FOLDER, EMBEDDED_FOLDER].into_iter().find(has_files).filter(|_| saved.is_none())
        {
            bail!(
                "{} has data in {folder}/, but {} is missing; restore that file or the whole folder from a backup, or \
                 give a new --data",
                path.display(),
                Node::IDENTITY_FILE
            );
        }
        let identity = saved.clone().unwrap_or_else(|| Identity {
            version: VERSION,
            store,
            hbase: None,
            master: None,
            former_master: None,
            owner_token: new_secret(),
            peer_secret: new_secret(),
            grpc_port: None,
            allow: Vec::new(),
            journal: Vec::new(),
            max_disk: None,
        });
        let mut folder = DataFolder { path: path.into(), identity, saved, lock: None, announced: json!({}) };
        if path.exists() {
            folder.take_lock()?;
        }
        Ok(folder)
    }

    fn take_lock(&mut self) -> Result<()> {
        let path = self.path.display();
        let lock = File::open(&self.path).with_context(|| format!("cannot open {path}"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => {
                bail!("another server is using {path}; stop it, or give another --data")
            }
            locked => locked.with_context(|| format!("cannot lock {path}"))?,
        }
        self.lock = Some(lock);
        Ok(())
    }

    /// Creates the folder if need be, and writes the identity if it has changed.
    pub fn save(&mut self) -> Result<()> {
        let path = self.path.clone();
        let unwritable = || format!("cannot write in {}; give another --data", path.display());
        if self.lock.is_none() {
            DirBuilder::new().recursive(true).mode(0o700).create(&path).with_context(unwritable)?;
            self.take_lock()?;
        }
        if self.saved.as_ref() != Some(&self.identity) {
            write_durably(&path.join(Node::IDENTITY_FILE), &serde_json::to_vec_pretty(&self.identity)?)
                .with_context(unwritable)?;
            self.saved = Some(self.identity.clone());
        }
        Ok(())
    }

    /// Tells client commands where the server is.
    pub fn announce(&mut self, url: &str, certificate: Option<&Path>) -> io::Result<()> {
        self.announced = json!({ "url": url });
        if let Some(certificate) = certificate {
            self.announced["ca"] = certificate.to_string_lossy().into();
        }
        self.write_server_file()
    }

    fn write_server_file(&self) -> io::Result<()> {
        let mut json = self.announced.clone();
        json["token"] = self.identity.owner_token.as_str().into();
        write_durably(&self.path.join(SERVER_FILE), format!("{json}\n").as_bytes())
    }

    /// After a failure, the old token is still the one to use.
    pub fn replace_owner_token(&mut self, token: &str) -> Result<()> {
        let old = std::mem::replace(&mut self.identity.owner_token, token.into());
        let saved = self.write_server_file().context("cannot write server.json").and_then(|()| self.save());
        if saved.is_err() {
            self.identity.owner_token = old;
            // The first failure says why.
            let _ = self.write_server_file();
        }
        saved
    }

    pub fn withdraw(&self) {
        // There is none unless a server has run here. As the draft of the next, it keeps room for that on a full disk.
        let path = self.path.join(SERVER_FILE);
        let _ = fs::rename(&path, path.with_extension("new"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_and_writes_as_it_always_has() {
        let golden = r#"{"version":1,"store":"embedded","hbase":null,"master":7,"owner_token":"t","peer_secret":"s","grpc_port":7041,"allow":["/var/log"]}"#;
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Identity>(golden).unwrap()).unwrap(),
            golden
        );
    }
}
