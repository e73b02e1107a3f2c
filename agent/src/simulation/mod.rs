//! A seeded model test of all that lies between a program's `write` and the master's ledger.
//!
//! A program writes lines to a file system in memory, and its log is rotated step by step, also between any two
//! calls of the agent. The agent and the master crash, messages are lost, and a master that has less takes over. Whenever the agent has caught up:
//!
//! - no line is stored twice or out of order;
//! - each missing line is gone from the disk, and a notice stands in its place;
//! - what a failover has undone is stored again, even from deleted files;
//! - there is no notice where the files show that nothing is lost.
//!
//! `LOGWEIR_SEEDS=0..100000 cargo test --release -p logweir-agent every_history` runs more seeds.

mod by_hand;
mod cases;
mod compressed;
mod outage;
mod scheme;
mod verdict;
mod world;
mod writer;

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;

use crate::disk::memory::Traits;
use scheme::{LOG, Method, Naming, Scheme};
use verdict::{Checkpoint, judge};
use world::World;
use writer::{Header, Writer};

/// Most games are short, since the least is known at a log's first rotations.
const ACTIONS: [usize; 4] = [20, 40, 70, 120];

fn random_traits(random: &mut Rng) -> Traits {
    Traits {
        tick_ns: random.choice([1, 4_000_000]).unwrap(),
        has_birth_times: random.u8(..3) > 0,
        reuses_inodes: random.u8(..4) > 0,
        has_events: random.u8(..6) > 0,
        tells_of_writers: random.bool(),
        has_spare_descriptors: random.u8(..8) > 0,
    }
}

struct Game {
    random: Rng,
    world: World,
    writer: Rc<RefCell<Writer>>,
    checkpoint: Checkpoint,
    has_failover: bool,
}

impl Game {
    fn new(seed: u64, has_failover: bool) -> Game {
        let mut random = Rng::with_seed(seed);
        let traits = random_traits(&mut random);
        let scheme = Scheme::random(&mut random);
        // With cronolog, wider globs make each dated file a stream of its own.
        let endings: &[&str] =
            if scheme.method == Method::Relink { &[".log"] } else { &[".log", ".log*", "*"] };
        let mut world = World::new(traits, &LOG.replace(".log", random.choice(endings).unwrap()));
        if has_failover {
            world.make_safe();
        }
        let header = random.choice([Header::None, Header::Csv, Header::Banner]).unwrap();
        let races_truncation = scheme.method == Method::CopyTruncate && random.u8(..5) == 0;
        let mut writer = Writer::new(scheme, header, races_truncation, random.fork(), &mut world.files());
        match random.u8(..3) {
            0 if scheme.naming != Naming::Unrelated => {}
            1 if scheme.naming != Naming::Unrelated => writer.write(&mut world.files(), 0),
            _ => writer.write(&mut world.files(), 3),
        }
        Game {
            random,
            world,
            writer: Rc::new(RefCell::new(writer)),
            checkpoint: Checkpoint::default(),
            has_failover,
        }
    }

    fn note(&self, what: &str) {
        self.writer.borrow_mut().story.push(what.into());
    }

    /// Lets the agent catch up undisturbed, and judges the outcome.
    fn settle(&mut self) -> Result<(), String> {
        let between_calls = self.world.disk.between_calls.take();
        self.writer.borrow_mut().finish(&mut self.world.files());
        self.note("[settle]");
        if self.random.u8(..3) > 0 {
            self.world.flush()
        } else {
            self.world.run(4500)
        }
        if self.world.report().iter().any(|file| file.state == "missing" && file.file != 0) {
            self.world.run(12_000);
        }
        self.checkpoint = judge(&self.world, &self.writer.borrow(), self.checkpoint)?;
        if self.has_failover {
            self.world.make_safe();
        }
        self.world.disk.between_calls.replace(between_calls);
        Ok(())
    }

