//! What the targets share: rules, encodings, text that looks like logs, and ways to spoil valid bytes.

use std::sync::LazyLock;

use logweir_codec::block::{Encoder, FieldValue};
use logweir_model::{Boundary, Event, Flags, Origin, Run, Source, Splitter, Stamp};

/// A fuzzer would take long to find these by itself. The byte `0x80 + N` of an input stands for the Nth.
const FRAGMENTS: &[&str] = &[
    "\n",
    "\r\n",
    "\u{feff}",
    "\x1b[31m",
    "2024-01-02 03:04:05,678 ",
    "Jan  2 03:04:05 host a[1]: ",
    "<14>",
    "ERROR ",
    "WARN ",
    "SEVERE: ",
    "\tat a.B.c(B.java:1)\n",
    "\t... 3 more\n",
    "Caused by: ",
    "java.io.IOException",
    "KeyError: ",
    "Exception in thread \"",
    "Traceback (most recent call last):\n",
    "---\n",
    "uniq: 1\n",
    "::1 - - [02/Jan/2024:03:04:05 +0000] \"GET / HTTP/1.1\" 200 1",
    "2024-01-02T03:04:05Z stdout P ",
    "2024-01-02T03:04:05Z stdout F ",
    "2024-01-02T03:04:06Z stderr P ",
    "2024-01-02T03:04:06Z stderr F ",
    "{\"log\":\"",
    "\\n",
    "\",\"stream\":\"stdout\",\"time\":\"2024-01-02T03:04:05Z\"}\n",
    "\",\"stream\":\"stderr\",\"time\":\"2024-01-02T03:04:06Z\"}\n",
    "{\"level\":\"error\",\"msg\":\"",
];

/// One of each kind of decoder: UTF-8, UTF-16, single bytes, several bytes, and escape sequences.
pub const ENCODINGS: [&str; 12] = [
    "utf-8",
    "utf-16le",
    "utf-16be",
    "latin1",
    "koi8-r",
    "x-user-defined",
    "shift_jis",
    "euc-jp",
    "euc-kr",
    "gb18030",
    "big5",
    "iso-2022-jp",
];

pub const MULTILINE_START: &str = r"ERROR|^>";

/// The built-in rules, and one `--multiline-start`.
pub static SPLITTERS: LazyLock<Vec<Splitter>> = LazyLock::new(|| {
    let built_in = Boundary::ALL.into_iter().map(|boundary| Splitter::new(boundary, None).unwrap());
    built_in.chain(Splitter::new(Boundary::Line, Some(MULTILINE_START))).collect()
});

pub fn log_text(input: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in input {
        match byte.checked_sub(0x80).and_then(|index| FRAGMENTS.get(usize::from(index))) {
            Some(fragment) => text.extend_from_slice(fragment.as_bytes()),
            None => text.push(byte),
        }
    }
    text
}

pub fn choose<T>(items: &[T], byte: u8) -> &T {
    &items[usize::from(byte) % items.len()]
}

/// Spoils valid bytes, which gets much further into a reader than noise does. Every four bytes of `script` are one
/// edit: a place, a kind and a value.
pub fn edit(bytes: &mut Vec<u8>, script: &[u8]) {
    const EDGES: [&[u8]; 8] = [
        b"0",
        b"-1",
        b"4294967295",
        b"9223372036854775807",
        b"18446744073709551615",
        b"null",
        b"\xff\xff\xff\xff\x0f",
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    ];
    for &[low, high, kind, value] in script.as_chunks().0 {
        let Some(at) = usize::from(u16::from_le_bytes([low, high])).checked_rem(bytes.len()) else { return };
        let digits = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        match kind % 5 {
            0 => bytes[at] = value,
            1 => bytes.insert(at, value),
            2 => drop(bytes.drain(at..bytes.len().min(at + 1 + usize::from(value)))),
            3 => drop(bytes.splice(at..at + digits.max(1), choose(&EDGES, value).iter().copied())),
            _ => bytes[at] = bytes[at].wrapping_add(value),
        }
    }
}

/// Access lines and application lines, in turns of `turn`.
pub fn sample_text(lines: usize, turn: usize) -> String {
    let line = |at: usize| match at / turn % 2 {
        0 => format!(
            "10.0.{}.{at} - - [02/Jan/2024:03:04:{:02} +0000] \"GET /a/{}?b={at} HTTP/1.1\" {} {} \"-\" \"curl\"\n",
            at % 3,
            at % 60,
            at % 5,
            [200, 404, 500][at % 3],
            at * 37
        ),
        _ => format!(
            "2024-01-02 03:04:{:02},{at:03} ERROR a.B - user u{} took {at} ms id={at:08x}\n",
            at % 60,
            at % 4
        ),
    };
    (0..lines).map(line).collect()
}

/// An event for each line.
pub fn run_of(text: &[u8]) -> Run {
    let origin = Origin { agent: "web1".into(), path: "/a".into() };
    let source = Source { origin, format: "access".into(), zone: "UTC".into() };
    let (mut run, mut end) = (Run { sources: vec![source], text: text.into(), ..Run::default() }, 0);
    for (at, line) in text.split_inclusive(|&byte| byte == b'\n').enumerate() {
        end += line.len() as u32;
        let (stamp, time_us) =
            (Stamp::at(1000).plus(at as u32), 1_704_164_640_000_000 + at as i64 * 1_000_000);
        run.events.push(Event { end, source: 0, flags: Flags::default(), stamp, time_us });
    }
    run
}

/// Of each event, the second and the fourth word are the fields `a` and `b`, and some bytes across them are `c`.
pub fn encoder_of(run: &Run) -> Encoder {
    let mut encoder = Encoder::default();
    for (index, event) in run.events.iter().enumerate() {
        let text = run.bytes(index);
        let spaces = Vec::from_iter((0..text.len()).filter(|&at| text[at] == b' '));
        for (name, around) in [b"a", b"b"].into_iter().zip(spaces.as_chunks::<2>().0) {
            encoder.field(name, FieldValue::At(around[0] + 1..around[1]));
        }
        encoder.field(b"c", FieldValue::Prose(text.len().min(9)..text.len().min(20)));
        encoder.push(text, event.time_us);
    }
    encoder
}
