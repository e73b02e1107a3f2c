//! Why a request failed, as a status and a JSON body.

use std::fmt;

use axum::http::StatusCode;
use logweir_api::{ErrorReply, QueryPart};
use logweir_model::Invalid;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub status: StatusCode,
    /// The cause, then the cure.
    pub message: String,
    at: Option<QueryPart>,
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
        unauthorized: UNAUTHORIZED,
        forbidden: FORBIDDEN,
        not_found: NOT_FOUND,
        wrong_method: METHOD_NOT_ALLOWED,
        conflict: CONFLICT,
        too_large: PAYLOAD_TOO_LARGE,
        unsupported: UNSUPPORTED_MEDIA_TYPE,
        unprocessable: UNPROCESSABLE_ENTITY,
        over_limit: TOO_MANY_REQUESTS,
        internal: INTERNAL_SERVER_ERROR,
        unavailable: SERVICE_UNAVAILABLE,
    }

    /// For a handler that panicked. The panic itself is in the server's log.
    pub fn bug() -> Error {
        Error::internal("the server met a bug of its own; its log has the details to report")
    }

    pub fn to_reply(&self) -> ErrorReply {
        ErrorReply { error: self.message.clone(), at: self.at }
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

impl From<logweir_intake::Error> for Error {
    fn from(error: logweir_intake::Error) -> Error {
        match error {
            logweir_intake::Error::Invalid(message) => Error::invalid(message),
            logweir_intake::Error::TooLarge(message) => Error::too_large(message),
        }
    }
}

impl From<logweir_query::Error> for Error {
    fn from(error: logweir_query::Error) -> Error {
        use logweir_query::Error as Query;
        match &error {
            Query::Invalid { at, .. } => {
                let at = at.as_ref().map(|at| QueryPart { start: at.start, end: at.end });
                Error { at, ..Error::invalid(error) }
            }
            Query::Cancelled => Error::invalid(error),
            Query::NotFound(_) => Error::not_found(error),
            Query::Limit(_) => Error::over_limit(error),
            Query::Store(logweir_store::Error::Corrupt(_)) => Error::internal(error),
            Query::Store(_) | Query::Master(_) | Query::Disk(_) => Error::unavailable(error),
        }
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

impl From<logweir_peer::Error> for Error {
    fn from(error: logweir_peer::Error) -> Error {
        match error {
            logweir_peer::Error::Refused(message) => Error::invalid(message),
            logweir_peer::Error::Unavailable(message) => Error::unavailable(message),
        }
    }
}
