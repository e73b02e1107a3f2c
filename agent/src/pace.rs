//! `--max-rate`, as a bucket that fills with time. It does no I/O.

/// At most this much time's worth is sent at once, so that files take turns often.
const BURST_MS: u64 = 100;
const FRAME_BYTES_MIN: u64 = 1024;

pub struct Pace {
    bytes_per_second: Option<u64>,
    /// When everything sent so far has been paid for, in microseconds.
    paid_us: u64,
}

impl Pace {
    pub fn new(bytes_per_second: Option<u64>) -> Pace {
        Pace { bytes_per_second, paid_us: 0 }
    }

    /// The time from which more may be sent.
    pub fn ready_ms(&self) -> u64 {
        self.paid_us / 1000
    }

    pub fn frame_bytes_max(&self) -> u64 {
        self.bytes_per_second.map_or(u64::MAX, |rate| (rate / (1000 / BURST_MS)).max(FRAME_BYTES_MIN))
    }

    pub fn spend(&mut self, bytes: u64, now_ms: u64) {
        if let Some(rate) = self.bytes_per_second {
            self.paid_us =
                self.paid_us.max(now_ms.saturating_sub(BURST_MS) * 1000) + bytes * 1_000_000 / rate;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_holds_and_an_idle_spell_earns_only_a_short_burst() {
        let (mut pace, mut sent) = (Pace::new(Some(100_000)), 0);
        for now_ms in 60_000..70_000 {
            while pace.ready_ms() <= now_ms {
                pace.spend(1000, now_ms);
                sent += 1000;
            }
        }
        assert!((1_000_000..=1_011_000).contains(&sent), "{sent}");
    }
}
