//! How a log's newest events were read, by the statistics of its newest part.

use logweir_model::Log;
use logweir_parsers::unknown_zone_warning;
use logweir_store::Digest;

#[derive(Clone, Debug, Default)]
pub struct NewestEvents {
    /// What `auto` made of their files, the commonest first.
    formats: Vec<String>,
    is_mostly_timeless: bool,
    is_mostly_unparsed: bool,
    unknown_zone: Option<String>,
}

impl NewestEvents {
    pub fn of(digest: &Digest) -> NewestEvents {
        let mut formats =
            Vec::from_iter(digest.formats().into_iter().flatten().filter(|(name, _)| !name.is_empty()));
        formats.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let mut doubtful = digest.tallies.get(Digest::DOUBTFUL_TIMES).cloned().unwrap_or_default();
        let timeless = doubtful.remove(Digest::NO_TIME).unwrap_or(0);
        NewestEvents {
            formats: formats.into_iter().map(|(name, _)| name.clone()).collect(),
            is_mostly_timeless: timeless * 2 > digest.countable(),
            is_mostly_unparsed: digest.unparsed * 2 > digest.countable(),
            unknown_zone: doubtful.into_keys().next(),
        }
    }

    /// The log's own format, or else those that `auto` chose.
    pub fn formats<'a>(&'a self, log: &'a Log) -> Vec<&'a str> {
        let options = &log.settings.reading.options;
        match options.format.as_deref().filter(|&format| format != "auto") {
            Some(named) => vec![named],
            None if options.pattern.is_some() => vec!["pattern"],
            None if options.log_format.is_some() => vec!["access"],
            None => self.formats.iter().map(String::as_str).collect(),
        }
    }

    /// For people: the formats, and what is amiss. `None` until `auto` has had any events.
    pub fn read_as(&self, log: &Log) -> Option<String> {
        let faults = [
            self.is_mostly_unparsed.then(|| "most lines do not fit".to_owned()),
            self.is_mostly_timeless.then(|| "no times".to_owned()),
            self.unknown_zone.as_ref().map(|name| format!("unknown zone {name}")),
        ];
        let formats = self
            .formats(log)
            .into_iter()
            .map(|name| if name == "plain" { "plain (no fields)" } else { name });
        let words = Vec::from_iter(formats.map(str::to_owned).chain(faults.into_iter().flatten()));
        (!words.is_empty()).then(|| words.join(", "))
    }

    pub fn zone_warning(&self, log: &Log) -> Option<String> {
        let name = self.unknown_zone.as_ref().filter(|_| log.settings.reading.options.timezone.is_none())?;
        Some(format!("log {}: {}", log.name, unknown_zone_warning(name)))
    }
}
