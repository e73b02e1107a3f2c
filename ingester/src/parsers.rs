//! The parsers of one log, built once for each format and zone among its streams.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_model::{FormatOptions, PodField, Reading, Source};
use logweir_parsers::{FieldName, Parser, Wanted};
use parking_lot::Mutex;

/// Far more than there are formats and zones in use.
const READERS_MAX: usize = 1000;

/// A parser, and the fields that ingest takes from it.
pub(crate) struct IngestParser {
    pub parser: Parser,
    pub wanted: Wanted,
    pub indexed: Vec<FieldName>,
}

pub(crate) struct IngestParsers {
    pub reading: Reading,
    built: Mutex<HashMap<(String, String), Arc<IngestParser>>>,
}

impl IngestParsers {
    pub fn new(reading: Reading) -> Arc<IngestParsers> {
        Arc::new(IngestParsers { reading, built: Mutex::default() })
    }

    pub fn of(&self, source: &Source) -> Arc<IngestParser> {
        let mut built = self.built.lock();
        if built.len() >= READERS_MAX {
            built.clear();
        }
        built
            .entry((source.format.clone(), source.zone.clone()))
            .or_insert_with(|| self.build(source))
            .clone()
    }

    fn build(&self, source: &Source) -> Arc<IngestParser> {
        // The options were checked when they were set, but perhaps on a machine that knows other zones. The
        // lines are stored whatever happens, and a reindex can parse them later.
        let parser =
            Parser::new(&self.reading.options, &source.format, &source.zone).unwrap_or_else(|error| {
                tracing::error!(%error, "storing a log as plain text");
                let format = if source.is_enveloped() { &source.format } else { "plain" };
                Parser::new(&FormatOptions::default(), format, "").expect("the default options are valid")
            });
        let mut indexed = [parser.indexed(), &self.reading.index].concat();
        indexed.sort();
        indexed.dedup();
        let of_pods = PodField::ALL.map(|field| field.name().to_owned());
        let wanted = Wanted::new(&[parser.tallied(), parser.summed(), &indexed, &of_pods].concat());
        let indexed = indexed.iter().map(|field| FieldName::new(field)).collect();
        Arc::new(IngestParser { parser, wanted, indexed })
    }
}
