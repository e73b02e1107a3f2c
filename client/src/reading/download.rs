//! `logweir download`.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use logweir_model::FRAME_SOURCE_BYTES_MAX;

use super::answer;
use super::scope::{Range, Selection};
use super::search::Search;
use crate::api::{Address, Api, Failure};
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
        let address = self.range.add_to(self.selection.add_to(Address::new("download")));
        let body =
            Api::find(data)?.open_bytes(&address.maybe("agent", self.agent).maybe("path", self.path))?;
        let bar = if out.terminal { ProgressBar::hidden() } else { progress::bytes("downloading", None) };
        copy(bar.wrap_read(body), out)
    }
}

fn copy(body: impl Read, out: &mut Output) -> Result<()> {
    let (mut body, mut piece) = (answer::buffered(body), Vec::new());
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
