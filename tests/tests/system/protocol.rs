//! An agent that speaks the protocol by hand, to see what the master acknowledges and what it refuses.

use logweir_proto::collector_client::CollectorClient;
use logweir_proto::from_agent::Message as Up;
use logweir_proto::from_master::Message as Down;
use logweir_proto::*;
use logweir_tests::*;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};

use crate::rig::*;

struct Session {
    up: mpsc::UnboundedSender<FromAgent>,
    down: Streaming<FromMaster>,
    task: Task,
    runtime: Runtime,
}

fn identity(name: &str) -> Identity {
    Identity { name: name.into(), credential: "0".repeat(48), machine: "m".into(), place: "p".into() }
}

impl Session {
    /// Joins if `join`, and returns with its first task.
    fn open(invite: &str, name: &str, join: bool) -> Result<Session, Status> {
        let (runtime, invite) = (Runtime::new().unwrap(), invite.parse::<Invite>().unwrap());
        let (up, outgoing) = mpsc::unbounded_channel();
        up.send(Up::Hello(Hello { identity: Some(identity(name)), process: 1, ..Hello::default() }).into())
            .unwrap();
        let down = runtime.block_on(async {
            let mut client = CollectorClient::new(invite.target.channel());
            if join {
                client
                    .join(JoinRequest { identity: Some(identity(name)), invite_secret: invite.secret })
                    .await?;
            }
            client.collect(UnboundedReceiverStream::new(outgoing)).await
        })?;
        let mut session = Session { up, down: down.into_inner(), task: Task::default(), runtime };
        session.reply().map(|_| session)
    }

    /// The next task, or the next acknowledgement of a new frame. The latter gives `true`.
    fn reply(&mut self) -> Result<bool, Status> {
        loop {
            let next =
                self.runtime.block_on(async { tokio::time::timeout(PATIENCE, self.down.message()).await });
            match next.expect("the master answers")?.ok_or(Status::aborted("the session is over"))?.message {
                Some(Down::Ack(ack)) if ack.seq > self.task.seq => {
                    self.task.seq = ack.seq;
                    return Ok(true);
                }
                Some(Down::Task(task)) => {
                    self.task = task;
                    return Ok(false);
                }
                _ => {}
            }
        }
    }

    /// Whether the frame was acknowledged.
    fn send(&mut self, frame: Frame) -> Result<bool, Status> {
        let batch = Batch { log: self.task.log, epoch: self.task.epoch, frames: vec![frame], writer: 1 };
        self.up.send(Up::Batch(batch).into()).map_err(|_| Status::aborted("the session is over"))?;
        self.reply()
    }
}

fn data(seq: u64, from: usize, text: &str) -> Frame {
    let (from, to) = (from as u64, (from + text.len()) as u64);
    Frame {
        seq,
        path: "/app.log".into(),
        file: 1,
        from,
        to,
        text: text.to_owned().into(),
        ..Frame::default()
    }
}

#[test]
fn what_was_acknowledged_outlives_a_loss_of_power() {
    for (ack, step) in
        [("synced", "sync"), ("synced", "ack"), ("synced", "write"), ("stored", "sync"), ("stored", "commit")]
    {
        let mut server = Server::new("serve", &Store::Embedded)
            .env("LOGWEIR_FAULT", &format!("{step}:4:outage"))
            .started();
        server.run(&format!("logs add app --path /app.log --ack {ack} --agents name=hand"));
        let mut session = Session::open(&server.invite(), "hand", true).unwrap();
        let (mut lines, mut acknowledged) = (Numbered::new("app"), String::new());
        for seq in 1.. {
            let text = lines.take(10);
            let Ok(is_acknowledged) = session.send(data(seq, acknowledged.len(), &text)) else { break };
            assert!(is_acknowledged);
            acknowledged += &text;
        }
        server.env.clear();
        server.start();
        server.settle();
        let stored = String::from_utf8(server.download("app")).unwrap();
        assert!(
            !acknowledged.is_empty() && stored.starts_with(&acknowledged),
            "--ack {ack}, outage at {step}"
        );
        if step == "sync" {
            assert_eq!(stored.len(), acknowledged.len(), "the outage should have taken the unsynced frame");
        }
    }
}

#[test]
fn a_bad_frame_is_refused_and_harms_no_other_agent() {
    let mut rig = Rig::new();
    let (invite, good) = (rig.server.invite(), "a good line\n");
    let next = || data(2, good.len(), "bad\n");
    let bad_frames = [
        ("a repeat", data(1, 0, good)),
        ("a repeat under a new number", data(2, 0, good)),
        ("a jump", data(2, 500, "bad\n")),
        ("a skipped number", Frame { seq: 9, ..next() }),
        ("a backward range", Frame { to: 1, ..next() }),
        ("an unknown kind", Frame { kind: 77, ..next() }),
        ("a notice that is none", Frame { kind: frame::Kind::Gap.into(), ..next() }),
        ("a long path", Frame { path: "/".repeat(10_000), ..next() }),
        ("a long text", data(2, good.len(), &"bad\n".repeat(1 << 20))),
        ("an oversized message", data(2, good.len(), &"bad\n".repeat(AGENT_MESSAGE_BYTES_MAX / 3))),
    ];
    for (number, (what, frame)) in bad_frames.into_iter().enumerate() {
        let name = format!("hand{number}");
        let mut session = Session::open(&invite, &name, true).unwrap();
        assert!(session.send(data(1, 0, good)).unwrap());
        rig.write(100);
        assert!(!session.send(frame).unwrap_or(false), "{what} was acknowledged");
        drop(session);
        wait_until("the session to end", || !rig.server.is_connected(&name));
        rig.settle();
        assert_eq!(rig.server.run(&format!("download app --agent {name}")), good, "{what}");
    }
    rig.server.start();
    rig.settle();
    rig.lines.assert_once(&rig.server.download("app --agent web1"));
}

#[test]
fn an_agent_cannot_write_as_another() {
    let mut rig = Rig::new();
    for join in [false, true] {
        let refusal = Session::open(&rig.server.invite(), "web1", join).err().unwrap();
        assert_eq!(refusal.code(), Code::PermissionDenied);
    }
    rig.write(10);
    rig.check();
}
