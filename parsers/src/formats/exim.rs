//! Exim's main log, with the fields and the statuses of `mail`.
//!
//! ```text
//! time [[pid]] id <= sender H=host [address] S=size id=message-id
//! time [[pid]] id => recipient R=router T=transport H=host [address] C="reply"
//! ```

use logweir_model::Boundary;

use super::lines::Lines;
use super::mail::{address, read_next_id, set_status};
use super::{Format, Keys, STRONG, has};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{closing_quote, cut, is_digits, word};

pub static FORMAT: Format = Format {
    name: "exim",
    keys: Keys::Fixed(&[
        "message",
        "id",
        "from",
        "to",
        "orig_to",
        "message_id",
        "client",
        "client_host",
        "user",
        "mta",
        "status",
        "relay",
        "dsn",
        "reply",
        "queued_as",
        "size",
        "nrcpt",
        "delay",
    ]),
    boundary: Boundary::Dated,
    parse: |text, sink| read(text, sink).is_some(),
    weight: |line, parsed| {
        let message = parsed.text(line, "message").unwrap_or_default();
        let is_known = OPENINGS.iter().any(|start| message.starts_with(start.as_bytes()));
        has(line, parsed, "id").max(is_known.into()) * STRONG
    },
    tallied: &["status"],
    indexed: &["id", "from", "to", "message_id", "queued_as"],
    ..Format::BASE
};

/// How Exim opens messages that have no id.
const OPENINGS: [&str; 7] = [
    "Start queue run",
    "End queue run",
    "exim 4.",
    "H=",
    "SMTP connection from ",
    "no host name found ",
    "TLS error on ",
];

/// What a sender chooses, such as a subject, comes after the fields that Exim writes, so the first of each counts.
static PEER: Lines = Lines::new(
    &[
        r"(?:^H=| H=|^\S+ authenticator failed for |^SMTP connection from )(?:(?<client_host>[^ (\[]+) )?(?:\(\S*\) )?\[(?<client>[^\]]+)\]",
    ],
    &[],
);
static ARRIVAL: [Lines; 3] = [
    Lines::new(&[r#"^[^"]* A=[^ :]+:(?<user>\S+)"#], &[]),
    Lines::new(&[r" S=(?<size>\d+)"], &[]),
    Lines::new(&[r#" S=\d+[^"]* id=(?<message_id>\S+)"#], &[]),
];
static RELAY: Lines = Lines::new(&[r" H=(?<relay>\S+ \[[^\]]+\])", r" T=(?<relay>[\w-]+)"], &[]);
static REJECTION: Lines = Lines::new(
    &[
        r" F=<(?<from>[^>]*)>(?: A=\S+)? (?:temporarily )?rejected (?:RCPT <?(?<to>[^>\s]+?)>?|after DATA): (?<reply>.*)",
    ],
    &[],
);

fn read(text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    let (stamp, [b' ', rest @ ..]) = sink.times.scan(text).filter(|_| text.get(4) == Some(&b'-'))? else {
        return None;
    };
    sink.stamp = Some(stamp);
    let message = match word(rest) {
        ([b'[', pid @ .., b']'], message) if is_digits(pid) => {
            sink.typed(Field::Pid, pid);
            message
        }
        _ => rest,
    };
    sink.text(Field::Message, message);
    let report = match word(message) {
        (id, report) if is_id(id) => {
            sink.text(Field::Id, id);
            report
        }
        _ => message,
    };
    match word(report) {
        (b"<=", rest) => read_arrival(rest, sink),
        (b"=>" | b"->" | b">>", rest) => read_delivery(b"sent", rest, sink),
        (b"==", rest) => read_delivery(b"deferred", rest, sink),
        (b"**", rest) => read_delivery(b"bounced", rest, sink),
        (b"*>", rest) => read_delivery(b"discarded", rest, sink),
        _ => {
            PEER.parse(report, sink);
            if REJECTION.parse(report, sink) {
                set_status(b"rejected", sink);
            }
        }
    }
    Some(())
}

/// `1tOaaa-0007oc-5P`, or since Exim 4.97 `1tOaaa-000000007oc-5Pab`.
pub fn is_id(word: &[u8]) -> bool {
    let lengths = || word.split(|byte| *byte == b'-').map(<[u8]>::len);
    (lengths().eq([6, 6, 2]) || lengths().eq([6, 11, 4]))
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
}

/// An address, whose quoted local part may hold spaces, and what follows it.
fn take_address(text: &[u8]) -> (&[u8], &[u8]) {
    let quoted = text.strip_prefix(b"\"").and_then(closing_quote).map_or(0, |end| end + 2);
    text.split_at(quoted + word(&text[quoted..]).0.len())
}

fn read_arrival(text: &[u8], sink: &mut FieldSink<'_>) {
    let (sender, rest) = take_address(text);
    sink.text(Field::From, sender);
    PEER.parse(cut(rest, b'"').map_or(rest, |(before, _)| before), sink);
    ARRIVAL.iter().for_each(|part| _ = part.parse(rest, sink));
}

/// The recipient may be a mailbox, a file or a pipe, with the address that led to it in angle brackets.
fn read_delivery(status: &[u8], text: &[u8], sink: &mut FieldSink<'_>) {
    let (recipient, rest) = take_address(text);
    let recipient = recipient.strip_suffix(b":").unwrap_or(recipient);
    let mut near = rest.split(|byte| *byte == b' ').take_while(|word| !word.contains(&b'='));
    let original =
        near.find(|word| word.starts_with(b"<")).map(|word| address(word.strip_suffix(b":").unwrap_or(word)));
    match original {
        Some(original) if !recipient.contains(&b'@') => sink.text(Field::To, original),
        _ => {
            sink.text(Field::To, recipient);
            sink.text(Field::OrigTo, original.unwrap_or_default());
        }
    }
    set_status(if recipient == b":blackhole" { b"discarded" } else { status }, sink);
    RELAY.parse(rest, sink);
    let after = |mark: &[u8]| {
        memchr::memmem::find(&text[recipient.len()..], mark)
            .map(|at| &text[recipient.len() + at + mark.len()..])
    };
    if status != b"sent" {
        sink.text(Field::Reply, after(b": ").unwrap_or_default());
    } else if let Some(reply) = after(b" C=\"") {
        let reply = &reply[..closing_quote(reply).unwrap_or(reply.len())];
        sink.text(Field::Reply, reply);
        read_next_id(reply, sink);
    }
}
