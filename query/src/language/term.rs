//! What each written term means.

use std::net::IpAddr;
use std::ops::Range;
use std::sync::Arc;

use ipnet::IpNet;
use logweir_parsers::{Level, Value};

use super::syntax::{Operator, Written};
use super::test::{Bound, Number};
use super::text::Pattern;
use super::{Needs, Phrase, Test, Tree};
use crate::budget::Account;
use crate::fields::{Field, FieldSet, OriginField, PATTERN, Rule};
use crate::limits::{PROBE_WORDS_MAX, QUERY_REGEXES_MAX};
use crate::{Error, Result};

/// Shorter text is in too many events for looking to be cheaper than parsing.
const NEEDLE_BYTES_MIN: usize = 4;

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: Kind,
    /// For a field, these hold only if its text is in the event as it stands.
    pub needs: Needs,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Phrase(Phrase),
    Regex(Pattern),
    Origin(OriginField, Test),
    Field {
        field: Arc<Field>,
        test: Test,
        /// Text that every accepted value holds.
        needle: Option<Phrase>,
        /// The value is known to be in the event as it stands, whatever the format says.
        verbatim: bool,
    },
}

impl Term {
    pub(super) fn new(
        written: Written,
        at: Range<usize>,
        regexes: &mut usize,
        memory: &Account,
    ) -> Result<Term> {
        let mut pattern = |text: &str, exact_start: Option<usize>| {
            *regexes += 1;
            if *regexes > QUERY_REGEXES_MAX {
                let message = format!("the query has over {QUERY_REGEXES_MAX} regexes; join them with |");
                return Err(Error::at(at.clone(), message));
            }
            Pattern::new(text, memory, |message, bytes| {
                let [start, end] = [bytes.start, bytes.end].map(|offset| text[..offset].chars().count());
                let place = exact_start.filter(|_| start < end).map(|base| base + start..base + end);
                Error::at(place.unwrap_or(at.clone()), message)
            })
        };
        let (name, operator, value, quoted) = match written {
            Written::Text { text, quoted } => {
                let body = if quoted { &text } else { text.trim_matches('*') };
                let whole = |is_star: bool| quoted || !is_star;
                let start = whole(text.starts_with('*'));
                let end = whole(text.ends_with('*'));
                let phrase = Phrase::new(body, start, end)
                    .ok_or_else(|| Error::at(at, "this phrase is too long; shorten it"))?;
                return Ok(Term { kind: Kind::Phrase(phrase), needs: Phrase::needs(body, start, end) });
            }
            Written::Regex(text) => {
                let (pattern, needs) = pattern(&text, Some(at.start + 1))?;
                return Ok(Term { kind: Kind::Regex(pattern), needs });
            }
            Written::Field { name, operator, value, quoted } => (name, operator, value, quoted),
        };
        let (test, needs) = match operator {
            Operator::Matches => {
                let slashed = value.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
                // In `path~/api/` the slashes are the path's, but nobody means them around an anchor.
                let text =
                    slashed.filter(|text| text.starts_with('^') || text.ends_with('$')).unwrap_or(&value);
                let (pattern, needs) = pattern(text, None)?;
                (Test::Matches(pattern), Some(needs))
            }
            Operator::Equal if !quoted && is_bad_network(&value) => {
                let message = "this is not a network; the length is at most 32 for IPv4, and 128 for IPv6";
                return Err(Error::at(at, message));
            }
            Operator::Equal => (equal(&name, &value, quoted), None),
            _ => (Test::Compare(operator, bound(&name, value, quoted, at)?), None),
        };
        let term = Term::on_field(&name, test, false);
        Ok(Term { needs: needs.unwrap_or(term.needs), ..term })
    }

    /// Its regex, and the field that this is run on.
    pub(super) fn pattern(&self) -> Option<(&Pattern, Option<&str>)> {
        match &self.kind {
            Kind::Regex(pattern) => Some((pattern, None)),
            Kind::Field { field, test: Test::Matches(pattern), .. } => Some((pattern, Some(&field.name))),
            _ => None,
        }
    }

    /// Takes its field from those of its request, which know the query's named groups.
    pub(super) fn bind(&mut self, fields: &mut FieldSet) {
        let Kind::Field { field, test, needle, .. } = &mut self.kind else { return };
        *field = fields.get(&field.name);
        if let Rule::Origin(origin) = &field.rule {
            *self = Term::origin(origin.clone(), test.clone());
        } else if field.is_worked_out() {
            *needle = None;
            self.needs = Tree::And(Vec::new());
        }
    }

