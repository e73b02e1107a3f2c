//! Web servers' access logs: the common and combined formats, and what people add before and after them.
//!
//! ```text
//! [vhost] client[, proxy]... ident user [time] "request" status bytes ["referer" "user agent"] [extra]...
//! ```

use super::logfmt::{Item, take_item};
use super::{Format, Keys, STRONG, WEAK};
use crate::Value;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{closing_quote, cut, find_near, is_digits, take_until, take_while, word};
use crate::time::WrittenTime;

pub static FORMAT: Format = Format {
    name: "access",
    keys: Keys::Named,
    parse,
    // A line that opens with another time is wrapped, by syslog or by a container runtime.
    weight: |event, _| if WrittenTime::scan(event).is_some() { WEAK } else { STRONG },
    tallied: &["status", "method"],
    summed: &["bytes"],
    verbatim: &[
        "client",
        "user",
        "method",
        "path",
        "query",
        "protocol",
        "status",
        "referer",
        "user_agent",
        "vhost",
    ],
    ..Format::BASE
};

const HEAD_BITS: u64 =
    Field::Client.bit() | Field::User.bit() | Field::Vhost.bit() | Field::ForwardedFor.bit();
const TARGET_BITS: u64 = Field::Path.bit() | Field::Query.bit() | Field::Protocol.bit();
/// The extra fields may have any name but the usual ones.
const EXTRA_BITS: u64 = !(USUAL_BITS | Field::Referer.bit() | Field::UserAgent.bit());
const USUAL_BITS: u64 = (HEAD_BITS & !Field::ForwardedFor.bit())
    | TARGET_BITS
    | Field::Method.bit()
    | Field::Status.bit()
    | Field::Bytes.bit();
const TAIL_BITS: u64 = Field::Referer.bit() | Field::UserAgent.bit() | EXTRA_BITS;

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    sink.without_colours(text, |text, sink| read(text, sink).is_some())
}

#[inline]
fn read(text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    let (head, rest) = around_time(text, sink)?;
    if !head.ends_with(b" - -") && head.iter().filter(|byte| **byte == b' ').count() < 2 {
        return None;
    }

    let rest = rest.strip_prefix(b" \"")?;
    let end = closing_quote(rest)?;
    let (status, after) = match &rest[end + 1..] {
        after @ [b' ', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ', ..] => (&after[1..4], &after[5..]),
        after @ [b' ', b'-', b' ', ..] => (&after[1..2], &after[3..]),
        _ => return None,
    };
    let (bytes, tail) = word(after);
    let count = if bytes == b"-" { 0 } else { count(bytes)? };

    if sink.wants_any(HEAD_BITS) {
        read_head(head, sink);
    }
    read_request(&rest[..end], sink);
    read_status(status, sink);
    sink.digits(Field::Bytes, count, bytes);
    if sink.wants_any(TAIL_BITS) {
        read_tail(tail, sink);
    }
    Some(())
}

/// Proxies write `-`, `0` or `-1` when there was no answer, and then there is no status.
#[inline(always)]
pub fn read_status(status: &[u8], sink: &mut FieldSink<'_>) {
    if let [b'1'..=b'9', _, _] = status
        && let Some(number) = count(status)
    {
        sink.note_status(status);
        sink.digits(Field::Status, number, status);
    }
}

/// Reads the time in brackets, and returns what is before and after it.
#[inline]
fn around_time<'a>(text: &'a [u8], sink: &mut FieldSink<'_>) -> Option<(&'a [u8], &'a [u8])> {
    let mut open = 0;
    // An IPv6 address or a user's name may hold a bracket too.
    for _ in 0..4 {
        open += find_near(&text[open..], [b'['])? + 1;
        let Some(head) = text[..open].strip_suffix(b" [") else { continue };
        if let Some((common, [b']', rest @ ..])) = text[open..].split_first_chunk()
            && let Some(stamp) = common_time(common, &mut sink.out.common_time)
        {
            sink.stamp = Some(stamp);
            return Some((head, rest));
        }
        if let Some((stamp, [b']', rest @ ..])) = sink.times.scan(&text[open..]) {
            sink.stamp = Some(stamp);
            return Some((head, rest));
        }
    }
    None
}

