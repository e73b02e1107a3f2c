//! A server on addresses of its own, which it keeps across restarts.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Binaries, Cli, Hbase, Http, Process, free_address, wait_for, words};

#[derive(Clone, Debug)]
pub enum Store {
    Embedded,
    /// The address, with its table prefix.
    Hbase(String),
}

impl Store {
    /// New tables in the HBase that `LOGWEIR_TEST_HBASE` names. Without one, it says that the test is skipped.
    pub fn hbase() -> Option<Store> {
        Hbase::shared().map(|hbase| hbase.new_store())
    }
}

/// Client commands on a server run as its owner.
pub struct Server {
    process: Option<Process>,
    /// `serve`, `master` or `web`.
    role: &'static str,
    pub store: Store,
    pub data: PathBuf,
    pub http_address: String,
    pub grpc_address: String,
    /// Further options, split by [`words`].
    pub options: String,
    pub env: Vec<(String, String)>,
    binaries: Binaries,
    owner: Cli,
    folder: TempDir,
}

impl Server {
    /// A server that has not been started.
    pub fn new(role: &'static str, store: &Store) -> Server {
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path().join("data");
        Server {
            process: None,
            role,
            store: store.clone(),
            binaries: Binaries::current(),
            owner: Cli::new(&data),
            data,
            http_address: free_address(),
            grpc_address: free_address(),
            options: String::new(),
            env: Vec::new(),
            folder,
        }
    }

    /// A running `logweir serve`.
    #[track_caller]
    pub fn serve(store: &Store) -> Server {
        Server::new("serve", store).started()
    }

    pub fn options(mut self, options: &str) -> Server {
        self.options = format!("{} {options}", self.options);
        self
    }

    pub fn env(mut self, key: &str, value: &str) -> Server {
        self.env.push((key.into(), value.into()));
        self
    }

    pub fn data(mut self, data: &Path) -> Server {
        self.data = data.into();
        self.owner = Cli::new(data).using(&self.binaries);
        self
    }

    /// Sets the version that its next start runs, and that of its client commands.
    pub fn set_binaries(&mut self, binaries: &Binaries) {
        self.binaries = binaries.clone();
        self.owner = self.owner.using(binaries);
    }

    #[track_caller]
    pub fn started(mut self) -> Server {
        self.start();
        self
    }

    pub fn command(&self) -> Command {
        let mut command = self.binaries.command("logweir");
        command.arg(self.role).arg("--data").arg(&self.data).args(["--http", &self.http_address]);
        if self.role != "web" {
            command.args(["--grpc", &self.grpc_address]);
        }
        if let Store::Hbase(address) = &self.store {
            command.args(["--store", address]);
        }
        command.args(words(&self.options)).envs(self.env.clone());
        command
    }

    /// Kills the server if it runs, starts it, and waits until it is ready.
    #[track_caller]
    pub fn start(&mut self) {
        self.start_as(self.command());
    }

    /// As [`Server::start`], with a changed [`Server::command`].
    #[track_caller]
    pub fn start_as(&mut self, mut command: Command) {
        self.kill();
        // The old one must not pass for a sign that it is ready. It goes where the server would put it, which keeps its room.
        let _ = fs::rename(self.data.join("server.json"), self.data.join("server.new"));
        self.process = Some(Process::spawn(&mut command, &self.path("server.log")));
        wait_for("the server to be ready", || {
            let exited = self.process_mut().exited();
            let contact = self.contact();
            assert!(contact.is_some() || exited.is_none(), "the server ended while starting: {exited:?}");
            contact
        });
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.iter_mut().for_each(Process::kill);
    }

    /// SIGTERM, which must end it cleanly.
    #[track_caller]
    pub fn stop(&mut self) {
        let status = self.process_mut().terminate();
        assert!(status.success(), "SIGTERM ended the server with {status}");
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("the server was started")
    }

    pub fn process_mut(&mut self) -> &mut Process {
        self.process.as_mut().expect("the server was started")
    }

    /// A place for a file that lasts as long as the server's handle.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self) -> String {
        self.contact().unwrap()["url"].as_str().unwrap().into()
    }

    pub fn token(&self) -> String {
        self.contact().unwrap()["token"].as_str().unwrap().into()
    }

    /// Requests as the owner.
    pub fn http(&self) -> Http {
        self.anonymous().bearer(&self.token())
    }

    pub fn anonymous(&self) -> Http {
        Http::new(&self.url())
    }

    /// Commands as the holder of `token`.
    pub fn cli_as(&self, token: &str) -> Cli {
        Cli::new(&self.path("elsewhere"))
            .using(&self.binaries)
            .env("LOGWEIR_URL", &self.url())
            .env("LOGWEIR_TOKEN", token.trim())
    }

    fn contact(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.data.join("server.json")).ok()?).ok()
    }
}

impl Deref for Server {
    type Target = Cli;

    fn deref(&self) -> &Cli {
        &self.owner
    }
}
