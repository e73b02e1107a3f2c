//! Why a query was refused, or stopped.

use std::ops::Range;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A request that cannot be used. `at` counts characters of the query.
    #[error("{message}")]
    Invalid { message: String, at: Option<Range<usize>> },
    #[error("{0}")]
    NotFound(String),
    /// Too many queries at once, or one that needs too much memory.
    #[error("{0}")]
    Limit(String),
    #[error(transparent)]
    Store(#[from] logweir_store::Error),
    /// A master failed while its hourly files were being read.
    #[error("{0}")]
    Master(String),
    /// The server's own disk failed.
    #[error("{0}")]
    Disk(String),
    /// The reader went away: the scope was cancelled, or its sink failed.
    #[error("the query was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Error {
        Error::Invalid { message: message.into(), at: None }
    }

    pub(crate) fn at(at: Range<usize>, message: impl Into<String>) -> Error {
        Error::Invalid { message: message.into(), at: Some(at) }
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(self, Error::Store(logweir_store::Error::Gone))
    }
}

impl From<logweir_model::Invalid> for Error {
    fn from(invalid: logweir_model::Invalid) -> Error {
        Error::invalid(invalid.0)
    }
}

/// For the errors of a sink.
impl From<std::io::Error> for Error {
    fn from(_: std::io::Error) -> Error {
        Error::Cancelled
    }
}

/// Refuses a number above its limit.
pub(crate) fn at_most(name: &str, value: usize, max: usize) -> Result<()> {
    match value <= max {
        true => Ok(()),
        false => Err(Error::invalid(format!("{name} is {value}; the most is {max}"))),
    }
}

impl From<logweir_codec::Error> for Error {
    fn from(error: logweir_codec::Error) -> Error {
        Error::Store(error.into())
    }
}
