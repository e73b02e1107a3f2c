//! Turns what other programs send into the pieces that a master writes. It does no I/O.
//!
//! Each protocol's decoder adds events to a [`Batch`]. A bad event is counted there with its cause, and its neighbours are
//! kept. Only a body that cannot be taken apart at all is an [`Error`].

mod batch;
pub mod bulk;
mod json;
pub mod limits;
pub mod lines;
pub mod loki;
pub mod otlp;
mod protobuf;
#[cfg(test)]
mod samples;
pub mod syslog;
mod unpack;

pub use batch::{Batch, Refused};
pub use unpack::Packing;

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
}

impl From<logweir_model::Invalid> for Error {
    fn from(invalid: logweir_model::Invalid) -> Error {
        Error::Invalid(invalid.0)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Error {
        // It may quote a whole value.
        let cause = error.to_string();
        Error::Invalid(format!("bad JSON: {}", &cause[..cause.floor_char_boundary(300)]))
    }
}
