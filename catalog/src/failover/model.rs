//! Seeded histories of masters that use the real leases, checkpoints and seals, on a store that loses replies and applies
//! puts late. Any master can be overtaken by the others between any two of its calls, and each has a clock of its own.
//!
//! One agent sends numbered lines to two logs. In the end, readers must find each line once and in order, and no master may
//! have taken a checkpoint for safe that its lane's seal falls short of.

use std::collections::BTreeMap;

use fastrand::Rng;
use logweir_model::{Lane, LogId, MasterId, Stamp};
use logweir_store::{Catalog as Store, Error};
use parking_lot::Mutex;

use super::checkpoint::{self, Checkpoint};
use super::lease::{self, Silences, Terms};
use crate::Result;

const LOGS: [LogId; 2] = [LogId(1), LogId(2)];
const MASTERS: usize = 3;
const STEPS: usize = 150;
const TERMS: Terms = Terms { failover_after_ms: 1000, has_stopped: false };

/// A part of the fence that a test takes away.
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    /// A fenced master does not see that it is.
    FenceUnseen,
    /// A late put lands whatever has been written since.
    LatePutsWin,
    /// Readers pass the seals.
    SealsIgnored,
}

/// Its end, the agent's mark, and the lines that are not known to be stored.
type Received = (Stamp, u64, Vec<(Stamp, u64)>);

#[derive(Default)]
struct Master {
    id: u32,
    clock_ms: u64,
    lanes: BTreeMap<LogId, Received>,
    silences: Silences,
    is_serving: bool,
}

/// What is outside the masters.
#[derive(Default)]
struct Shared {
    /// Each cell counts its writes, as HBase's are told apart by their marks.
    cells: BTreeMap<String, (u64, Vec<u8>)>,
    late_cells: Vec<(String, u64, Vec<u8>)>,
    lines: BTreeMap<(Lane, Stamp), u64>,
    late_lines: Vec<((Lane, Stamp), u64)>,
    retired: BTreeMap<MasterId, BTreeMap<LogId, Stamp>>,
    owner: u32,
    last_id: u32,
    /// How far each lane's master believes it to be safe.
    safe: BTreeMap<Lane, Stamp>,
    failovers: usize,
}

struct World {
    masters: [Mutex<Master>; MASTERS],
    shared: Mutex<Shared>,
    random: Mutex<Rng>,
    flaw: Flaw,
}

/// One master's connection to the store.
struct Link<'a>(&'a World, MasterId);

impl Link<'_> {
    /// Others may run before each call, for a moment or for long enough to fence its caller. The call may fail.
    fn travel(&self) -> logweir_store::Result<()> {
        let steps = [1, 1, 2, 30].get(self.0.below(40)).copied().unwrap_or(0);
        (0..steps).for_each(|_| self.0.step());
        if self.0.below(40) == 0 { Err(Error::Unavailable("no answer".into())) } else { Ok(()) }
    }
}

impl Store for Link<'_> {
    fn get(&self, key: &str) -> logweir_store::Result<Option<Vec<u8>>> {
        self.travel()?;
        let value = self.0.shared.lock().cells.get(key).map(|(_, value)| value.clone());
        let is_blind = self.0.flaw == Flaw::FenceUnseen && key == format!("lease/1/{}", self.1);
        Ok(value.filter(|value| !is_blind || !value.ends_with(b"true}")))
    }

    fn list(&self, prefix: &str) -> logweir_store::Result<Vec<(String, Vec<u8>)>> {
        self.travel()?;
        let shared = self.0.shared.lock();
        let cells = shared.cells.iter().filter(|(key, _)| key.starts_with(prefix));
        Ok(cells.map(|(key, (_, value))| (key.clone(), value.clone())).collect())
    }

    fn compare_and_put(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> logweir_store::Result<bool> {
        self.travel()?;
        let mut shared = self.0.shared.lock();
        let (writes, value) =
            shared.cells.get(key).map_or((0, None), |(writes, value)| (*writes, Some(&value[..])));
        let new = new.expect("the model deletes nothing").to_vec();
        if value != old {
            // A blind master would try for ever.
            return if self.0.below(20) == 0 {
                Err(Error::Unavailable("no answer".into()))
            } else {
                Ok(false)
            };
        }
        if self.0.below(12) == 0 {
            shared.late_cells.push((key.into(), writes, new));
            return Err(Error::Unavailable("no answer yet".into()));
        }
        shared.cells.insert(key.into(), (writes + 1, new));
        Ok(true)
    }
}

