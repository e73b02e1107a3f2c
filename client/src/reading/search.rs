//! `logweir search` and `logweir show`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{Event, SEARCH, SHOW, SearchRequest, ShowRequest, listed};
use logweir_model::Position;

use super::answer;
use super::event::{EventStyle, print_gap};
use super::rows::Rows;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Api, Call};
use crate::output::{Column, Output};

/// What `--csv` shows without `--fields`.
const CSV_FIELDS: &str = "time,@log,@agent,@path,raw";

#[derive(Debug, Args)]
pub struct Search {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// The most events to print; 0 prints all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Start with the oldest events, not the newest
    #[arg(long)]
    oldest_first: bool,
    /// Go on from the cursor at which an earlier search stopped
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Add N neighbours on each side of a match, from the same stream
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<usize>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    style: EventStyle,
    #[command(flatten)]
    view: View,
}

#[derive(Debug, Default, Args)]
struct Columns {
    /// Order by a field, the largest first
    #[arg(long, value_name = "FIELD")]
    sort: Option<String>,
    /// With --sort: the smallest first
    #[arg(long)]
    ascending: bool,
    /// Print a table of these fields; time and raw are an event's time and text
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Vec<String>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Search {
    /// Every match as JSON, oldest first.
    pub(super) fn everything(selection: Selection, range: Range) -> Search {
        let style = EventStyle::default();
        let view = View { json: true, explain: false, link: false };
        Search {
            selection,
            range,
            limit: 0,
            oldest_first: true,
            after: None,
            context: None,
            columns: Columns::default(),
            style,
            view,
        }
    }

    /// With commas between them. Empty if events are printed as text.
    fn column_names(&self) -> String {
        match (self.columns.fields.join(","), self.columns.csv) {
            (names, true) if names.is_empty() => CSV_FIELDS.into(),
            (names, _) if self.style.origin && !names.is_empty() => format!("@agent,@path,{names}"),
            (names, _) => names,
        }
    }

    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            let page = self.range.times().add_to(self.selection.add_to(page("search")));
            let page = page
                .maybe("order", self.oldest_first.then_some("oldest"))
                .with("columns", self.columns.fields.join(","));
            let page = page
                .maybe("sort", self.columns.sort)
                .maybe("ascending", self.columns.ascending.then_some(true));
            return print_link(&page, data, out);
        }
        let Times { since, until, tz } = self.range.times();
        let columns = self.column_names();
        let request = SearchRequest {
            q: self.selection.q(),
            log: self.selection.log,
            since,
            until,
            tz,
            limit: self.limit,
            oldest_first: self.oldest_first,
            after: self.after.unwrap_or_default(),
            context: self.context.unwrap_or(0),
            fields: self.view.json,
            columns,
            sort: self.columns.sort.unwrap_or_default(),
            ascending: self.columns.ascending,
        };
        let zone = self.range.shown_zone(out);
        let column =
            |name| if name == "time" { Column::TimeIn(name, zone.as_ref()) } else { Column::Plain(name) };
        let columns = Vec::from_iter(listed(&request.columns).into_iter().map(column));
        let mut rows = (!columns.is_empty() && !out.json).then(|| Rows::new(columns, self.columns.csv));
        let end =
            answer::fetch(&Api::find(data)?, Call::to(&SEARCH).parameters(&request), out, |json, out| {
                let Some(rows) = &mut rows else { return self.style.print(json, out).map(drop) };
                let event: Event<'_> = answer::parse(json)?;
                if event.gap.is_some() { print_gap(&event, out) } else { rows.add(&event.fields, out) }
            })?;
        rows.map_or(Ok(()), |rows| rows.finish(out))?;
        match (end.more, &end.cursor) {
            (false, _) => {}
            (true, Some(cursor)) => out.notice(format_args!(
                "there are more matches; print all with --limit 0, or go on with --after {cursor}"
            ))?,
            (true, None) if self.limit == 0 => {
                out.notice("warning: there are more matches than a search can sort; narrow it")?
            }
            (true, None) => out.notice("there are more matches; print all with --limit 0")?,
        }
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }
}

#[derive(Debug, Args)]
pub struct Show {
    /// The `position` of an event in --json
    position: Position,
    /// Add N neighbours on each side, from the same stream
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<usize>,
    #[command(flatten)]
    style: EventStyle,
    #[command(flatten)]
    view: View,
}

impl Show {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            return print_link(
                &page("event").with("at", self.position).maybe("context", self.context),
                data,
                out,
            );
        }
        let request = ShowRequest { position: self.position.to_string(), context: self.context.unwrap_or(0) };
        let call = Call::to(&SHOW).parameters(&request);
        let end =
            answer::fetch(&Api::find(data)?, call, out, |json, out| self.style.print(json, out).map(drop))?;
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }
}
