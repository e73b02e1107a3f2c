//! Why a request failed, as a status and a JSON body.

use std::fmt;
use std::ops::Range;

use axum::http::StatusCode;
use logweir_model::Invalid;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub status: StatusCode,
    /// The cause, then the cure.
    pub message: String,
    /// The faulty part of the query, in characters.
    at: Option<Range<usize>>,
}

macro_rules! kinds {
    ($($name:ident: $status:ident,)*) => {
        $(pub fn $name(message: impl ToString) -> Error {
            Error { status: StatusCode::$status, message: message.to_string(), at: None }
        })*
    };
}

impl Error {
    kinds! {
        invalid: BAD_REQUEST,
        stranger: UNAUTHORIZED,
        forbidden: FORBIDDEN,
        not_found: NOT_FOUND,
        wrong_method: METHOD_NOT_ALLOWED,
        conflict: CONFLICT,
        too_large: PAYLOAD_TOO_LARGE,
        over_limit: TOO_MANY_REQUESTS,
        internal: INTERNAL_SERVER_ERROR,
        away: SERVICE_UNAVAILABLE,
    }

    /// For a handler that panicked. The panic itself is in the server's log.
    pub fn bug() -> Error {
        Error::internal("the server met a bug of its own; its log has the details to report")
    }

    pub fn to_json(&self) -> Value {
        match &self.at {
            Some(at) => json!({ "error": self.message, "at": { "start": at.start, "end": at.end } }),
            None => json!({ "error": self.message }),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Error {
        Error::invalid(invalid)
    }
}

impl From<logweir_query::Error> for Error {
    fn from(error: logweir_query::Error) -> Error {
        let status = StatusCode::from_u16(error.status()).expect("a query's error has a valid status");
        let message = error.to_string();
        let at = if let logweir_query::Error::Invalid { at, .. } = error { at } else { None };
        Error { status, message, at }
    }
}

impl From<logweir_store::Error> for Error {
    fn from(error: logweir_store::Error) -> Error {
        logweir_query::Error::from(error).into()
    }
}

/// Writing the answer, or reading the request, failed: the client went away.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::invalid(format!("the request was cut short: {error}; send it again"))
    }
}

impl From<logweir_catalog::Error> for Error {
    fn from(error: logweir_catalog::Error) -> Error {
        match error {
            logweir_catalog::Error::Invalid(invalid) => invalid.into(),
            logweir_catalog::Error::NotFound(message) => Error::not_found(message),
            logweir_catalog::Error::Conflict(message) => Error::conflict(message),
            logweir_catalog::Error::Store(error) => error.into(),
        }
    }
}

impl From<logweir_cluster::Error> for Error {
    fn from(error: logweir_cluster::Error) -> Error {
        match error {
            logweir_cluster::Error::Refused(message) => Error::invalid(message),
            logweir_cluster::Error::Unavailable(message) => Error::away(message),
        }
    }
}