impl World {
    fn below(&self, bound: usize) -> usize {
        self.random.lock().usize(..bound)
    }

    /// A master that is in the middle of a call stays there.
    fn step(&self) {
        let Some(mut master) = self.masters[self.below(MASTERS)].try_lock() else { return };
        let (link, log) = (Link(self, MasterId(master.id)), LOGS[self.below(LOGS.len())]);
        master.clock_ms = (master.clock_ms + self.below(400) as u64).saturating_sub(100);
        let outcome = match self.below(8) {
            0 | 1 => {
                self.receive(&mut master, log);
                Ok(())
            }
            2 | 3 => self.store_and_publish(&mut master, &link, log),
            4 => self.watch(&mut master, &link),
            5 | 6 => self.adopt(&mut master, &link),
            _ => {
                self.land_a_late_put();
                Ok(())
            }
        };
        if let Err(error) = outcome {
            assert!(matches!(error, crate::Error::Store(Error::Unavailable(_))), "{error}");
        }
    }

    /// The agent may also be with a master that has been fenced, and does not know.
    fn receive(&self, master: &mut Master, log: LogId) {
        if master.is_serving {
            let (end, mark, unstored) = master.lanes.entry(log).or_default();
            let stamp = Stamp::at(master.clock_ms + 1).max(*end);
            unstored.push((stamp, *mark));
            (*end, *mark) = (stamp.plus(1), *mark + 1);
        }
    }

    fn store_and_publish(&self, master: &mut Master, link: &Link<'_>, log: LogId) -> Result<()> {
        let lane = Lane { log, master: link.1 };
        let Some((end, mark, unstored)) = master.lanes.get_mut(&log) else { return Ok(()) };
        let lines = Vec::from_iter(unstored.iter().map(|&(stamp, number)| ((lane, stamp), number)));
        if let Err(error) = link.travel() {
            self.shared.lock().late_lines.extend(lines);
            return Err(error.into());
        }
        self.shared.lock().lines.extend(lines);
        unstored.clear();
        let marks = format!("{mark} ").repeat(1 + self.below(10)).into_bytes();
        if checkpoint::publish(link, link.1, &[(log, &Checkpoint { end: *end, marks })])? {
            self.shared.lock().safe.insert(lane, *end);
        }
        Ok(())
    }

    fn watch(&self, master: &mut Master, link: &Link<'_>) -> Result<()> {
        if !lease::renew(link, link.1, TERMS, true)? {
            let mut shared = self.shared.lock();
            shared.last_id += 1;
            *master = Master { id: shared.last_id, clock_ms: master.clock_ms, ..Master::default() };
            return Ok(());
        }
        let leases = lease::all(link).inspect_err(|_| master.silences.start_again())?;
        // Its clock may run at any rate.
        let run_out = master.silences.look(&leases, self.below(3000) as u64, 2000);
        for (other, seen) in leases.into_iter().filter(|(other, _)| *other != link.1) {
            let is_due = run_out.contains_key(&other) || seen.is_fenced;
            if is_due
                && !self.shared.lock().retired.contains_key(&other)
                && lease::fence(link, other, Some(seen))?
            {
                let seals = checkpoint::seal(link, other)?;
                self.shared.lock().retired.entry(other).or_insert(seals);
            }
        }
        Ok(())
    }

