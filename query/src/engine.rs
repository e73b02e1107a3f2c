//! The way in: one method for each kind of request. A request's `log` is for the caller, who makes the scope of it.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, Weak};

use logweir_api::End;
use logweir_api::reading::{
    ContrastRequest, DownloadRequest, FieldList, FieldsRequest, MailRequest, PatternsRequest, SearchRequest,
    ShowRequest, StatsRequest, TailRequest,
};
use logweir_model::{Lane, Log, LogId, Run};
use logweir_store::Events;
use logweir_store::damage::Damage;
use parking_lot::Mutex;

use crate::budget::{Budget, Slots};
use crate::fields::sample;
use crate::limits::{
    CALLER_QUERIES_MAX, CALLER_TAILS_MAX, LIGHT_TAIL_EVENTS_MAX, PREPARED_LOGS_MAX, QUERIES_RUNNING_MAX,
    QUERY_BASE_BYTES, SORT_FILE_BYTES_MAX, TAILS_MAX,
};
use crate::read::{Cores, Job, PreparedLog};
use crate::tail::Recent;
use crate::{
    Counted, DifferenceSink, Error, EventSink, JourneySink, KnownPatterns, NewPattern, PatternSink, Result,
    RowSink, Scope, Slices, Tail, Walk, contrast, export, mail, patterns, search, stats,
};

/// Is told of the damage that a query has met, before the query's answer ends.
pub type OnDamage = Box<dyn Fn(&Damage) + Send + Sync>;

/// Cheap to clone. Clones share their limits, and what followers of a log have in common.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub(crate) struct Shared {
    pub events: Arc<dyn Events>,
    pub cores: Cores,
    pub memory: Arc<Budget>,
    pub sort_files: Arc<Budget>,
    pub queries: Arc<Slots>,
    pub on_damage: OnDamage,
    tails: Arc<Slots>,
    prepared_logs: Mutex<HashMap<LogId, Arc<PreparedLog>>>,
    recent: Mutex<HashMap<Lane, Weak<Recent>>>,
}

impl Engine {
    /// All reading together keeps within `memory_bytes`.
    pub fn new(events: Arc<dyn Events>, memory_bytes: usize, on_damage: OnDamage) -> Engine {
        Engine(Arc::new(Shared {
            events,
            cores: Cores::new(),
            memory: Budget::new(memory_bytes, "memory for reading", ". --read-memory gives a server more"),
            sort_files: Budget::new(
                SORT_FILE_BYTES_MAX,
                "temporary files for sorting",
                ". `download` needs none",
            ),
            queries: Slots::new(QUERIES_RUNNING_MAX, CALLER_QUERIES_MAX, "queries running"),
            tails: Slots::new(TAILS_MAX, CALLER_TAILS_MAX, "open tails"),
            on_damage,
            prepared_logs: Mutex::default(),
            recent: Mutex::default(),
        }))
    }

    /// How much of the memory for reading is taken.
    pub fn held_bytes(&self) -> usize {
        self.0.memory.held_bytes()
    }

    pub fn open_tails(&self) -> usize {
        self.0.tails.taken()
    }

    pub fn search(&self, scope: &Scope, request: &SearchRequest, sink: &mut dyn EventSink) -> Result<End> {
        self.run(scope, |job| search::search(job, request, sink))
    }

    /// The scope may hold any logs; a position outside them is not found.
    pub fn show(&self, scope: &Scope, request: &ShowRequest, sink: &mut dyn EventSink) -> Result<End> {
        self.run(scope, |job| search::show(job, request, sink))
    }

    pub fn stats(&self, scope: &Scope, request: &StatsRequest, sink: &mut dyn RowSink) -> Result<End> {
        self.run(scope, |job| stats::stats(job, request, sink))
    }

    /// For a request that is to be saved. See [`stats::window::check`].
    pub fn check(&self, scope: &Scope, request: &StatsRequest) -> Result<Vec<String>> {
        self.run(scope, |job| stats::window::check(job, request))
    }

    /// The rows of what agents sent in the milliseconds of `window`.
    pub fn count_arrivals(
        &self,
        scope: &Scope,
        request: &StatsRequest,
        slices: &mut Slices,
        window: &[Range<u64>],
    ) -> Result<Counted> {
        self.run(scope, |job| slices.count(job, request, window))
    }

    /// Adds what agents sent in these milliseconds to what is known. If `tells`, it gives what was new.
    pub fn meet_patterns(
        &self,
        scope: &Scope,
        q: &str,
        known: &mut KnownPatterns,
        ms: &Range<u64>,
        tells: bool,
    ) -> Result<Vec<NewPattern>> {
        self.run(scope, |job| known.meet(job, q, ms, tells))
    }

