//! Limits on failed sign-ins. The tightest is on one name from one address, so that guessing from one place
//! does not lock the user out everywhere.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use crate::error::{Error, Result};

const WINDOW_MS: u64 = 300_000;
const FAILURES_MAX: u32 = 10;
const ADDRESS_FAILURES_MAX: u32 = 50;
const NAME_FAILURES_MAX: u32 = 100;
const COUNTS_MAX: usize = 100_000;

type Key = (Option<IpAddr>, Option<String>);

/// For each key, when its window ends and how many attempts have failed in it.
#[derive(Default)]
pub struct Attempts(HashMap<Key, (u64, u32)>);

fn keys(from: IpAddr, name: &str) -> [(Key, u32); 3] {
    // One host may have a whole /64.
    let from = match from {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    };
    let name = logweir_proto::digest(name);
    [
        ((Some(from), Some(name.clone())), FAILURES_MAX),
        ((Some(from), None), ADDRESS_FAILURES_MAX),
        ((None, Some(name)), NAME_FAILURES_MAX),
    ]
}

impl Attempts {
    /// Counts an attempt as failed before it is judged, so that many at once gain nothing.
    pub fn begin(&mut self, from: IpAddr, name: &str, now_ms: u64) -> Result<()> {
        self.0.retain(|_, (end_ms, _)| *end_ms > now_ms);
        let keys = keys(from, name);
        let spent = keys.iter().filter_map(|(key, max)| self.0.get(key).filter(|(_, count)| count >= max));
        let full = (self.0.len() >= COUNTS_MAX).then_some(now_ms + WINDOW_MS);
        if let Some(end_ms) = spent.map(|(end_ms, _)| *end_ms).max().or(full) {
            let seconds = (end_ms - now_ms).div_ceil(1000);
            return Err(Error::over_limit(format!(
                "too many failed sign-ins; try again in {seconds} seconds"
            )));
        }
        for (key, _) in keys {
            self.0.entry(key).or_insert((now_ms + WINDOW_MS, 0)).1 += 1;
        }
        Ok(())
    }

    /// Takes back an attempt that did not fail.
    pub fn forgive(&mut self, from: IpAddr, name: &str) {
        for (key, _) in keys(from, name) {
            self.0.entry(key).and_modify(|(_, count)| *count = count.saturating_sub(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(attempts: &mut Attempts, now_ms: u64, attempt: impl Fn(u8) -> (u8, String)) -> u32 {
        let passes =
            |(host, name): &(u8, String)| attempts.begin([10, 0, 0, *host].into(), name, now_ms).is_ok();
        (0..200).map(attempt).filter(passes).count() as u32
    }

    #[test]
    fn guessing_is_limited_however_it_is_spread() {
        let mut attempts = Attempts::default();
        assert_eq!(allowed(&mut attempts, 0, |_| (1, "a".into())), FAILURES_MAX);
        assert_eq!(allowed(&mut attempts, 0, |_| (2, "a".into())), FAILURES_MAX);
        assert_eq!(allowed(&mut attempts, 0, |n| (3, n.to_string())), ADDRESS_FAILURES_MAX);
        assert_eq!(allowed(&mut attempts, WINDOW_MS, |n| (n, "a".into())), NAME_FAILURES_MAX);
    }

    #[test]
    fn signing_in_often_is_not_guessing() {
        let (mut attempts, from) = (Attempts::default(), [10, 0, 0, 1].into());
        for _ in 0..200 {
            attempts.begin(from, "a", 0).unwrap();
            attempts.forgive(from, "a");
        }
    }
}
