//! Keeps the folder of automatic archives up to date.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use logweir_archive::Folder;
use logweir_model::{Log, LogId, now_ms};
use logweir_query::Walk;

use crate::app::App;

/// For its share of the memory for reading. No user or token can have this name.
const CALLER: &str = "the archiver";
const TICK: Duration = Duration::from_secs(1);
const STEP_MS_MAX: u64 = 60_000;
const SETTLE_TIME_MAX: Duration = Duration::from_secs(20);

/// Starts the work, if there is a folder. Dropping the result ends it; it may be cut off at any point.
pub fn start(app: &Arc<App>) -> io::Result<mpsc::Sender<()>> {
    let (running, stop) = mpsc::channel();
    let Some(path) = app.config.archive_folder.clone() else { return Ok(running) };
    Folder::lock(&path, app.config.archive_every).map_err(|error| {
        io::Error::other(format!(
            "cannot archive into {}: {error}; name a folder to write in",
            path.display()
        ))
    })?;
    let app = app.clone();
    let mut tried_ms = HashMap::new();
    std::thread::Builder::new().name("archiver".into()).spawn(move || {
        while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if let Err(error) = round(&app, &path, &mut tried_ms) {
                tracing::warn!(folder = %path.display(), %error, "cannot archive");
            }
        }
    })?;
    Ok(running)
}

/// How often a log is copied, and how far the copy stays behind, to allow for the masters' clocks.
fn step_ms(log: &Log) -> u64 {
    (log.settings.retain.0 / 8).min(STEP_MS_MAX)
}

/// A master that is away may yet store older events. It is waited for, but not until the others' events expire.
fn until_ms(log: &Log, now_ms: u64, is_settled: bool) -> u64 {
    now_ms.saturating_sub(if is_settled { step_ms(log) } else { log.settings.retain.0 / 2 })
}

fn round(app: &App, path: &Path, tried_ms: &mut HashMap<LogId, u64>) -> io::Result<()> {
    let view = app.catalog.view();
    let began_ms = now_ms();
    let logs: HashMap<_, _> = view.kept_logs().map(|log| (log.id, log)).collect();
    let known = tried_ms.len();
    tried_ms.retain(|id, _| logs.contains_key(id));
    let is_due = |log: &&Log| {
        tried_ms.get(&log.id).is_none_or(|tried_ms| began_ms.abs_diff(*tried_ms) >= step_ms(log))
    };
    let due: Vec<&Log> = logs.values().copied().filter(is_due).collect();
    if due.is_empty() && known == tried_ms.len() {
        return Ok(());
    }
    tried_ms.extend(due.iter().map(|log| (log.id, began_ms)));
    let Some(folder) = Folder::lock(path, app.config.archive_every)? else { return Ok(()) };
    for log in due {
        let timeout = SETTLE_TIME_MAX.min(Duration::from_millis(step_ms(log)));
        let settled = app.ask_about(log.id, |peer| peer.settle(&[log.id], false, timeout));
        if let Err(error) = &settled {
            tracing::warn!(log = %log.name, %error, "archiving waits for a master");
        }
        let scope = app.scope(CALLER, vec![log.clone()]);
        let copied =
            folder.advance(log, scope.now_ms, until_ms(log, began_ms, settled.is_ok()), |range, visit| {
                let request = Walk { arrived_ms: Some(range), ..Walk::default() };
                // The walk reports a failed visit only as "cancelled".
                let mut failure = None;
                let mut keep = |error| io::Error::from(failure.insert(error as io::Error).kind());
                // What is missing has a gap notice in the archive.
                let walked = app
                    .engine
                    .walk(&scope, &request, &mut |_| {}, &mut |_, run| visit(run).map_err(&mut keep));
                walked.map_err(|error| failure.unwrap_or_else(|| io::Error::other(error)))
            });
        if let Err(error) = copied {
            tracing::warn!(log = %log.name, folder = %path.display(), %error, "cannot archive");
        }
    }
    // Another server may have begun a log that this one has not heard of yet.
    let view = app.catalog.fresh_view();
    let is_kept =
        |id| view.log(id).is_some() || view.removed.get(&id.to_string()).is_some_and(|gone| !gone.purge);
    if app.catalog.trouble().is_none() { folder.close_others(|id: LogId| is_kept(id)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{NOW_MS, log};

    #[test]
    fn events_are_copied_before_they_expire_whether_or_not_masters_answer() {
        for retain in ["10s", "1h", "30d"] {
            let mut log = log("app");
            log.settings.retain = retain.parse().unwrap();
            let next_horizon_ms = log.horizon_ms(NOW_MS + 2 * step_ms(&log));
            assert!(next_horizon_ms < until_ms(&log, NOW_MS, false), "{retain}");
            assert!(until_ms(&log, NOW_MS, false) < until_ms(&log, NOW_MS, true), "{retain}");
        }
    }
}
