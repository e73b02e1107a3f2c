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
    /// The reader went away: the scope was cancelled, or a write failed.
    #[error("the query was cancelled")]
    Cancelled,
}

impl Error {
    /// The HTTP status for an error that came before the first byte.
    pub fn status(&self) -> u16 {
        match self {
            Error::Invalid { .. } | Error::Cancelled => 400,
            Error::NotFound(_) => 404,
            Error::Limit(_) => 429,
            Error::Store(logweir_store::Error::Corrupt(_)) => 500,
            Error::Store(_) | Error::Master(_) | Error::Disk(_) => 503,
        }
    }

    /// The body of a refusal, or the last line of a stream that failed.
    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!({ "error": self.to_string() });
        if let Error::Invalid { at: Some(at), .. } = self {
            json["at"] = serde_json::json!({ "start": at.start, "end": at.end });
        }
        json
    }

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

/// For writing to the reader.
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
