//! `logweir download`.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use logweir_api::reading::{DOWNLOAD, DownloadRequest};
use logweir_model::FRAME_SOURCE_BYTES_MAX;

use super::answer;
use super::scope::{Range, Selection, Times};
use super::search::Search;
use crate::api::{Api, Call, Failure};
use crate::output::{Output, progress};

#[derive(Debug, Args)]
pub struct Download {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// Only what this agent sent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only what came from this path
    #[arg(long)]
    path: Option<String>,
    /// Print events as JSON, oldest first; choose origins with @agent= and @path= in the query
    #[arg(long, conflicts_with_all = ["agent", "path"])]
    json: bool,
}

impl Download {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        if self.json {
            return Search::everything(self.selection, self.range).run(data, out);
        }
        let Times { since, until, tz } = self.range.times();
        let request = DownloadRequest {
            q: self.selection.q(),
            log: self.selection.log,
            since,
            until,
            tz,
            agent: self.agent.unwrap_or_default(),
            path: self.path.unwrap_or_default(),
        };
        let body = Api::find(data)?.open_bytes(Call::to(&DOWNLOAD).parameters(&request))?;
        let bar = if out.terminal { ProgressBar::hidden() } else { progress::bytes("downloading", None) };
        copy(bar.wrap_read(body), out)
    }
}

fn copy(body: impl Read, out: &mut Output) -> Result<()> {
    let mut body = answer::buffered(body);
    let mut piece = Vec::new();
    loop {
        piece.clear();
        let mut limited = (&mut body).take(FRAME_SOURCE_BYTES_MAX as u64);
        // A terminal gets whole lines, so that no character is cut in two before it is decoded.
        let read = if out.terminal {
            limited.read_until(b'\n', &mut piece)
        } else {
            limited.read_to_end(&mut piece)
        };
        if read.map_err(Failure::cut)? == 0 {
            return Ok(());
        }
        out.bytes(&piece)?;
    }
}
