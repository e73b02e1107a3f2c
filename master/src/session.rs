//! One connected agent, as the rest of the master sees it.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{OnceLock, mpsc as blocking};
use std::time::Instant;

use logweir_catalog::AgentRecord;
use logweir_model::LogId;
use logweir_proto::answer::Reply;
use logweir_proto::ask::Question;
use logweir_proto::from_master::Message;
use logweir_proto::{Answer, Ask, FromMaster, roster};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tonic::Status;

use crate::rules::FoundValues;
use crate::{Error, Result};

/// Room for a task and an ack for each of the most logs that there may be. An agent that lets this much wait
/// is cut off, and starts again.
pub(crate) const OUTBOX_MESSAGES_MAX: usize = 32_768;

pub(crate) type Outbox = mpsc::Sender<std::result::Result<FromMaster, Status>>;

pub(crate) struct Session {
    pub name: String,
    /// With the labels that it has now, which the catalog may not have yet.
    pub record: AgentRecord,
    pub zone: String,
    pub process: u32,
    /// `None` until it has had its first roster.
    pub logs: Mutex<Option<BTreeSet<LogId>>>,
    /// Those of its last roster.
    pub rules: Mutex<Vec<roster::Rule>>,
    pub found: Mutex<FoundValues>,
    /// Whether it claims labels that its invite does not give it.
    pub has_ignored_labels: bool,
    pub ended: Notify,
    /// When the agent's session before this one ended.
    pub left_before: OnceLock<Instant>,
    outbox: Outbox,
    asked: Mutex<HashMap<u64, blocking::SyncSender<Option<Reply>>>>,
    last_ask: AtomicU64,
}

/// A question that is waiting for its answer.
pub(crate) struct Asked<'a> {
    session: &'a Session,
    id: u64,
    answer: blocking::Receiver<Option<Reply>>,
}

impl Session {
    pub fn new(name: String, record: AgentRecord, zone: String, process: u32, outbox: Outbox) -> Session {
        Session {
            name,
            record,
            zone,
            process,
            outbox,
            logs: Mutex::default(),
            rules: Mutex::default(),
            found: Mutex::default(),
            has_ignored_labels: false,
            ended: Notify::new(),
            left_before: OnceLock::new(),
            asked: Mutex::default(),
            last_ask: AtomicU64::new(0),
        }
    }

    pub fn send(&self, message: Message) {
        if self.outbox.try_send(Ok(message.into())).is_err() {
            self.ended.notify_one();
        }
    }

    pub fn end(&self, status: Status) {
        // If there is no room, the agent learns the reason when it comes back.
        let _ = self.outbox.try_send(Err(status));
        self.ended.notify_one();
    }

    pub fn ask(&self, question: Question) -> Asked<'_> {
        let id = self.last_ask.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = blocking::sync_channel(1);
        self.asked.lock().insert(id, sender);
        self.send(Message::Ask(Ask { id, question: Some(question) }));
        if self.outbox.is_closed() {
            self.abandon_questions();
        }
        Asked { session: self, id, answer }
    }

    pub fn take_answer(&self, answer: Answer) {
        if let Some(sender) = self.asked.lock().remove(&answer.id) {
            // The asker may have given up.
            let _ = sender.try_send(answer.reply);
        }
    }

    pub fn abandon_questions(&self) {
        self.asked.lock().clear();
    }
}

impl Asked<'_> {
    pub fn wait(&self, deadline: Instant) -> Result<Option<Reply>> {
        let name = &self.session.name;
        match self.answer.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Some(Reply::Error(error))) => Err(Error::Refused(error)),
            Ok(reply) => Ok(reply),
            Err(blocking::RecvTimeoutError::Timeout) => Err(Error::Unavailable(format!(
                "the agent {name} did not answer in time; see `logweir status`"
            ))),
            Err(blocking::RecvTimeoutError::Disconnected) => {
                Err(Error::Unavailable(format!("the agent {name} went away before it answered; try again")))
            }
        }
    }
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.session.asked.lock().remove(&self.id);
    }
}
