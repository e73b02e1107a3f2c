//! A log's present settings, applied to what is stored: masks first, then parsing.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_model::{Flags, Log, Masks, Run, Source, envelope};
use logweir_parsers::Parser;
use logweir_store::{Digest, Part};
use parking_lot::Mutex;

use crate::Result;
use crate::fields::Field;
use crate::limits::PARSERS_MAX;

pub struct PreparedLog {
    pub log: Log,
    pub name: String,
    masks: Masks,
    parsers: Mutex<HashMap<(String, String), Arc<Parser>>>,
}

impl PreparedLog {
    pub fn new(log: &Log) -> Result<PreparedLog> {
        let masks = Masks::new(&log.settings.reading.mask)?;
        Ok(PreparedLog { log: log.clone(), name: log.name.to_string(), masks, parsers: Mutex::default() })
    }

    /// Whether the part's times, tallies and index still describe what a reader sees.
    pub fn trusts(&self, part: &Part) -> bool {
        part.has_present_parsers() && self.trusts_filters(part)
    }

    /// Filters hold the words of the text, whatever parsed it. Which fields are indexed changes nothing, and a part lists
    /// its own.
    pub fn trusts_filters(&self, part: &Part) -> bool {
        let then = &part.reading;
        let now = &self.log.settings.reading;
        (&then.options, &then.mask, &then.drop) == (&now.options, &now.mask, &now.drop)
    }

    pub fn parser(&self, format: &str, zone: &str) -> Result<Arc<Parser>> {
        let mut parsers = self.parsers.lock();
        let key = (format.to_owned(), zone.to_owned());
        if let Some(parser) = parsers.get(&key) {
            return Ok(parser.clone());
        }
        if parsers.len() >= PARSERS_MAX {
            parsers.clear();
        }
        let parser = Arc::new(Parser::new(&self.log.settings.reading.options, format, zone)?);
        Ok(parsers.entry(key).or_insert(parser).clone())
    }

    /// A parser for each source.
    pub fn parsers(&self, sources: &[Source]) -> Result<Vec<Arc<Parser>>> {
        let mut parsers = Vec::with_capacity(sources.len());
        for alike in sources.chunk_by(|one, other| (&one.format, &one.zone) == (&other.format, &other.zone)) {
            parsers.extend(std::iter::repeat_n(self.parser(&alike[0].format, &alike[0].zone)?, alike.len()));
        }
        Ok(parsers)
    }

    /// Whether the field's text is in each of the part's events as it stands, so that filters can look for it.
    pub fn is_verbatim(&self, part: &Part, field: &str) -> bool {
        self.holds_for_all_parsers(&part.digest, |parser| parser.is_verbatim(field))
    }

    /// Whether an event of the digest may have the field though its format gave it none. Statistics and indexes know
    /// nothing of such values.
    pub fn may_add(&self, digest: &Digest, field: &Field) -> bool {
        !self.holds_for_all_parsers(digest, |parser| !field.may_be_added(parser))
    }

    /// False if it is not known which formats the digest's events have.
    fn holds_for_all_parsers(&self, digest: &Digest, holds: impl Fn(&Parser) -> bool) -> bool {
        let in_format = |format: &str| self.parser(format, "UTC").is_ok_and(|parser| holds(&parser));
        let named = self.log.settings.reading.options.format.as_deref().filter(|format| *format != "auto");
        match (named, digest.formats()) {
            (_, Some(formats)) => formats.keys().all(|format| in_format(format)),
            (Some(format), None) => in_format(format) && in_format(envelope::ANY_FORMAT),
            (None, None) => false,
        }
    }

    /// Applies the masks that were added after the run's text had those in `masked`.
    pub fn mask(&self, run: &mut Run, masked: &[String]) {
        let masks = self.masks.without(masked);
        if masks.is_empty() {
            return;
        }
        let mut text = Vec::with_capacity(run.text.len());
        let mut start = 0;
        for event in &mut run.events {
            let bytes = &run.text[start..event.end as usize];
            let masked = match event.flags.intersects(Flags::GAP) {
                true => bytes.into(),
                false => masks.apply_in(&run.sources[usize::from(event.source)].format, bytes),
            };
            text.extend_from_slice(&masked);
            start = event.end as usize;
            event.end = text.len() as u32;
        }
        run.text = text;
    }
}
