//! `logweir search` and `logweir show`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_model::Position;

use super::answer;
use super::event::EventStyle;
use super::scope::{Range, Selection, View, page, print_link};
use crate::api::{Address, Api};
use crate::output::Output;

#[derive(Debug, Args)]
pub struct Search {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// The most events to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u64,
    /// Start with the oldest events, not the newest
    #[arg(long)]
    oldest_first: bool,
    /// Go on from the cursor at which an earlier search stopped
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Add N neighbours on each side of a match, from the same stream
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<u32>,
    #[command(flatten)]
    style: EventStyle,
    #[command(flatten)]
    view: View,
}

impl Search {
    /// Every match as JSON, oldest first.
    pub(super) fn everything(selection: Selection, range: Range) -> Search {
        let (style, view) = (EventStyle::default(), View { json: true, explain: false, link: false });
        Search { selection, range, limit: 0, oldest_first: true, after: None, context: None, style, view }
    }

    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        let scoped = |address| self.range.add_to(self.selection.add_to(address));
        if self.view.link {
            let page = scoped(page("search")).maybe("order", self.oldest_first.then_some("oldest"));
            return print_link(&page, data, out);
        }
        let address = scoped(Address::new("search"))
            .with("limit", self.limit)
            .with("oldest_first", self.oldest_first)
            .with("fields", self.view.json)
            .maybe("after", self.after.as_ref())
            .maybe("context", self.context);
        let end = answer::fetch(&Api::find(data)?, &address, out, |line, out| self.style.print(&line, out))?;
        if end.more {
            let next = end.cursor.as_ref().map(|cursor| format!(", or go on with --after {cursor}"));
            out.notice(format_args!(
                "there are more matches; print all with --limit 0{}",
                next.unwrap_or_default()
            ))?;
        }
        if self.view.explain { end.explain(out) } else { Ok(()) }
    }
}

#[derive(Debug, Args)]
pub struct Show {
    /// The `position` of an event in --json
    position: Position,
    /// Add N neighbours on each side, from the same stream
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<u32>,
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
        let address =
            Address::new("show").with("position", self.position).with("context", self.context.unwrap_or(0));
        let end = answer::fetch(&Api::find(data)?, &address, out, |line, out| self.style.print(&line, out))?;
        if self.view.explain { end.explain(out) } else { Ok(()) }
    }
}
