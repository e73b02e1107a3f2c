//! The query language, search, statistics, patterns, mail journeys and tail.
//!
//! An [`Engine`] answers a request within a [`Scope`], the logs that the caller has resolved and authorised. Every
//! call blocks, and gives its results to a [`Sink`] as it finds them. A request is checked before the first result.
//!
//! A query goes through these modules:
//!
//! 1. `language` parses its text, `fields` says what its names stand for, and `range` reads its times.
//! 2. `read/plan.rs` plans it: it rules out parts and runs by their statistics, indexes and filters.
//! 3. The rest of `read` fetches what remains, masks it, and picks the events that match.
//! 4. `search`, `stats`, `patterns`, `contrast`, `mail`, `tail` or `export` orders, counts or joins those.

mod budget;
mod contrast;
mod cursor;
mod describe;
mod engine;
mod error;
mod export;
mod fields;
mod language;
pub mod limits;
mod mail;
mod patterns;
mod range;
mod read;
mod scope;
mod search;
mod sink;
mod stats;
mod tail;

pub use engine::{Engine, OnDamage};
pub use error::{Error, Result};
pub use export::Walk;
pub use language::{arrived_term, is_name, quoted};
pub use patterns::known::{KnownPatterns, NewPattern};
pub use range::resolve_range;
pub use scope::{IsLog, Labels, Scope};
pub use sink::{DifferenceSink, EventSink, JourneySink, PatternSink, RowSink, Sink, TailSink};
pub use stats::window::{Counted, Slices};
pub use tail::{Polled, Tail};
