//! The commands that talk to a logweir server, and `parse`, which needs none.
//!
//! Everything here is blocking and single-threaded, so that a command costs little more than its request.
//! Answers go to standard output; notices, progress and errors go to standard error.

mod api;
mod arguments;
mod commands;
mod input;
mod output;
pub mod prompt;
mod reading;
mod server;

pub use arguments::protect_negations;
pub use commands::{Command, run};
pub use server::default_data_folder;
