//! Timing whole commands, and summing up samples.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The unit of times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// The output of a command that must succeed, and the time from its start to its end.
pub fn timed(command: &mut Command) -> Result<(String, Duration)> {
    let start = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {command:?}; is it installed?"))?;
    let time = start.elapsed();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok((String::from_utf8_lossy(&output.stdout).into(), time))
}

/// The CPU time of all the children that have ended so far.
pub fn children_cpu() -> Result<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit_once(") ").context("/proc/self/stat has no name")?.1;
    let ticks = after_name.split(' ').skip(13).take(2).map(str::parse::<u32>);
    Ok(TICK * ticks.sum::<Result<u32, _>>()?)
}

/// The smallest sample that `share` of them do not exceed. There is at least one.
pub fn percentile<T: Copy + Ord>(samples: &mut [T], share: f64) -> T {
    let rank = (samples.len() as f64 * share).ceil() as usize;
    *samples.select_nth_unstable(rank.saturating_sub(1)).1
}

/// How many things are due, at `rate` a second since `start`.
pub fn due(start: Instant, rate: u64) -> u64 {
    (start.elapsed().as_secs_f64() * rate as f64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_nearest_rank() {
        let mut samples = Vec::from_iter((1..=200).rev());
        assert_eq!([0.0, 0.5, 0.99, 1.0].map(|share| percentile(&mut samples, share)), [1, 100, 198, 200]);
    }
}
