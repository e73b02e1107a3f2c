//! Why a request failed, in words that name the cure, and whether trying again could help.

use std::fmt;

use logweir_api::{ErrorReply, QueryPart};

#[derive(Debug)]
pub enum Failure {
    /// The server answered with an error status.
    Refused { status: u16, message: String },
    /// There was no answer, or only part of one.
    Broken(String),
}

impl Failure {
    pub fn refused(url: &str, status: u16, body: &[u8], query: Option<&str>) -> Failure {
        let message = match (serde_json::from_slice(body), query) {
            (Ok(ErrorReply { error, at: Some(QueryPart { start, end }) }), Some(query)) => {
                let length = query.chars().count();
                let marks = "^".repeat(end.min(length).saturating_sub(start).max(1));
                format!("{error}\n  {query}\n  {}{marks}", " ".repeat(start.min(length)))
            }
            (Ok(ErrorReply { error, .. }), _) => error,
            (Err(_), _) if status == 413 => format!(
                "a proxy before {url} refuses a request of this size (HTTP status 413); raise its limit, which in \
                 nginx is client_max_body_size"
            ),
            (Err(_), _) if (502..=504).contains(&status) => format!(
                "a proxy at {url} gets no answer from logweir (HTTP status {status}); check that the server is running"
            ),
            (Err(_), _) => format!(
                "{url} answered with HTTP status {status}, and not as logweir does; \
                 check the address and any proxy before the server"
            ),
        };
        Failure::Refused { status, message }
    }

    pub fn unreachable(url: &str, error: ureq::Error) -> Failure {
        let cause = error.into_io().to_string();
        let cure = match cause.contains("certificate") {
            true if cause.contains("CaUsedAsEndEntity") => {
                "its certificate is marked as an authority's; give it one made with basicConstraints=CA:FALSE"
            }
            true => {
                "use the name in its certificate, or set LOGWEIR_CA to a PEM file of it or of its authority"
            }
            false => "check that it is running and that the address is right",
        };
        Failure::Broken(format!("no answer from the server at {url}: {cause}; {cure}"))
    }

    pub fn cut(cause: impl fmt::Display) -> Failure {
        Failure::Broken(format!(
            "the answer is incomplete: {cause}; the server or a proxy stopped, or old data expired meanwhile; try again"
        ))
    }

    /// The HTTP status, if `error` is a refusal.
    pub fn status_of(error: &anyhow::Error) -> Option<u16> {
        match error.downcast_ref()? {
            Failure::Refused { status, .. } => Some(*status),
            Failure::Broken(_) => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(error: &anyhow::Error) -> bool {
        error.is::<Failure>() && Failure::status_of(error).is_none_or(|status| status == 429 || status >= 500)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Failure::Refused { message, .. } | Failure::Broken(message)) = self;
        // A server's message may quote log text or a file's name.
        f.write_str(&crate::output::inert_lines(message))
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_error_points_at_characters_not_bytes() {
        let body = br#"{"error":"bad","at":{"start":2,"end":4}}"#;
        assert_eq!(Failure::refused("u", 400, body, Some("é (a")).to_string(), "bad\n  é (a\n    ^^");
    }

    #[test]
    fn only_outages_are_worth_another_try() {
        let is_transient =
            |status| Failure::is_transient(&Failure::refused("u", status, b"<html>", None).into());
        assert_eq!([400, 401, 404, 429, 502, 503].map(is_transient), [false, false, false, true, true, true]);
        assert!(Failure::is_transient(&Failure::cut("reset").into()));
        assert!(!Failure::is_transient(&anyhow::anyhow!("disk full")));
    }
}
