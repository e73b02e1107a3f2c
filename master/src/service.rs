//! The `Collector` service: joining, and the life of a session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{AgentRecord, Error as CatalogError, InviteRecord};
use logweir_model::{LogId, LogName, now_ms};
use logweir_proto::ask::{Nothing, Question};
use logweir_proto::collector_server::Collector;
use logweir_proto::from_agent::Message;
use logweir_proto::{FromAgent, FromMaster, Hello, JoinReply, JoinRequest, SeekReply, SeekRequest, digest};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::Master;
use crate::admission::{self, Joining};
use crate::session::{OUTBOX_MESSAGES_MAX, Outbox, Session};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// The most that an agent may say about itself.
const HELLO_BYTES_MAX: usize = 32 << 10;
const ZONE_BYTES_MAX: usize = 200;
const AGENTS_MAX: usize = 100_000;
/// A session that does not answer within this time gives way to a new one of the same agent.
const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// A session lets others run after it has been writing for this long.
const BUSY_MAX: Duration = Duration::from_millis(1);

pub(crate) struct Service(pub Arc<Master>);

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Status> + Send + 'static,
) -> Result<T, Status> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))?
}

#[tonic::async_trait]
impl Collector for Service {
    type CollectStream = ReceiverStream<Result<FromMaster, Status>>;

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinReply>, Status> {
        let master = self.0.clone();
        off_runtime(move || master.join(request.into_inner())).await.map(|()| Response::new(JoinReply {}))
    }

    async fn seek(&self, request: Request<SeekRequest>) -> Result<Response<SeekReply>, Status> {
        self.0.seek(request.into_inner()).map(|master| Response::new(SeekReply { master }))
    }

    async fn collect(
        &self,
        request: Request<Streaming<FromAgent>>,
    ) -> Result<Response<Self::CollectStream>, Status> {
        let mut incoming = request.into_inner();
        let Ok(Ok(Some(FromAgent { message: Some(Message::Hello(hello)) }))) =
            tokio::time::timeout(HELLO_TIMEOUT, incoming.message()).await
        else {
            return Err(Status::invalid_argument("a session must start with a hello"));
        };
        let master = self.0.clone();
        let (outbox, outgoing) = mpsc::channel(OUTBOX_MESSAGES_MAX);
        // The task is started from the blocking thread, so that a call cancelled here still cleans up.
        let admit = move || {
            if let Some(session) = master.admit(hello, outbox)? {
                tokio::spawn(converse(master, session, incoming));
            }
            Ok(())
        };
        off_runtime(admit).await.map(|()| Response::new(ReceiverStream::new(outgoing)))
    }
}

async fn converse(master: Arc<Master>, session: Arc<Session>, mut incoming: Streaming<FromAgent>) {
    let mut busy = Duration::ZERO;
    loop {
        let message = tokio::select! {
            message = incoming.message() => message,
            () = session.ended.notified() => break,
        };
        let message = match message {
            Ok(Some(FromAgent { message })) => message,
            Ok(None) => break,
            Err(status) => break session.end(status),
        };
        match message {
            // Writing goes to the page cache, and this runtime does nothing else.
            Some(Message::Batch(batch)) => {
                let started = Instant::now();
                if let Some(lane) = master.lane(LogId(batch.log)) {
                    lane.lock().accept(&session, &batch);
                    master.want_sync(&lane);
                }
                // A new part waits for the disk. After many of those in a row, the link would be taken for dead.
                busy += started.elapsed();
                if busy > BUSY_MAX {
                    busy = Duration::ZERO;
                    tokio::task::yield_now().await;
                }
            }
            Some(Message::Answer(answer)) => session.take_answer(answer),
            Some(Message::Found(found)) => master.take_found(&session, found),
            // A newer agent may say things that this master does not know.
            _ => {}
        }
    }
    session.abandon_questions();
    let _ = tokio::task::spawn_blocking(move || master.dismiss(&session)).await;
}

fn status_of(error: CatalogError) -> Status {
    match error {
        CatalogError::Store(error) => Status::unavailable(error.to_string()),
        refusal => Status::permission_denied(refusal.to_string()),
    }
}

impl Master {
    /// The session of this name, if it still answers.
    fn living_session(&self, name: &str) -> Option<Arc<Session>> {
        let is_alive = |session: &Arc<Session>| {
            session.ask(Question::Ping(Nothing {})).wait(Instant::now() + PING_TIMEOUT).is_ok()
        };
        self.session(name).filter(is_alive)
    }

