//! Waiting only so long for a store that hangs.

use std::sync::mpsc;
use std::time::Duration;

/// What `work` gives, if it ends in time. If not, it goes on in the background.
pub fn within<T: Send + 'static>(patience: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, outcome) = mpsc::channel();
    crate::reply::spawn(move || drop(done.send(work()))).ok()?;
    outcome.recv_timeout(patience).ok()
}

pub fn silence(patience: Duration) -> String {
    format!("it has not answered in {} seconds", patience.as_secs())
}