    pub fn patterns(
        &self,
        scope: &Scope,
        request: &PatternsRequest,
        sink: &mut dyn PatternSink,
    ) -> Result<End> {
        self.run(scope, |job| patterns::patterns(job, request, sink))
    }

    pub fn contrast(
        &self,
        scope: &Scope,
        request: &ContrastRequest,
        sink: &mut dyn DifferenceSink,
    ) -> Result<End> {
        self.run(scope, |job| contrast::contrast(job, request, sink))
    }

    pub fn mail(&self, scope: &Scope, request: &MailRequest, sink: &mut dyn JourneySink) -> Result<End> {
        self.run(scope, |job| mail::mail(job, request, sink))
    }

    /// Writes raw bytes. `warn` is called before the first of them, and after the last for damage that was met.
    pub fn download(
        &self,
        scope: &Scope,
        request: &DownloadRequest,
        warn: &mut dyn FnMut(&str),
        out: &mut dyn Write,
    ) -> Result<()> {
        self.run(scope, |job| export::download(job, request, warn, out))
    }

    /// The fields of recent events, and their format.
    pub fn fields(
        &self,
        scope: &Scope,
        request: &FieldsRequest,
        warn: &mut dyn FnMut(&str),
    ) -> Result<FieldList> {
        self.run(scope, |job| sample::fields(job, request, warn))
    }

    /// Visits every stored event in the range, masked, in arrival order, gap notices and blank lines included.
    /// The events of one call come from one lane. An error from `visit` ends the walk with
    /// [`crate::Error::Cancelled`]. `warn` is called as for a download.
    pub fn walk(
        &self,
        scope: &Scope,
        request: &Walk,
        warn: &mut dyn FnMut(&str),
        visit: &mut dyn FnMut(&Log, &Run) -> std::io::Result<()>,
    ) -> Result<()> {
        self.run(scope, |job| export::walk(job, request, warn, visit))
    }

    /// Checks the request and finds where the tail starts. It gives nothing until it is polled.
    pub fn tail(&self, scope: &Scope, request: &TailRequest) -> Result<Tail> {
        let slot = self.0.tails.take(&scope.caller)?;
        // All the readers of a page come back together after a restart, and must not be refused.
        let is_short =
            request.since.is_empty() && request.n.is_none_or(|count| count <= LIGHT_TAIL_EVENTS_MAX);
        match request.q.is_empty() && (is_short || !request.after.is_empty()) {
            true => Tail::new(self, &self.job(scope)?, request, slot),
            false => self.run(scope, |job| Tail::new(self, job, request, slot)),
        }
    }

    fn run<T>(&self, scope: &Scope, query: impl FnOnce(&Job<'_>) -> Result<T>) -> Result<T> {
        let _running = self.0.queries.take(&scope.caller)?;
        let job = self.job(scope)?;
        let _base = job.memory.claim(QUERY_BASE_BYTES)?;
        let answer = query(&job)?;
        match scope.is_overtaken.as_ref().is_some_and(|is_overtaken| is_overtaken()) {
            true => Err(Error::Master(
                "a master failed over meanwhile, so some lines may be here twice; ask again".into(),
            )),
            false => Ok(answer),
        }
    }

    pub(crate) fn job<'a>(&'a self, scope: &'a Scope) -> Result<Job<'a>> {
        scope.go_on()?;
        let mut known = self.0.prepared_logs.lock();
        if known.len() > PREPARED_LOGS_MAX.max(scope.logs.len()) {
            known.clear();
        }
        let prepared = |log: &Log| match known.get(&log.id).filter(|prepared| prepared.log == *log) {
            Some(prepared) => Ok(prepared.clone()),
            None => Ok(known.entry(log.id).insert_entry(Arc::new(PreparedLog::new(log)?)).get().clone()),
        };
        let prepared_logs = scope.logs.iter().map(prepared).collect::<Result<_>>()?;
        Ok(Job::new(&self.0, scope, prepared_logs))
    }

    /// It lasts while a tail holds it.
    pub(crate) fn recent(&self, lane: Lane) -> Arc<Recent> {
        let mut all = self.0.recent.lock();
        all.get(&lane).and_then(Weak::upgrade).unwrap_or_else(|| {
            let recent = Arc::default();
            // Only when the map would grow, so that a tail of many logs does not sweep it for each.
            if all.len() == all.capacity() {
                all.retain(|_, recent| recent.strong_count() > 0);
                let len = all.len();
                all.reserve(len);
            }
            all.insert(lane, Arc::downgrade(&recent));
            recent
        })
    }
}
