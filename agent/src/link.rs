//! The connection to the master: joining, sessions, and dialling again.

use std::convert::Infallible;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Result, bail};
use logweir_proto::collector_client::CollectorClient;
use logweir_proto::{
    FromMaster, Hello, Invite, JoinRequest, MASTER_MESSAGE_BYTES_MAX, Target, cause_of, from_agent,
    from_master,
};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codec::CompressionEncoding;
use tonic::{Code, Status};

use crate::Config;
use crate::allow::Allow;
use crate::collector::Input;
use crate::seeker::{Contact, seek};
use crate::state::State;

const RETRY_MS: std::ops::RangeInclusive<u64> = 100..=2000;
/// For the master's first answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

struct Link<'a> {
    config: &'a Config,
    state: State,
    contact: watch::Sender<Contact>,
    hello: Hello,
    collector: &'a Sender<Input>,
    joined: bool,
    /// It started without a state, and has had no task yet.
    is_new: bool,
    /// Why the last attempt failed, so that it is said once.
    complaint: Option<String>,
    retry_ms: u64,
}

/// Keeps a session open until the master turns the agent away.
pub async fn keep(
    config: &Config,
    allow: &Allow,
    state: State,
    collector: &Sender<Input>,
) -> Result<Infallible> {
    let hello = Hello {
        identity: Some(state.identity()),
        version: env!("CARGO_PKG_VERSION").into(),
        labels: config.labels.clone(),
        allow: allow.folders().iter().map(|folder| folder.to_string_lossy().into()).collect(),
        zone: zone(),
        process: fastrand::u32(..),
        journal: !config.journal.is_empty(),
        may_move: !config.built_in,
    };
    let joined = state.has_joined();
    let identity = state.identity();
    let (contact, watched) = watch::channel(Contact::new(state.target(), state.others()));
    let mut link = Link {
        config,
        state,
        contact,
        hello,
        collector,
        joined,
        is_new: !joined,
        complaint: None,
        retry_ms: 0,
    };
    loop {
        let found = tokio::select! {
            failure = link.keep_dialling() => return failure,
            found = seek(&identity, &watched) => found,
        };
        tracing::info!(address = found.address, "another master has taken over");
        link.belong_to(found);
        link.disconnect()?;
    }
}

