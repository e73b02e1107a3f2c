//! The order of values for `--sort`.

use std::borrow::Cow;
use std::cmp::Ordering;

use logweir_parsers::{Level, Value};

/// In either direction, numbers come before text, and those that have no value come last.
#[derive(Clone, Debug, PartialEq)]
pub enum SortValue<'a> {
    Number(f64),
    Text(Cow<'a, [u8]>),
    Missing,
}

impl<'a> SortValue<'a> {
    pub fn of(field: &str, value: Option<&'a [u8]>) -> SortValue<'a> {
        let Some(text) = value else { return SortValue::Missing };
        let level = || Level::parse(text).filter(|_| field == "level").map(|level| f64::from(level as u8));
        Value::Text(text).as_amount().or_else(level).map_or(SortValue::Text(text.into()), SortValue::Number)
    }

    pub fn to_owned(&self) -> SortValue<'static> {
        match self {
            SortValue::Number(number) => SortValue::Number(*number),
            SortValue::Text(text) => SortValue::Text(text.to_vec().into()),
            SortValue::Missing => SortValue::Missing,
        }
    }

    /// The lesser comes first in an answer.
    #[inline]
    pub fn order(&self, other: &SortValue<'_>, ascending: bool) -> Ordering {
        let class = |value: &SortValue<'_>| match value {
            SortValue::Number(_) => 0,
            SortValue::Text(_) => 1,
            SortValue::Missing => 2,
        };
        let smaller_first = match (self, other) {
            (SortValue::Number(one), SortValue::Number(other)) => one.total_cmp(other),
            (SortValue::Text(one), SortValue::Text(other)) => one.cmp(other),
            _ => return class(self).cmp(&class(other)),
        };
        if ascending { smaller_first } else { smaller_first.reverse() }
    }
}
