//! The way in: one method for each kind of request.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use logweir_model::{Lane, Log, LogId, Run};
use logweir_store::Events;
use parking_lot::Mutex;

use crate::limits::{LENSES_MAX, QUERIES_RUNNING_MAX};
use crate::read::{Cores, Job, Lens};
use crate::tail::Recent;
use crate::{
    DownloadRequest, Error, MailRequest, Result, Scope, SearchRequest, ShowRequest, StatsRequest, Tail,
    TailRequest, WalkRequest, export, mail, search, stats,
};

/// Cheap to clone. Clones share the limit on running queries, and what followers of a log have in common.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    events: Arc<dyn Events>,
    cores: Cores,
    running: AtomicUsize,
    lenses: Mutex<HashMap<LogId, Arc<Lens>>>,
    recent: Mutex<HashMap<Lane, Weak<Recent>>>,
}

/// A place among the running queries.
struct Running<'a>(&'a AtomicUsize);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Engine {
    pub fn new(events: Arc<dyn Events>) -> Engine {
        let (running, lenses, recent) = Default::default();
        Engine(Arc::new(Shared { events, cores: Cores::new(), running, lenses, recent }))
    }

    /// Writes NDJSON: warnings, events, `end`.
    pub fn search(&self, scope: &Scope, request: &SearchRequest, out: &mut dyn Write) -> Result<()> {
        self.run(scope, |job| search::search(job, request, out))
    }

    /// Writes NDJSON: events, `end`. The scope may hold any logs; a position outside them is not found.
    pub fn show(&self, scope: &Scope, request: &ShowRequest, out: &mut dyn Write) -> Result<()> {
        self.run(scope, |job| search::show(job, request, out))
    }

    /// Writes NDJSON: warnings, rows, `end`.
    pub fn stats(&self, scope: &Scope, request: &StatsRequest, out: &mut dyn Write) -> Result<()> {
        self.run(scope, |job| stats::stats(job, request, out))
    }

    /// Writes NDJSON: warnings, journeys, `end`.
    pub fn mail(&self, scope: &Scope, request: &MailRequest, out: &mut dyn Write) -> Result<()> {
        self.run(scope, |job| mail::mail(job, request, out))
    }

    /// Writes raw bytes. `warn` is called only before the first of them.
    pub fn download(
        &self,
        scope: &Scope,
        request: &DownloadRequest,
        warn: &mut dyn FnMut(&str),
        out: &mut dyn Write,
    ) -> Result<()> {
        self.run(scope, |job| export::download(job, request, warn, out))
    }

    /// Writes one JSON object: the fields of recent events, and their format.
    pub fn fields(&self, scope: &Scope, out: &mut dyn Write) -> Result<()> {
        self.run(scope, |job| export::fields(job, out))
    }

    /// Visits every stored event in the range, masked, in arrival order, gap notices and blank lines included.
    /// The events of one call come from one lane. An error from `visit` ends the walk with
    /// [`Error::Cancelled`].
    pub fn walk(
        &self,
        scope: &Scope,
        request: &WalkRequest,
        visit: &mut dyn FnMut(&Log, &Run) -> std::io::Result<()>,
    ) -> Result<()> {
        self.run(scope, |job| export::walk(job, request, visit))
    }

    /// Checks the request and finds where the tail starts. Nothing is written until it is polled.
    pub fn tail(&self, scope: &Scope, request: &TailRequest) -> Result<Tail> {
        // With no query it reads little, and all the readers of a page come back together after a restart.
        match request.q.is_empty() {
            true => Tail::new(self, &self.job(scope)?, request),
            false => self.run(scope, |job| Tail::new(self, job, request)),
        }
    }

    fn run<T>(&self, scope: &Scope, query: impl FnOnce(&Job<'_>) -> Result<T>) -> Result<T> {
        let (others, _running) = (self.0.running.fetch_add(1, Ordering::Relaxed), Running(&self.0.running));
        if others >= QUERIES_RUNNING_MAX {
            return Err(Error::Limit(format!(
                "{QUERIES_RUNNING_MAX} queries are running already; try again shortly"
            )));
        }
        query(&self.job(scope)?)
    }

    pub(crate) fn job<'a>(&'a self, scope: &'a Scope) -> Result<Job<'a>> {
        scope.go_on()?;
        let mut known = self.0.lenses.lock();
        if known.len() > LENSES_MAX.max(scope.logs.len()) {
            known.clear();
        }
        let lens = |log: &Log| match known.get(&log.id).filter(|lens| lens.log == *log) {
            Some(lens) => Ok(lens.clone()),
            None => Ok(known.entry(log.id).insert_entry(Arc::new(Lens::new(log)?)).get().clone()),
        };
        let lenses = scope.logs.iter().map(lens).collect::<Result<_>>()?;
        Ok(Job::new(&*self.0.events, &self.0.cores, scope, lenses))
    }

    /// It lasts while a tail holds it.
    pub(crate) fn recent(&self, lane: Lane) -> Arc<Recent> {
        let mut all = self.0.recent.lock();
        all.get(&lane).and_then(Weak::upgrade).unwrap_or_else(|| {
            let recent = Arc::default();
            all.retain(|_, recent| recent.strong_count() > 0);
            all.insert(lane, Arc::downgrade(&recent));
            recent
        })
    }
}
