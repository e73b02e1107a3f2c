//! `logweir hbase`: setting up and verifying the tables.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use logweir_catalog::Catalog;
use logweir_model::units::Span;
use logweir_store::hbase::{self, Address};

use crate::data::read_identity;
use crate::settings::{Flags, Settings};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the commands for HBase's shell that create pre-split tables
    Schema {
        #[command(flatten)]
        tables: Tables,
        /// How many regions each table of events starts with
        #[arg(long, default_value_t = hbase::REGIONS_DEFAULT, value_parser = clap::value_parser!(u8).range(1..))]
        regions: u8,
        /// How HBase compresses the tables. Only GZ and NONE work on an HBase as it comes
        #[arg(long, default_value = hbase::COMPRESSION_DEFAULT, ignore_case = true,
              value_parser = ["GZ", "SNAPPY", "LZ4", "ZSTD", "NONE"])]
        compression: String,
    },
    /// Verify families, TTL and splits, and report skew over regions
    Check {
        #[command(flatten)]
        tables: Tables,
        /// Print one object a line
        #[arg(long)]
        json: bool,
    },
    /// Let `blocks` have columns, although some older servers have not been seen to be upgraded
    ///
    /// For when those are gone for good. One that comes back cannot read the logs in `blocks`.
    AllowColumns {
        #[command(flatten)]
        tables: Tables,
    },
}

#[derive(clap::Args)]
pub struct Tables {
    /// hbase://HOST:PORT[/TABLE_PREFIX] [default: that of the data folder's server]
    #[arg(long, value_name = "ADDRESS")]
    store: Option<String>,
    /// A server's settings, for its store
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A retention that logs will have; repeat for more [default: 30d]
    #[arg(long, value_name = "SPAN")]
    retain: Vec<Span>,
}

impl Tables {
    fn address(&self, data: Option<PathBuf>) -> Result<Option<Address>> {
        let settings = Settings::new(Flags::for_store(self.store.clone(), self.config.clone()), data)?;
        match settings.hbase {
            Some(address) => Ok(Some(address)),
            None => Ok(read_identity(&settings.data)?
                .and_then(|identity| identity.hbase)
                .map(|text| text.parse())
                .transpose()?),
        }
    }
}

pub fn run(command: Command, data: Option<PathBuf>) -> Result<ExitCode> {
    let mut out = std::io::stdout();
    match command {
        Command::Schema { tables, regions, compression } => {
            let prefix = tables.address(data)?.map_or(hbase::PREFIX_DEFAULT.into(), |address| address.prefix);
            write!(out, "{}", hbase::schema(&prefix, &tables.retain, regions, &compression.to_uppercase()))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Check { tables, json } => {
            let address =
                tables.address(data)?.context("name the HBase to check with --store hbase://HOST:PORT")?;
            let mut reports = hbase::check(&address, &tables.retain)?;
            // The first is the catalog's.
            if let Some(report) = reports.first_mut().filter(|report| report.problems.is_empty()) {
                let older = with_catalog(&address, |catalog| Ok(catalog.view().holding_back_columns()))?;
                report.warnings.extend((!older.is_empty()).then(|| {
                    format!(
                        "`blocks` are written without columns, which makes queries slow, until these are upgraded: {}. If \
                         they are gone for good, run `logweir hbase allow-columns`",
                        older.join(", ")
                    )
                }));
            }
            for report in &reports {
                writeln!(out, "{}", if json { serde_json::to_string(report)? } else { report.to_string() })?;
            }
            let problems: usize = reports.iter().map(|report| report.problems.len()).sum();
            anyhow::ensure!(
                problems == 0,
                "the tables have {problems} problems; each is listed with its cure"
            );
            Ok(ExitCode::SUCCESS)
        }
        Command::AllowColumns { tables } => {
            let address = tables.address(data)?.context("name the HBase with --store hbase://HOST:PORT")?;
            with_catalog(&address, |catalog| {
                anyhow::ensure!(
                    !catalog.view().masters.is_empty(),
                    "no master has used {address}; check its table prefix"
                );
                Ok(catalog.allow_columns()?)
            })?;
            writeln!(
                out,
                "New parts in `blocks` get columns, and the masters convert the others in the background."
            )?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn with_catalog<T>(address: &Address, work: impl FnOnce(&Catalog) -> Result<T>) -> Result<T> {
    let cache = tempfile::tempdir()?;
    work(&*Catalog::open(hbase::open_lazily(address).catalog, &cache.path().join("catalog.json"))?)
}
