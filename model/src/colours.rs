//! The codes with which programs colour their text for a terminal.

use std::ops::Range;

/// The ranges of `text` that lie between colour codes such as `ESC[1;32m`.
pub fn uncoloured_pieces(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let codes = memchr::memmem::find_iter(text, b"\x1b[").filter_map(|start| {
        let digits =
            text[start + 2..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
        (text.get(start + 2 + digits) == Some(&b'm')).then_some(start..start + digits + 3)
    });
    let mut start = 0;
    codes
        .chain(std::iter::once(text.len()..text.len()))
        .map(move |code| std::mem::replace(&mut start, code.end)..code.start)
}

/// The text without its colour codes.
pub fn uncoloured(text: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    match memchr::memchr(0x1b, text) {
        None => text.into(),
        Some(_) => uncoloured_pieces(text).flat_map(|piece| &text[piece]).copied().collect(),
    }
}
