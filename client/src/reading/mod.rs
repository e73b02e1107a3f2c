//! The commands that read logs.

pub mod answer;
mod download;
mod event;
mod mail;
mod scope;
mod search;
mod stats;
mod tail;

pub use download::Download;
pub use mail::Mail;
pub use scope::{Range, Times, local_zone};
pub use search::{Search, Show};
pub use stats::Stats;
pub use tail::Tail;
