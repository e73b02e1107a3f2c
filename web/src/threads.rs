//! Threads for work that blocks.

use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::error::{Error, Result};

/// Deep queries and regular expressions recurse.
pub const STACK_BYTES: usize = 8 << 20;

/// Not the runtime's pool: a master may share that, and the runtime would wait for it when it stops.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("request".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map(drop).map_err(|error| Error::over_limit(format!("cannot start a thread: {error}; try again")))
}

/// What `work` gives. `slot` is held until that ends, even if the caller has gone by then.
pub async fn run<T: Send + 'static>(
    slot: impl Send + 'static,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (done, outcome) = oneshot::channel();
    spawn(move || drop((done.send(work()), slot)))?;
    outcome.await.map_err(|_| Error::bug())?
}

/// What `work` gives, if it ends in time. If not, as with a store that hangs, it goes on in the background.
pub fn within<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, outcome) = mpsc::channel();
    spawn(move || drop(done.send(work()))).ok()?;
    outcome.recv_timeout(timeout).ok()
}

pub fn timed_out(timeout: Duration) -> String {
    format!("it has not answered in {} seconds", timeout.as_secs())
}
