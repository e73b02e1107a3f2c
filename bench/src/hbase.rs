//! Each layout in HBase beside the last release: its rate, its disk and its query times.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use logweir_bench::generate::Kind;
use logweir_store::hbase::{Address, bare_put_rate};
use logweir_tests::{Binaries, Hbase, Outcome, Server, Store, checkout};

use crate::collect::{Cost, LOG, check_download, collect, count_in_status, finish_and_merge, serve};
use crate::input::Input;
use crate::questions;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::{Figure, compared, comparison};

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
    /// The folder of `deploy/hbase/local`, if that is the HBase. Its tables are then flushed and measured
    #[arg(long, value_name = "DIR")]
    local: Option<PathBuf>,
    /// How often to run each query
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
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

    let bare_rate = bare(input.facts.lines as usize)?;
    println!("\nA bare loop puts {} lines a second.", Figure::new(bare_rate, ""));
    let versions = [Binaries::last_release(true), Binaries::current()];
    for layout in ["lines", "blocks"] {
        let [before, now] =
            versions.each_ref().map(|binaries| Stored::new(options, &input, layout, binaries));
        let both = [before?, now?];
        let of_both = |figure: &dyn Fn(&Stored) -> Figure| both.each_ref().map(figure);
        comparison(&format!("`{layout}`: {} access lines", input.facts.lines));
        let rates =
            of_both(&|stored| Figure::new(input.facts.lines as f64 / stored.cost.wall.as_secs_f64(), ""));
        let least = if layout == "lines" { AtLeast((0.75 * bare_rate).round()) } else { Target::None };
        compared("Lines a second", rates, Target::None, least);
        compared(
            "CPU of the server",
            of_both(&|stored| Figure::seconds(stored.cost.server.cpu)),
            Target::None,
            Target::None,
        );
        let peaks = of_both(&|stored| Figure::megabytes(stored.cost.server.peak_bytes));
        compared("Server's peak memory", peaks, Target::None, AtMost(200.0));
        if let [Some(before), Some(now)] = both.each_ref().map(|stored| stored.disk_bytes) {
            let shares = [before, now].map(|bytes| Figure::new(bytes as f64 / input.facts.bytes as f64, ""));
            let most = if layout == "blocks" { AtMost(0.8) } else { Target::None };
            compared("Disk per raw byte", shares, most, Target::None);
        }
        for question in questions::of(Kind::Access, &input)? {
            question.print(
                question.times(both.each_ref().map(|stored| &*stored.server), options.repeats)?,
                false,
            );
        }
    }
    Ok(())
}

struct Stored {
    server: Server,
    cost: Cost,
    disk_bytes: Option<u64>,
}

impl Stored {
    fn new(options: &Options, input: &Input, layout: &str, binaries: &Binaries) -> Result<Stored> {
        let address = with_new_tables(&options.store);
        let mut server = serve(&Store::Hbase(address.to_string()), binaries);
        let settings = ["--layout", layout, "--retain", RETAIN, "--index", "client"];
        let cost = collect(&server, binaries, &input.path, &settings)?;
        finish_and_merge(&mut server);
        let stored = count_in_status(&server, LOG, "events")?;
        ensure!(stored == input.facts.events, "{stored} of {} lines are stored", input.facts.events);
        let table = format!("{}_{RETAIN}", address.prefix);
        let disk_bytes = options.local.as_deref().map(|folder| flushed_bytes(folder, &table)).transpose()?;
        check_download(&server, &input.path)?;
        Ok(Stored { server, cost, disk_bytes })
    }
}

/// The size of a table's live files, as HBase itself counts it once all is flushed.
fn flushed_bytes(folder: &Path, table: &str) -> Result<u64> {
    let script = format!(
        "flush '{table}'\n\
         admin = org.apache.hadoop.hbase.client.ConnectionFactory.createConnection(@hbase.configuration).getAdmin\n\
         name = org.apache.hadoop.hbase.TableName.valueOf('{table}')\n\
         regions = admin.getRegionServers.flat_map {{ |server| admin.getRegionMetrics(server, name).to_a }}\n\
         puts \"megabytes #{{regions.sum {{ |region| region.getStoreFileSize.get(org.apache.hadoop.hbase.Size::Unit::MEGABYTE) }}}}\"\n"
    );
    let mut shell = Command::new(checkout().join("deploy/hbase/local"));
    let said = Outcome::of(shell.arg("shell").arg(folder), script.as_bytes()).text();
    let size = said.lines().find_map(|line| line.strip_prefix("megabytes ")?.parse::<f64>().ok());
    Ok((size.with_context(|| format!("HBase's shell gave no size: {said}"))? * f64::from(1 << 20)) as u64)
}
