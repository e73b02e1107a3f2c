//! Conditions on one value. They see it as text, so that tallies and indexes give the same answers as events.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ipnet::IpNet;
use logweir_parsers::{Level, Value};

use super::syntax::Operator;
use super::text::Pattern;
use crate::patterns::template;

#[derive(Clone, Debug)]
pub enum Test {
    /// Any of these, which are sorted and in ASCII lower case.
    OneOf(Vec<Vec<u8>>),
    Exactly(String),
    /// The field is missing or empty.
    Absent,
    /// At least two pieces in ASCII lower case, with anything between them.
    Glob(Vec<Vec<u8>>),
    Network(IpNet),
    Matches(Pattern),
    Compare(Operator, Bound),
    /// A value of `@pattern`, perhaps with wildcards.
    Shape(String),
}

#[derive(Clone, Debug)]
pub enum Bound {
    Number(Number),
    Level(Level),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Number {
    float: f64,
    whole: Option<i64>,
    /// It has been compared with another number. Shared by the clones.
    has_met_one: Arc<AtomicBool>,
}

impl Number {
    pub fn new(float: f64, whole: Option<i64>) -> Number {
        Number { float, whole, has_met_one: Arc::default() }
    }

    pub fn has_met_one(&self) -> bool {
        self.has_met_one.load(Relaxed)
    }

    /// How `value` compares with this, if it is a number.
    pub fn order_of(&self, value: &[u8]) -> Option<Ordering> {
        let order = match self.whole.zip(Value::Text(value).as_i64()) {
            Some((bound, value)) => value.cmp(&bound),
            None => Value::Text(value).as_amount()?.partial_cmp(&self.float)?,
        };
        if !self.has_met_one() {
            self.has_met_one.store(true, Relaxed);
        }
        Some(order)
    }
}

impl Test {
    pub fn one_of<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> Test {
        let mut values: Vec<_> =
            values.into_iter().map(|value| value.as_ref().as_bytes().to_ascii_lowercase()).collect();
        values.sort_unstable();
        values.dedup();
        Test::OneOf(values)
    }

    /// For a field that is there. A list also passes if one of its items does.
    pub fn accepts_item(&self, value: &[u8], is_list: bool) -> bool {
        self.accepts(Some(value))
            || (is_list && value.split(|&byte| byte == b',').any(|item| self.accepts(Some(item))))
    }

    /// `None` is a missing field.
    pub fn accepts(&self, value: Option<&[u8]>) -> bool {
        let Some(value) = value else { return matches!(self, Test::Absent) };
        match self {
            Test::OneOf(values) => match &values[..] {
                [only] => only.eq_ignore_ascii_case(value),
                _ => {
                    let lower = || value.iter().map(u8::to_ascii_lowercase);
                    values.binary_search_by(|known| known.iter().copied().cmp(lower())).is_ok()
                }
            },
            Test::Exactly(text) => text.as_bytes() == value,
            Test::Absent => value.is_empty(),
            Test::Shape(template) => str::from_utf8(value).is_ok_and(|shape| template::fits(template, shape)),
            Test::Glob(pieces) => fits_glob(pieces, value).is_some(),
            Test::Network(network) => read(value)
                .is_some_and(|ip: IpAddr| network.contains(&ip) || network.contains(&ip.to_canonical())),
            Test::Matches(pattern) => pattern.is_in(value),
            Test::Compare(operator, bound) => bound.order_of(value).is_some_and(|order| match operator {
                Operator::Less => order.is_lt(),
                Operator::AtMost => order.is_le(),
                Operator::More => order.is_gt(),
                Operator::AtLeast => order.is_ge(),
                Operator::Equal | Operator::Matches => order.is_eq(),
            }),
        }
    }
}

impl Bound {
    fn order_of(&self, value: &[u8]) -> Option<Ordering> {
        match self {
            Bound::Number(number) => number.order_of(value),
            Bound::Level(level) => Some(Level::parse(value)?.cmp(level)),
            Bound::Text(text) => Some(value.cmp(text.as_bytes())),
        }
    }
}

fn read<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn fits_glob(pieces: &[Vec<u8>], value: &[u8]) -> Option<()> {
    let [first, middle @ .., last] = pieces else { return None };
    let (start, rest) = value.split_at_checked(first.len())?;
    let (mut rest, end) = rest.split_at(rest.len().checked_sub(last.len())?);
    (start.eq_ignore_ascii_case(first) && end.eq_ignore_ascii_case(last)).then_some(())?;
    for piece in middle.iter().filter(|piece| !piece.is_empty()) {
        let at = rest.windows(piece.len()).position(|window| window.eq_ignore_ascii_case(piece))?;
        rest = &rest[at + piece.len()..];
    }
    Some(())
}
