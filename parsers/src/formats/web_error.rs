//! The error logs of nginx and of Apache 2.2 and 2.4.
//!
//! ```text
//! time [level] pid#thread: [*connection] message[, client: address, server: name, request: "..."]...
//! [time] [[module:]level] [pid 1[:tid 2]] [error] [client address] [AH00000:] message[, referer: url]
//! ```

use logweir_model::Boundary;
use memchr::memmem;

use super::{Format, Keys, STRONG, access};
use crate::Level;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{Quoted, cut, is_digits, take_while, word};

pub static FORMAT: Format = Format {
    name: "web-error",
    keys: Keys::Fixed(&[
        "level",
        "message",
        "client",
        "pid",
        "thread",
        "referer",
        "connection",
        "server",
        "host",
        "upstream",
        "request",
        "method",
        "path",
        "query",
        "protocol",
        "module",
        "code",
        "cause",
    ]),
    boundary: Boundary::Dated,
    parse: |text, sink| if text[0] == b'[' { apache(&text[1..], sink) } else { nginx(text, sink) }.is_some(),
    weight: |_, _| STRONG + 1,
    tallied: &["level"],
    verbatim: &["client", "message", "path", "server"],
    ..Format::BASE
};

fn nginx(text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    let (stamp, rest) = sink.times.scan(text)?;
    let (level, rest) = cut(rest.strip_prefix(b" [")?, b']')?;
    let (process, mut rest) = word(rest.strip_prefix(b" ")?);
    let (pid, thread) = cut(process.strip_suffix(b":")?, b'#').filter(|(pid, _)| is_digits(pid))?;
    sink.stamp = Some(stamp);
    sink.level(Level::parse(level)?, level);
    sink.typed(Field::Pid, pid);
    sink.typed(Field::Thread, thread);
    if let [b'*', connection @ ..] = rest {
        sink.typed(Field::Connection, word(connection).0);
        rest = word(connection).1;
    }
    let (message, mut context) = rest.split_at(memmem::find(rest, b", client: ").unwrap_or(rest.len()));
    sink.text(Field::Message, message);
    while let Some((name, [b' ', rest @ ..])) = context.strip_prefix(b", ").and_then(|pair| cut(pair, b':')) {
        let value;
        (value, context) = match rest.strip_prefix(b"\"").and_then(Quoted::scan) {
            Some((string, rest)) => (string.raw, rest),
            None => take_while(rest, |byte| byte != b','),
        };
        match name {
            b"client" => sink.text(Field::Client, value),
            b"server" => sink.text(Field::Server, value),
            b"upstream" => sink.text(Field::Upstream, value),
            b"host" => sink.text(Field::Host, value),
            b"referrer" => sink.text(Field::Referer, value),
            b"request" => {
                sink.text(Field::Request, value);
                access::read_request(value, sink);
            }
            _ => {}
        }
    }
    Some(())
}

fn apache(text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    let (stamp, rest) = sink.times.scan(text)?;
    let (source, mut rest) = cut(rest.strip_prefix(b"] [")?, b']')?;
    let (module, level) = cut(source, b':').unwrap_or((b"", source));
    // `[2024-01-02 03:04:05] [INFO]` is an application's.
    if !text[0].is_ascii_alphabetic() && !rest.starts_with(b" [pid ") {
        return None;
    }
    sink.stamp = Some(stamp);
    sink.level(Level::parse(level)?, level);
    sink.text(Field::Module, module);
    if let Some((process, after)) = rest.strip_prefix(b" [pid ").and_then(|rest| cut(rest, b']')) {
        let (pid, thread) = cut(process, b':').unwrap_or((process, b""));
        sink.typed(Field::Pid, pid);
        sink.typed(Field::Thread, word(thread).1);
        rest = after;
    }
    let mut message = rest.trim_ascii_start();
    if let Some(at) = memmem::find(message, b"[client ").filter(|at| *at == 0 || message[0] == b'(')
        && let Some((client, after)) = cut(&message[at + 8..], b']')
    {
        let cause = message[..at].trim_ascii_end();
        sink.text(Field::Cause, cause.strip_suffix(b":").unwrap_or(cause));
        sink.text(Field::Client, without_port(client));
        message = after.trim_ascii_start();
    }
    if let ([code @ .., b':'], _) = word(message)
        && code.strip_prefix(b"AH").is_some_and(is_digits)
    {
        sink.text(Field::Code, code);
    }
    if let Some(at) = memmem::rfind(message, b", referer: ") {
        sink.text(Field::Referer, &message[at + 11..]);
        message = &message[..at];
    }
    sink.text(Field::Message, message);
    Some(())
}

/// Apache 2.4 adds a port, to IPv6 addresses too and with no brackets.
fn without_port(client: &[u8]) -> &[u8] {
    let address = memchr::memrchr(b':', client).map(|colon| (&client[..colon], &client[colon + 1..]));
    match address {
        Some((address, port)) if is_digits(port) && (port.len() > 4 || address.contains(&b'.')) => address,
        _ => client,
    }
}
