//! What happens in a storm, and when. A seed fixes it.

use fastrand::Rng;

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
}

/// Steps by their moment. An agent and a master are each down across two rotations of every file; the other
/// outages and rotations fall at random. Nothing is down at the end, nor at a move.
pub fn plan(rng: &mut Rng, files: usize, masters: usize) -> Vec<(u64, Step)> {
    let mut steps = Vec::new();
    for file in 0..files {
        steps.extend((0..RANDOM_ROTATIONS_PER_FILE).map(|_| (rng.u64(..MOMENTS), Step::Rotate(file))));
    }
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
                    Step::Move => assert!(down.is_empty(), "seed {seed}"),
                }
            }
            assert!(down.is_empty(), "seed {seed}");
            assert!(missed.iter().any(|outage| matches!(outage, (Victim::Agent(_), 2..))), "seed {seed}");
            assert!(missed.iter().any(|outage| matches!(outage, (Victim::Master(_), 2..))), "seed {seed}");
        }
    }
}
