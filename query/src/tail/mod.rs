//! Events in arrival order, from the store and then from the masters' hourly files.
#![allow(dead_code, unused_variables)]

use std::io::Write;

use crate::{Error, Result, Scope};

/// What to do after a [`Tail::poll`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polled {
    /// Flush, and poll again at once.
    More,
    /// All is sent. Flush, and poll when a log has news, or after a second.
    Idle,
    /// The `end` line is written. A tail that follows never says this.
    Done,
}

/// One reader's place in some logs.
pub struct Tail {}

impl Tail {
    /// Writes a few megabytes at most, and never waits for new events. Give it a fresh scope each time, so that
    /// new masks, logs and masters apply. The first `live` line is written when the backlog has been sent.
    pub fn poll(&mut self, scope: &Scope, out: &mut dyn Write) -> Result<Polled> {
        Err(Error::Cancelled)
    }

    /// Writes a `live` line with the present cursor. It does no other I/O.
    pub fn heartbeat(&mut self, out: &mut dyn Write) -> Result<()> {
        Err(Error::Cancelled)
    }
}
