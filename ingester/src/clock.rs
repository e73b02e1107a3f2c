//! The time by which data is deleted. It follows the system clock, but believes a large step only a day later, so that
//! a clock that is wrong for a while deletes nothing early. A long downtime looks like a step, and only delays deleting.
//!
//! Its state is JSON in the data folder, and is saved once a minute.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use logweir_model::now_ms;
use logweir_model::write_durably;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// A smaller step is believed at once.
const STEP_MS_MIN: u64 = 10 * 60_000;
/// Of running time.
const DOUBT_MS: u64 = 24 * 3_600_000;
const SAVE_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct TrustedTime {
    version: u32,
    now_ms: u64,
    /// The step that is in doubt, and for how long it has been.
    #[serde(rename = "doubt")]
    pending_step: Option<(i64, u64)>,
}

impl TrustedTime {
    fn advance(&mut self, system_ms: u64, elapsed_ms: u64) {
        self.now_ms += elapsed_ms;
        let step_ms = system_ms.wrapping_sub(self.now_ms) as i64;
        match &mut self.pending_step {
            _ if step_ms.unsigned_abs() < STEP_MS_MIN => {
                self.now_ms = system_ms;
                self.pending_step = None;
            }
            None => self.pending_step = Some((step_ms, 0)),
            // A second step during the doubt gets a day of its own.
            Some((doubted_ms, since_ms)) if *since_ms + elapsed_ms >= DOUBT_MS => {
                self.now_ms = self.now_ms.saturating_add_signed(step_ms.min(*doubted_ms));
                self.pending_step = None;
            }
            Some((_, since_ms)) => *since_ms += elapsed_ms,
        }
    }
}

pub struct ExpiryClock {
    path: PathBuf,
    /// With the moment at which it was last advanced.
    trusted: Mutex<(TrustedTime, Instant)>,
    saved: Mutex<Option<Instant>>,
}

impl ExpiryClock {
    /// Without a file that it can read, it starts from the system clock.
    pub fn open(path: PathBuf) -> ExpiryClock {
        let saved =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<TrustedTime>(&bytes).ok());
        let new = TrustedTime { version: VERSION, now_ms: now_ms(), pending_step: None };
        let trusted = saved.filter(|saved| saved.version == VERSION).unwrap_or(new);
        let clock =
            ExpiryClock { path, trusted: Mutex::new((trusted, Instant::now())), saved: Mutex::default() };
        clock.save_if_due();
        clock
    }

    /// The believed time, and the system's.
    fn read(&self) -> (TrustedTime, u64) {
        let (trusted, advanced) = &mut *self.trusted.lock();
        let system_ms = now_ms();
        let elapsed_ms = advanced.elapsed().as_millis() as u64;
        *advanced += Duration::from_millis(elapsed_ms);
        trusted.advance(system_ms, elapsed_ms);
        (*trusted, system_ms)
    }

    /// It is never later than the system clock.
    pub fn now_ms(&self) -> u64 {
        let (trusted, system_ms) = self.read();
        trusted.now_ms.min(system_ms)
    }

    /// How far the system clock is ahead.
    pub fn lag_ms(&self) -> u64 {
        let (trusted, system_ms) = self.read();
        system_ms.saturating_sub(trusted.now_ms)
    }

    pub(crate) fn save_if_due(&self) {
        let mut saved = self.saved.lock();
        if saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
            *saved = Some(Instant::now());
            let json = serde_json::to_vec(&self.read().0).expect("a clock serialises");
            // An older state only delays deleting after the next start.
            if let Err(error) = write_durably(&self.path, &json) {
                tracing::debug!(%error, "cannot save the clock");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR_MS: u64 = 3_600_000;
    const START_MS: u64 = 1_000_000 * HOUR_MS;

    /// Runs for `hours` more with a system clock that is `ahead` hours off, and gives how many hours the belief is off.
    fn run(state: &mut (TrustedTime, u64), hours: u64, ahead: i64) -> i64 {
        let (trusted, true_ms) = state;
        for _ in 0..hours {
            *true_ms += HOUR_MS;
            trusted.advance(true_ms.saturating_add_signed(ahead * HOUR_MS as i64), HOUR_MS);
        }
        (trusted.now_ms as i64 - *true_ms as i64) / HOUR_MS as i64
    }

    fn start() -> (TrustedTime, u64) {
        (TrustedTime { version: VERSION, now_ms: START_MS, pending_step: None }, START_MS)
    }

    #[test]
    fn a_step_is_believed_after_a_day_and_forgotten_if_it_is_undone() {
        for step in [9000, -9000] {
            let state = &mut start();
            assert_eq!([run(state, 23, step), run(state, 1, 0), run(state, 24, step)], [0; 3]);
            assert_eq!(run(state, 1, step), step);
        }
    }

    #[test]
    fn a_second_step_does_not_ride_on_the_first() {
        let state = &mut start();
        assert_eq!([run(state, 24, 5), run(state, 20, 9000), run(state, 10, 9000)], [0, 5, 9000]);
    }

    #[test]
    fn version_1_is_read() {
        let trusted: TrustedTime =
            serde_json::from_str(r#"{"version":1,"now_ms":7,"doubt":[-5,2]}"#).unwrap();
        assert_eq!(trusted, TrustedTime { version: 1, now_ms: 7, pending_step: Some((-5, 2)) });
    }
}
