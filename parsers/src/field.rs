//! The names of fields, and which of them a caller wants.

macro_rules! fields {
    ($($variant:ident $name:literal)*) => {
        /// A field that a built-in format gives. Each has a bit, so that skipping it costs one test.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub(crate) enum Field { $($variant),* }

        const NAMES: &[&str] = &[$($name),*];
    };
}

fields! {
    Bytes "bytes" Cause "cause" Client "client" ClientHost "client_host" Code "code" Connection "connection" Delay "delay"
    Dsn "dsn" Exception "exception" Extra "extra" Facility "facility"
    ForwardedFor "forwarded_for" From "from" Host "host" Id "id" Level "level" Logger "logger"
    Message "message" MessageId "message_id" Method "method" Module "module" Msgid "msgid" Mta "mta"
    Nrcpt "nrcpt" OrigTo "orig_to" Path "path" Pid "pid" Program "program" Protocol "protocol" Query "query"
    QueuedAs "queued_as" Referer "referer" Relay "relay" Reply "reply" Request "request"
    RequestId "request_id" RequestTime "request_time" Server "server" Service "service" Size "size" SpanId "span_id"
    Status "status" Stream "stream" Thread "thread" To "to" TraceId "trace_id" Upstream "upstream" User "user"
    UserAgent "user_agent" Vhost "vhost"
}

/// Stands for every name that is not a [`Field`].
pub(crate) const OTHER_BIT: u64 = 1 << 63;
const _: () = assert!(NAMES.len() < 63);

impl Field {
    #[inline]
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    #[inline]
    pub const fn bit(self) -> u64 {
        1 << self as u64
    }
}

pub(crate) fn bit_of(name: impl AsRef<[u8]>) -> u64 {
    NAMES.iter().position(|known| known.as_bytes() == name.as_ref()).map_or(OTHER_BIT, |index| 1 << index)
}

#[inline]
pub(crate) fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}

/// A name that is looked for in many events.
#[derive(Clone, Debug)]
pub struct FieldName {
    pub text: String,
    pub(crate) bit: u64,
}

impl FieldName {
    pub fn new(text: &str) -> FieldName {
        FieldName { text: text.into(), bit: bit_of(text) }
    }
}

/// The fields that a caller will read. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub(crate) bits: u64,
    pub(crate) lengths: u64,
    pub(crate) names: Vec<String>,
}

pub(crate) static ALL: Wanted = Wanted { bits: u64::MAX, lengths: u64::MAX, names: Vec::new() };

impl Wanted {
    pub fn new<S: AsRef<str>>(names: &[S]) -> Wanted {
        let names: Vec<String> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let lengths = names.iter().fold(0, |lengths, name| lengths | length_bit(name.as_bytes()));
        Wanted { lengths, bits: names.iter().fold(0, |bits, name| bits | bit_of(name)), names }
    }

    pub fn all() -> Wanted {
        ALL.clone()
    }
}
