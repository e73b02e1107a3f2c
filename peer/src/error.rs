//! Why a master could not do what it was asked.

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause and the cure.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// Asking the same again will not help.
    #[error("{0}")]
    Refused(String),
    /// A master, an agent, the disk or the store is away, or too slow.
    #[error("{0}")]
    Unavailable(String),
}

impl From<logweir_catalog::Error> for Error {
    fn from(error: logweir_catalog::Error) -> Error {
        match error {
            logweir_catalog::Error::Store(error) => error.into(),
            error => Error::Refused(error.to_string()),
        }
    }
}

impl From<logweir_store::Error> for Error {
    fn from(error: logweir_store::Error) -> Error {
        Error::Unavailable(error.to_string())
    }
}
