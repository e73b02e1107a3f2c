//! `logweir search` and `logweir show`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{SEARCH, SHOW, SearchRequest, ShowRequest};
use logweir_model::Position;

use super::answer;
use super::event::EventStyle;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Api, Call};
use crate::output::Output;

#[derive(Debug, Args)]
pub struct Search {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// The most events to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 100)]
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
    style: EventStyle,
    #[command(flatten)]
    view: View,
}

impl Search {
    /// Every match as JSON, oldest first.
    pub(super) fn everything(selection: Selection, range: Range) -> Search {
        let style = EventStyle::default();
        let view = View { json: true, explain: false, link: false };
        Search { selection, range, limit: 0, oldest_first: true, after: None, context: None, style, view }
    }

    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            let page = self.range.times().add_to(self.selection.add_to(page("search")));
            return print_link(&page.maybe("order", self.oldest_first.then_some("oldest")), data, out);
        }
        let Times { since, until, tz } = self.range.times();
        let call = Call::to(&SEARCH).parameters(&SearchRequest {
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
        });
        let end =
            answer::fetch(&Api::find(data)?, call, out, |json, out| self.style.print(json, out).map(drop))?;
        if end.more {
            let next = end.cursor.as_ref().map(|cursor| format!(", or go on with --after {cursor}"));
            out.notice(format_args!(
                "there are more matches; print all with --limit 0{}",
                next.unwrap_or_default()
            ))?;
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
