//! What a failed request means: whether to try again, where, and what to tell the operator.

use std::io::ErrorKind;

use hbase_thrift::hbase::{IOError, IllegalArgument};
use thrift::ApplicationErrorKind;

use crate::Error;

const CAUSE_CHARS_MAX: usize = 300;
/// What a gateway with the framed transport accepts unless it is told otherwise.
const FRAME_BYTES_USUAL_MAX: usize = 2 << 20;

#[derive(Debug)]
pub enum Failure {
    /// This gateway is away or silent. Another may do.
    Gateway(String),
    /// HBase answered that it cannot do it now. Waiting may help.
    Busy(String),
    /// The reply passed its bound. Asking for fewer rows may help.
    TooLarge,
    /// Trying again at once cannot help.
    Final(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::Gateway(text) | Failure::Busy(text) => Error::Unavailable(text),
            Failure::TooLarge => Error::Incompatible(
                "a row in HBase is larger than any that logweir writes; give logweir a table prefix of its own".into(),
            ),
            Failure::Final(error) => error,
        }
    }
}

/// The first line of a Java stack trace, without package names.
fn cause(trace: &str) -> String {
    let line = trace.lines().next().unwrap_or_default().replace("org.apache.hadoop.hbase.", "");
    line.chars().filter(|c| !c.is_control()).take(CAUSE_CHARS_MAX).collect()
}

impl Failure {
    pub fn unreachable(gateway: &str, cause: impl std::fmt::Display) -> Failure {
        Failure::Gateway(format!(
            "cannot reach HBase's Thrift gateway at {gateway}: {}; start it with `hbase thrift start`, or correct \
             the address",
            cause.to_string().to_lowercase()
        ))
    }

    /// A request that got no proper reply. `frame_bytes` is its size if it was framed.
    pub fn of_socket(gateway: &str, kind: Option<ErrorKind>, frame_bytes: Option<usize>) -> Failure {
        match kind {
            Some(ErrorKind::FileTooLarge) => Failure::TooLarge,
            Some(ErrorKind::TimedOut | ErrorKind::WouldBlock) => Failure::Gateway(format!(
                "HBase did not answer in time through {gateway}; check that it is running and that its tables \
                 are enabled, or add ?timeout=60s to the address"
            )),
            _ if frame_bytes > Some(FRAME_BYTES_USUAL_MAX) => Failure::Gateway(format!(
                "the gateway at {gateway} hung up on a frame of over 2 MiB; set its \
                 hbase.regionserver.thrift.framed.max_frame_size_in_mb to 16"
            )),
            _ => Failure::Gateway(format!(
                "the connection to HBase's Thrift gateway at {gateway} broke; see the gateway's log"
            )),
        }
    }

    /// An exception that the gateway sent in a whole reply, if `error` is one.
    pub fn of_exception(table: &str, error: &thrift::Error) -> Option<Failure> {
        let exception = match error {
            thrift::Error::User(exception) => exception,
            // Listing regions gives this while one of them has no server, for instance.
            thrift::Error::Application(error) if error.kind == ApplicationErrorKind::InternalError => {
                let cause = cause(&error.message);
                return Some(Failure::Busy(format!("the gateway failed on {table}: {cause}; see its log")));
            }
            _ => return None,
        };
        let (trace, may_pass) = match (exception.downcast_ref(), exception.downcast_ref()) {
            (Some(IOError { message, .. }), _) => (message.as_deref(), true),
            (_, Some(IllegalArgument { message })) => (message.as_deref(), false),
            _ => (None, true),
        };
        let trace = trace.unwrap_or_default();
        let refused = |cure: &str| {
            Failure::Final(Error::Incompatible(format!(
                "HBase refused to use {table}: {}; {cure}",
                cause(trace)
            )))
        };
        Some(if trace.contains("TableNotEnabledException") {
            Failure::Final(Error::Unavailable(format!(
                "table {table} is disabled; run `enable '{table}'` in HBase's shell"
            )))
        } else if trace.contains("AccessDeniedException") {
            refused("grant the gateway's user RWC on logweir's tables")
        } else if trace.contains("NamespaceNotFoundException") {
            refused("run `create_namespace` in HBase's shell")
        } else if trace.contains("NoSuchColumnFamilyException") {
            refused("run `logweir hbase check`")
        } else if trace.contains("hbase.table.sanity.checks") {
            refused("create the table from `logweir hbase schema`, with settings that this HBase supports")
        } else if may_pass || trace.contains("scanner ID is invalid") {
            Failure::Busy(format!("HBase failed on {table}: {}; run `logweir hbase check`", cause(trace)))
        } else {
            refused("see the gateway's log")
        })
    }
}
