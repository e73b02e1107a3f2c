//! `logweir patterns`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{PATTERNS, PatternLine, PatternsRequest};
use logweir_model::units::Span;

use super::answer;
use super::rows::Rows;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Api, Call};
use crate::output::Column::{Plain, Share};
use crate::output::Output;

#[derive(Debug, Args)]
pub struct Patterns {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// Say which are new, gone, up or down since the same range this much earlier, such as 1h
    #[arg(long, value_name = "SPAN")]
    compare: Option<Span>,
    /// Print only the first N
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also print an example of each, and the query that finds its events
    #[arg(long)]
    wide: bool,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    view: View,
}

impl Patterns {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        let times = self.range.times();
        if self.view.link {
            let page = times.add_to(self.selection.add_to(page("patterns")));
            return print_link(&page.maybe("compare", self.compare), data, out);
        }
        let Times { since, until, tz } = times;
        let compare = self.compare.map(String::from).unwrap_or_default();
        let (q, top) = (self.selection.q(), self.top.unwrap_or(0));
        let request =
            PatternsRequest { log: self.selection.log, q, since, until, tz, top, compare, slices: 0 };
        let mut columns = match self.compare {
            Some(_) => vec![Plain("change"), Plain("before_count"), Plain("count")],
            None => vec![Plain("count")],
        };
        columns.extend([Share("share"), Plain("level"), Plain("pattern")]);
        if self.wide || self.csv {
            columns.extend([Plain("example"), Plain("query")]);
        }
        let mut rows = Rows::new(columns, self.csv);
        let end =
            answer::fetch(&Api::find(data)?, Call::to(&PATTERNS).parameters(&request), out, |json, out| {
                rows.add(&answer::parse::<PatternLine>(json)?.row, out)
            })?;
        rows.finish(out)?;
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }
}
