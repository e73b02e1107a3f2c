//! A field of a block's events, with the values that a query adds to those that are stored. What the columns cannot tell is
//! left as [`IN_TEXT`].

use logweir_codec::block;

use super::Columns;
use super::coded::{self, ABSENT, Coded, Distinct, IN_TEXT};
use crate::Result;
use crate::fields::{Field, Rule, route};
use crate::language::{Verdict, of_literal};

impl<'a> Columns<'a> {
    /// The field's column, if the query adds nothing to it.
    pub(super) fn stored_whole(&self, field: &Field) -> Option<block::Field<'_, 'a>> {
        let stored = self.block.field(&field.name);
        let is_whole = match field.rule {
            Rule::Origin(_) | Rule::Key | Rule::Continued => false,
            _ => stored.is_everywhere() || !self.parsers.iter().any(|parser| field.may_be_added(parser)),
        };
        is_whole.then_some(stored)
    }

    /// For the events at these ascending indexes.
    pub fn coded(&self, field: &Field, picks: &[u32]) -> Result<Coded<'_>> {
        match &field.rule {
            Rule::Key | Rule::Continued => return Ok(Coded::all(IN_TEXT, picks.len())),
            Rule::Origin(origin) => {
                let values =
                    self.block.sources.iter().map(|source| origin.value(self.place(), &source.origin));
                return Ok(coded::of_sources(values, self.sources_at(picks)?.into_iter()));
            }
            _ => {}
        }
        let mut coded = self.own(&field.name, picks)?;
        if self.stored_whole(field).is_some() || !coded.lacks_some() {
            return Ok(coded);
        }
        if field.has_groups() {
            return Ok(coded.or(Coded::all(IN_TEXT, picks.len())));
        }
        if self.parsers.iter().any(|parser| parser.seeks_in_text(&field.name)) {
            let may_hold = self.may_hold(&of_literal(&field.name))?;
            let code = |&pick: &u32| if may_hold[pick as usize] == Verdict::None { ABSENT } else { IN_TEXT };
            coded = coded.or(Distinct::default().with_codes(picks.iter().map(code).collect()));
        }
        Ok(match &field.rule {
            Rule::Route(path) => coded.or(self.coded(path, picks)?.map(route::write)),
            Rule::Pod(pod) => {
                let values =
                    self.block.sources.iter().map(|source| pod.value(&source.origin).map(str::as_bytes));
                coded.or(coded::of_sources(values, self.sources_at(picks)?.into_iter()))
            }
            Rule::Shape => coded.or(self.shapes(picks)?),
            _ => coded,
        })
    }

    pub(super) fn own(&self, name: &str, picks: &[u32]) -> Result<Coded<'_>> {
        let stored = self.block.field(name);
        match stored.is_anywhere() {
            true => Ok(Coded { values: stored.values()?, codes: stored.codes_at(picks)? }),
            false => Ok(Coded::all(if stored.is_partial() { IN_TEXT } else { ABSENT }, picks.len())),
        }
    }

    pub(super) fn sources_at(&self, picks: &[u32]) -> Result<Vec<u16>> {
        if self.block.sources.len() == 1 {
            return Ok(vec![0; picks.len()]);
        }
        let events = self.block.events()?;
        Ok(picks.iter().map(|&pick| events[pick as usize].source).collect())
    }
}
