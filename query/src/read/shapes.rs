//! The shapes of a block's events, without writing most of them out again.
//!
//! Each event gets a **signature**: a hash of all that its shape depends on, taken from columns and templates. The shape
//! is worked out for the first event that has a signature, and remembered for the rest of the request.

use hashbrown::HashMap;
use logweir_codec::block::{Compared, Values, chained};
use logweir_parsers::{Clock, Parsed, Wanted};
use parking_lot::RwLock;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::coded::{ABSENT, Coded, IN_TEXT};
use super::{Columns, Job};
use crate::Result;
use crate::budget::Lease;
use crate::fields::shape::{self, SUBJECT_FIELDS, Subject};
use crate::fields::{MESSAGE, route};
use crate::limits::KNOWN_SHAPES_BYTES_MAX;

const ENTRY_BYTES: usize = 40;

type SubjectColumns<'a> = [Coded<'a>; SUBJECT_FIELDS.len()];

#[derive(Default)]
pub struct KnownShapes(RwLock<Known>);

#[derive(Default)]
struct Known {
    /// By signature.
    codes: HashMap<u64, u32>,
    shapes: Values,
    memory: Option<Lease>,
}

/// What an event's shape depends on.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// The columns of its method, path and status.
    Request,
    MessageColumn,
    MessageInText,
    /// All its text, since it has no message.
    Text,
    /// Another field that is left in its text, so that it is like no other event.
    Parsing,
}

impl Basis {
    #[inline]
    fn of(codes: [u32; SUBJECT_FIELDS.len()]) -> Basis {
        let [message, others @ ..] = codes;
        match message {
            _ if others.contains(&IN_TEXT) => Basis::Parsing,
            _ if shape::is_request(codes.map(|code| code != ABSENT)) => Basis::Request,
            IN_TEXT => Basis::MessageInText,
            ABSENT => Basis::Text,
            _ => Basis::MessageColumn,
        }
    }
}

impl KnownShapes {
    /// Without memory to spare it does not, which only makes the reading slower.
    fn remember<'a>(&self, job: &Job<'_>, new: impl Iterator<Item = (u64, &'a [u8])> + Clone) {
        let bytes = new.clone().map(|(_, shape)| 2 * shape.len() + ENTRY_BYTES).sum::<usize>();
        if bytes == 0 || bytes > job.spare_bytes() {
            return;
        }
        let Known { codes, shapes, memory } = &mut *self.0.write();
        let memory = memory.get_or_insert_with(|| job.memory.empty_lease());
        if memory.bytes() + bytes <= KNOWN_SHAPES_BYTES_MAX && memory.grow(bytes).is_ok() {
            new.for_each(|(signature, shape)| {
                _ = codes.entry(signature).or_insert_with(|| shapes.push(shape))
            });
        }
    }
}

