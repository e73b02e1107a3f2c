//! A lane's parsers, which are too costly to build for each frame.

use logweir_model::FormatOptions;
use logweir_parsers::Parser;

/// Far more than the formats and zones that one log has in use.
const PARSERS_MAX: usize = 200;

#[derive(Default)]
pub(crate) struct Parsers {
    options: FormatOptions,
    built: Vec<Built>,
}

struct Built {
    format: String,
    zone: String,
    parser: Option<Parser>,
}

impl Parsers {
    /// `None` if this machine cannot use the options, as with a zone that it does not know.
    pub fn get(&mut self, options: &FormatOptions, format: &str, zone: &str) -> Option<&Parser> {
        if self.options != *options || self.built.len() > PARSERS_MAX {
            *self = Parsers { options: options.clone(), built: Vec::new() };
        }
        let known = self.built.iter().position(|built| built.format == format && built.zone == zone);
        let index = known.unwrap_or_else(|| {
            let parser = Parser::new(options, format, zone).ok();
            self.built.push(Built { format: format.into(), zone: zone.into(), parser });
            self.built.len() - 1
        });
        self.built[index].parser.as_ref()
    }
}
