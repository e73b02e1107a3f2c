//! Finding phrases and regular expressions in the whole text of a run, rather than event by event.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use logweir_codec::filter::{Word, is_word_end, is_word_start, words_of};
use logweir_model::envelope::Envelope;
use logweir_model::{Run, Source, visible_text};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::Tree;
use super::compiled::Compiled;
use super::fragments::{self, Fragments};
use crate::Error;
use crate::budget::Account;
use crate::limits::REGEX_BYTES_MAX;

/// The words that a run's filter has if its text can match. An empty `And` rules out nothing.
pub type Needs = Tree<Word>;

/// Shorter text is in too many events to be worth looking for.
const LITERAL_BYTES_MIN: usize = 3;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Text to be found in any letter case.
#[derive(Clone, Debug)]
pub struct Phrase {
    regex: Regex,
    whole_start: bool,
    whole_end: bool,
    text: Box<str>,
    /// Made when a block is first searched, which for most phrases is never.
    fragments: OnceLock<Fragments>,
}

impl Phrase {
    /// `None` if it is too long to compile.
    pub fn new(text: &str, whole_start: bool, whole_end: bool) -> Option<Phrase> {
        let regex = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok()?;
        Some(Phrase { regex, whole_start, whole_end, text: text.into(), fragments: OnceLock::new() })
    }

    pub fn fragments(&self) -> &Fragments {
        self.fragments.get_or_init(|| fragments::of_phrase(&self.text))
    }

    pub fn needs(text: &str, whole_start: bool, whole_end: bool) -> Needs {
        Tree::And(words_of(text, whole_start, whole_end).into_iter().map(Tree::Term).collect())
    }

    fn fits(&self, text: &[u8], found: Range<usize>) -> bool {
        (!self.whole_start || is_word_start(text, found.start))
            && (!self.whole_end || is_word_end(text, found.end))
    }

    fn is_in(&self, text: &[u8]) -> bool {
        let mut from = 0;
        while let Some(found) = text.get(from..).and_then(|_| self.regex.find_at(text, from)) {
            if self.fits(text, found.range()) {
                return true;
            }
            from = found.start() + 1;
        }
        false
    }

    /// For each event, whether it holds the phrase: in its text, or in a value that was sent with it.
    pub fn find(&self, run: &Run) -> Vec<bool> {
        let next = |from| self.regex.find_at(&run.text, from).map(|found| found.range());
        let confirm = |text: &[u8], found: Option<Range<usize>>| {
            found.is_some_and(|found| self.fits(text, found)) || self.is_in(text)
        };
        find(run, next, confirm, |envelope| envelope.fields().any(|(_, value)| self.is_in(value)))
    }
}

/// A reader's regular expression. `^` and `$` match at the ends of each line.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Arc<Compiled>,
    /// It looks at what is around a match, so a run must have its events on lines of their own.
    looks_around: bool,
    /// It has an anchor other than the usual two, or a Unicode `\b`, which is slow in a long text that is not ASCII.
    needs_event: bool,
    /// Text that every match holds. The regex itself may stop at each place where a match could begin.
    literal: Option<Box<Finder<'static>>>,
    pub fragments: Fragments,
}

impl Pattern {
    /// `invalid` makes the error for a message, and the bytes of `pattern` that it is about.
    pub fn new(
        pattern: &str,
        memory: &Account,
        invalid: impl Fn(String, Range<usize>) -> Error,
    ) -> Result<(Pattern, Needs), Error> {
        let mut parser = regex_syntax::ParserBuilder::new().utf8(false).multi_line(true).crlf(true).build();
        let hir = parser.parse(pattern).map_err(|error| {
            let (cause, span) = match &error {
                regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
                regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
                _ => return invalid(format!("bad regex: {error}"), 0..pattern.len()),
            };
            let message = format!("bad regex: {cause}; correct it, or put plain text in quotes");
            invalid(message, span.start.offset..span.end.offset)
        })?;
        let regex = Compiled::new(&hir, memory)?.map(Arc::new).ok_or_else(|| {
            let message =
                format!("this regex compiles to over {} MiB; use smaller counts", REGEX_BYTES_MAX >> 20);
            invalid(message, 0..pattern.len())
        })?;
        let looks = hir.properties().look_set();
        let needs_event =
            looks.contains_anchor_haystack() || looks.contains_anchor_lf() || looks.contains_word_unicode();
        let literal = Some(longest_literal(&hir)).filter(|literal| literal.len() >= LITERAL_BYTES_MIN);
        let literal = literal.map(|literal| Box::new(Finder::new(literal).into_owned()));
        let fragments = fragments::of_regex(&hir);
        Ok((
            Pattern { regex, looks_around: !looks.is_empty(), needs_event, literal, fragments },
            needs_of(&hir),
        ))
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.regex.search(|searcher| searcher.is_match(text))
    }

    /// The index and the name of each named group.
    pub fn groups(&self) -> impl Iterator<Item = (usize, &str)> {
        self.regex.groups()
    }

    pub fn group_in(&self, text: &[u8], index: usize) -> Option<Range<usize>> {
        self.regex.search(|searcher| searcher.group(text, index))
    }

