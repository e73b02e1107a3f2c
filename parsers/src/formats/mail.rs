//! Postfix and Sendmail, among whatever else writes to the mail log. A line is syslog with more fields.

use memchr::memmem;

use super::{Format, Keys, STRONG, access, exim, syslog};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{cut, find_near, take_until, take_while, word};
use crate::{Parsed, Value};

pub static FORMAT: Format = Format {
    name: "mail",
    keys: Keys::Open(&[
        "level",
        "message",
        "host",
        "program",
        "pid",
        "facility",
        "msgid",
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
    parse,
    weight,
    refines: Some("syslog"),
    tallied: &["status", "program"],
    verbatim: &[
        "id",
        "from",
        "to",
        "orig_to",
        "message_id",
        "queued_as",
        "client",
        "mta",
        "host",
        "program",
        "message",
    ],
    lists: &["to"],
    ..Format::BASE
};

const PROGRAMS: [&str; 14] = [
    "postfix",
    "sendmail",
    "sm-mta",
    "sm-msp",
    "dovecot",
    "amavis",
    "opendkim",
    "opendmarc",
    "policyd",
    "postgrey",
    "spamd",
    "rspamd",
    "imapd",
    "pop3d",
];
/// How Postfix opens messages that name neither a queue id nor a peer.
const OPENINGS: [&str; 17] = [
    "statistics: ",
    "warning: ",
    "fatal: ",
    "proxy-",
    "addr ",
    "cache ",
    "daemon started",
    "terminating on ",
    "reload ",
    "discarding ",
    "connect ",
    "disconnect ",
    "lost connection ",
    "Deleted: ",
    "Requeued: ",
    "Placed on hold: ",
    "Released from hold: ",
];

fn weight(event: &[u8], parsed: &Parsed) -> usize {
    let has = |name| parsed.get(event, name).is_some();
    let is_mail = match parsed.text(event, "program") {
        Some(program) => PROGRAMS.iter().any(|name| memmem::find(program, name.as_bytes()).is_some()),
        None => {
            parsed.time_us().is_none() && (has("client") || has("from") || has("to") || has("message_id"))
        }
    };
    usize::from(is_mail) * STRONG
}

/// Whether a line that has no syslog header is like Postfix's messages.
fn is_bare_message(text: &[u8]) -> bool {
    queue_id(text).is_some()
        || OPENINGS.iter().any(|start| text.starts_with(start.as_bytes()))
        || names_peer(text)
}

/// Whether the first brackets hold an address.
fn names_peer(text: &[u8]) -> bool {
    cut(text, b'[')
        .and_then(|(_, rest)| cut(rest, b']'))
        .is_some_and(|(address, _)| access::is_address(address))
}

fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let message = match syslog::read(text, sink) {
        Some(line) => {
            sink.present(Field::Mta, line.host);
            line.message
        }
        // `journalctl -o cat` leaves out the header.
        None if is_bare_message(text) => {
            syslog::read_message(text, sink);
            text
        }
        None => return false,
    };
    // Solaris puts `[ID 801593 mail.info] ` first.
    let message = message
        .strip_prefix(b"[ID ")
        .and_then(|rest| cut(rest, b']'))
        .map_or(message, |(_, rest)| word(rest).1);
    match queue_id(message.strip_prefix(b"warning: ").unwrap_or(message)) {
        Some((id, rest)) => {
            if id != b"NOQUEUE" {
                sink.text(Field::Id, id);
            }
            read_report(rest, sink);
        }
        None if message.starts_with(b"ruleset=") || message.starts_with(b"proxy-reject: ") => {
            read_report(message, sink)
        }
        None if sink.wants_any(CLIENT_BITS) => {
            // `warning: host[address]: SASL LOGIN authentication failed`
            if let Some(peer) =
                message.strip_prefix(b"warning: ").map(|rest| word(rest).0).filter(|peer| names_peer(peer))
            {
                read_client(peer, sink);
            } else if let Some(at) = memmem::find(&message[..message.len().min(60)], b" from ") {
                read_client(word(&message[at + 6..]).0, sink);
            }
        }
        None => {}
    }
    true
}

const CLIENT_BITS: u64 = Field::Client.bit() | Field::ClientHost.bit();

/// A short id is hexadecimal. A long one, and Sendmail's, mixes letters and digits.
#[inline]
fn queue_id(message: &[u8]) -> Option<(&[u8], &[u8])> {
    let (id, [b':', b' ', rest @ ..]) = take_while(message, |byte| byte.is_ascii_alphanumeric()) else {
        return None;
    };
    is_queue_id(id).then_some((id, rest))
}

#[inline]
fn is_queue_id(id: &[u8]) -> bool {
    id.len() >= 5 && id.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'))
        || (10..=24).contains(&id.len()) && id.iter().any(u8::is_ascii_digit)
        || id == b"NOQUEUE"
}

/// Reads what follows the queue id.
#[inline]
fn read_report(text: &[u8], sink: &mut FieldSink<'_>) {
    match take_while(text, |byte| byte.is_ascii_alphabetic() || byte == b'-' || byte == b'_') {
        // `uid=0 from=<root>`
        (name, [b'=', ..]) => read_pairs(text, name == b"uid", sink),
        (b"Milter", [b':', b' ', rest @ ..]) => {
            let rest = rest.strip_prefix(b"data, ").unwrap_or(rest);
            read_pairs(rest, false, sink)
        }
        (action, [b':', b' ', rest @ ..]) => read_action(action, rest, sink),
        _ => {}
    }
}

/// `reject: RCPT from host[address]: reply; from=<a> to=<b> proto=ESMTP helo=<c>`
fn read_action(action: &[u8], text: &[u8], sink: &mut FieldSink<'_>) {
    let status: &[u8] = match action {
        b"reject" | b"milter-reject" | b"proxy-reject" => b"rejected",
        b"discard" | b"milter-discard" => b"discarded",
        b"hold" | b"milter-hold" => b"held",
        _ => b"",
    };
    set_status(status, sink);
    // The last one counts: what comes before it may quote a header that the sender wrote.
    let envelope = memmem::rfind(text, b"; from=<").or_else(|| memmem::rfind(text, b"; to=<"));
    let (mut reply, pairs) = envelope.map_or((text, &[][..]), |at| (&text[..at], &text[at + 2..]));
    let peers = memmem::find_iter(reply, b" from ").map(|at| word(&reply[at + 6..]));
    if let Some((peer, rest)) = peers.take(4).find(|(peer, _)| peer.contains(&b'[')) {
        read_client(peer, sink);
        reply = if rest.is_empty() { reply } else { rest };
    }
    if !status.is_empty() {
        read_reply(reply, sink);
    }
    read_pairs(pairs, true, sink);
}

/// Reads `name=value, name=value`. In a `spaced` list, a space alone divides them too.
fn read_pairs(mut text: &[u8], spaced: bool, sink: &mut FieldSink<'_>) {
    let mut is_delivery = false;
    let mut dsn = &[][..];
    let mut checked = None;
    while let (name, [b'=', rest @ ..]) = take_until(text, *b"= ") {
        let (value, after) = rest.split_at(value_len(rest, spaced));
        match name {
            b"from" => sink.text(Field::From, address(value)),
            b"to" => {
                is_delivery = true;
                read_recipients(value, sink);
            }
            b"orig_to" => sink.text(Field::OrigTo, address(value)),
            b"message-id" | b"msgid" if value != b"<>" => sink.text(Field::MessageId, address(value)),
            b"client" => read_client(value, sink),
            b"relay" if is_delivery => sink.text(Field::Relay, value),
            b"relay" => read_client(value, sink),
            b"sasl_username" => sink.text(Field::User, value),
            b"size" => sink.typed(Field::Size, value),
            b"nrcpt" | b"nrcpts" => sink.typed(Field::Nrcpt, word(value).0),
            b"delay" if sink.wants(Field::Delay) => read_delay(value, sink),
            b"dsn" => {
                dsn = value;
                sink.text(Field::Dsn, value);
            }
            b"ruleset" if value == b"check_mail" => checked = Some(Field::From),
            b"ruleset" if value == b"check_rcpt" => checked = Some(Field::To),
            b"arg1" => checked.into_iter().for_each(|field| sink.text(field, address(value))),
            // Each of these runs to the end of the line.
            b"status" => return read_status(rest, sink),
            b"stat" => return read_stat(rest, dsn, sink),
            b"reject" => {
                set_status(b"rejected", sink);
                return read_reply(rest, sink);
            }
            _ => {}
        }
        text = take_while(after, |byte| byte == b',' || byte == b' ').1;
    }
}

#[inline]
fn value_len(text: &[u8], spaced: bool) -> usize {
    // A quoted local part may hold anything, so that a sender could otherwise forge the pairs after it.
    let mut at = match text {
        [b'<', b'"', quoted @ ..] => crate::text::closing_quote(quoted).map_or(0, |end| end + 2),
        _ => 0,
    };
    if text.starts_with(b"<") {
        at += find_near(&text[at..], [b'>']).unwrap_or(0);
    }
    while let Some(len) = find_near(&text[at..], [b' ']) {
        at += len;
        if text[..at].ends_with(b",") {
            return at - 1;
        } else if spaced {
            return at;
        }
        at += 1;
    }
    text.len()
}

/// Without its angle brackets. The null sender stays `<>`.
#[inline]
pub fn address(text: &[u8]) -> &[u8] {
    match text {
        [b'<', address @ .., b'>'] if !address.is_empty() => address,
        _ => text,
    }
}

#[inline]
fn read_recipients(list: &[u8], sink: &mut FieldSink<'_>) {
    if !sink.wants(Field::To) {
        return;
    }
    if list.contains(&b',') && !list.starts_with(b"<\"") {
        sink.list(Field::To, list.split(|byte| *byte == b',').map(address), list);
    } else {
        sink.text(Field::To, address(list));
    }
}

/// `host[address]:port`, or Sendmail's `host [IPv6:address] (may be forged)` and `user@localhost`.
fn read_client(text: &[u8], sink: &mut FieldSink<'_>) {
    if sink.wants_any(CLIENT_BITS)
        && let Some((host, rest)) = cut(text, b'[')
        && let Some((address, _)) = cut(rest, b']')
    {
        sink.text(Field::Client, address.strip_prefix(b"IPv6:").unwrap_or(address));
        sink.text(Field::ClientHost, host.trim_ascii_end());
    }
}

/// Seconds, or Sendmail's `1+00:00:15`.
fn read_delay(text: &[u8], sink: &mut FieldSink<'_>) {
    if !text.contains(&b':') {
        return sink.typed(Field::Delay, text);
    }
    let parts = text.rsplit(|byte| b"+:".contains(byte)).zip([1, 60, 3600, 86_400]);
    let seconds = parts.map(|(part, unit)| Some(i64::from(crate::value::parse::<u32>(part)?) * unit));
    if let Some(seconds) = seconds.sum() {
        sink.value(Field::Delay, Value::Int(seconds), text);
    }
}

/// Postfix's `sent (reply)` or `expired, returned to sender`.
#[inline]
fn read_status(text: &[u8], sink: &mut FieldSink<'_>) {
    let (status, rest) = take_while(text, |byte| byte != b' ' && byte != b',');
    set_status(status, sink);
    let reply = match rest {
        [b' ', b'(', reply @ .., b')'] | [b' ', b'(', reply @ ..] | [b',', b' ', reply @ ..] => reply,
        _ => rest.trim_ascii_start(),
    };
    sink.text(Field::Reply, reply);
    if status == b"sent" {
        read_next_id(reply, sink);
    }
}

/// Sendmail's `Sent (reply)`, `Deferred: reply` or `User unknown`, in Postfix's words.
fn read_stat(text: &[u8], dsn: &[u8], sink: &mut FieldSink<'_>) {
    let (status, reply): (&[u8], _) = match (take_while(text, |byte| byte.is_ascii_alphabetic()), dsn) {
        ((b"Sent", [b' ', b'(', reply @ .., b')']), _) => (b"sent", reply),
        ((b"Sent", _), _) => (b"sent", text),
        ((b"Deferred", [b':', b' ', reply @ ..]), _) => (b"deferred", reply),
        ((b"Deferred", _), _) | (_, [b'4', ..]) => (b"deferred", text),
        ((b"queued", _), _) => (b"queued", text),
        ((b"quarantined", _), _) => (b"held", text),
        ((b"discarded", _), _) => (b"discarded", text),
        _ => (b"bounced", text),
    };
    set_status(status, sink);
    sink.text(Field::Reply, reply);
    if status == b"sent" {
        read_next_id(reply, sink);
    }
}

/// The id that the next hop gave the mail.
#[inline]
pub fn read_next_id(reply: &[u8], sink: &mut FieldSink<'_>) {
    if !sink.wants(Field::QueuedAs) {
        return;
    }
    let is_named = |at: &usize| reply[..*at].ends_with(b"ueued") || reply[..*at].ends_with(b"forwarded");
    let mut names = memchr::memrchr_iter(b's', reply).filter_map(|at| at.checked_sub(2));
    let id = match names.find(|at| reply[*at..].starts_with(b" as ") && is_named(at)) {
        Some(at) => take_while(&reply[at + 4..], |byte| byte.is_ascii_alphanumeric()).0,
        None => (reply.strip_suffix(b" Message accepted for delivery"))
            .and_then(|start| start.rsplit(|byte| *byte == b' ').next().filter(|id| is_queue_id(id)))
            .or_else(|| reply.strip_prefix(b"250 OK id=").filter(|id| exim::is_id(id)))
            .unwrap_or_default(),
    };
    sink.text(Field::QueuedAs, id);
}

/// `550 5.1.1 text`
fn read_reply(reply: &[u8], sink: &mut FieldSink<'_>) {
    sink.text(Field::Reply, reply);
    let is_dsn = |word: &&[u8]| matches!(word, [b'2' | b'4' | b'5', b'.', b'0'..=b'9', .., b'0'..=b'9']);
    sink.text(Field::Dsn, reply.split(|byte| *byte == b' ').take(2).find(is_dsn).unwrap_or_default());
}

#[inline]
pub fn set_status(status: &[u8], sink: &mut FieldSink<'_>) {
    if !status.is_empty() {
        sink.note_status(status);
        sink.text(Field::Status, status);
    }
}
