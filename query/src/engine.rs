//! The way in: one method for each kind of request.
#![allow(dead_code, unused_variables)]

use std::io::Write;
use std::sync::Arc;

use logweir_model::{Log, Run};
use logweir_store::Events;

use crate::*;

/// Cheap to clone. Clones share the limit on running queries, and what followers of a log have in common.
#[derive(Clone)]
pub struct Engine {
    events: Arc<dyn Events>,
}

fn pending<T>() -> Result<T> {
    Err(Error::Limit("this build cannot read yet".into()))
}

impl Engine {
    pub fn new(events: Arc<dyn Events>) -> Engine {
        Engine { events }
    }

    /// Writes NDJSON: warnings, events, `end`.
    pub fn search(&self, scope: &Scope, request: &SearchRequest, out: &mut dyn Write) -> Result<()> {
        pending()
    }

    /// Writes NDJSON: events, `end`. The scope may hold any logs; a position outside them is not found.
    pub fn show(&self, scope: &Scope, request: &ShowRequest, out: &mut dyn Write) -> Result<()> {
        pending()
    }

    /// Writes NDJSON: warnings, rows, `end`.
    pub fn stats(&self, scope: &Scope, request: &StatsRequest, out: &mut dyn Write) -> Result<()> {
        pending()
    }

    /// Writes NDJSON: warnings, journeys, `end`.
    pub fn mail(&self, scope: &Scope, request: &MailRequest, out: &mut dyn Write) -> Result<()> {
        pending()
    }

    /// Writes raw bytes. `warn` is called only before the first of them.
    pub fn download(
        &self,
        scope: &Scope,
        request: &DownloadRequest,
        warn: &mut dyn FnMut(&str),
        out: &mut dyn Write,
    ) -> Result<()> {
        pending()
    }

    /// Writes one JSON object: the fields of recent events, and their format.
    pub fn fields(&self, scope: &Scope, out: &mut dyn Write) -> Result<()> {
        pending()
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
        pending()
    }

    /// Checks the request and finds where the tail starts. Nothing is written until it is polled.
    pub fn tail(&self, scope: &Scope, request: &TailRequest) -> Result<Tail> {
        pending()
    }
}
