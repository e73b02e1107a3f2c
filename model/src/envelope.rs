//! How an event is stored that did not come from a text file: a push, a syslog message, an entry of the journal.
//!
//! Such an event has a time and fields beside its **body**. Stored bytes are all that a reindex or an archive goes by, so
//! both are written in front of the body:
//!
//! ```text
//! ␞1798221600000000 level="error" attempt=3⇥the body, as it was written
//! and more lines of it
//! ```
//!
//! `␞` is the byte 0x1e, which starts an event, and `⇥` is a tab. The time is 16 digits of microseconds, or nothing. A
//! value is a JSON string, or a bare number or boolean. Readers see the body alone as the event's text.
//!
//! Text counts as enveloped only if its source's format starts with [`FORMAT_PREFIX`], so a line of a file cannot hide
//! behind a heading.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

/// The rest of such a format's name says how bodies are parsed.
pub const FORMAT_PREFIX: &str = "sent-";
/// For bodies that may each have another format.
pub const ANY_FORMAT: &str = "sent-auto";
pub const SYSLOG_FORMAT: &str = "sent-syslog";
pub const JOURNAL_FORMAT: &str = "sent-journal";

pub const START: u8 = 0x1e;
pub const TIME_DIGITS: usize = 16;
const TIME_US_END: i64 = 10_i64.pow(TIME_DIGITS as u32);
const NEXT_START: [u8; 2] = [b'\n', START];
const NAME_BYTES_MAX: usize = 200;

#[inline]
pub fn is_format(format: &str) -> bool {
    format.starts_with(FORMAT_PREFIX)
}

/// The length of the first event of non-empty `text`.
#[inline]
pub fn first_len(text: &[u8]) -> usize {
    let mut line_ends = memchr::memchr_iter(b'\n', text).map(|end| end + 1);
    line_ends.find(|&next| text.get(next) == Some(&START)).unwrap_or(text.len())
}

/// The digits of a time, if it has no more than fit.
#[inline]
pub fn time_digits(time_us: i64) -> Option<[u8; TIME_DIGITS]> {
    let mut digits = [b'0'; TIME_DIGITS];
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(Some(time_us).filter(|time_us| (0..TIME_US_END).contains(time_us))?);
    digits[TIME_DIGITS - text.len()..].copy_from_slice(text.as_bytes());
    Some(digits)
}

/// A stored event, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope<'a> {
    time: &'a [u8],
    fields: &'a [u8],
    /// With its last line end.
    pub body: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Text without a heading is all body.
    #[inline]
    pub fn of(event: &'a [u8]) -> Envelope<'a> {
        let split = || {
            let event = event.strip_prefix(&[START])?;
            let tab = memchr(b'\t', event)?;
            let (time, fields) = event[..tab].split_at(memchr(b' ', &event[..tab]).unwrap_or(tab));
            Some(Envelope { time, fields, body: &event[tab + 1..] })
        };
        split().unwrap_or(Envelope { time: b"", fields: b"", body: event })
    }

    #[inline]
    pub fn time_us(&self) -> Option<i64> {
        let add = |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
        <&[u8; TIME_DIGITS]>::try_from(self.time).ok()?.iter().try_fold(0, add)
    }

    /// Each name, and its value as it is written: a string has its quotes.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        let mut unread = self.fields;
        std::iter::from_fn(move || {
            let equals = unread.iter().position(|&byte| byte == b'=')?;
            let (name, rest) = (unread.get(1..equals)?, &unread[equals + 1..]);
            let value;
            (value, unread) = rest.split_at(value_len(rest)?);
            Some((name, value))
        })
    }

    /// Writes the event again. `change` gets each field's name and text, and gives other text for it, if any.
    pub(crate) fn write_changed(
        &self,
        change: impl Fn(&[u8], &[u8]) -> Option<Vec<u8>>,
        body: &[u8],
        out: &mut Vec<u8>,
    ) {
        let mut fields = Fields::default();
        for (name, value) in self.fields() {
            match change(name, &unquoted(value)) {
                Some(text) => fields.text(name, &text),
                None => fields.json(name, value),
            }
        }
        fields.write_event(self.time_us(), body.strip_suffix(b"\n").unwrap_or(body), out);
    }
}

