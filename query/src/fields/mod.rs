//! What a name in a query or an option stands for.
//!
//! It is the first of these that an event has:
//!
//! 1. Its own field, from its format.
//! 2. A named group in one of the query's regexes.
//! 3. A `name=value` pair in its text, if its format has no named keys and never gives that name.
//! 4. For `route` and `@pattern`, what is worked out from other fields; for `@pod` and its like, from its file's path.

mod look;
mod order;
mod origin;
pub mod route;
pub mod sample;
mod set;
pub mod shape;
mod unknown;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use logweir_api::FieldValue;
use logweir_model::{Flags, Origin, PodField, visible_text};
use logweir_parsers::{Parsed, Parser};
use logweir_store::Digest;
use serde_json::Value as Json;

pub use order::SortValue;
pub use origin::{OriginField, Place};
pub use set::FieldSet;

use crate::language::Pattern;

pub const MESSAGE: &str = "message";
pub const PATH: &str = "path";
pub const ROUTE: &str = "route";
pub const PATTERN: &str = "@pattern";
const KEY: &str = "@key";
const CONTINUED: &str = "@continued";
/// Beyond this, JavaScript rounds a number, and it is likely an id anyway.
const SAFE_INTEGER_MAX: u64 = 1 << 53;

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub rule: Rule,
    groups: Vec<Group>,
    /// Some event in the request's range is known to have it, or it cannot be a slip of the hand.
    seen: AtomicBool,
}

#[derive(Debug)]
pub enum Rule {
    /// An event's own field, or else a group or a pair.
    Own,
    Origin(OriginField),
    Key,
    Continued,
    /// Like [`Rule::Own`], or else this path with its ids as `*`.
    Route(Arc<Field>),
    /// Like [`Rule::Own`], or else the event's [`shape`].
    Shape,
    /// Like [`Rule::Own`], or else from the event's origin.
    Pod(PodField),
}

/// A named group of a regex.
#[derive(Clone, Debug)]
struct Group {
    name: String,
    pattern: Pattern,
    index: usize,
    /// The field that the regex is run on; `None` for the event's text.
    within: Option<Arc<Field>>,
}

/// An event that was parsed for the [`Field::own_names`] of all the fields that will be read.
#[derive(Clone, Copy)]
pub struct ParsedEvent<'a> {
    pub place: Place<'a>,
    pub origin: &'a Origin,
    pub bytes: &'a [u8],
    pub flags: Flags,
    pub parser: &'a Parser,
    pub parsed: &'a Parsed,
}

impl Field {
    /// Without groups. [`FieldSet::get`] gives one with them.
    pub fn named(name: &str) -> Field {
        Field::new(name, &[])
    }

    fn new(name: &str, all_groups: &[Group]) -> Field {
        let rule = match name {
            KEY => Rule::Key,
            CONTINUED => Rule::Continued,
            PATTERN => Rule::Shape,
            ROUTE => Rule::Route(Field::new(PATH, all_groups).into()),
            _ => (OriginField::named(name).map(Rule::Origin))
                .or(PodField::named(name.as_bytes()).map(Rule::Pod))
                .unwrap_or(Rule::Own),
        };
        let groups = Vec::from_iter(all_groups.iter().filter(|group| group.name == name).cloned());
        let may_be_missing =
            matches!(rule, Rule::Own | Rule::Route(_) | Rule::Pod(_) | Rule::Origin(OriginField::Label(_)));
        Field {
            name: name.into(),
            rule,
            seen: AtomicBool::new(!may_be_missing || !groups.is_empty()),
            groups,
        }
    }

