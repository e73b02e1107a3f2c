//! Playing many histories against one server and one agent.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::folder::Folder;
use super::notation::{History, Step};
use super::verdict::Verdict;
use crate::{Agent, Server, Store, wait_until};

/// Most of a rotation's time is spent waiting for logrotate and the disk.
const THREADS: usize = 4;

/// How the agent sees the steps before its outage. It has always caught up after the first step, so that it knows
/// of a file, and after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It catches up after every step.
    Settled,
    /// A history's steps follow one another at once, and race with the agent.
    Racing,
}

/// How the agent is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    /// By SIGKILL. It comes back with nothing but its marks.
    Killed,
    /// By SIGSTOP. It keeps its memory, its open files and its queue of inotify events.
    Frozen,
}

pub struct Player {
    agent: Agent,
    server: Server,
    folders: Vec<Folder>,
}

impl Player {
    /// Plays the histories to their ends, and waits until the agent has caught up.
    #[track_caller]
    pub fn play(histories: &[History], pace: Pace, outage: Outage) -> Player {
        let server = Server::serve(&Store::Embedded);
        let agent = Agent::join("web1", &server);
        let create = |(at, history)| Folder::create(&agent.logs, format!("h{at:05}"), history);
        let folders = histories.iter().enumerate().map(create).collect();
        let mut player = Player { agent, server, folders };
        player.add_logs();
        player.play_before_outage(pace);
        if histories.iter().any(|history| history.during_outage().is_some()) {
            player.play_outage(outage);
        }
        player
    }

    /// In the order of the histories.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let verdict = |folder: &Folder| {
            let stored = self.get(&format!("download?log={}", folder.name));
            let events = self.get(&format!("search?log={}&limit=0&oldest_first=true", folder.name));
            let events = events.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
            Verdict::of(folder, &stored, events.filter_map(|event| event.get("gap").cloned()).collect())
        };
        self.folders.iter().map(verdict).collect()
    }

    /// Ends both processes, and moves their folders into `folder` as `agent` and `server`.
    pub fn keep(mut self, folder: &Path) {
        self.agent.kill();
        self.server.kill();
        fs::rename(self.agent.state.parent().unwrap(), folder.join("agent")).unwrap();
        fs::rename(self.server.path(""), folder.join("server")).unwrap();
    }

    fn add_logs(&mut self) {
        let table = |folder: &Folder| format!("[logs.{}]\npaths = [{:?}]\n", folder.name, folder.glob());
        self.server.feed("logs apply -", String::from_iter(self.folders.iter().map(table))).ok();
        self.settle();
    }

    fn play_before_outage(&mut self, pace: Pace) {
        let longest =
            self.folders.iter().map(|folder| folder.history.before_outage().len()).max().unwrap_or(0);
        let mut start = 0;
        while start < longest {
            let count = if pace == Pace::Settled || start == 0 { 1 } else { longest };
            play_each(&mut self.folders, |history| {
                history.before_outage().iter().skip(start).take(count).copied().collect()
            });
            self.settle();
            start += count;
        }
    }

    fn play_outage(&mut self, outage: Outage) {
        let steps = |history: &History| history.during_outage().unwrap_or_default().to_vec();
        match outage {
            Outage::Killed => {
                self.agent.kill();
                // Otherwise the old session could be taken for the new one.
                wait_until("the master to miss the agent", || !self.server.is_connected(&self.agent.name));
                play_each(&mut self.folders, steps);
                self.agent.start();
            }
            Outage::Frozen => {
                self.agent.process().frozen(|| play_each(&mut self.folders, steps));
                // A long freeze outlasts the session, which this finds out.
                self.server.attempt("status --wait");
            }
        }
        self.settle();
    }

    fn settle(&mut self) {
        wait_until("the agent to connect", || {
            assert_eq!(self.agent.process_mut().exited(), None, "the agent ended by itself");
            self.server.is_connected(&self.agent.name)
        });
        self.server.settle();
        // `status --wait` does not wait for an agent that has gone.
        assert_eq!(self.agent.process_mut().exited(), None, "the agent ended by itself");
    }

    /// Over HTTP, since starting a command for each of thousands of logs is slow.
    fn get(&self, request: &str) -> String {
        let reply = self.server.http().get(&format!("/api/v1/{request}"));
        assert_eq!(reply.status, 200, "{request}: {}", reply.text());
        reply.text()
    }
}

/// Plays in each folder the steps that `choose` takes from its history.
fn play_each(folders: &mut [Folder], choose: impl Fn(&History) -> Vec<Step> + Sync) {
    let share = folders.len().div_ceil(THREADS).max(1);
    std::thread::scope(|scope| {
        for folders in folders.chunks_mut(share) {
            scope.spawn(|| {
                for folder in folders {
                    choose(&folder.history).into_iter().for_each(|step| folder.play(step));
                }
            });
        }
    });
}
