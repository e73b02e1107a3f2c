//! Archives: a log's events with their origins and times, in one file that any store can take back.
//!
//! [`format`] has the bytes. A [`ArchiveWriter`] turns runs into them and a [`ArchiveReader`] gives them back as stretches.
//! A [`Folder`] holds one archive for each log and each day or month.

mod folder;
pub mod format;
mod period;
mod reader;
#[cfg(test)]
mod samples;
mod writer;

pub use folder::{Folder, Visit};
pub use period::ArchiveEvery;
pub use reader::ArchiveReader;
pub use writer::ArchiveWriter;
