//! Joins shapes that differ only in a few words into templates. The result depends on the shapes alone, not on their order.
//!
//! Shapes of one length and level that are mostly alike form a family. A family is then parted at each place where its
//! words look like different things said, not like values: `connection opened` and `connection closed` stay apart, and
//! five names after `user` do not.

use std::collections::{BTreeMap, BTreeSet};

use logweir_model::Level;

use super::template::{WILDCARD, split};
use crate::fields::shape::{EXCEPTION_LABEL, VARIABLE, names_an_exception};

/// The share of its words that a shape must have in common with a family.
const LIKENESS_MIN: f64 = 0.6;
/// Shapes come in the order of their text, so like ones are near. This bounds the work for each.
const FAMILIES_TRIED_MAX: usize = 50;
/// How many different words make a place a variable: after one of [`NAMING_WORDS`]; if they have marks in them, as paths
/// and hosts do; if they are plain words; and where they say what happened, or to which table.
const NAMES_MIN: usize = 2;
const MARKED_WORDS_MIN: usize = 3;
const PLAIN_WORDS_MIN: usize = 5;
const TELLING_WORDS_MIN: usize = 30;
const NAMING_WORDS: [&str; 10] =
    ["user", "username", "ruser", "login", "account", "customer", "tenant", "name", "host", "rhost"];
const BEFORE_TABLES: [&str; 4] = ["FROM", "INTO", "UPDATE", "JOIN"];
/// Of requests with one method and status, so many of the commonest routes have patterns of their own.
const ROUTES_MAX: usize = 10;

pub struct Shape<'a> {
    pub text: &'a str,
    pub level: Option<Level>,
    pub count: u64,
}

type Words<'a> = Vec<&'a str>;

/// Every shape fits at least one of them.
pub fn templates(shapes: &[Shape<'_>]) -> BTreeSet<String> {
    let mut requests = BTreeMap::<_, Vec<&Shape<'_>>>::new();
    let mut messages = BTreeMap::<_, Vec<&str>>::new();
    for shape in shapes {
        match method_and_status(shape.text) {
            Some(kind) => requests.entry(kind).or_default().push(shape),
            None => {
                messages.entry((shape.text.split(' ').count(), shape.level)).or_default().push(shape.text)
            }
        }
    }
    let mut templates = BTreeSet::new();
    for ((method, status), mut routes) in requests {
        routes.sort_unstable_by_key(|shape| (u64::MAX - shape.count, shape.text));
        if routes.len() > ROUTES_MAX + 1 {
            routes.truncate(ROUTES_MAX);
            templates.insert(format!("{method} {WILDCARD} {status}"));
        }
        templates.extend(routes.iter().map(|shape| shape.text.to_owned()));
    }
    for mut texts in messages.into_values() {
        texts.sort_unstable();
        let mut groups = families(&texts);
        while let Some(group) = groups.pop() {
            match parted(group) {
                Ok(template) => _ = templates.insert(template),
                Err(parts) => groups.extend(parts),
            }
        }
    }
    templates
}

/// Of a request's shape. No message's ends in a number.
pub fn method_and_status(shape: &str) -> Option<(&str, &str)> {
    let (method, rest) = shape.split_once(' ')?;
    let (_, status) = rest.split_once(' ')?;
    status.bytes().all(|byte| byte.is_ascii_digit()).then_some((method, status))
}

struct Family<'a> {
    /// `None` where its members have differed.
    words: Vec<Option<&'a str>>,
    members: Vec<Words<'a>>,
}

fn have_one_key(one: &str, other: &str) -> bool {
    let [key, ..] = split(one);
    key.ends_with(['=', ':']) && other.starts_with(key)
}

impl Family<'_> {
    fn likeness(&self, words: &[&str]) -> f64 {
        let (mut same, mut different) = (0.0, 0.0);
        for (known, &word) in self.words.iter().zip(words) {
            match *known {
                Some(VARIABLE) if word == VARIABLE => {}
                Some(known) if known == word => same += 1.0,
                Some(known) if have_one_key(known, word) => same += 0.5,
                _ => different += 1.0,
            }
        }
        if same > 0.0 { same / (same + different) } else { 0.0 }
    }
}

fn families<'a>(texts: &[&'a str]) -> Vec<Vec<Words<'a>>> {
    let mut families = Vec::<Family<'a>>::new();
    for words in texts.iter().map(|text| Words::from_iter(text.split(' '))) {
        let recent = families.iter_mut().rev().take(FAMILIES_TRIED_MAX);
        let alike = recent
            .map(|family| (family.likeness(&words), family))
            .filter(|(likeness, _)| *likeness >= LIKENESS_MIN);
        match alike.max_by(|(one, _), (other, _)| one.total_cmp(other)) {
            Some((_, family)) => {
                for (known, word) in family.words.iter_mut().zip(&words) {
                    known.take_if(|known| known != word && !have_one_key(known, word));
                }
                family.members.push(words);
            }
            None => families
                .push(Family { words: words.iter().copied().map(Some).collect(), members: vec![words] }),
        }
    }
    families.into_iter().map(|family| family.members).collect()
}

