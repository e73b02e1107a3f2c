//! `logweir contrast`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{CONTRAST, ContrastRequest, DifferenceLine};

use super::answer;
use super::rows::Rows;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Api, Call};
use crate::output::Column::{Plain, Share, Text};
use crate::output::Output;

const TOP_DEFAULT: usize = 20;

#[derive(Debug, Args)]
pub struct Contrast {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// Only events from this time on count as matching; the query may then be left out
    #[arg(long, value_name = "T")]
    from: Option<String>,
    /// Only events before this time count as matching
    #[arg(long, value_name = "T")]
    to: Option<String>,
    /// Print only the first N; 0 prints all [default: 20]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    view: View,
}

impl Contrast {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        let times = self.range.times_with_zone(self.from.is_some() || self.to.is_some());
        let (from, to) = (self.from.unwrap_or_default(), self.to.unwrap_or_default());
        if self.view.link {
            let page = times.add_to(self.selection.add_to(page("contrast")));
            return print_link(&page.with("from", from).with("to", to), data, out);
        }
        let Times { since, until, tz } = times;
        let q = self.selection.q();
        let request = ContrastRequest {
            log: self.selection.log,
            q,
            since,
            until,
            tz,
            from,
            to,
            top: self.top.unwrap_or(TOP_DEFAULT),
        };
        let columns =
            vec![Share("share"), Share("share_of_rest"), Plain("count"), Plain("field"), Text("value")];
        let mut rows = Rows::new(columns, self.csv);
        let end =
            answer::fetch(&Api::find(data)?, Call::to(&CONTRAST).parameters(&request), out, |json, out| {
                rows.add(&answer::parse::<DifferenceLine>(json)?.row, out)
            })?;
        rows.finish(out)?;
        if end.more && self.top.is_none() {
            out.notice("there are lesser differences too; print all with --top 0")?;
        }
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }
}
