//! Hiding secrets in log text.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};

use crate::Invalid;

const REGEX_BYTES_MAX: usize = 1 << 20;
const REPLACEMENT: &[u8] = b"***";

/// A log's `--mask` patterns. They apply to one line at a time, so the result does not depend on where
/// frames were cut, and line ends are never touched.
#[derive(Clone, Debug, Default)]
pub struct Masks(Vec<Regex>);

impl Masks {
    pub fn new(patterns: &[String]) -> Result<Masks, Invalid> {
        let compile = |pattern: &String| {
            let regex = RegexBuilder::new(pattern)
                .size_limit(REGEX_BYTES_MAX)
                .build()
                .map_err(|error| Invalid(format!("bad --mask {pattern:?}: {error}")))?;
            match regex.is_match(b"") {
                true => Err(Invalid(format!("--mask {pattern:?} matches empty text; use + instead of *"))),
                false => Ok(regex),
            }
        };
        patterns.iter().map(compile).collect::<Result<_, _>>().map(Masks)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` with every match replaced by `***`.
    pub fn apply<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(text), |text, regex| hide(regex, &text).map_or(text, Cow::Owned))
    }
}

fn hide(regex: &Regex, text: &[u8]) -> Option<Vec<u8>> {
    let (mut masked, mut copied, mut start) = (Vec::new(), 0, 0);
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let line = &text[start..end];
        for found in
            regex.find_iter(line.strip_suffix(b"\r").unwrap_or(line)).filter(|found| !found.is_empty())
        {
            masked.extend_from_slice(&text[copied..start + found.start()]);
            masked.extend_from_slice(REPLACEMENT);
            copied = start + found.end();
        }
        start = end + 1;
    }
    (copied > 0).then(|| [&masked, &text[copied..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_hidden_line_by_line() {
        let masks = Masks::new(&[r"key=[^ ]+".into(), r"^\d+$".into()]).unwrap();
        assert_eq!(&*masks.apply(b"a key=1\r\n42\nb key=2 c"), b"a ***\r\n***\nb *** c");
        assert!(matches!(masks.apply(b"nothing\n"), Cow::Borrowed(_)));
        assert!(Masks::new(&["a*".into()]).unwrap_err().0.contains("empty"));
    }
}
