//! Random histories with the real logrotate, in which no line may be repeated, out of order or lost in silence.

mod random;
mod summary;

use std::path::Path;

use anyhow::{Result, ensure};
use clap::value_parser;
use logweir_tests::{Header, History, Outage, Pace, Player, Verdict};

#[derive(clap::Args)]
pub struct Options {
    /// How many histories
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first_seed: u64,
    /// Histories side by side on one server and one agent
    #[arg(long, default_value_t = 125, value_parser = value_parser!(u16).range(1..=10_000))]
    batch: u16,
    /// Also print the histories that keep the promise but are not exact
    #[arg(long)]
    verbose: bool,
    /// Play this seed alone, and keep its folder
    #[arg(long, conflicts_with_all = ["seeds", "first_seed"])]
    seed: Option<u64>,
    /// In place of the seed's steps, such as 'wRh|wRw'
    #[arg(long, requires = "seed")]
    steps: Option<String>,
    /// In place of the seed's logrotate directives, such as 'create, rotate 1'
    #[arg(long, requires = "seed")]
    directives: Option<String>,
    /// In place of the seed's header: none, csv or banner
    #[arg(long, requires = "seed")]
    header: Option<Header>,
    /// In place of the seed's glob
    #[arg(long, requires = "seed")]
    glob: Option<String>,
}

impl Options {
    fn seeds(&self) -> Vec<u64> {
        match self.seed {
            Some(seed) => vec![seed],
            None => (self.first_seed..self.first_seed + self.seeds).collect(),
        }
    }

    fn history(&self, seed: u64) -> History {
        let seeded = random::history(seed);
        let steps = self.steps.clone().unwrap_or_else(|| seeded.steps());
        History::new(&steps, self.directives.as_ref().unwrap_or(&seeded.directives))
            .header(self.header.unwrap_or(seeded.header))
            .glob(self.glob.as_ref().unwrap_or(&seeded.glob))
    }
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let all_seeds = options.seeds();
    let mut verdicts = Vec::new();
    for (pace, outage) in random::VIEWS {
        let seeds = all_seeds.iter().copied().filter(|&seed| random::view(seed) == (pace, outage));
        for batch in Vec::from_iter(seeds).chunks(options.batch.into()) {
            verdicts.extend(play_batch(options, batch, pace, outage, work)?);
            eprintln!("played {} of {}", verdicts.len(), all_seeds.len());
        }
    }
    summary::print(&verdicts);
    let bad = verdicts.iter().filter(|verdict| !verdict.keeps_the_promise()).count();
    ensure!(bad == 0, "{bad} of {} histories broke the promise; replay one with --seed SEED", verdicts.len());
    Ok(())
}

fn play_batch(
    options: &Options,
    seeds: &[u64],
    pace: Pace,
    outage: Outage,
    work: &Path,
) -> Result<Vec<Verdict>> {
    let histories = Vec::from_iter(seeds.iter().map(|&seed| options.history(seed)));
    let player = Player::play(&histories, pace, outage);
    let verdicts = player.verdicts();
    let is_replay = options.seed.is_some();
    for ((seed, history), verdict) in seeds.iter().zip(&histories).zip(&verdicts) {
        let is_bad = !verdict.keeps_the_promise();
        if is_bad || is_replay || (options.verbose && !verdict.is_exact()) {
            let grade = if is_bad { "BAD" } else { "ok" };
            println!(
                "{grade} seed {seed} ({pace:?}, {outage:?}, log {}): {history}\n    {verdict}",
                verdict.log
            );
        }
    }
    // A race may not happen again in a replay, so the evidence of a failure is kept too.
    if is_replay || !verdicts.iter().all(Verdict::keeps_the_promise) {
        let kept =
            tempfile::Builder::new().prefix(&format!("histories-{}-", seeds[0])).tempdir_in(work)?.keep();
        player.keep(&kept);
        println!("kept in {}", kept.display());
    }
    Ok(verdicts)
}
