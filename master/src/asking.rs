//! Questions for a master: waiting for it, and its agents' folders.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::LogId;
use logweir_peer::{Entry, Listing, Sample};
use logweir_proto::answer::Reply;
use logweir_proto::ask::{Nothing, Question};

use crate::lane::SharedLane;
use crate::session::Session;
use crate::{Error, Master, Result};

pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

impl Master {
    /// Returns once what has been received for `logs` is stored. With `agents`, they first send all they have.
    pub fn settle(&self, logs: &[LogId], agents: bool, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout;
        self.catch_up();
        if agents {
            self.settle_rules(deadline)?;
            self.settle_syslog(logs, deadline)?;
            let collects =
                |session: &Arc<Session>| session.logs.lock().iter().flatten().any(|log| logs.contains(log));
            let sessions: Vec<_> = self.sessions().into_iter().filter(collects).collect();
            let asked: Vec<_> =
                sessions.iter().map(|session| session.ask(Question::Flush(Nothing {}))).collect();
            asked.iter().try_for_each(|asked| asked.wait(deadline).map(drop))?;
        }
        self.await_safe(&Vec::from_iter(logs.iter().filter_map(|&log| self.lane(log))), deadline)
    }

    /// Returns once all that the lanes have now is stored, so that no failover can undo it.
    pub(crate) fn await_safe(&self, lanes: &[SharedLane], deadline: Instant) -> Result<()> {
        let target = |lane: &SharedLane| {
            let mut lane = lane.lock();
            self.hurry(&mut lane);
            (lane.written_version(), lane.writer.write_failures())
        };
        for (lane, (written, write_failures)) in lanes.iter().zip(Vec::from_iter(lanes.iter().map(target))) {
            self.wait_for(lane, deadline, || {
                let lane = lane.lock();
                lane.safe().covers(written) || lane.writer.write_failures() != write_failures
            })?;
            if lane.lock().writer.write_failures() != write_failures {
                return Err(Error::Unavailable("the master's disk failed meanwhile; try again".into()));
            }
        }
        Ok(())
    }

    /// Seals a log's hourly file, and returns once the store has finished all of them.
    pub fn finish(&self, log: LogId, timeout: Duration) -> Result<()> {
        self.catch_up();
        let Some(lane) = self.lane(log) else { return Ok(()) };
        self.seal(&lane)?;
        self.await_sealed(&lane, timeout)
    }

    /// Returns once the store has finished the parts in which a log's files changed their formats. `false`: there are none.
    pub fn finish_corrections(&self, log: LogId, timeout: Duration) -> Result<bool> {
        let Some(lane) = self.lane(log).filter(|lane| lane.lock().has_had_corrections) else {
            return Ok(false);
        };
        if lane.lock().writer.has_correction() {
            self.seal(&lane)?;
        }
        self.await_sealed(&lane, timeout).map(|()| true)
    }

    fn await_sealed(&self, lane: &SharedLane, timeout: Duration) -> Result<()> {
        let files = lane.lock().writer.lane_files().files();
        let is_done = || files.iter().map(|file| file.progress()).all(|file| file.finished || !file.sealed);
        self.wait_for(lane, Instant::now() + timeout, is_done)
    }

    pub(crate) fn wait_for(
        &self,
        lane: &SharedLane,
        deadline: Instant,
        is_done: impl Fn() -> bool,
    ) -> Result<()> {
        let started = Instant::now();
        while !is_done() {
            if self.is_fenced() {
                return Err(Error::Unavailable("a master has failed over meanwhile; try again".into()));
            }
            if Instant::now() > deadline {
                let lane = lane.lock();
                let cause = lane.held().unwrap_or_else(|| "the store is down or behind".into());
                return Err(Error::Unavailable(format!("{} was not stored in time: {cause}", lane.log.name)));
            }
            std::thread::sleep((started.elapsed() / 50).clamp(POLL, POLL * 25));
        }
        Ok(())
    }

    pub fn browse(&self, agent: &str, path: &str) -> Result<Listing> {
        let (_, Reply::Listing(listing)) = self.ask(agent, Question::Browse(path.into()))? else {
            return Err(too_old(agent));
        };
        let entry = |entry: logweir_proto::listing::Entry| Entry {
            path: entry.path,
            folder: entry.folder,
            size: entry.size,
            modified_ms: entry.modified_ms,
        };
        Ok(Listing { entries: listing.entries.into_iter().map(entry).collect(), more: listing.more })
    }

    pub fn sample(&self, agent: &str, path: &str) -> Result<Sample> {
        match self.ask(agent, Question::Sample(path.into()))? {
            (session, Reply::Sample(bytes)) => Ok(Sample { bytes: bytes.into(), zone: session.zone.clone() }),
            _ => Err(too_old(agent)),
        }
    }

    fn ask(&self, agent: &str, question: Question) -> Result<(Arc<Session>, Reply)> {
        let away =
            || Error::Unavailable(format!("the agent {agent} is not connected; see `logweir agents list`"));
        let session = self.session(agent).ok_or_else(away)?;
        let reply = session.ask(question).wait(Instant::now() + ANSWER_TIMEOUT)?;
        Ok((session, reply.ok_or_else(|| too_old(agent))?))
    }
}

fn too_old(agent: &str) -> Error {
    Error::Refused(format!("the agent {agent} did not understand the question; upgrade it"))
}
