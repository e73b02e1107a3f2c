//! An agent with a state folder and a folder of logs.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{Binaries, Cli, Process, wait_until, words};

pub struct Agent {
    process: Option<Process>,
    pub name: String,
    pub invite: String,
    pub state: PathBuf,
    /// The folder that `--allow` names.
    pub logs: PathBuf,
    /// Further options, split by [`words`].
    pub options: String,
    pub env: Vec<(String, String)>,
    /// The version that its next start runs.
    pub binaries: Binaries,
    folder: TempDir,
}

impl Agent {
    /// An agent that has not been started.
    pub fn new(name: &str, invite: &str) -> Agent {
        let folder = tempfile::tempdir().unwrap();
        let [state, logs] = ["state", "logs"].map(|name| folder.path().canonicalize().unwrap().join(name));
        std::fs::create_dir(&logs).unwrap();
        Agent {
            process: None,
            name: name.into(),
            invite: invite.into(),
            state,
            logs,
            options: String::new(),
            env: Vec::new(),
            binaries: Binaries::current(),
            folder,
        }
    }

    /// An agent that is running and connected.
    #[track_caller]
    pub fn join(name: &str, server: &Cli) -> Agent {
        Agent::new(name, &server.invite()).connected(server)
    }

    pub fn options(mut self, options: &str) -> Agent {
        self.options = format!("{} {options}", self.options);
        self
    }

    pub fn env(mut self, key: &str, value: &str) -> Agent {
        self.env.push((key.into(), value.into()));
        self
    }

    #[track_caller]
    pub fn connected(mut self, server: &Cli) -> Agent {
        self.start();
        self.wait_connected(server);
        self
    }

    pub fn command(&self) -> Command {
        let mut command = self.binaries.command("logweir-agent");
        command.arg("--state").arg(&self.state).arg("--allow").arg(&self.logs);
        command.args(["--name", &self.name, "--join", &self.invite]);
        command.args(words(&self.options)).envs(self.env.clone());
        command
    }

    /// Kills the agent if it runs, and starts it.
    pub fn start(&mut self) {
        self.start_as(self.command());
    }

    /// As [`Agent::start`], with a changed [`Agent::command`].
    pub fn start_as(&mut self, mut command: Command) {
        self.kill();
        self.process = Some(Process::spawn(&mut command, &self.folder.path().join("agent.log")));
    }

    #[track_caller]
    pub fn wait_connected(&self, server: &Cli) {
        wait_until(&format!("agent {} to connect", self.name), || server.is_connected(&self.name));
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.iter_mut().for_each(Process::kill);
    }

    /// SIGTERM, which must end it cleanly.
    #[track_caller]
    pub fn stop(&mut self) {
        let status = self.process_mut().terminate();
        assert!(status.success(), "SIGTERM ended the agent with {status}");
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("the agent was started")
    }

    pub fn process_mut(&mut self) -> &mut Process {
        self.process.as_mut().expect("the agent was started")
    }

    /// A file or a glob in the folder of logs.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.logs.display())
    }
}