/// A busy server writes many lines in one second.
#[inline]
fn common_time(text: &[u8; 26], last: &mut Option<([u8; 26], WrittenTime)>) -> Option<WrittenTime> {
    match last {
        Some((known, stamp)) if known == text => Some(*stamp),
        _ => Some(last.insert((*text, WrittenTime::of_common_log(text)?)).1),
    }
}

#[inline(always)]
pub fn count(digits: &[u8]) -> Option<i64> {
    let add = |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    if (1..=18).contains(&digits.len()) { digits.iter().try_fold(0, add) } else { None }
}

/// Whether `text` has the look of an IPv4 or IPv6 address.
pub fn is_address(text: &[u8]) -> bool {
    let count = |wanted: u8| text.iter().filter(|byte| **byte == wanted).count();
    let is_v4 = text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') && count(b'.') == 3;
    is_v4 || (text.iter().all(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte)) && count(b':') >= 2)
}

/// `192.0.2.1` of `192.0.2.1:80`, and `::1` of `[::1]:80`. A bare IPv6 address has no port that can be told.
#[inline]
pub fn without_port(address: &[u8]) -> &[u8] {
    match (address, cut(address, b':')) {
        ([b'[', rest @ ..], Some(_)) => cut(rest, b']').map_or(address, |(address, _)| address),
        (_, Some((host, port))) if is_digits(port) => host,
        _ => address,
    }
}

/// A word without the quotes, brackets, comma and port around an address.
fn bare_client(word: &[u8]) -> &[u8] {
    let word = word.strip_prefix(b"\"").unwrap_or(word);
    let word = without_port(take_while(word, |byte| !b",\"".contains(&byte)).0);
    word.strip_prefix(b"[").map_or(word, |word| word.strip_suffix(b"]").unwrap_or(word))
}

/// A word, or several that commas join, and what follows.
fn take_list(text: &[u8]) -> (&[u8], &[u8]) {
    let mut end = word(text).0.len();
    while text[..end].ends_with(b",") && end < text.len() {
        end += 1 + word(&text[end + 1..]).0.len();
    }
    (&text[..end], text[end..].trim_ascii_start())
}

/// Without the quotes or brackets around it.
fn unwrapped(list: &[u8]) -> &[u8] {
    match list {
        [b'"', inner @ .., b'"'] | [b'[', inner @ .., b']'] => inner,
        _ => list,
    }
}

#[inline]
fn read_head(head: &[u8], sink: &mut FieldSink<'_>) {
    let is_plain = |client: &&[u8]| find_near(client, *b" \":,").is_none();
    match head.strip_suffix(b" - -").filter(is_plain) {
        Some(client) => sink.present(Field::Client, client),
        None => read_any_head(head, sink),
    }
}

#[inline(never)]
fn read_any_head(head: &[u8], sink: &mut FieldSink<'_>) {
    let (first, rest) = word(head);
    let (second, after_second) = word(rest);
    let is_client = |word: &[u8]| word.ends_with(b",") || is_address(bare_client(word));
    // Apache's `%v:%p` may be an address with a port.
    let is_vhost = !first.ends_with(b",") && !is_address(unwrapped(first));
    let has_vhost = is_vhost && (is_client(second) || after_second.starts_with(b"- ") && !is_client(first));
    if has_vhost {
        sink.present(Field::Vhost, unwrapped(first));
    }
    // A forwarded-for list in the client's place starts with the client itself.
    let (clients, mut rest) = take_list(if has_vhost { rest } else { head });
    sink.present(Field::Client, bare_client(word(clients).0));
    let mut forwarded_for = if clients.contains(&b',') { clients } else { b"" };
    // Before the user come the ident, which is a dash, and any more addresses.
    let mut is_ident = true;
    while let (item, after @ [_, ..]) = take_list(rest)
        && (is_ident || item == b"-" || is_client(word(item).0))
    {
        if forwarded_for.is_empty() && is_client(word(item).0) {
            forwarded_for = item;
        }
        is_ident = false;
        rest = after;
    }
    sink.text(Field::ForwardedFor, unwrapped(forwarded_for));
    if rest != b"\"\"" && !is_ident {
        sink.present(Field::User, rest);
    }
}

