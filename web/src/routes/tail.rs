//! A tail: poll on a borrowed thread, send, and sleep until one of its logs grows.
//!
//! Nothing is queued for a reader. One that is slow polls less often, and the cursor loses nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use bytes::Bytes;
use logweir_api::Control;
use logweir_api::reading::TailRequest;
use logweir_catalog::View;
use logweir_model::{Log, LogId};
use logweir_query::{Polled, Sink, Tail};
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio::time::{Instant, sleep_until, timeout};

use crate::body::Chunk;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::health::silence_warnings;
use crate::lines::JsonLines;

const POLL_EVERY: Duration = Duration::from_secs(1);
const HEARTBEAT_EVERY: Duration = Duration::from_secs(3);
/// A busy log grows hundreds of times a second. Each open tail adds this much to the time between two polls,
/// so that the polls of all of them together stay cheap.
const PACE_PER_TAIL: Duration = Duration::from_micros(500);
const PACE_MIN: Duration = Duration::from_millis(5);
const PACE_MAX: Duration = Duration::from_millis(250);
/// A poll also looks at each log of its tail.
const PACE_PER_LOG: Duration = Duration::from_micros(20);

/// Turns on the runtime's blocking threads. Tails that are up to date have their own, so that they never wait behind
/// those that look for their start, or have a backlog.
static OPENING: Semaphore = Semaphore::const_new(64);
static CATCHING_UP: Semaphore = Semaphore::const_new(4);
static LIVE: Semaphore = Semaphore::const_new(64);

struct Follower {
    call: Arc<Call>,
    pattern: String,
    tail: Tail,
    /// What the pattern stood for in this view.
    view: Arc<View>,
    logs: Vec<Log>,
    grown: Arc<Notify>,
    /// When the last heartbeat was written, once the backlog has been sent.
    last_heartbeat: Option<Instant>,
    /// It has given no event, though it was asked for the newest.
    is_silent: bool,
}

fn ids(logs: &[Log]) -> Vec<LogId> {
    logs.iter().map(|log| log.id).collect()
}

impl Follower {
    fn open(call: Arc<Call>, request: TailRequest) -> Result<Follower> {
        let view = call.app.catalog.view();
        let scope = call.select(&request.log)?;
        // Watch first, so that nothing arrives unnoticed after the tail has found its start.
        let grown = call.app.masters.watch(&ids(&scope.logs));
        let tail = call.app.engine.tail(&scope, &request)?;
        let is_silent = request.before.is_empty() && request.n != Some(0);
        Ok(Follower {
            call,
            pattern: request.log,
            tail,
            view,
            logs: scope.logs,
            grown,
            last_heartbeat: None,
            is_silent,
        })
    }

    fn poll(&mut self, lines: &mut JsonLines<Vec<u8>>) -> Result<Polled> {
        let view = self.call.app.catalog.view();
        let who = self.call.who_now()?;
        if !Arc::ptr_eq(&view, &self.view) {
            let logs = who.select(&view, &self.pattern)?;
            if ids(&logs) != ids(&self.logs) {
                self.grown = self.call.app.masters.watch(&ids(&logs));
            }
            self.view = view;
            self.logs = logs;
        }
        let polled = self.tail.poll(&self.call.scope(self.logs.clone()), lines)?;
        let is_heartbeat_due = match self.last_heartbeat {
            None => polled == Polled::Idle,
            Some(last) => last.elapsed() >= HEARTBEAT_EVERY,
        };
        self.is_silent &= !lines.has_found;
        if let Polled::Done(end) = &polled {
            if self.is_silent {
                lines.warnings(silence_warnings(&self.call, &self.logs))?;
            }
            lines.send(&Control::End(end.clone()))?;
        } else if is_heartbeat_due {
            lines.send(&Control::Live(self.tail.live()))?;
            self.last_heartbeat = Some(Instant::now());
        }
        Ok(polled)
    }
}

async fn off_runtime<T: Send + 'static>(
    turns: &Semaphore,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let _turn = turns.acquire().await;
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::bug())
}

pub fn start(call: Arc<Call>, request: TailRequest, chunks: mpsc::Sender<Chunk>) {
    tokio::spawn(send(call, request, chunks));
}

async fn send(call: Arc<Call>, request: TailRequest, chunks: mpsc::Sender<Chunk>) {
    let mut stopping = call.app.stopping.clone();
    let outcome = tokio::select! {
        outcome = follow(call, request, &chunks) => outcome,
        // With neither an `end` nor an `error` line, the reader knows to come back with its cursor.
        _ = stopping.changed() => Ok(()),
        () = chunks.closed() => return,
    };
    // If this fails, the reader has left.
    let _ = chunks.send(outcome.map_or_else(Chunk::Failed, |()| Chunk::Last(Bytes::new()))).await;
}

async fn follow(call: Arc<Call>, request: TailRequest, chunks: &mpsc::Sender<Chunk>) -> Result<()> {
    let app = call.app.clone();
    let mut turns = &LIVE;
    let mut follower = off_runtime(&OPENING, move || Follower::open(call, request)).await??;
    while let Ok(room) = chunks.reserve().await {
        let began = Instant::now();
        let poll = move || {
            let mut lines = JsonLines::new(Vec::new());
            let polled = follower.poll(&mut lines);
            (follower, polled, lines.out)
        };
        let (returned, polled, lines) = off_runtime(turns, poll).await?;
        follower = returned;
        let is_refused = polled.as_ref().is_err_and(|error| error.status == StatusCode::TOO_MANY_REQUESTS);
        if !lines.is_empty() && !is_refused {
            room.send(Chunk::More(lines.into_boxed_slice().into()));
        }
        turns = match polled? {
            Polled::Done(_) => break,
            Polled::More => &CATCHING_UP,
            Polled::Idle => {
                let grown = follower.grown.clone();
                let _ = timeout(POLL_EVERY, grown.notified()).await;
                let pace = PACE_PER_TAIL * app.engine.open_tails() as u32
                    + PACE_PER_LOG * follower.logs.len() as u32;
                let next = began + pace.clamp(PACE_MIN, PACE_MAX);
                if next > Instant::now() {
                    sleep_until(next).await;
                }
                &LIVE
            }
        };
    }
    Ok(())
}