    fn join(&self, request: JoinRequest) -> Result<(), Status> {
        let identity = request.identity.unwrap_or_default();
        let invite_hash = digest(&request.invite_secret);
        let name = &identity.name;
        let credential_hash = digest(&identity.credential);
        LogName::check_word("an agent", name).map_err(|error| Status::permission_denied(error.0))?;
        let view = self.catalog.fresh_view();
        let known = view.agents.get(name).map(AsRef::as_ref);
        admission::check_not_barred(view.invites.get(&invite_hash).map(AsRef::as_ref), name)
            .map_err(Status::permission_denied)?;
        // Before anything else, so that a stranger learns no names.
        if known
            .is_none_or(|known| known.credential_hash != credential_hash && known.invite_hash != invite_hash)
        {
            let invite = view.invites.get(&invite_hash).map(|invite| InviteRecord::clone(invite));
            match (admission::use_invite(invite, &credential_hash, now_ms()), self.catalog.trouble()) {
                (Ok(_), _) => {}
                (Err(_), Some(trouble)) => return Err(Status::unavailable(trouble)),
                (Err(refusal), None) => return Err(Status::permission_denied(refusal)),
            }
        }
        if known.is_none() && view.agents.len() >= AGENTS_MAX {
            return Err(Status::permission_denied(format!(
                "there may be {AGENTS_MAX} agents; use a second store"
            )));
        }
        let connected = self.living_session(name).is_some();
        match admission::judge_join(&identity, &invite_hash, known, connected)
            .map_err(Status::permission_denied)?
        {
            Joining::Done => return Ok(()),
            Joining::Again => {}
            Joining::WithInvite => {
                let take = |old| {
                    admission::use_invite(old, &credential_hash, now_ms()).map_err(CatalogError::Conflict)
                };
                self.catalog.update(&invite_hash, |old| take(old).map(Some)).map_err(status_of)?;
            }
        }
        let invited = view.invites.get(&invite_hash).map(|invite| invite.binding.clone()).unwrap_or_default();
        let binding = admission::binding_after_join(known, &invite_hash, invited);
        let enrol = |old: Option<AgentRecord>| {
            admission::judge_join(&identity, &invite_hash, old.as_ref(), false)
                .map_err(CatalogError::Conflict)?;
            // A name stays with the master that has its marks, unless it was revoked and those cannot be had.
            let placed = old.as_ref().filter(|old| !old.revoked || view.is_orphan(old));
            Ok(Some(AgentRecord {
                master: placed.map_or(self.config.id, |old| old.master),
                moving_to: placed.and_then(|old| old.moving_to),
                leaving: placed.and_then(|old| old.leaving),
                may_move: placed.is_some_and(|old| old.may_move),
                revoked: false,
                credential_hash: credential_hash.clone(),
                invite_hash: invite_hash.clone(),
                machine_hash: digest(&identity.machine),
                place_hash: digest(&identity.place),
                version: String::new(),
                labels: binding.labels_of(&old.map(|old| old.labels).unwrap_or_default()),
                allow: Vec::new(),
                reads_journal: false,
                binding: binding.clone(),
            }))
        };
        self.catalog.update(name, enrol).map_err(status_of)?;
        tracing::info!(agent = name, "joined");
        Ok(())
    }

    /// `None`: the agent was sent on to its own master.
    fn admit(&self, hello: Hello, outbox: Outbox) -> Result<Option<Arc<Session>>, Status> {
        let Hello { identity, version, labels, allow, zone, process, journal, may_move } = hello;
        let said = labels.iter().flat_map(|(key, value)| [key, value]).chain(&allow).chain([&version]);
        if said.map(|text| text.len() + 1).sum::<usize>() > HELLO_BYTES_MAX || zone.len() > ZONE_BYTES_MAX {
            return Err(Status::invalid_argument(format!(
                "labels and folders may take {HELLO_BYTES_MAX} bytes"
            )));
        }
        let identity = identity.unwrap_or_default();
        let mut view = self.catalog.view();
        let name = &identity.name;
        let judge = |view: &logweir_catalog::View| {
            admission::judge_session(&identity, view.agents.get(name).map(AsRef::as_ref)).cloned()
        };
        if !judge(&view).is_ok_and(|known| self.serves(&known)) {
            view = self.catalog.fresh_view();
        }
        // A cached catalog may not know the agent yet, and a refusal would stop it for good.
        let refuse =
            |refusal| self.catalog.trouble().map_or(Status::permission_denied(refusal), Status::unavailable);
        let known = judge(&view).map_err(refuse)?;
        let claimed = labels;
        let labels = known.binding.labels_of(&claimed);
        let has_ignored_labels = claimed.iter().any(|(key, value)| labels.get(key) != Some(value));
        let record =
            AgentRecord { version, labels, allow, reads_journal: journal, may_move, ..known.clone() };
        self.adopt_if_orphan(name, &record, &view);
        let mut session = Session::new(name.clone(), record, zone, process, outbox);
        session.has_ignored_labels = has_ignored_labels;
        let session = Arc::new(session);
        if !self.welcome(&session, &view) {
            return Ok(None);
        }
        if self.session(name).is_some_and(|other| other.process != process)
            && self.living_session(name).is_some()
        {
            self.note_copy(name);
            return Err(Status::permission_denied(admission::copied(name)));
        }
        let AgentRecord { version, labels, allow, .. } = &session.record;
        let describe = |old| AgentRecord {
            version: version.clone(),
            labels: labels.clone(),
            allow: allow.clone(),
            reads_journal: journal,
            may_move,
            ..old
        };
        // Collection goes on while the store is down.
        if session.record != known
            && self.catalog.trouble().is_none()
            && let Err(error) = self.catalog.update(name, |old| Ok(old.map(describe)))
        {
            tracing::warn!(agent = name, %error, "cannot record the agent's labels");
        }
        self.enlist(&session);
        Ok(Some(session))
    }
}
