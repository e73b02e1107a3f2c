//! Reading a file in its own encoding, and choosing how much of it makes a frame.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use crate::{Invalid, Splitter};

/// The most source bytes in a frame, and so in an event. A longer event goes on in a flagged one.
pub const FRAME_SOURCE_BYTES_MAX: usize = 512 << 10;
const CHARACTER_BYTES_MAX: usize = 4;
const ESCAPE: u8 = 0x1b;

/// Turns a file's bytes into UTF-8. A UTF-8 file passes untouched, bad bytes included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoder(&'static Encoding);

/// How much of a buffer may be given up, although it is not known to be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flush {
    /// Complete events only.
    Nothing,
    /// Also a last event that may be unfinished, up to its last line end. A container's partial line is known
    /// to be unfinished: it is kept back, with all that follows its first piece.
    Lines,
    /// Everything, also a partial line and a last line that has no end.
    All,
}

/// The start of a buffer, ready to be a frame.
#[derive(Debug, PartialEq, Eq)]
pub struct Cut<'a> {
    /// How many source bytes it took. Zero: wait for more.
    pub len: usize,
    pub text: Cow<'a, [u8]>,
    /// The next frame goes on with the same event.
    pub unfinished: bool,
}

impl Decoder {
    /// `label` is the log's `--encoding`. A byte order mark at the start of `head` wins over it.
    pub fn new(label: Option<&str>, head: &[u8]) -> Result<Decoder, Invalid> {
        let named = label.map_or(Ok(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Invalid(format!(
                    "unknown --encoding {label:?}; use a name such as utf-16le, latin1 or shift_jis"
                ))
            })
        })?;
        Ok(Decoder(Encoding::for_bom(head).map_or(named, |(encoding, _)| encoding)))
    }

    pub fn is_utf16(self) -> bool {
        self.0 == UTF_16LE || self.0 == UTF_16BE
    }

    /// Decodes whole lines.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self.0 == UTF_8 {
            return Cow::Borrowed(bytes);
        }
        Cow::Owned(self.0.decode_with_bom_removal(bytes).0.into_owned().into_bytes())
    }

    /// Where each line of `bytes` ends.
    fn line_ends(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        memchr::memchr_iter(b'\n', bytes).filter_map(move |at| match self.0 {
            encoding if encoding == UTF_16LE => {
                (at % 2 == 0 && bytes.get(at + 1) == Some(&0)).then_some(at + 2)
            }
            encoding if encoding == UTF_16BE => (at % 2 == 1 && bytes[at - 1] == 0).then_some(at + 1),
            _ => Some(at + 1),
        })
    }

    /// Cuts a frame from `bytes`, which start at an event and hold at most [`FRAME_SOURCE_BYTES_MAX`].
    pub fn cut<'a>(self, bytes: &'a [u8], splitter: &Splitter, flush: Flush) -> Cut<'a> {
        let full = bytes.len() >= FRAME_SOURCE_BYTES_MAX;
        let lines_len = self.line_ends(bytes).next_back().unwrap_or(0);
        let lines = &bytes[..lines_len];
        let closed_len = || self.source_len(lines, |text| splitter.closed_len(text));
        let (len, unfinished) = match flush {
            Flush::All if !full => (bytes.len(), lines_len < bytes.len()),
            Flush::Lines if !full => (closed_len(), false),
            _ => match self.source_len(lines, |text| splitter.complete_len(text)) {
                0 if full && lines_len > 0 => match closed_len() {
                    0 => (lines_len, true),
                    len => (len, true),
                },
                0 if full => (self.whole_characters(bytes), true),
                len => (len, false),
            },
        };
        Cut { len, text: self.decode(&bytes[..len]), unfinished }
    }

    /// How many bytes of `lines` make the prefix that `text_len` chooses from their decoded text.
    fn source_len(self, lines: &[u8], text_len: impl Fn(&[u8]) -> usize) -> usize {
        match self.decode(lines) {
            Cow::Borrowed(text) => text_len(text),
            Cow::Owned(text) => {
                let held_lines = memchr::memchr_iter(b'\n', &text[text_len(&text)..]).count();
                self.line_ends(lines).nth_back(held_lines).unwrap_or(0)
            }
        }
    }

    /// The length of `bytes` without a last character that may be incomplete.
    fn whole_characters(self, bytes: &[u8]) -> usize {
        let tail = bytes.len() - CHARACTER_BYTES_MAX;
        let len = if self.is_utf16() {
            let end = bytes.len() & !1;
            let high_byte = bytes[end - if self.0 == UTF_16LE { 1 } else { 2 }];
            Some(if (0xd8..0xdc).contains(&high_byte) { end - 2 } else { end })
        } else if self.0 == UTF_8 {
            bytes[tail..].iter().rposition(|byte| byte & 0xc0 != 0x80).map(|at| tail + at)
        } else {
            self.whole_legacy_characters(bytes)
        };
        len.unwrap_or(bytes.len())
    }

    fn whole_legacy_characters(self, bytes: &[u8]) -> Option<usize> {
        // An escape sequence says what the bytes after it mean, so it must start the next frame.
        if self.0 == ISO_2022_JP {
            return memchr::memrchr(ESCAPE, bytes).filter(|&at| at > 0);
        }
        // Where a character starts can only be told by reading forwards. No byte below '0' is part of a longer one.
        let start = bytes.iter().rposition(|&byte| byte < b'0').map_or(0, |at| at + 1);
        let is_whole =
            |&end: &usize| !self.0.decode_without_bom_handling(&bytes[start..end]).0.ends_with('\u{fffd}');
        (start..=bytes.len()).rev().take(CHARACTER_BYTES_MAX).find(is_whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(label: Option<&str>, bytes: &[u8], flush: Flush) -> (usize, String, bool) {
        let cut = Decoder::new(label, bytes).unwrap().cut(bytes, &Splitter::default(), flush);
        (cut.len, String::from_utf8(cut.text.into_owned()).unwrap(), cut.unfinished)
    }

    #[test]
    fn a_partial_line_waits_for_its_newline() {
        assert_eq!(cut(None, b"one\ntw", Flush::Nothing), (4, "one\n".into(), false));
        assert_eq!(cut(None, b"tw", Flush::Lines), (0, String::new(), false));
        assert_eq!(cut(None, b"tw", Flush::All), (2, "tw".into(), true));
    }

    #[test]
    fn a_containers_partial_line_is_given_up_only_with_everything() {
        let (whole, open) = ("t stdout F a\n", "t stdout P b\nt stderr F c\n");
        let splitters = [
            Splitter::new(crate::Boundary::Container, None).unwrap(),
            Splitter::new(crate::Boundary::Line, Some("^never")).unwrap(),
            Splitter::cautious(),
        ];
        let text = [whole, open].concat();
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for splitter in &splitters {
            for (label, bytes) in [(None, text.as_bytes()), (Some("utf-16le"), &utf16)] {
                let decoder = Decoder::new(label, b"").unwrap();
                assert_eq!(decoder.cut(bytes, splitter, Flush::Lines).text, whole.as_bytes());
                assert_eq!(decoder.cut(bytes, splitter, Flush::All).text, text.as_bytes());
            }
        }
        assert_eq!(cut(None, text.as_bytes(), Flush::Lines).1, text);
    }

    #[test]
    fn other_encodings_are_cut_at_their_own_line_ends() {
        // U+010A holds the byte of a line feed.
        let utf16: Vec<u8> = "\u{feff}a\u{10a}\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(cut(None, &utf16, Flush::Nothing), (8, "a\u{10a}\n".into(), false));
        assert_eq!(cut(Some("latin1"), b"caf\xe9\nx", Flush::Nothing), (5, "café\n".into(), false));
        assert!(Decoder::new(Some("klingon"), b"").is_err());
    }

    #[test]
    fn a_long_line_without_spaces_is_split_between_characters_in_legacy_encodings() {
        let words = [
            ("gb18030", "注😀"),
            ("shift_jis", "注"),
            ("euc-kr", "한"),
            ("big5", "注"),
            ("iso-2022-jp", "注文a"),
        ];
        for ((label, word), prefix) in words.into_iter().flat_map(|word| [(word, ""), (word, "x")]) {
            let decoder = Decoder::new(Some(label), b"").unwrap();
            let word = decoder.0.encode(word).0;
            let bytes = [prefix.as_bytes(), &word.repeat(FRAME_SOURCE_BYTES_MAX / word.len() + 1)].concat();
            let cut = decoder.cut(&bytes[..FRAME_SOURCE_BYTES_MAX], &Splitter::default(), Flush::Nothing);
            assert!(
                [cut.text, decoder.decode(&bytes[cut.len..])].concat() == *decoder.decode(&bytes),
                "{label} {prefix}"
            );
        }
    }

    #[test]
    fn a_line_too_long_for_a_frame_is_split_between_characters() {
        let line = "€".repeat(FRAME_SOURCE_BYTES_MAX);
        let (len, text, unfinished) = cut(None, &line.as_bytes()[..FRAME_SOURCE_BYTES_MAX], Flush::Nothing);
        assert!(unfinished && len > FRAME_SOURCE_BYTES_MAX - 4 && text.len() == len);
    }
}
