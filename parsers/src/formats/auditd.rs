//! Linux's audit log, raw or enriched. Each record is an event, and those of one action share a `serial`.
//!
//! ```text
//! [node=host ]type=USER_LOGIN msg=audit(seconds:serial): pid=19 msg='op=login res=failed'␝UID="root"
//! ```

use super::logfmt::{Item, items};
use super::{Format, Keys, STRONG};
use crate::Value;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{cut, word};

pub static FORMAT: Format = Format {
    name: "auditd",
    keys: Keys::Named,
    parse: |text, sink| read(text, sink).is_some(),
    // It is logfmt too.
    weight: |_, _| STRONG + 1,
    tallied: &["type"],
    ..Format::BASE
};

/// Comes before the names that `log_format = ENRICHED` adds.
const GROUP_SEPARATOR: u8 = 0x1d;

fn read(mut text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    if let Some(rest) = text.strip_prefix(b"node=") {
        sink.text(Field::Host, word(rest).0);
        text = word(rest).1;
    }
    let (kind, rest) = word(text.strip_prefix(b"type=")?);
    let (time, rest) = cut(rest.strip_prefix(b"msg=audit(")?, b':')?;
    let (serial, rest) = cut(rest, b')')?;
    sink.stamp = sink.times.of_value(time);
    sink.named(b"type", Value::Text(kind), kind);
    sink.named(b"serial", Value::infer(serial), serial);
    // A value that a user could fill with quotes or spaces is written in hexadecimal, so these cuts are safe.
    for group in rest.strip_prefix(b":")?.split(|byte| matches!(*byte, b'\'' | GROUP_SEPARATOR)) {
        items(group).for_each(|item| read_item(item, sink));
    }
    sink.out.filler = Some(b"?");
    Some(())
}

fn read_item(item: Item<'_>, sink: &mut FieldSink<'_>) {
    let (name, text, value) = match item {
        Item::Word(_) | Item::Bare(_, b"" | b"?" | b"(none)" | b"(null)") => return,
        Item::Bare(name, text) => (name, text, Value::infer(text)),
        Item::String(name, string, _) => (name, string.raw, Value::Text(string.raw)),
    };
    sink.named(name, value, text);
    match name {
        b"addr" => sink.text(Field::Client, text),
        b"acct" | b"AUID" if text != b"unset" => sink.text(Field::User, text),
        _ => {}
    }
}
