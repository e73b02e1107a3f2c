//! What happens in a storm, and when. A seed fixes it.

use fastrand::Rng;
use logweir_tests::Fault;

/// A storm's length in the unit of its moments.
pub const MOMENTS: u64 = 30_000;
const RANDOM_ROTATIONS_PER_FILE: usize = 6;
/// Outages take turns, each in a stretch of the storm of its own.
const STRETCHES: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    Agent(usize),
    Master(usize),
    Web(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Rotate(usize),
    Kill(Victim),
    Start(Victim),
    /// The first agent goes to the second master.
    Move,
    /// It falls on the master of this agent.
    Fail(usize, Fault),
    /// Once that agent's lines are being stored again.
    Heal,
}

/// Each fault has a stretch of its own, across two rotations of every file. Agents and web servers are killed at random,
/// and started at once.
pub fn plan_failovers(rng: &mut Rng, files: usize, agents: usize) -> Vec<(u64, Step)> {
    let mut steps = random_rotations(rng, files);
    let mut faults = Fault::ALL;
    rng.shuffle(&mut faults);
    let length = MOMENTS / faults.len() as u64;
    for (fault, start) in faults.into_iter().zip((0..).step_by(length as usize)) {
        steps.push((start + rng.u64(1..length / 5), Step::Fail(rng.usize(..agents), fault)));
        for moment in [start + length * 2 / 5, start + length * 3 / 5] {
            steps.extend((0..files).map(|file| (moment, Step::Rotate(file))));
        }
        for victim in [Victim::Agent(rng.usize(..agents)), Victim::Web(1)] {
            let moment = start + rng.u64(..length);
            steps.extend([(moment, Step::Kill(victim)), (moment, Step::Start(victim))]);
        }
        steps.push((start + length - 1, Step::Heal));
    }
    steps.sort_by_key(|&(moment, _)| moment);
    steps
}

fn random_rotations(rng: &mut Rng, files: usize) -> Vec<(u64, Step)> {
    let turns = (0..files).flat_map(|file| [file; RANDOM_ROTATIONS_PER_FILE]);
    turns.map(|file| (rng.u64(..MOMENTS), Step::Rotate(file))).collect()
}

/// Steps by their moment. An agent and a master are each down across two rotations of every file; the other
/// outages and rotations fall at random. Nothing is down at the end, nor at a move.
pub fn plan(rng: &mut Rng, files: usize, masters: usize) -> Vec<(u64, Step)> {
    let mut steps = random_rotations(rng, files);
    let length = MOMENTS / STRETCHES;
    let mut stretches = Vec::from_iter((0..STRETCHES).map(|stretch| stretch * length));
    rng.shuffle(&mut stretches);
    for (turn, start) in stretches.into_iter().enumerate() {
        let [agent, master, web] =
            [Victim::Agent, Victim::Master, Victim::Web].map(|of| of(rng.usize(..masters)));
        let mut outage =
            |victim, from, to| steps.extend([(from, Step::Kill(victim)), (to, Step::Start(victim))]);
        if let Some(&victim) = [agent, master].get(turn) {
            outage(victim, start + rng.u64(1..length / 5), start + length - 1);
            for moment in [start + length * 2 / 5, start + length * 4 / 5] {
                steps.extend((0..files).map(|file| (moment, Step::Rotate(file))));
            }
            continue;
        }
        for victim in [agent, master, web].into_iter().take(if masters > 1 { 3 } else { 2 }) {
            let from = rng.u64(1..length);
            match rng.u8(..3) {
                0 => outage(victim, start + from, start + from),
                1 => outage(victim, start + from, start + rng.u64(from..length)),
                _ => {}
            }
        }
    }
    if masters > 1 {
        steps.push((MOMENTS / 2, Step::Move));
    }
    // Stable, so that a kill stays before a start at the same moment.
    steps.sort_by_key(|&(moment, _)| moment);
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_and_a_master_each_miss_two_rotations_and_all_come_back() {
        for seed in 0..200 {
            let (mut down, mut missed) = (Vec::<(Victim, usize)>::new(), Vec::new());
            for (_, step) in plan(&mut Rng::with_seed(seed), 3, 1 + seed as usize % 2) {
                match step {
                    Step::Rotate(file) => {
                        down.iter_mut().for_each(|(_, count)| *count += usize::from(file == 2))
                    }
                    Step::Kill(victim) => down.push((victim, 0)),
                    Step::Start(victim) => {
                        missed
                            .push(down.remove(down.iter().position(|&(other, _)| other == victim).unwrap()));
                    }
                    Step::Move | Step::Fail(..) | Step::Heal => assert!(down.is_empty(), "seed {seed}"),
                }
            }
            assert!(down.is_empty(), "seed {seed}");
            assert!(missed.iter().any(|outage| matches!(outage, (Victim::Agent(_), 2..))), "seed {seed}");
            assert!(missed.iter().any(|outage| matches!(outage, (Victim::Master(_), 2..))), "seed {seed}");
        }
    }
}
