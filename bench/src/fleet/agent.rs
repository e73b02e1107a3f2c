//! An agent without files: it speaks the real protocol, on a TLS connection of its own, about a script.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use logweir_proto::answer::Reply;
use logweir_proto::ask::Question;
use logweir_proto::collector_client::CollectorClient;
use logweir_proto::{
    Answer, Batch, FileReport, Frame, Hello, Identity, Invite, JoinRequest, Report, Task, from_agent,
    from_master, new_secret,
};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::script::Script;

pub const FOLDER: &str = "/var/log/fleet";
const LOOK: Duration = Duration::from_millis(100);
const FRAME_BYTES_MAX: usize = 64 << 10;

pub struct Simulated {
    script: Arc<Script>,
    /// Each file's number in the script, and how much of it has been sent.
    files: Vec<(u64, u64)>,
    task: Option<Task>,
    /// The last frame of each batch, and its size.
    unacked: VecDeque<(u64, u64)>,
    /// Questions to answer once all is sent.
    flushes: Vec<u64>,
}

fn path(file: u64) -> String {
    format!("{FOLDER}/site{file}x.log")
}

impl Simulated {
    pub fn new(script: Arc<Script>, files: impl Iterator<Item = u64>) -> Simulated {
        let files = files.map(|file| (file, 0)).collect();
        Simulated { script, files, task: None, unacked: VecDeque::new(), flushes: Vec::new() }
    }

    /// Runs until it fails. `door` limits how many join at a time.
    pub async fn run(mut self, name: String, invite: Invite, door: Arc<Semaphore>) -> Result<Infallible> {
        let identity =
            Identity { credential: new_secret(), machine: name.clone(), place: name.clone(), name };
        let turn = door.acquire().await?;
        let mut client = CollectorClient::new(invite.target.channel());
        client.join(JoinRequest { identity: Some(identity.clone()), invite_secret: invite.secret }).await?;
        // Bounded by the task's window.
        let (outgoing, queued) = mpsc::unbounded_channel();
        let hello = Hello {
            identity: Some(identity),
            allow: vec![FOLDER.into()],
            zone: "UTC".into(),
            ..Hello::default()
        };
        outgoing.send(from_agent::Message::Hello(hello).into())?;
        let mut incoming = client.collect(UnboundedReceiverStream::new(queued)).await?.into_inner();
        drop(turn);
        let mut looks = interval_at(Instant::now() + LOOK.mul_f64(fastrand::f64()), LOOK);
        looks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let messages = tokio::select! {
                _ = looks.tick() => self.look(),
                message = incoming.message() => {
                    Vec::from_iter(self.take(message?.and_then(|outer| outer.message).context("the session ended")?)?)
                }
            };
            for message in messages {
                outgoing.send(message.into())?;
            }
        }
    }

    fn take(&mut self, message: from_master::Message) -> Result<Option<from_agent::Message>> {
        match message {
            from_master::Message::Task(task) if task.refused => bail!("a frame was refused: {:?}", task.hold),
            from_master::Message::Task(task) => {
                for (file, sent) in &mut self.files {
                    *sent =
                        task.marks.iter().find(|mark| mark.file == *file + 1).map_or(0, |mark| mark.offset);
                }
                self.unacked.clear();
                self.task = Some(task);
            }
            from_master::Message::Ack(ack) => {
                if let Some(task) = self.task.as_mut().filter(|task| task.epoch == ack.epoch) {
                    task.window = ack.window;
                    self.unacked.retain(|&(seq, _)| seq > ack.seq);
                }
            }
            from_master::Message::Ask(ask) if matches!(ask.question, Some(Question::Flush(_))) => {
                self.flushes.push(ask.id)
            }
            from_master::Message::Ask(ask) => {
                let reply =
                    matches!(ask.question, Some(Question::Report(_))).then(|| Reply::Report(self.report()));
                return Ok(Some(from_agent::Message::Answer(Answer { id: ask.id, reply })));
            }
            _ => {}
        }
        Ok(None)
    }

    /// A batch for each file that has grown, as far as the window allows.
    fn look(&mut self) -> Vec<from_agent::Message> {
        let mut messages = Vec::new();
        let Some(task) = self.task.as_mut().filter(|task| task.hold.is_none()) else { return messages };
        for (file, sent) in &mut self.files {
            let mut unsent = self.script.content(*file).slice(*sent as usize..);
            while let Some(end) = memchr::memrchr(b'\n', &unsent[..unsent.len().min(FRAME_BYTES_MAX)]) {
                if self.unacked.iter().map(|(_, bytes)| bytes).sum::<u64>() >= task.window {
                    return messages;
                }
                let text = unsent.split_to(end + 1);
                let from = *sent;
                *sent = from + text.len() as u64;
                task.seq += 1;
                self.unacked.push_back((task.seq, text.len() as u64));
                // About as long as a real one.
                let fingerprint = format!("{file:080}");
                let frame = Frame {
                    seq: task.seq,
                    path: path(*file),
                    file: *file + 1,
                    from,
                    to: *sent,
                    fingerprint,
                    text,
                    ..Frame::default()
                };
                messages.push(from_agent::Message::Batch(Batch {
                    log: task.log,
                    epoch: task.epoch,
                    frames: vec![frame],
                    writer: 1,
                }));
            }
        }
        messages
            .extend(self.flushes.drain(..).map(|id| from_agent::Message::Answer(Answer { id, reply: None })));
        messages
    }

    fn report(&self) -> Report {
        let report = |&(file, _): &(u64, u64)| FileReport {
            log: self.task.as_ref().map_or(0, |task| task.log),
            file: file + 1,
            path: path(file),
            location: path(file),
            size: self.script.content(file).len() as u64,
            state: "idle".into(),
            ..FileReport::default()
        };
        Report { files: self.files.iter().map(report).collect(), ..Report::default() }
    }
}