    /// Its value in the events of a stream that have no such field of their own, if it follows from their origin.
    pub fn of_pod<'a>(&self, origin: &'a Origin) -> Option<Option<&'a [u8]>> {
        let Rule::Pod(field) = self.rule else { return None };
        Some(field.value(origin).map(str::as_bytes))
    }

    /// Whether it follows from the origin in all of a digest's events.
    pub fn is_by_origin(&self, digest: &Digest) -> bool {
        matches!(self.rule, Rule::Pod(_)) && digest.has_pods_by_origin()
    }

    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Whether a value may be other than a whole piece of the event's text, whatever its format.
    pub fn is_worked_out(&self) -> bool {
        self.has_groups() || !matches!(self.rule, Rule::Own)
    }

    /// Whether an event that `parser` gives no such field may have it even so.
    pub fn may_be_added(&self, parser: &Parser) -> bool {
        self.is_worked_out() || parser.seeks_in_text(&self.name)
    }

    pub fn is_seen(&self) -> bool {
        self.seen.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn note_seen(&self) {
        if !self.is_seen() {
            self.seen.store(true, Ordering::Relaxed);
        }
    }

    /// Adds the names of the events' own fields that reading this one takes.
    pub fn own_names<'a>(&'a self, names: &mut Vec<&'a str>) {
        match &self.rule {
            Rule::Origin(_) => return,
            Rule::Key | Rule::Continued | Rule::Pod(_) => {}
            Rule::Own => names.push(MESSAGE),
            Rule::Route(path) => path.own_names(names),
            Rule::Shape => names.extend(shape::SUBJECT_FIELDS),
        }
        names.push(&self.name);
        self.groups.iter().filter_map(|group| group.within.as_ref()).for_each(|field| field.own_names(names));
    }

    /// Its value as text, for an event in the request's range.
    #[inline]
    pub fn text<'s>(&self, event: ParsedEvent<'s>, scratch: &'s mut Vec<u8>) -> Option<&'s [u8]> {
        let text = match &self.rule {
            Rule::Origin(field) => field.value(event.place, event.origin)?,
            Rule::Key => event.parsed.key(event.bytes),
            Rule::Continued if event.flags.intersects(Flags::CONTINUED) => b"true",
            Rule::Continued => b"false",
            _ => match event.parsed.get(event.bytes, &self.name) {
                Some(own) => own.text(scratch),
                None => {
                    scratch.clear();
                    self.write_added(event, scratch)?;
                    scratch
                }
            },
        };
        self.note_seen();
        Some(text)
    }

    /// For an event that has no such field of its own.
    fn write_added(&self, event: ParsedEvent<'_>, out: &mut Vec<u8>) -> Option<()> {
        if self.groups.iter().any(|group| group.write(event, out).is_some()) || self.write_pair(event, out) {
            return Some(());
        }
        match &self.rule {
            Rule::Route(path) => route::write(path.text(event, &mut Vec::new())?, out),
            Rule::Shape => shape::write_of_event(event, out),
            Rule::Pod(field) => out.extend_from_slice(field.value(event.origin)?.as_bytes()),
            _ => return None,
        }
        Some(())
    }

    fn write_pair(&self, event: ParsedEvent<'_>, out: &mut Vec<u8>) -> bool {
        let wanted = self.name.as_bytes();
        let take = |name: &[u8], value: &[u8]| {
            if name != wanted {
                return ControlFlow::Continue(());
            }
            out.extend_from_slice(value);
            ControlFlow::Break(())
        };
        // The name must be in the stored bytes as it stands, since that is what a block's columns are asked.
        event.parser.seeks_in_text(&self.name)
            && memchr::memmem::find(event.bytes, wanted).is_some()
            && event.parser.each_text_pair(event.bytes, event.parsed, take).is_break()
    }
}

impl Group {
    fn write(&self, event: ParsedEvent<'_>, out: &mut Vec<u8>) -> Option<()> {
        let mut scratch = Vec::new();
        let text = match &self.within {
            Some(field) => field.text(event, &mut scratch)?,
            None => visible_text(event.parser.body(event.bytes)),
        };
        out.extend_from_slice(&text[self.pattern.group_in(text, self.index)?]);
        Some(())
    }
}

/// A value that is known only as text. It is a number or a boolean if that is exactly how one is written.
pub fn typed<'a>(name: &str, value: Option<&'a [u8]>) -> FieldValue<'a> {
    let Some(text) = value.map(String::from_utf8_lossy) else { return FieldValue::Null };
    match serde_json::from_str(&text).ok().filter(|_| !name.starts_with('@')) {
        Some(Json::Bool(value)) if text.trim() == text => FieldValue::Bool(value),
        Some(Json::Number(number)) if number.to_string() == text => {
            match number.as_f64().filter(|float| float.abs() < SAFE_INTEGER_MAX as f64) {
                Some(float) => number.as_i64().map_or(FieldValue::Float(float), FieldValue::Int),
                None => FieldValue::Text(text),
            }
        }
        _ => FieldValue::Text(text),
    }
}

/// From 0 to 1; 0 of none.
pub fn share(count: u64, of: u64) -> f64 {
    count as f64 / of.max(1) as f64
}
