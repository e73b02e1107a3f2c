//! `logweir fields`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::WithWarnings;
use logweir_api::reading::{FIELDS, FieldsRequest, KnownField};

use super::scope::{Range, Selection, Times};
use crate::api::{Api, Call};
use crate::output::Column::{self, Plain, Share};
use crate::output::{Output, progress, with};

const COLUMNS: &[Column] =
    &[Plain("name"), Plain("type"), Plain("count"), Share("share"), Plain("from"), Plain("examples")];
const EXAMPLE_CHARS_MAX: usize = 40;

#[derive(Debug, Args)]
pub struct Fields {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// How many of each log's newest events to look at
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    events: usize,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Fields {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let Times { since, until, tz } = self.range.times();
        let q = self.selection.q();
        let request =
            FieldsRequest { log: self.selection.log, q, since, until, tz, events: self.events, added: true };
        let waiting = progress::waiting("reading");
        let WithWarnings { reply: list, warnings } =
            Api::find(data)?.ask(Call::to(&FIELDS).parameters(&request))?;
        drop(waiting);
        match self.json {
            true => out.list(COLUMNS, &list.fields)?,
            false => {
                out.list(COLUMNS, list.fields.iter().map(|field| with(field, "examples", examples(field))))?
            }
        }
        out.warnings(&warnings)?;
        match list.events {
            0 => out.notice("warning: there are no events to take fields from"),
            events if list.more => out.notice(format_args!(
                "these are the fields of the newest {events} events; look at others with --events, --until or a query"
            )),
            _ => Ok(()),
        }
    }
}

fn examples(field: &KnownField) -> String {
    let short = |example: &String| match example.char_indices().nth(EXAMPLE_CHARS_MAX) {
        Some((end, _)) => format!("{}…", &example[..end]),
        None => example.clone(),
    };
    Vec::from_iter(field.examples.iter().map(short)).join(" | ")
}
