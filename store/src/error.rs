//! What can go wrong in a store.

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause and, where there is one, the cure.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The store cannot be reached, or has no room. Trying again later may work.
    #[error("{0}")]
    Unavailable(String),
    /// The address or set-up is wrong, or a newer version wrote the data.
    #[error("{0}")]
    Incompatible(String),
    #[error("stored data is damaged: {0}")]
    Corrupt(String),
    /// The part expired or was rewritten while it was being read. List the parts again.
    #[error("the data expired or was reindexed while it was being read; try again")]
    Gone,
}

impl From<logweir_codec::Error> for Error {
    fn from(error: logweir_codec::Error) -> Error {
        Error::Corrupt(error.to_string())
    }
}