impl Link<'_> {
    async fn keep_dialling(&mut self) -> Result<Infallible> {
        let config = self.config;
        let invited = config.join.as_ref().map_or(Vec::new(), Invite::masters);
        let (mut invited, mut is_invites_turn) = (invited.iter().cycle(), false);
        loop {
            // The invite comes second: it may name the master that the agent has moved from, or its new address.
            let own = self.state.target();
            let target = is_invites_turn.then(|| invited.next()).flatten().unwrap_or(&own).clone();
            let status = self.attempt(&target).await;
            is_invites_turn = !is_invites_turn && self.state.target() == own;
            self.disconnect()?;
            let cause = cause_of(&status);
            let has_one_master = config.join.as_ref().is_none_or(|invite| invite.others.is_empty());
            let is_wrong_master = !self.joined && has_one_master && cause.contains("certificate");
            if matches!(status.code(), Code::PermissionDenied | Code::InvalidArgument) || is_wrong_master {
                bail!("cannot work with the master at {}: {cause}", target.address);
            }
            if self.complaint.replace(cause.clone()).is_none() {
                tracing::warn!(
                    address = target.address,
                    cause,
                    "no connection to the master; files wait, and it is tried again"
                );
            }
            self.retry_ms = (self.retry_ms * 2).clamp(*RETRY_MS.start(), *RETRY_MS.end());
            tokio::time::sleep(Duration::from_millis(fastrand::u64(self.retry_ms / 2..=self.retry_ms))).await;
        }
    }

    fn disconnect(&self) -> Result<()> {
        self.collector.send(Input::Disconnected).or_else(|_| bail!("the thread that reads files has stopped"))
    }

    /// The master that it leaves becomes one of the others.
    fn belong_to(&mut self, own: Target) {
        let (former, mut others) = (self.state.target(), self.state.others());
        if others.iter().any(|other| other.address == own.address) {
            others.retain(|other| other.address != own.address);
            others.push(former);
        }
        self.remember(own, others);
    }

    fn remember(&mut self, own: Target, others: Vec<Target>) {
        self.state.save(own.clone(), others.clone());
        // Being sent back to its own master is no word from that one.
        self.contact.send_modify(|contact| {
            match contact.own.address == own.address && !contact.others.is_empty() {
                true => (contact.own, contact.others) = (own, others),
                false => *contact = Contact { beat: contact.beat, ..Contact::new(own, others) },
            }
        });
    }

    /// Takes note of a message from the agent's own master.
    fn hear(&self, has_lease: bool) {
        self.contact.send_if_modified(|contact| {
            contact.heard = Instant::now();
            contact.trusted = if has_lease { contact.heard } else { contact.trusted };
            false
        });
    }

    /// Runs one session, joining first if need be, and says why it ended.
    async fn attempt(&mut self, target: &Target) -> Status {
        if self.joined {
            let Err(status) = self.session(target).await;
            if status.code() != Code::PermissionDenied || self.config.join.is_none() {
                return status;
            }
        }
        let invite_secret = self.config.join.as_ref().map(|invite| invite.secret.clone()).unwrap_or_default();
        let request = JoinRequest { identity: self.hello.identity.clone(), invite_secret };
        if let Err(status) = in_time(CollectorClient::new(target.channel()).join(request)).await {
            return status;
        }
        self.joined = true;
        self.belong_to(target.clone());
        let Err(status) = self.session(target).await;
        status
    }

    async fn session(&mut self, target: &Target) -> Result<Infallible, Status> {
        let mut client =
            CollectorClient::new(target.channel()).max_decoding_message_size(MASTER_MESSAGE_BYTES_MAX);
        if self.config.compress {
            client = client.send_compressed(CompressionEncoding::Gzip);
        }
        // Bounded by the windows of the logs.
        let (outgoing, queued) = tokio::sync::mpsc::unbounded_channel();
        outgoing.send(from_agent::Message::Hello(self.hello.clone()).into()).expect("the receiver is here");
        let mut incoming = in_time(client.collect(UnboundedReceiverStream::new(queued))).await?.into_inner();
        let mut input = Some(Input::Connected(outgoing));
        while input.is_none_or(|input| self.collector.send(input).is_ok()) {
            input = match incoming.message().await? {
                Some(FromMaster { message: Some(from_master::Message::Welcome(welcome)) }) => {
                    let address = if welcome.moved { welcome.address } else { target.address.clone() };
                    // The invite's master may only be sending it back to its own.
                    if !welcome.moved || address != self.state.target().address {
                        let news = if welcome.moved { "moving to another master" } else { "connected" };
                        tracing::info!(address, "{news}");
                        self.complaint = None;
                        self.retry_ms = 0;
                    }
                    self.belong_to(Target { address, fingerprints: welcome.fingerprints });
                    None
                }
                Some(FromMaster { message: Some(from_master::Message::Others(others)) }) => {
                    self.remember(
                        self.state.target(),
                        others.masters.into_iter().map(Target::from).collect(),
                    );
                    self.contact.send_modify(|contact| contact.beat = Duration::from_millis(others.beat_ms));
                    self.hear(false);
                    None
                }
                Some(FromMaster { message: Some(from_master::Message::Beat(beat)) }) => {
                    self.hear(beat.has_lease);
                    None
                }
                Some(FromMaster { message }) => {
                    if matches!(&message, Some(from_master::Message::Task(task)) if self.is_new && task.seq > 0)
                    {
                        tracing::warn!("the state was lost; files go on from where the master has them");
                    }
                    self.is_new &= !matches!(message, Some(from_master::Message::Task(_)));
                    message.map(Box::new).map(Input::Told)
                }
                None => break,
            };
        }
        Err(Status::unavailable("the session ended"))
    }
}

async fn in_time<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    tokio::time::timeout(ANSWER_TIMEOUT, call)
        .await
        .unwrap_or_else(|_| Err(Status::unavailable("it does not answer")))
}

/// This machine's time zone: its name, or else its present offset.
pub fn zone() -> String {
    let now = jiff::Zoned::now();
    now.time_zone().iana_name().map_or_else(|| now.strftime("%:z").to_string(), String::from)
}