#[inline]
fn value_len(text: &[u8]) -> Option<usize> {
    if text.first() != Some(&b'"') {
        return Some(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
    }
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The text of a value from [`Envelope::fields`].
pub fn unquoted(value: &[u8]) -> Cow<'_, [u8]> {
    match value {
        [b'"', text @ .., b'"'] if text.contains(&b'\\') => {
            serde_json::from_slice::<String>(value).map_or(text.into(), |text| text.into_bytes().into())
        }
        [b'"', text @ .., b'"'] => text.into(),
        bare => bare.into(),
    }
}

/// The fields of an event that is being made.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<u8>);

impl Fields {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The size that they will have.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// See [`Envelope::fields`].
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        Envelope { time: b"", fields: &self.0, body: b"" }.fields()
    }

    pub fn append(&mut self, more: &Fields) {
        self.0.extend_from_slice(&more.0);
    }

    /// Bytes that are not UTF-8 become U+FFFD.
    pub fn text(&mut self, name: &[u8], text: &[u8]) {
        self.name(name);
        serde_json::to_writer(&mut self.0, &String::from_utf8_lossy(text)).expect("memory takes a string");
    }

    /// `value` must be a JSON string with its quotes, a number or a boolean.
    pub fn json(&mut self, name: &[u8], value: &[u8]) {
        self.name(name);
        self.0.extend_from_slice(value);
    }

    /// What would end a name becomes `_`.
    fn name(&mut self, name: &[u8]) {
        let name = String::from_utf8_lossy(if name.is_empty() { b"_" } else { name });
        let name = &name[..name.floor_char_boundary(NAME_BYTES_MAX)];
        self.0.push(b' ');
        self.0.extend(name.bytes().map(|byte| if byte <= b' ' || byte == b'=' { b'_' } else { byte }));
        self.0.push(b'=');
    }

    /// Appends an event with these fields. A line of `body` that would pass for the next event gets a space in front.
    pub fn write_event(&self, time_us: Option<i64>, mut body: &[u8], out: &mut Vec<u8>) {
        out.push(START);
        time_us.and_then(time_digits).inspect(|digits| out.extend_from_slice(digits));
        out.extend_from_slice(&self.0);
        out.push(b'\t');
        while let Some(at) = memchr(START, body).and_then(|_| memmem::find(body, &NEXT_START)) {
            out.extend_from_slice(&body[..=at]);
            out.push(b' ');
            body = &body[at + 1..];
        }
        out.extend_from_slice(body);
        out.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_is_pinned() {
        let mut fields = Fields::default();
        fields.text(b"user name", b"a \"b\"\tc");
        fields.json(b"attempt", b"3");
        let mut text = Vec::new();
        fields.write_event(Some(1_798_221_600_000_001), b"one\n\x1etwo", &mut text);
        Fields::default().write_event(None, b"", &mut text);
        let pinned = "\x1e1798221600000001 user_name=\"a \\\"b\\\"\\tc\" attempt=3\tone\n \x1etwo\n\x1e\t\n";
        assert_eq!(String::from_utf8(text).unwrap(), pinned);
    }

    #[test]
    fn events_read_back_whatever_their_text() {
        let pieces = ["a", " ", "=", "\"", "\\", "\t", "\n", "\r", "x\x1e", "é", "1"];
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut noise =
                || String::from_iter((0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]));
            let events = Vec::from_iter((0..3).map(|_| (noise(), noise(), noise(), noise())));
            let mut text = Vec::new();
            for (name, one, two, body) in &events {
                let mut fields = Fields::default();
                fields.text(name.as_bytes(), one.as_bytes());
                fields.text(b"last", two.as_bytes());
                fields.write_event(Some(seed as i64), body.as_bytes(), &mut text);
            }
            let mut unread = &text[..];
            for (_, one, two, body) in &events {
                let envelope = Envelope::of(unread.split_off(..first_len(unread)).unwrap());
                let values = Vec::from_iter(envelope.fields().map(|(_, value)| unquoted(value)));
                assert_eq!(values, [one.as_bytes(), two.as_bytes()], "seed {seed}");
                assert_eq!(envelope.body, format!("{body}\n").as_bytes(), "seed {seed}");
                assert_eq!(envelope.time_us(), Some(seed as i64));
            }
            assert!(unread.is_empty(), "seed {seed}");
        }
    }
}