    fn play(&mut self) -> Result<(), String> {
        self.settle()?;
        let writer = self.writer.clone();
        let mut random = self.random.fork();
        let calls_per_act = self.random.choice([20, 100, u32::MAX]).unwrap();
        self.world.disk.between_calls.replace(Some(Box::new(move |files| {
            if random.u32(..calls_per_act) == 0 {
                writer.borrow_mut().story.push("!".into());
                (0..random.usize(1..12)).for_each(|_| writer.borrow_mut().act(files));
            }
        })));
        // Some agents keep up with their logs, and others hardly ever run.
        let writer_share = self.random.choice([30, 60, 85]).unwrap();
        for _ in 0..self.random.choice(ACTIONS).unwrap() {
            let is_rotating = !self.writer.borrow().steps.is_empty();
            self.world.pass(if is_rotating {
                self.random.u64(..3)
            } else {
                self.random.choice([0, 1, 30, 200]).unwrap()
            });
            if self.random.u8(..100) < writer_share {
                self.writer.borrow_mut().act(&mut self.world.files());
            } else {
                self.act()?;
            }
        }
        self.settle()
    }

    fn act(&mut self) -> Result<(), String> {
        let world = &mut self.world;
        let random = &mut self.random;
        let (what, act): (_, fn(&mut World, &mut Rng)) = match random.u8(..if self.has_failover {
            140
        } else {
            100
        }) {
            0..45 => ("[read]", |world, random| {
                world.read(random.usize(1..8), random.choice([0, 100, 5000, 1 << 19]).unwrap(), random.bool())
            }),
            45..62 => ("[deliver]", |world, random| world.deliver(random.usize(1..4))),
            62..74 => ("[sync]", |world, random| world.sync(random.u8(..3) == 0)),
            74..83 => ("[connect]", |world, _| world.connect()),
            83..89 => ("[kill]", |world, _| world.kill_agent()),
            89..93 => ("[restart master]", |world, _| world.restart_master()),
            93..100 => return self.settle(),
            100..125 => ("[catch up]", |world, _| world.round()),
            125..130 => ("[make safe]", |world, _| world.make_safe()),
            _ => ("[fail over]", |world, _| world.fail_over()),
        };
        self.writer.borrow_mut().story.push(what.into());
        act(world, random);
        Ok(())
    }

    fn describe(&mut self) -> String {
        self.world.disk.between_calls.take();
        let report = self.world.report();
        let writer = self.writer.borrow();
        let files = self.world.files();
        let text = self.world.text();
        let stored = Vec::from_iter(
            text.lines().filter(|line| !line.contains(" banner ") || line.contains(" banner 0")),
        );
        let stored = stored.join("|").replace(['x', '='], "");
        let scheme = writer.scheme;
        let traits = files.traits;
        let paths = Vec::from_iter(files.paths());
        let report = Vec::from_iter(
            report.iter().map(|file| format!("{} at {}: {}", file.path, file.location, file.state)),
        );
        format!(
            "{:?} {:?} {scheme:?} {traits:?}\n{}\nstored: {stored}\nfiles: {paths:?}\nreport: {report:?}",
            self.world.task.paths,
            writer.header,
            writer.story.join(" ")
        )
    }
}

#[test]
fn every_history_is_stored_once_or_reported() {
    play_seeds(false);
}

#[test]
fn every_history_with_failovers_is_stored_once_or_reported() {
    play_seeds(true);
}

fn play_seeds(has_failover: bool) {
    let seeds = std::env::var("LOGWEIR_SEEDS").unwrap_or("0..150".into());
    let (first, end) = seeds.split_once("..").expect("write LOGWEIR_SEEDS as FIRST..END");
    let mut failed = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut game = Game::new(seed, has_failover);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| game.play()));
        if let Err(harm) = outcome.unwrap_or_else(|_| Err("a panic".into())) {
            println!("seed {seed}: {harm}\n{}\n", game.describe());
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
}
