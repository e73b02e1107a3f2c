//! The commands that read logs.

pub mod answer;
mod contrast;
mod download;
mod event;
mod fields;
mod mail;
mod patterns;
mod report;
mod rows;
mod scope;
mod search;
mod stats;
mod supply;
mod tail;

pub use contrast::Contrast;
pub use download::Download;
pub use fields::Fields;
pub use mail::Mail;
pub use patterns::Patterns;

pub use report::{Measures, Shape};
pub use scope::{Range, Selection, Times, local_zone};
pub use search::{Search, Show};
pub use stats::{Printing, Stats};
pub use tail::Tail;
