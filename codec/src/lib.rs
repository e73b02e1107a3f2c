//! Events as compressed blocks of columns, and filters of their words.
//!
//! It takes text and the places of fields in that text. It knows no log format, and does no I/O.

pub mod block;
pub mod filter;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a block is damaged")]
    Damaged,
    #[error("a block has codec {0}, which this build does not know")]
    UnknownCodec(u8),
}
