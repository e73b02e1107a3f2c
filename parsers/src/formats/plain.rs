//! Any text. A line is its own message, and a date and time at its start are its time.

use super::{Format, Keys};
use crate::field::Field;
use crate::sink::FieldSink;

pub static FORMAT: Format =
    Format { keys: Keys::Fixed(&["message"]), weight: |_, _| 0, verbatim: &["message"], ..Format::BASE };

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let scanned = sink.times.scan(text.strip_prefix(b"[").unwrap_or(text));
    sink.stamp = scanned.map(|(stamp, _)| stamp).filter(|stamp| stamp.day != 0);
    sink.text(Field::Message, text);
    true
}