/// The group's template, or else its parts, if it has a place whose words differ but are no variable.
fn parted(group: Vec<Words<'_>>) -> Result<String, Vec<Vec<Words<'_>>>> {
    let first = &group[0];
    let places = Vec::from_iter(
        (0..first.len()).map(|place| BTreeSet::from_iter(group.iter().map(|words| words[place]))),
    );
    let parts_group = |&place: &usize| {
        places[place].len() > 1
            && !is_variable(&places[place], place.checked_sub(1).map(|before| first[before]))
    };
    let Some(place) = (0..places.len()).filter(parts_group).min_by_key(|&place| places[place].len()) else {
        return Ok(Vec::from_iter(places.iter().map(template_word)).join(" "));
    };
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    group.into_iter().for_each(|words| parts.entry(words[place]).or_default().push(words));
    Err(parts.into_values().collect())
}

/// The start or the end, by [`split`], that all the words have; else nothing.
fn common<'a>(words: &BTreeSet<&'a str>, piece: usize) -> &'a str {
    let mut pieces = words.iter().map(|word| split(word)[piece]);
    pieces.next().filter(|first| pieces.all(|other| other == *first)).unwrap_or_default()
}

fn template_word(words: &BTreeSet<&str>) -> String {
    match words.first().filter(|_| words.len() == 1) {
        Some(only) => (*only).into(),
        None => format!("{}{WILDCARD}{}", common(words, 0), common(words, 2)),
    }
}

fn is_variable(words: &BTreeSet<&str>, before: Option<&str>) -> bool {
    let key = common(words, 0).trim_matches(|c: char| c.is_ascii_punctuation());
    let bodies = Vec::from_iter(words.iter().map(|word| match split(word) {
        [start, ..] if key.is_empty() && start.ends_with(['=', ':']) => word,
        [_, body, _] => body,
    }));
    if before == Some(EXCEPTION_LABEL) || bodies.iter().any(|body| names_an_exception(body.as_bytes())) {
        return false;
    }
    let is_plain = |body: &&&str| body.chars().all(|c| c.is_alphabetic() || c == '_');
    let are_plain = bodies.iter().filter(is_plain).count() * 2 >= bodies.len();
    let is_after = |known: &[&str], word: &str| {
        known.iter().any(|known| known.eq_ignore_ascii_case(word.trim_end_matches([':', '='])))
    };
    let different_min = match before {
        None if key.is_empty() && are_plain => TELLING_WORDS_MIN,
        Some(before) if BEFORE_TABLES.contains(&before) => TELLING_WORDS_MIN,
        // A variable that has a digit in some messages.
        _ if bodies.contains(&VARIABLE) => NAMES_MIN,
        _ if is_after(&NAMING_WORDS, if key.is_empty() { before.unwrap_or_default() } else { key }) => {
            NAMES_MIN
        }
        _ if are_plain => PLAIN_WORDS_MIN,
        _ => MARKED_WORDS_MIN,
    };
    words.len() >= different_min
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(texts: &[&str]) -> Vec<String> {
        let shapes = Vec::from_iter(texts.iter().map(|text| Shape { text, level: None, count: 1 }));
        templates(&shapes).into_iter().collect()
    }

    #[test]
    fn values_are_joined() {
        assert_eq!(
            joined(&["Invalid user ann from <*>", "Invalid user bob from <*>"]),
            ["Invalid user <_> from <*>"]
        );
        assert_eq!(joined(&["paid by card=<*>, ok", "paid by card=none, ok"]), ["paid by card=<_>, ok"]);
        assert_eq!(
            joined(&["cannot open (/a/b)", "cannot open (/c)", "cannot open (d.txt)"]),
            ["cannot open (<_>)"]
        );
    }

    #[test]
    fn different_things_said_stay_apart() {
        let six = |text: &str| ["a", "b", "c", "d", "e", "f"].map(|word| text.replace('#', word));
        let cases = [
            six("# the pool now"),
            six("SELECT * FROM # WHERE id = <*>"),
            six("request failed with Bad#Error: <*>"),
        ];
        for texts in cases {
            assert_eq!(joined(&texts.each_ref().map(String::as_str)).len(), 6, "{texts:?}");
        }
        assert_eq!(joined(&["the connection was closed", "the connection was opened"]).len(), 2);
    }
}
