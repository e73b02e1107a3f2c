//! The query language, search, statistics, mail journeys and tail.
//!
//! An [`Engine`] answers a request within a [`Scope`], the logs that the caller has resolved and authorised.
//! Every call blocks and writes its answer as it goes. A request is checked before the first byte is written;
//! after that, the caller ends a failed stream with [`Error::to_json`].

mod budget;
mod cursor;
mod engine;
mod error;
mod export;
mod language;
pub mod limits;
mod mail;
mod output;
mod range;
mod read;
mod request;
mod scope;
mod search;
mod stats;
mod tail;

pub use engine::{Engine, OnDamage};
pub use error::{Error, Result};
pub use request::{
    DownloadRequest, MailRequest, SearchRequest, ShowRequest, StatsRequest, TailRequest, WalkRequest,
};
pub use scope::{Labels, Scope};
pub use tail::{Polled, Tail};
