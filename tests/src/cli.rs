//! Running a command to its end.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Binaries, PATIENCE, Process, wait_within};

/// Splits a command line at spaces. Text in single quotes is one word.
pub fn words(line: &str) -> Vec<String> {
    let split = |(at, piece)| if at % 2 == 1 { vec![piece] } else { str::split_whitespace(piece).collect() };
    line.split('\'').enumerate().flat_map(split).map(String::from).collect()
}

/// How a command ended.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    command: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command, input: &[u8]) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let [stdin, stdout, stderr] = ["in", "out", "err"].map(|name| folder.path().join(name));
        fs::write(&stdin, input).unwrap();
        command.stdin(File::open(stdin).unwrap());
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let command = format!("{:.300}", format!("{:?}", command.get_args().collect::<Vec<_>>()));
        let start = std::time::Instant::now();
        let status = wait_within(PATIENCE * 4, &command, || {
            // A command that hangs must not outlive the test.
            if start.elapsed() > PATIENCE * 3 {
                child.kill().unwrap();
            }
            child.try_wait().unwrap()
        });
        child.wait().unwrap();
        let stderr = String::from_utf8_lossy(&fs::read(stderr).unwrap()).into();
        Outcome { code: status.code(), stdout: fs::read(stdout).unwrap(), stderr, command }
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn ok(self) -> Outcome {
        assert!(self.succeeded(), "{} ended with {:?}: {}", self.command, self.code, self.stderr);
        self
    }

    /// Checks for an orderly failure whose message has each of `phrases`.
    #[track_caller]
    pub fn refused(self, phrases: &[&str]) -> Outcome {
        let Outcome { command, code, stderr, .. } = &self;
        assert!(matches!(code, Some(1 | 2)), "{command} should fail, but ended with {code:?}: {stderr}");
        for phrase in phrases {
            assert!(stderr.contains(phrase), "{command} should have said {phrase:?}, but said: {stderr}");
        }
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }
}

/// The `logweir` command, as one user of one server. Command lines are split by [`words`].
#[derive(Clone)]
pub struct Cli {
    binaries: Binaries,
    env: Vec<(String, String)>,
}

impl Cli {
    /// A user whose data folder is `data`.
    pub fn new(data: &Path) -> Cli {
        Cli { binaries: Binaries::current(), env: Vec::new() }.env("LOGWEIR_DATA", data.to_str().unwrap())
    }

    /// The same user, with another version's command line.
    pub fn using(&self, binaries: &Binaries) -> Cli {
        Cli { binaries: binaries.clone(), env: self.env.clone() }
    }

    pub fn env(mut self, key: &str, value: &str) -> Cli {
        self.env.push((key.into(), value.into()));
        self
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.binaries.command("logweir");
        command.args(words(line)).envs(self.env.clone());
        command
    }

    #[track_caller]
    pub fn attempt(&self, line: &str) -> Outcome {
        self.feed(line, b"")
    }

    #[track_caller]
    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Outcome {
        Outcome::of(&mut self.command(line), input.as_ref())
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.attempt(line).ok().text()
    }

    /// The objects that the command prints with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<Value> {
        let text = self.run(&format!("{line} --json"));
        text.lines().map(|object| serde_json::from_str(object).expect(object)).collect()
    }

    /// Starts a command that goes on, such as `tail -f`.
    pub fn spawn(&self, line: &str, output: &Path) -> Process {
        Process::spawn(&mut self.command(line), output)
    }

    #[track_caller]
    pub fn invite(&self) -> String {
        self.run("agents invite").trim().into()
    }

    /// Returns when all that connected agents can read is searchable.
    #[track_caller]
    pub fn settle(&self) {
        self.run(&format!("status --wait --timeout {}s", PATIENCE.as_secs()));
    }

    /// The objects of one `kind` in `status --json`.
    #[track_caller]
    pub fn status(&self, kind: &str) -> Vec<Value> {
        self.json("status").into_iter().filter(|object| object["kind"] == kind).collect()
    }

    #[track_caller]
    pub fn is_connected(&self, agent: &str) -> bool {
        self.json("agents list").iter().any(|row| row["name"] == agent && row["connected"] == true)
    }

    /// `what` is the log, and any options.
    #[track_caller]
    pub fn download(&self, what: &str) -> Vec<u8> {
        self.attempt(&format!("download {what}")).ok().stdout
    }

    /// The `gap` object of each of a log's notices.
    #[track_caller]
    pub fn gaps(&self, log: &str) -> Vec<Value> {
        let events = self.json(&format!("search {log} --limit 0 --oldest-first"));
        events.iter().filter_map(|event| event.get("gap").cloned()).collect()
    }
}
