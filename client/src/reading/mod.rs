//! The commands that read logs.

pub mod answer;
mod contrast;
mod download;
mod event;
mod fields;
mod mail;
mod patterns;
mod rows;
mod scope;
mod search;
mod stats;
mod tail;

pub use contrast::Contrast;
pub use download::Download;
pub use fields::Fields;
pub use mail::Mail;
pub use patterns::Patterns;
pub use scope::{Range, Times, local_zone};
pub use search::{Search, Show};
pub use stats::Stats;
pub use tail::Tail;