/// Splits `GET /a?b HTTP/1.1`. What scanners send in its place stays whole, as `request`.
#[inline(always)]
pub fn read_request(request: &[u8], sink: &mut FieldSink<'_>) {
    let (method, [b' ', target @ ..]) = take_while(request, |byte| byte.is_ascii_uppercase() || byte == b'-')
    else {
        return sink.present(Field::Request, request);
    };
    sink.present(Field::Method, method);
    if sink.wants_any(TARGET_BITS) {
        let protocol_at = target.iter().rev().take(10).position(|byte| *byte == b' ');
        match protocol_at.map(|back| target.split_at(target.len() - back)) {
            Some((target, protocol)) if protocol.starts_with(b"HTTP/") || protocol == b"-" => {
                read_target(&target[..target.len() - 1], sink);
                sink.present(Field::Protocol, protocol);
            }
            _ => read_target(target, sink),
        }
    }
}

#[inline]
pub fn read_target(target: &[u8], sink: &mut FieldSink<'_>) {
    let (path, query) = take_until(target, [b'?']);
    let query = query.get(1..).unwrap_or_default();
    sink.present(Field::Path, path);
    sink.present(Field::Query, query);
}

/// A quoted string and what follows it. One that the line's end cuts short is taken as far as it goes.
#[inline(always)]
fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.strip_prefix(b"\"")?;
    Some(
        closing_quote(text).map_or((text, &[][..]), |end| (&text[..end], text[end + 1..].trim_ascii_start())),
    )
}

fn read_tail(mut tail: &[u8], sink: &mut FieldSink<'_>) {
    for field in [Field::Referer, Field::UserAgent] {
        let Some((text, rest)) = quoted(tail) else { break };
        sink.present(field, text);
        tail = rest;
    }
    if tail.is_empty() || !sink.wants_any(EXTRA_BITS) {
        return;
    }
    if let Some((text, rest)) = quoted(tail)
        && (text == b"-" || is_address(take_while(text, |byte| byte != b',').0))
    {
        sink.present(Field::ForwardedFor, text);
        tail = rest;
    }
    read_extra(tail, sink);
}

/// What follows the known fields. Its `name=value` pairs are fields, and its first decimal is the request time.
pub fn read_extra(extra: &[u8], sink: &mut FieldSink<'_>) {
    sink.present(Field::Extra, extra);
    let mut is_timed = false;
    let mut unread = extra;
    while let Some(item) = next_item(&mut unread) {
        let (name, value) = match item {
            Item::Word([b'"', word @ .., b'"'] | word) if matches!(Value::infer(word), Value::Float(_)) => {
                (&b"rt"[..], word)
            }
            Item::Word(_) | Item::Bare(_, b"" | b"-") => continue,
            Item::Bare(name, value) => (name, value),
            Item::String(name, string, _) => (name, string.raw),
        };
        match name {
            b"rt" | b"request_time" if is_timed => {}
            b"rt" | b"request_time" => {
                is_timed = true;
                sink.typed(Field::RequestTime, value);
            }
            _ if crate::field::bit_of(name) & EXTRA_BITS == 0 => {}
            _ => sink.named(name, Value::infer(value), value),
        }
    }
}

/// Like logfmt's, but nginx joins the values of several upstreams with `, ` and ` : `.
fn next_item<'a>(unread: &mut &'a [u8]) -> Option<Item<'a>> {
    let text = *unread;
    let item;
    (item, *unread) = take_item(text)?;
    let Item::Bare(name, first) = item else { return Some(item) };
    let start = text.len() - unread.len() - first.len();
    loop {
        let value = &text[start..text.len() - unread.len()];
        match take_item(unread) {
            Some((Item::Word(word), rest))
                if word == b":" || value.ends_with(b",") || value.ends_with(b" :") =>
            {
                *unread = rest
            }
            _ => return Some(Item::Bare(name, value)),
        }
    }
}
