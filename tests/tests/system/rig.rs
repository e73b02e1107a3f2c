//! The usual set-up: a server, the agent `web1`, and the log `app` with numbered lines in `app.log`.

use std::fs;
use std::path::Path;
use std::process::Command;

use logweir_tests::{Agent, Cli, Numbered, Outcome, Process, Proxy, Server, Store, wait_for, wait_until};
use serde_json::Value;

pub struct Rig {
    pub agent: Agent,
    pub server: Server,
    pub file: String,
    pub lines: Numbered,
}

impl Rig {
    pub fn new() -> Rig {
        Rig::bare().collecting("app.log", "")
    }

    /// Without the log.
    pub fn bare() -> Rig {
        Rig::on(Server::serve(&Store::Embedded))
    }

    pub fn on(server: Server) -> Rig {
        Rig::of(Agent::join("web1", &server), server)
    }

    pub fn of(agent: Agent, server: Server) -> Rig {
        Rig { file: agent.path("app.log"), agent, server, lines: Numbered::new("app") }
    }

    /// The agent reaches the master through the proxy.
    pub fn behind_proxy() -> (Rig, Proxy) {
        let server = Server::new("serve", &Store::Embedded);
        let proxy = Proxy::to(&server.grpc_address);
        let server = server.options(&format!("--advertise {}", proxy.address)).started();
        (Rig::on(server).collecting("app.log", ""), proxy)
    }

    /// Adds the log, and returns when the agent has it.
    pub fn collecting(self, glob: &str, options: &str) -> Rig {
        self.add("app", glob, options);
        self.server.settle();
        self
    }

    pub fn add(&self, log: &str, glob: &str, options: &str) {
        self.server.run(&format!("logs add {log} --path '{}' {options}", self.agent.path(glob)));
    }

    pub fn write(&mut self, count: u64) {
        self.lines.append(&self.file, count);
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.agent.path(from), self.agent.path(to)).unwrap();
    }

    /// Returns when the master knows, so that the old session cannot be taken for a new one.
    pub fn kill_agent(&mut self) {
        self.agent.kill();
        wait_until("the master to miss the agent", || !self.server.is_connected(&self.agent.name));
    }

    pub fn restart_agent(&mut self) {
        self.kill_agent();
        self.agent.start();
    }

    #[track_caller]
    pub fn settle(&self) {
        self.agent.wait_connected(&self.server);
        self.server.settle();
    }

    #[track_caller]
    pub fn stored(&self, log: &str) -> String {
        self.settle();
        String::from_utf8(self.server.download(log)).unwrap()
    }

    /// Every line is stored once and in order as soon as `status --wait` returns, and there is no gap notice.
    #[track_caller]
    pub fn check(&self) {
        self.lines.assert_once(self.stored("app").as_bytes());
        assert_eq!(log_status(&self.server, "app")["gaps"], 0, "{:?}", self.server.gaps("app"));
    }

    /// As [`Rig::check`], but the lines must come without the prompting of `status --wait`.
    #[track_caller]
    pub fn check_unprompted(&self) {
        wait_for_lines(&self.server, "app", &self.lines);
        self.check();
    }

    /// Its row in `status`, once `holds`.
    #[track_caller]
    pub fn file_status(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let path = self.agent.path(name);
        let look = || self.server.status("file").into_iter().find(|row| row["file"] == path && holds(row));
        wait_for(&format!("the status of {name}"), look)
    }
}

#[track_caller]
pub fn wait_for_lines(cli: &Cli, log: &str, lines: &Numbered) {
    let is_whole = || lines.tally(&cli.attempt(&format!("download {log}")).stdout).lost.is_empty();
    wait_until(&format!("all {} lines of {log}", lines.count), is_whole);
}

/// Waits until the output of a `tail -f` has every line, and checks that it has each once.
#[track_caller]
pub fn check_followed(tail: &Process, lines: &Numbered) {
    let events = || {
        let log = tail.log();
        log.split_inclusive('\n').filter(|line| line.ends_with(".\n")).collect::<String>()
    };
    let is_last_there = || lines.tally(events().as_bytes()).lost.last() != Some(&(lines.count - 1));
    wait_until("the tail to reach the last line", is_last_there);
    lines.assert_once(events().as_bytes());
}

#[track_caller]
pub fn log_status(cli: &Cli, log: &str) -> Value {
    cli.status("log").into_iter().find(|row| row["name"] == log).expect("the log is in the status")
}

/// The number of events that `stats` counts. `what` is the log, the query and the range.
#[track_caller]
pub fn count(cli: &Cli, what: &str) -> u64 {
    cli.json(&format!("stats {what}")).iter().map(|row| row["count"].as_u64().unwrap()).sum()
}

/// One key of each object, as text.
pub fn column(objects: &[Value], key: &str) -> Vec<String> {
    objects.iter().map(|object| object[key].as_str().map_or(object[key].to_string(), String::from)).collect()
}

/// Writes a file for a command to read, and returns its path.
pub fn put(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> String {
    fs::write(&path, content).unwrap();
    path.as_ref().display().to_string()
}

/// Text that compresses by less than half, `count` lines of 200 bytes.
pub fn noise(count: usize) -> String {
    let line = |_| std::iter::repeat_with(fastrand::alphanumeric).take(199).chain(['\n']);
    (0..count).flat_map(line).collect()
}

/// Steps the wall clock of the debug processes that have [`Clock::env`].
pub struct Clock(tempfile::TempDir);

impl Clock {
    pub const KEY: &str = "LOGWEIR_CLOCK_FILE";

    pub fn new() -> Clock {
        let clock = Clock(tempfile::tempdir().unwrap());
        clock.shift(0);
        clock
    }

    pub fn env(&self) -> String {
        self.0.path().join("clock").display().to_string()
    }

    pub fn serve(&self, store: &Store) -> Server {
        Server::new("serve", store).env(Clock::KEY, &self.env())
    }

    /// Sets it this far from the true time.
    pub fn shift(&self, seconds: i64) {
        fs::rename(put(self.0.path().join("next"), (seconds * 1000).to_string()), self.env()).unwrap();
    }
}

/// The fenced blocks of a page of the manual.
pub fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs a command on a terminal at which `typed` is typed.
pub fn on_terminal(command: &Command, typed: &str) -> Outcome {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = Vec::from_iter(words.map(|word| format!("'{}'", word.display())));
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line.join(" "), "/dev/null"]);
    script.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))));
    Outcome::of(&mut script, typed.as_bytes())
}
