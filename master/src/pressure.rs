//! Sharing the disk and the link between logs and agents. It does no I/O.

use logweir_model::LogSettings;
use logweir_spool::PartSettings;

const PART_BYTES: std::ops::RangeInclusive<u64> = 64 << 10..=256_000_000;
const PART_AGE_MS: std::ops::RangeInclusive<u64> = 2000..=3_600_000;
const WINDOW_BYTES: std::ops::RangeInclusive<u64> = 64 << 10..=4 << 20;
/// What all agents together may have on its way to one log.
const IN_FLIGHT_BYTES: u64 = 128 << 20;
/// Left free for the store, so that hourly files can still be moved into it.
const RESERVE_BYTES_MAX: u64 = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Disk {
    pub free: u64,
    pub total: u64,
    /// What all hourly files take, and how many lanes have any.
    pub spool: u64,
    pub busy_lanes: u64,
    pub spool_max: Option<u64>,
}

/// What one lane may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Allowance {
    /// Past this size of its hourly files it stops acknowledging, which stops its agents and no others.
    pub bytes_max: u64,
    /// The disk is so full that it may write nothing.
    pub full: bool,
}

impl Allowance {
    pub const UNLIMITED: Allowance = Allowance { bytes_max: u64::MAX, full: false };

    /// A lane may have the room that others do not use, and always its equal share.
    pub fn of(disk: Disk, lane_bytes: u64) -> Allowance {
        let reserve = RESERVE_BYTES_MAX.min(disk.total / 10);
        let room =
            ((disk.spool + disk.free).saturating_sub(reserve) / 2).min(disk.spool_max.unwrap_or(u64::MAX));
        let unused = room.saturating_sub(disk.spool.saturating_sub(lane_bytes));
        Allowance { bytes_max: unused.max(room / (disk.busy_lanes + 1)), full: disk.free < reserve }
    }

    pub fn window(self, agents: usize) -> u64 {
        within(IN_FLIGHT_BYTES.min(self.bytes_max / 4) / agents.max(1) as u64, WINDOW_BYTES)
    }

    /// Parts are the unit of expiry, so they are small beside every limit that applies.
    pub fn part_settings(self, log: &LogSettings) -> PartSettings {
        PartSettings {
            reading: log.reading.clone(),
            layout: log.layout,
            retain: log.retain,
            bytes_max: within(
                self.bytes_max.min(log.max_size.map_or(u64::MAX, |size| size.0)) / 4,
                PART_BYTES,
            ),
            age_ms_max: within(log.retain.0 / 4, PART_AGE_MS),
        }
    }
}

fn within(value: u64, range: std::ops::RangeInclusive<u64>) -> u64 {
    value.clamp(*range.start(), *range.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_held_and_a_quiet_log_keeps_its_share() {
        let disk = Disk { free: 1 << 40, total: 1 << 41, spool: 1010, busy_lanes: 2, spool_max: Some(900) };
        assert!(Allowance::of(disk, 1000).bytes_max < 1000);
        assert_eq!(Allowance::of(disk, 10), Allowance { bytes_max: 300, full: false });
        assert!(Allowance::of(Disk { free: 1 << 20, ..disk }, 10).full);
    }
}
