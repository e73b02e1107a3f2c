//! Rotations and kills at random, after which every line must be stored once, in its file's order.

mod plan;
mod site;
mod source;
mod weather;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, anyhow, ensure};
use clap::value_parser;
use logweir_store::hbase::Address;
use logweir_tests::Store;

use crate::hbase::with_new_tables;
use crate::report::{Figure, cells, heading};
use site::Site;
use weather::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// How many storms
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first_seed: u64,
    /// Storms side by side
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    jobs: u16,
    /// In each storm
    #[arg(long, default_value_t = 600_000, value_parser = value_parser!(u64).range(1000..))]
    lines: u64,
    /// Lines a second
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u64).range(1..))]
    rate: u64,
    /// hbase://HOST:PORT; each storm makes tables of its own [default: embedded]
    #[arg(long, value_name = "ADDRESS")]
    store: Option<Address>,
    /// With 2: two web servers too, an agent on each master, and one agent moves midway. With 3: masters fail over
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=3))]
    masters: u8,
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    ensure!(options.masters == 1 || options.store.is_some(), "several masters share HBase; give --store");
    let store = if options.store.is_some() { "HBase" } else { "the embedded store" };
    heading(
        &format!(
            "Storm: {} lines at {} a second, on {store}, masters: {}",
            options.lines, options.rate, options.masters
        ),
        &[
            "Seed",
            "Writing",
            "Rotations",
            "Kills",
            "Slowest recovery",
            "Lost",
            "Repeated",
            "Out of order",
            "Damaged",
            "Gap notices",
        ],
    );
    let started = AtomicU64::new(0);
    let passed = AtomicU64::new(0);
    let job = || {
        for number in
            std::iter::repeat_with(|| started.fetch_add(1, Relaxed)).take_while(|&n| n < options.seeds)
        {
            let seed = options.first_seed + number;
            match storm(options, seed, work) {
                Ok(()) => _ = passed.fetch_add(1, Relaxed),
                Err(error) => eprintln!("seed {seed} failed: {error:#}"),
            }
        }
    };
    std::thread::scope(|scope| (0..options.jobs).for_each(|_| _ = scope.spawn(job)));
    let passed = passed.into_inner();
    println!(
        "\nThe target is 0 in the last five columns. {passed} of {} seeds met it. A recovery is to take 10 s at most.",
        options.seeds
    );
    ensure!(
        passed == options.seeds,
        "the promise was broken; run a seed again with --first-seed SEED --seeds 1"
    );
    Ok(())
}

fn storm(options: &Options, seed: u64, work: &Path) -> Result<()> {
    let store = options
        .store
        .as_ref()
        .map_or(Store::Embedded, |address| Store::Hbase(with_new_tables(address).to_string()));
    let mut site = Site::start(&store, options.masters.into())?;
    let mut diary = format!("{store:?}\n");
    // The harness fails by panicking, and the evidence must outlive that.
    let outcome = catch_unwind(AssertUnwindSafe(|| weather::run(&mut site, options, seed, &mut diary)));
    let Err(error) =
        outcome.unwrap_or_else(|_| Err(anyhow!("a step failed"))).and_then(|outcome| judge(seed, outcome))
    else {
        return Ok(());
    };
    let kept = tempfile::Builder::new().prefix(&format!("storm-{seed}-")).tempdir_in(work)?.keep();
    std::fs::write(kept.join("steps.txt"), diary)?;
    site.keep(&kept)?;
    Err(error.context(format!("its files are in {}", kept.display())))
}

fn judge(seed: u64, Outcome { writing, rotations, kills, tally, gaps, recoveries }: Outcome) -> Result<()> {
    let [lost, repeated, out_of_order] = [&tally.lost, &tally.repeated, &tally.out_of_order].map(Vec::len);
    let writing = Figure::seconds(writing);
    cells(&[
        &seed,
        &writing,
        &rotations,
        &kills,
        &recoveries.into_iter().max().map(|slowest| Figure::seconds(slowest).to_string()).unwrap_or_default(),
        &lost,
        &repeated,
        &out_of_order,
        &tally.damaged.len(),
        &gaps,
    ]);
    ensure!(tally.is_exact() && gaps == 0, "{tally}, {gaps} gap notices");
    Ok(())
}
