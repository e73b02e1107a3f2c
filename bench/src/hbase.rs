//! The rate from an agent into HBase in each layout, beside a bare loop of puts.

use std::path::Path;

use anyhow::{Result, ensure};
use logweir_bench::generate::Kind;
use logweir_store::hbase::{Address, bare_put_rate};
use logweir_tests::{Hbase, Server, Store};

use crate::collect::{LOG, check_download, collect, count_in_status};
use crate::input::Input;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::{Figure, fact, figures, row};

const RETAIN: &str = "1d";
/// The bare loop takes this many lines in turn, and first warms HBase up with as many.
const SAMPLE_LINES: u64 = 200_000;

#[derive(clap::Args)]
pub struct Options {
    /// hbase://HOST:PORT; each measurement makes tables of its own
    #[arg(long, value_name = "ADDRESS")]
    store: Address,
    /// In each measurement
    #[arg(long, default_value_t = 2_000_000, value_parser = clap::value_parser!(u64).range(1000..))]
    lines: u64,
}

/// The same gateways, with a table prefix that nobody uses.
pub fn with_new_tables(address: &Address) -> Address {
    Address { prefix: Hbase::new_prefix(), ..address.clone() }
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let input = Input::get(work, Kind::Access, options.lines)?;
    let sample =
        std::fs::read_to_string(Input::get(work, Kind::Access, SAMPLE_LINES.min(options.lines))?.path)?;
    let sample = Vec::from_iter(sample.lines().map(str::as_bytes));
    let bare =
        |count| anyhow::Ok(bare_put_rate(&with_new_tables(&options.store), RETAIN.parse()?, &sample, count)?);
    bare(sample.len())?;

    figures(&format!("From an agent to HBase: {} access lines", input.facts.lines));
    let mut yardstick = bare(input.facts.lines as usize)?;
    fact("Bare puts, lines a second", Figure::new(yardstick, ""));
    let layouts: [(_, _, Target); 2] =
        [("lines", "bare puts", AtLeast(0.75)), ("blocks", "`lines`", AtLeast(5.0))];
    for (layout, against, target) in layouts {
        let server = Server::serve(&Store::Hbase(with_new_tables(&options.store).to_string()));
        let cost = collect(&server, &input.path, &["--layout", layout, "--retain", RETAIN])?;
        let stored = count_in_status(&server, LOG, "events")?;
        ensure!(stored == input.facts.events, "{stored} of {} lines are stored", input.facts.events);
        check_download(&server, &input.path)?;
        let rate = input.facts.lines as f64 / cost.wall.as_secs_f64();
        fact(&format!("`{layout}`, lines a second"), Figure::new(rate, ""));
        row(&format!("`{layout}`, against {against}"), Figure::times(rate / yardstick), target);
        fact(&format!("`{layout}`, server's CPU"), Figure::seconds(cost.server.cpu));
        row(
            &format!("`{layout}`, server's peak memory"),
            Figure::megabytes(cost.server.peak_bytes),
            AtMost(300.0),
        );
        yardstick = rate;
    }
    Ok(())
}
