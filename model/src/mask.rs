//! Hiding secrets in log text.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::Invalid;
use crate::envelope::{self, Envelope};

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
            if regex_syntax::parse(pattern).is_ok_and(|hir| reaches_across_lines(&hir)) {
                return Err(Invalid(format!(
                    "--mask {pattern:?} reaches across lines, but a mask sees one line at a time; give a pattern \
                     for each kind of line"
                )));
            }
            match regex.is_match(b"") {
                true => Err(Invalid(format!("--mask {pattern:?} matches empty text; use + instead of *"))),
                false => Ok(regex),
            }
        };
        let firsts = patterns.iter().enumerate().filter(|(at, pattern)| !patterns[..*at].contains(pattern));
        firsts.map(|(_, pattern)| compile(pattern)).collect::<Result<_, _>>().map(Masks)
    }

    /// The masks that text still needs when it has had those in `applied`. A mask must not run twice: `^[^,]+,` would
    /// take one more field each time.
    pub fn without(&self, applied: &[String]) -> Masks {
        let is_new = |regex: &&Regex| !applied.iter().any(|pattern| pattern == regex.as_str());
        Masks(self.0.iter().filter(is_new).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` with every match replaced by `***`.
    pub fn apply<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(text), |text, regex| hide(regex, &text).map_or(text, Cow::Owned))
    }

    /// The same for whole events of a source with this format. Envelopes stay well formed.
    pub fn apply_in<'a>(&self, format: &str, mut text: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_empty() || !envelope::is_format(format) {
            return self.apply(text);
        }
        let mut masked = Vec::with_capacity(text.len());
        while let Some(event) = text.split_off(..envelope::first_len(text)).filter(|event| !event.is_empty())
        {
            let envelope = Envelope::of(event);
            let hide = |name: &[u8], value: &[u8]| self.of_field(name, value);
            envelope.write_changed(hide, &self.apply(envelope.body), &mut masked);
        }
        masked.into()
    }

    /// What becomes of a field's or a label's value, if a mask matches it, or matches it with its name as logfmt or JSON
    /// would write them.
    pub fn of_field(&self, name: &[u8], value: &[u8]) -> Option<Vec<u8>> {
        const PAIRS: [[&[u8]; 3]; 3] =
            [[b"", b"=", b""], [b"\"", b"\":\"", b"\""], [b"\"", b"\": \"", b"\""]];
        let hide_one = |value: &[u8], regex: &Regex| {
            let hide_pair = |[before, between, after]: [&[u8]; 3]| {
                let start = [before, name, between].concat();
                let pair = hide(regex, &[&start, value, after].concat())?;
                let kept = pair.strip_prefix(&start[..]).and_then(|rest| rest.strip_suffix(after));
                Some(kept.unwrap_or(REPLACEMENT).to_vec())
            };
            // Only a mask that spells a quote is meant for JSON.
            let pairs = if regex.as_str().contains('"') { &PAIRS[..] } else { &PAIRS[..1] };
            hide(regex, value).or_else(|| pairs.iter().copied().find_map(hide_pair))
        };
        self.0
            .iter()
            .fold(None, |hidden, regex| hide_one(hidden.as_deref().unwrap_or(value), regex).or(hidden))
    }
}

/// Whether a pattern has `\n`, `(?s).` or `[\s\S]`. It would hide nothing, and nobody would know.
fn reaches_across_lines(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Class(Class::Unicode(class)) => {
            matches!(class.ranges(), [all] if (all.start(), all.end()) == ('\0', char::MAX))
        }
        kind => kind.subs().iter().any(reaches_across_lines),
    }
}

fn hide(regex: &Regex, text: &[u8]) -> Option<Vec<u8>> {
    let mut masked = Vec::new();
    let mut copied = 0;
    let mut start = 0;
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

    #[test]
    fn an_envelope_keeps_its_time_and_its_form() {
        let masks = Masks::new(&[r"\d{6,}".into(), r"^\w+:".into(), r"key=\S+".into()]).unwrap();
        let event = "\x1e1798221600000000 card=41111111 key=\"a\\\"b\" n=1\tann: key=2\n";
        let masked = masks.apply_in(envelope::ANY_FORMAT, event.as_bytes());
        assert_eq!(&*masked, b"\x1e1798221600000000 card=\"***\" key=\"***\" n=1\t*** ***\n");
    }

    #[test]
    fn a_mask_for_json_hides_a_field() {
        let masks = Masks::new(&[r#""token": ?"[^"]*""#.into()]).unwrap();
        assert_eq!(
            [&b"token"[..], b"other"].map(|name| masks.of_field(name, b"s3")),
            [Some(b"***".to_vec()), None]
        );
    }

    #[test]
    fn a_mask_that_was_applied_is_left_out() {
        let patterns = ["^[^,]+,".into(), "EUR".into()];
        let rest = Masks::new(&patterns).unwrap().without(&patterns[..1]);
        assert_eq!(&*rest.apply(b"***paid,42,EUR\n"), b"***paid,42,***\n");
    }

    #[test]
    fn a_pattern_for_several_lines_is_refused() {
        for pattern in ["(?s)BEGIN.*?END", r"BEGIN[\s\S]+END", r"key:\n\w+"] {
            assert!(Masks::new(&[pattern.into()]).unwrap_err().0.contains("one line at a time"), "{pattern}");
        }
        assert!(Masks::new(&[r"key=[^\n]+".into(), r"key\s.*".into()]).is_ok());
    }
}
