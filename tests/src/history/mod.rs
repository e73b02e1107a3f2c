//! Histories of writes and rotations with the real logrotate, and what became of their lines.
//!
//! A [`History`] says what happens to one log. A [`Player`] plays many of them side by side, each as a log in a
//! folder of its own, against one server and one agent, and gives a [`Verdict`] for each.

mod folder;
mod notation;
mod player;
mod verdict;

pub use notation::{Compressor, Header, History};
pub use player::{Outage, Pace, Player};
pub use verdict::Verdict;
