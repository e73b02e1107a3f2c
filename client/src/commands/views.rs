//! `logweir views`.

use std::path::Path;

use anyhow::Result;
use clap::{Args, Subcommand};
use logweir_api::saved::{self, ForceOption, Keys};
use logweir_model::{Keyed, ViewSettings};
use serde_json::json;

use crate::api::{Api, Call};
use crate::output::Column::Text;
use crate::output::Output;
use crate::reading::{Measures, Printing, Range, Selection, Shape};

#[derive(Debug, Subcommand)]
pub enum Views {
    /// Save a report under a name, or replace it. A project's views are its dashboard
    Save(Box<Save>),
    /// List saved views
    List,
    /// Print a view's report
    Run {
        name: String,
        #[command(flatten)]
        range: Range,
        #[command(flatten)]
        printing: Printing,
    },
    /// Remove a view, and its metric
    Remove { name: String },
}

#[derive(Debug, Args)]
pub struct Save {
    /// PROJECT/NAME
    name: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    measures: Measures,
    #[command(flatten)]
    shape: Shape,
    /// Count its events on /metrics under this name, by its groups
    #[arg(long)]
    metric: Option<String>,
    /// Accept a field that the log has not had yet
    #[arg(long)]
    force: bool,
}

impl Views {
    pub(super) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        let api = Api::find(data)?;
        match self {
            Views::Save(save) => {
                let Save { name, selection, measures, shape, metric, force } = *save;
                let question = measures.question(&selection.log, selection.q());
                let settings =
                    ViewSettings { metric: metric.unwrap_or_default(), ..shape.settings(question) };
                let keys = Keys::named(&name, settings.own_keys());
                let answer =
                    api.ask(Call::to(&saved::SAVE_VIEW).parameters(&ForceOption { force }).body(&keys))?;
                out.answer(&answer, format!("saved view {}", answer.reply.name))
            }
            Views::List => out.list(
                &["name", "log", "q", "by", "metric"].map(Text),
                api.ask(Call::to(&saved::LIST_VIEWS))?.reply.views,
            ),
            Views::Run { name, range, printing } => printing.report(
                &api.ask(Call::to(&saved::GET_VIEW).named(&name))?.reply.settings,
                &range,
                data,
                out,
            ),
            Views::Remove { name } => {
                api.ask(Call::to(&saved::REMOVE_VIEW).named(&name))?;
                out.either(&json!({"name": name}), format!("removed view {name}"))
            }
        }
    }
}