    fn adopt(&self, master: &mut Master, link: &Link<'_>) -> Result<()> {
        let owner = MasterId(self.shared.lock().owner);
        let seals = self.shared.lock().retired.get(&owner).cloned();
        let Some(seals) = seals.filter(|_| owner != link.1) else { return Ok(()) };
        let checkpoints = checkpoint::read_all(link, owner)?;
        for log in LOGS {
            let found = seals.get(&log).map(|&seal| (seal, mark_in(&checkpoints[&log])));
            let (seal, mark) = found.unwrap_or_default();
            let (end, own_mark, _) = master.lanes.entry(log).or_default();
            (*end, *own_mark) = (Stamp::at(seal.millis + 1).max(*end), mark);
            self.store_and_publish(master, link, log)?;
        }
        let mut shared = self.shared.lock();
        let is_safe = |(&log, (end, ..)): (&LogId, &(Stamp, u64, _))| {
            shared.safe.get(&Lane { log, master: link.1 }) == Some(end)
        };
        if shared.owner == owner.0 && master.lanes.iter().all(is_safe) {
            shared.owner = master.id;
            shared.failovers += 1;
            master.is_serving = true;
        }
        Ok(())
    }

    fn land_a_late_put(&self) {
        let mut shared = self.shared.lock();
        let line = shared.late_lines.pop();
        shared.lines.extend(line);
        if !shared.late_cells.is_empty() {
            let at = self.below(shared.late_cells.len());
            let (key, seen_writes, value) = shared.late_cells.swap_remove(at);
            let writes = shared.cells.get(&key).map_or(0, |(writes, _)| *writes);
            if writes == seen_writes || self.flaw == Flaw::LatePutsWin {
                shared.cells.insert(key, (writes + 1, value));
            }
        }
    }
}

fn mark_in(checkpoint: &Checkpoint) -> u64 {
    str::from_utf8(&checkpoint.marks).unwrap().split(' ').next().unwrap().parse().unwrap()
}

/// Gives how often the agent has failed over.
fn play(seed: u64, flaw: Flaw) -> usize {
    let mut random = Rng::with_seed(seed);
    let master =
        |id| Master { id, clock_ms: random.u64(..100_000), is_serving: id == 1, ..Master::default() };
    let masters = [1, 2, 3].map(master).map(Mutex::new);
    let shared = Mutex::new(Shared { owner: 1, last_id: MASTERS as u32, ..Shared::default() });
    let world = World { masters, shared, random: Mutex::new(random), flaw };
    (0..STEPS).for_each(|_| world.step());

    let Shared { mut lines, late_lines, retired, safe, failovers, .. } = world.shared.into_inner();
    lines.extend(late_lines);
    for master in world.masters.map(Mutex::into_inner) {
        for (log, (.., unstored)) in master.lanes {
            let lane = Lane { log, master: MasterId(master.id) };
            lines.extend(unstored.into_iter().map(|(stamp, number)| ((lane, stamp), number)));
        }
    }
    let seal = |lane: &Lane| {
        retired
            .get(&lane.master)
            .map_or(Stamp::MAX, |seals| seals.get(&lane.log).copied().unwrap_or_default())
    };
    assert!(safe.iter().all(|(lane, end)| *end <= seal(lane)), "seed {seed}: a safe line is past its seal");
    for log in LOGS {
        let counts = |(lane, stamp): &(Lane, Stamp)| *stamp < seal(lane) || flaw == Flaw::SealsIgnored;
        let read = lines.iter().filter(|(place, _)| place.0.log == log && counts(place));
        let by_stamp = BTreeMap::from_iter(read.map(|(&(lane, stamp), &number)| ((stamp, lane), number)));
        let numbers = Vec::from_iter(by_stamp.into_values());
        assert_eq!(numbers, Vec::from_iter(0..numbers.len() as u64), "seed {seed}");
    }
    failovers
}

#[test]
fn each_line_counts_once_and_in_order_whatever_is_late() {
    let failovers: usize = (0..300).map(|seed| play(seed, Flaw::None)).sum();
    assert!(failovers > 300, "only {failovers} failovers");
}

#[test]
fn the_model_notices_a_broken_fence() {
    for flaw in [Flaw::FenceUnseen, Flaw::LatePutsWin, Flaw::SealsIgnored] {
        assert!((0..2000).any(|seed| std::panic::catch_unwind(|| play(seed, flaw)).is_err()));
    }
}
