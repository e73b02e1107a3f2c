//! What the targets share: rules, encodings, and text that looks like logs.

use std::sync::LazyLock;

use logweir_model::{Boundary, Splitter};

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