impl Columns<'_> {
    /// For the events at these ascending indexes.
    pub(super) fn shapes(&self, picks: &[u32]) -> Result<Coded<'static>> {
        let subject = SUBJECT_FIELDS.iter().map(|name| self.own(name, picks)).collect::<Result<Vec<_>>>()?;
        let Ok(subject) = SubjectColumns::try_from(subject) else {
            unreachable!("there is one for each field")
        };
        let bases = Vec::from_iter(
            (0..picks.len()).map(|row| Basis::of(subject.each_ref().map(|coded| coded.codes[row]))),
        );
        let sources = self.sources_at(picks)?;
        let signatures = self.signatures(&subject, &bases, picks, &sources)?;

        let mut first_rows = HashMap::<u64, u32>::with_capacity(picks.len() / 4);
        let first_row = |(row, &signature)| {
            if bases[row] == Basis::Parsing {
                IN_TEXT
            } else {
                *first_rows.entry(signature).or_insert(row as u32)
            }
        };
        let first_of_row = Vec::from_iter(signatures.iter().enumerate().map(first_row));
        let mut shapes = Values::default();
        let mut codes = vec![IN_TEXT; picks.len()];
        let mut new_rows = Vec::new();
        let job = self.plan.job;
        let known = job.shapes.0.read();
        for row in (0..picks.len()).filter(|&row| first_of_row[row] == row as u32) {
            match known.codes.get(&signatures[row]) {
                Some(&code) => codes[row] = shapes.push(known.shapes.get(code)),
                None => new_rows.push(row),
            }
        }
        drop(known);

        let is_in_text = |row: usize| matches!(bases[row], Basis::MessageInText | Basis::Text);
        let batch = self
            .batch(&Vec::from_iter(new_rows.iter().filter(|&&row| is_in_text(row)).map(|&row| picks[row])))?;
        let mut views = (0..).map(|index| batch.view(index));
        let (mut parsed, mut clock, wanted) =
            (Parsed::default(), Clock::default(), Wanted::new(&SUBJECT_FIELDS));
        let mut shape = Vec::new();
        for &row in &new_rows {
            shape.clear();
            if let Some(view) = is_in_text(row).then(|| views.next()).flatten() {
                view.parse(&wanted, &mut clock, &mut parsed);
                shape::write_of_event(view.parsed(self.place(), &parsed), &mut shape);
            } else {
                // Of a request's message it only matters that there is one.
                let values = subject
                    .each_ref()
                    .map(|coded| coded.value(row as u32).or((coded.codes[row] == IN_TEXT).then_some(b"")));
                Subject {
                    values,
                    text: b"",
                    is_sql: self.parsers[usize::from(sources[row])].is_of_database(),
                }
                .write(&mut shape);
            }
            codes[row] = shapes.push(&shape);
        }
        job.shapes.remember(job, new_rows.iter().map(|&row| (signatures[row], shapes.get(codes[row]))));
        let codes = first_of_row.iter().map(|&first| codes.get(first as usize).copied().unwrap_or(IN_TEXT));
        Ok(Coded { values: std::borrow::Cow::Owned(shapes), codes: codes.collect() })
    }

    fn signatures(
        &self,
        subject: &SubjectColumns<'_>,
        bases: &[Basis],
        picks: &[u32],
        sources: &[u16],
    ) -> Result<Vec<u64>> {
        let log = self.place().log.log.id.0.into();
        let of_parsers = Vec::from_iter(
            self.parsers.iter().map(|parser| xxh3_64_with_seed(parser.format().as_bytes(), log)),
        );
        let start =
            |(&source, &basis): (&u16, &Basis)| chained(of_parsers[usize::from(source)], basis as u64);
        let mut signatures = Vec::from_iter(sources.iter().zip(bases).map(start));
        let mut add_column = |coded: &Coded<'_>, only: Option<Basis>, hash: &mut dyn FnMut(&[u8]) -> u64| {
            if only.is_some_and(|only| !bases.contains(&only)) {
                return;
            }
            // Zero until it is first needed.
            let mut hashes = vec![0; coded.values.len()];
            for ((signature, &code), &basis) in signatures.iter_mut().zip(&*coded.codes).zip(bases) {
                if let Some(known) =
                    hashes.get_mut(code as usize).filter(|_| only.is_none_or(|only| only == basis))
                {
                    if *known == 0 {
                        *known = hash(coded.values.get(code));
                    }
                    *signature = chained(*signature, *known);
                }
            }
        };
        let [message, exception, method, path, status, _] = subject;
        let mut scratch = Vec::new();
        add_column(exception, None, &mut |value| !xxh3_64(value));
        add_column(message, Some(Basis::MessageColumn), &mut xxh3_64);
        add_column(method, Some(Basis::Request), &mut xxh3_64);
        add_column(status, Some(Basis::Request), &mut xxh3_64);
        add_column(path, Some(Basis::Request), &mut |path| {
            scratch.clear();
            route::write(path, &mut scratch);
            xxh3_64(&scratch)
        });
        let in_message = match self.parsers.iter().all(|parser| parser.keeps_message_whole()) {
            true => Compared::FieldAlone,
            false => Compared::Field(MESSAGE),
        };
        for (only, compared) in [(Basis::MessageInText, in_message), (Basis::Text, Compared::Event)] {
            if bases.contains(&only) {
                let likenesses =
                    self.block.likenesses(compared, &mut |value| shape::kind_of(value, &mut scratch))?;
                for ((signature, &pick), _) in
                    signatures.iter_mut().zip(picks).zip(bases).filter(|(_, basis)| **basis == only)
                {
                    *signature = chained(*signature, likenesses[pick as usize]);
                }
            }
        }
        Ok(signatures)
    }
}