    /// For each event, whether it matches.
    pub fn find(&self, run: &Run) -> Vec<bool> {
        self.regex.search(|searcher| {
            let searcher = RefCell::new(searcher);
            let is_in = |text: &[u8]| searcher.borrow_mut().is_match(text);
            if let Some(literal) = &self.literal {
                let next = |from| {
                    Some(from + literal.find(&run.text[from..])?).map(|at| at..at + literal.needle().len())
                };
                return find(run, next, |text, _| is_in(text), |_| false);
            }
            let events = || (0..run.events.len()).map(|index| run.body(index));
            let is_lines = || {
                !run.sources.iter().any(Source::is_enveloped)
                    && events().all(|event| event.ends_with(b"\n") && !event.starts_with(BYTE_ORDER_MARK))
            };
            match self.needs_event || (self.looks_around && !is_lines()) {
                true => events().map(|event| is_in(visible_text(event))).collect(),
                false => find(
                    run,
                    |from| searcher.borrow_mut().find_at(&run.text, from),
                    |text, found| (found.is_some() && !self.looks_around) || is_in(text),
                    |_| false,
                ),
            }
        })
    }
}

fn longest_literal(hir: &Hir) -> &[u8] {
    match hir.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(capture) => longest_literal(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => longest_literal(&repetition.sub),
        HirKind::Concat(all) => {
            all.iter().map(longest_literal).max_by_key(|literal| literal.len()).unwrap_or(&[])
        }
        _ => &[],
    }
}

fn needs_of(hir: &Hir) -> Needs {
    match hir.kind() {
        HirKind::Literal(literal) => Phrase::needs(str::from_utf8(&literal.0).unwrap_or(""), false, false),
        HirKind::Capture(capture) => needs_of(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => needs_of(&repetition.sub),
        HirKind::Concat(all) => Tree::And(all.iter().map(needs_of).collect()),
        HirKind::Alternation(any) => Tree::Or(any.iter().map(needs_of).collect()),
        _ => Tree::And(Vec::new()),
    }
}

/// Asks `confirm` about each event in which a match starts. It is given the event's visible text, and the match
/// if all of it lies there. `next` gives the first match from a place in the text on. An event that `confirm` turns down
/// still counts if it has an envelope that `is_in_envelope` accepts.
fn find(
    run: &Run,
    next: impl Fn(usize) -> Option<Range<usize>>,
    confirm: impl Fn(&[u8], Option<Range<usize>>) -> bool,
    is_in_envelope: impl Fn(Envelope<'_>) -> bool,
) -> Vec<bool> {
    let confirm = |index: usize, found| {
        confirm(visible_text(run.body(index)), found)
            || (run.source(index).is_enveloped() && is_in_envelope(Envelope::of(run.bytes(index))))
    };
    let mut hits = vec![false; run.events.len()];
    let mut index = 0;
    let mut from = 0;
    while index < hits.len()
        && let Some(found) = next(from)
    {
        index += run.events[index..].iter().take_while(|event| event.end as usize <= found.start).count();
        let Some(event) = run.events.get(index) else { break };
        let bytes = run.body(index);
        let end = event.end as usize;
        if found.end > end {
            // Searching on from each event could go over the same long match again and again.
            (index..hits.len()).for_each(|index| hits[index] = confirm(index, None));
            break;
        }
        let text = visible_text(bytes);
        let start = end - bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).len();
        let inside = found.start >= start && found.end <= start + text.len();
        hits[index] = confirm(index, inside.then(|| found.start - start..found.end - start));
        index += 1;
        from = end;
    }
    hits
}

#[cfg(test)]
mod tests {
    use logweir_model::Event;

    use super::*;

    #[test]
    fn searching_a_run_equals_searching_each_event() {
        let pieces = ["a", "b", "ab", " ", "é", "\n", "\r\n", "\r", "\u{feff}"];
        let patterns = [
            "^a",
            "b$",
            "^$",
            r"\Aa",
            r"b\z",
            r"\bab\b",
            r"(?-u:\b)a",
            r"a\sb",
            "(?s)a.*b",
            "[^a]+",
            "x*",
            r"b\n",
            r"(?-R)b$",
            r"(?-R)^$",
            r"^\s*b",
            "ab a+",
            r"^(ab\n)+a",
            "a?b é$",
        ]
        .map(|pattern| {
            Pattern::new(pattern, &Account::unlimited(), |message, _| Error::invalid(message)).unwrap().0
        });
        let phrases = ["a", "ab", "b a", "É", "b\na"].map(|text| Phrase::new(text, true, true).unwrap());
        for seed in 0..1500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let is_enveloped = seed % 3 == 0;
            let format = if is_enveloped { logweir_model::envelope::ANY_FORMAT } else { "plain" }.into();
            let mut run = Run { sources: vec![Source { format, ..Source::default() }], ..Run::default() };
            for _ in 0..random.usize(1..6) {
                run.text.extend(if is_enveloped { "\x1e ab=1\t" } else { "" }.bytes());
                (0..random.usize(1..5)).for_each(|_| run.text.extend(random.choice(pieces).unwrap().bytes()));
                run.text.extend((random.u8(..8) > 0).then_some(b'\n'));
                let (flags, stamp) = Default::default();
                run.events.push(Event { end: run.text.len() as u32, source: 0, flags, stamp, time_us: 0 });
            }
            let each = |is_in: &dyn Fn(&[u8]) -> bool| -> Vec<bool> {
                (0..run.events.len()).map(|index| is_in(visible_text(run.body(index)))).collect()
            };
            for pattern in &patterns {
                assert_eq!(pattern.find(&run), each(&|text| pattern.is_in(text)), "seed {seed}: {pattern:?}");
            }
            for phrase in &phrases {
                assert_eq!(phrase.find(&run), each(&|text| phrase.is_in(text)), "seed {seed}: {phrase:?}");
            }
        }
    }
}
