//! A field of a block's events, with the values that a query adds to those that are stored. What the columns cannot tell is
//! left as [`IN_TEXT`].

use hashbrown::HashMap;
use logweir_codec::block::{self, Compared};
use logweir_parsers::{Clock, Parsed, Wanted};

use super::Columns;
use super::classes::Classes;
use super::coded::{self, ABSENT, Coded, Distinct, IN_TEXT};
use crate::Result;
use crate::fields::shape::{self, SUBJECT_FIELDS, Subject};
use crate::fields::{Field, MESSAGE, PATH, Rule, route};
use crate::language::{Verdict, of_literal};

type SubjectColumns<'a> = [Coded<'a>; SUBJECT_FIELDS.len()];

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
            Rule::Shape => coded.or(self.shapes(picks)?),
            _ => coded,
        })
    }

    fn own(&self, name: &str, picks: &[u32]) -> Result<Coded<'_>> {
        let stored = self.block.field(name);
        match stored.is_anywhere() {
            true => Ok(Coded { values: stored.values()?, codes: stored.codes_at(picks)? }),
            false => Ok(Coded::all(if stored.is_partial() { IN_TEXT } else { ABSENT }, picks.len())),
        }
    }

    fn sources_at(&self, picks: &[u32]) -> Result<Vec<u16>> {
        if self.block.sources.len() == 1 {
            return Ok(vec![0; picks.len()]);
        }
        let events = self.block.events()?;
        Ok(picks.iter().map(|&pick| events[pick as usize].source).collect())
    }

    /// Sorts the events into classes that must have the same shape, and works that out for one event of each.
    fn shapes(&self, picks: &[u32]) -> Result<Coded<'static>> {
        let column = |name: &str| {
            let coded = self.own(name, picks)?;
            Ok(if name == PATH { coded.map(route::write) } else { coded })
        };
        let subject = Vec::from_iter(SUBJECT_FIELDS.map(column)).into_iter().collect::<Result<Vec<_>>>()?;
        let Ok(subject) = SubjectColumns::try_from(subject) else {
            unreachable!("there is one for each field")
        };
        let sources = self.sources_at(picks)?;
        let (classes, needs) = self.classify(&subject, picks, &sources)?;

        let found = classes.found();
        let mut shapes = Distinct::default();
        let mut codes = vec![IN_TEXT; picks.len()];
        let mut parsed_rows = Vec::new();
        for row in found.iter().map(|class| class.event) {
            match needs[row as usize] {
                Need::Nothing => {
                    let is_sql = self.parsers[usize::from(sources[row as usize])].is_of_database();
                    let values = subject.each_ref().map(|coded| {
                        coded.value(row).or((coded.codes[row as usize] == IN_TEXT).then_some(b""))
                    });
                    codes[row as usize] = shapes.add(|out| Subject { values, text: b"", is_sql }.write(out));
                }
                Need::Message | Need::Text => parsed_rows.push(row),
                Need::Parsing => {}
            }
        }
        parsed_rows.sort_unstable();
        let batch = self.batch(&Vec::from_iter(parsed_rows.iter().map(|&row| picks[row as usize])))?;
        let (mut parsed, mut clock, wanted) =
            (Parsed::default(), Clock::default(), Wanted::new(&SUBJECT_FIELDS));
        for (view, row) in (0..).map(|index| batch.view(index)).take(parsed_rows.len()).zip(&parsed_rows) {
            clock.set_reference(view.event.stamp.millis);
            view.parse(&wanted, &mut clock, &mut parsed);
            codes[*row as usize] =
                shapes.add(|out| shape::write_of_event(view.parsed(self.place(), &parsed), out));
        }
        classes.spread(&found, &mut codes);
        Ok(shapes.with_codes(codes))
    }

    fn classify(
        &self,
        subject: &SubjectColumns<'_>,
        picks: &[u32],
        sources: &[u16],
    ) -> Result<(Classes, Vec<Need>)> {
        let needs = Vec::from_iter(
            (0..picks.len()).map(|row| Need::of(subject.each_ref().map(|coded| coded.codes[row]))),
        );
        let mut classes = Classes::new(picks.len());
        classes.split(needs.iter().map(|&need| need as u32), Need::Parsing as usize);
        let is_request =
            |row: usize| shape::is_request(subject.each_ref().map(|coded| coded.codes[row] != ABSENT));
        let are_requests = Vec::from_iter((0..picks.len()).map(is_request));
        classes.split(are_requests.iter().map(|&is_request| is_request.into()), 1);
        let [message, exception, method, route, status, _] = subject;
        let deciding = [
            (exception, None),
            (message, Some(false)),
            (method, Some(true)),
            (route, Some(true)),
            (status, Some(true)),
        ];
        for (coded, of_requests) in deciding.into_iter().filter(|(coded, _)| !coded.values.is_empty()) {
            let code = |(&code, &is_request): (&u32, &bool)| {
                if of_requests == Some(!is_request) { ABSENT } else { code }
            };
            classes.split(coded.codes.iter().zip(&are_requests).map(code), coded.values.len());
        }
        if self.parsers.windows(2).any(|pair| pair[0].format() != pair[1].format()) {
            classes.split(sources.iter().map(|&source| source.into()), self.parsers.len());
        }
        let in_message = match self.parsers.iter().all(|parser| parser.keeps_message_whole()) {
            true => Compared::FieldAlone,
            false => Compared::Field(MESSAGE),
        };
        let mut scratch = Vec::new();
        for (need, compared) in [(Need::Message, in_message), (Need::Text, Compared::Event)] {
            if needs.contains(&need) {
                let likenesses =
                    self.block.likenesses(compared, &mut |value| shape::kind_of(value, &mut scratch))?;
                let mut numbers = HashMap::<u64, u32>::default();
                let number = |(&pick, &own): (&u32, &Need)| {
                    let next = numbers.len() as u32;
                    if own == need {
                        *numbers.entry(likenesses[pick as usize]).or_insert(next)
                    } else {
                        ABSENT
                    }
                };
                let of_events = Vec::from_iter(picks.iter().zip(&needs).map(number));
                classes.split(of_events.into_iter(), numbers.len());
            }
        }
        Ok((classes, needs))
    }
}

/// What an event's shape depends on, beside its columns.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Nothing,
    /// Its message, which is left in its text.
    Message,
    /// All its text, since it has no message.
    Text,
    /// Another field that is left in its text, so that it is like no other event.
    Parsing,
}

impl Need {
    #[inline]
    fn of(codes: [u32; SUBJECT_FIELDS.len()]) -> Need {
        let [message, others @ ..] = codes;
        match message {
            _ if others.contains(&IN_TEXT) => Need::Parsing,
            _ if shape::is_request(codes.map(|code| code != ABSENT)) => Need::Nothing,
            IN_TEXT => Need::Message,
            ABSENT => Need::Text,
            _ => Need::Nothing,
        }
    }
}