    pub fn origin(field: OriginField, test: Test) -> Term {
        Term { kind: Kind::Origin(field, test), needs: Tree::And(Vec::new()) }
    }

    pub fn on_field(name: &str, test: Test, verbatim: bool) -> Term {
        fn text(bytes: &[u8]) -> &str {
            str::from_utf8(bytes).unwrap_or("")
        }
        let (needs, needle) = match &test {
            Test::OneOf(values) if values.len() <= PROBE_WORDS_MAX => (
                Tree::Or(values.iter().map(|value| Phrase::needs(text(value), true, true)).collect()),
                values.first().filter(|_| values.len() == 1),
            ),
            Test::Glob(pieces) => {
                let needs =
                    |(at, piece): (_, &Vec<u8>)| Phrase::needs(text(piece), at == 0, at + 1 == pieces.len());
                (
                    Tree::And(pieces.iter().enumerate().map(needs).collect()),
                    pieces.iter().max_by_key(|piece| piece.len()),
                )
            }
            _ => (Tree::And(Vec::new()), None),
        };
        // The commas of a list are not in its event.
        let needle = needle.filter(|needle| needle.len() >= NEEDLE_BYTES_MIN && !needle.contains(&b','));
        let needle = needle.and_then(|needle| Phrase::new(text(needle), false, false));
        Term { kind: Kind::Field { field: Field::named(name).into(), test, needle, verbatim }, needs }
    }

    /// The field and the number, if it compares those.
    pub(super) fn comparison(&self) -> Option<(&Arc<Field>, &Number)> {
        match &self.kind {
            Kind::Field { field, test: Test::Compare(_, Bound::Number(number)), .. } => Some((field, number)),
            _ => None,
        }
    }

    /// The field of the event that it asks about.
    pub fn field(&self) -> Option<&Arc<Field>> {
        if let Kind::Field { field, .. } = &self.kind { Some(field) } else { None }
    }
}

fn is_bad_network(value: &str) -> bool {
    let looks_like_one = value
        .split_once('/')
        .is_some_and(|(address, length)| address.parse::<IpAddr>().is_ok() && length.parse::<u8>().is_ok());
    looks_like_one && value.parse::<IpNet>().is_err()
}

fn equal(name: &str, value: &str, quoted: bool) -> Test {
    if value.is_empty() {
        return Test::Absent;
    }
    if name == PATTERN && quoted {
        return Test::Shape(value.into());
    }
    if !quoted && value.contains('*') {
        return Test::Glob(value.split('*').map(|piece| piece.as_bytes().to_ascii_lowercase()).collect());
    }
    if !quoted && let Ok(network) = value.parse() {
        return Test::Network(network);
    }
    // The parsers keep `WARNING` as `warn`, and `0.50` as the number 0.5.
    let level = Level::parse(value.as_bytes()).filter(|_| name == "level").map(|level| level.name().into());
    let is_decimal = !quoted && value.contains('.') && !value.contains(char::is_alphabetic);
    let number = value.parse::<f64>().ok().filter(|_| is_decimal).map(|number| number.to_string());
    Test::one_of([value.into()].into_iter().chain(level).chain(number))
}

fn bound(name: &str, value: String, quoted: bool, at: Range<usize>) -> Result<Bound> {
    if name == "level" {
        let names = Level::ALL.map(Level::name).join(", ");
        let unknown = || Error::at(at, format!("{value:?} is not a level; use one of {names}"));
        return Level::parse(value.as_bytes()).map(Bound::Level).ok_or_else(unknown);
    }
    match Value::Text(value.as_bytes()).as_amount() {
        Some(number) => Ok(Bound::Number(Number::new(number, value.parse().ok()))),
        None if quoted => Ok(Bound::Text(value)),
        None => Err(Error::at(
            at,
            format!(
                "{value:?} is not a number, nor a duration or a size such as 500ms or 3MB; to compare as text, put it in quotes"
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<()> {
        crate::language::Query::parse(text, &Account::unlimited()).map(drop)
    }

    #[test]
    fn a_network_that_cannot_be_is_refused_unless_quoted() {
        assert!(parse("client=10.0.0.0/33").unwrap_err().to_string().contains("at most 32"));
        assert!(parse("client=10.0.0.0/32 peer=\"10.0.0.1/80\" path=a/33").is_ok());
    }
}
