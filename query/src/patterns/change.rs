//! How a count has changed since an earlier range.

/// A count is up or down if it has changed by this factor, and by this many times what chance would make of it.
const FACTOR_MIN: f64 = 1.5;
const DEVIATIONS_MIN: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Change {
    pub count: u64,
    pub before: u64,
}

impl Change {
    pub fn word(self) -> &'static str {
        let (count, before) = (self.count as f64, self.before as f64);
        let is_real = (count - before).abs() >= DEVIATIONS_MIN * (count + before).sqrt();
        match (self.count, self.before) {
            (_, 0) => "new",
            (0, _) => "gone",
            _ if is_real && count >= before * FACTOR_MIN => "up",
            _ if is_real && before >= count * FACTOR_MIN => "down",
            _ => "same",
        }
    }

    /// It grows with the factor, and more slowly with the difference. So 30 new errors outweigh traffic that has doubled,
    /// and one stray line does not.
    pub fn size(self) -> f64 {
        let factor = (self.count + 1) as f64 / (self.before + 1) as f64;
        if self.word() == "same" {
            0.0
        } else {
            factor.ln().abs() * (2.0 + self.count.abs_diff(self.before) as f64).ln()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chance_is_no_change_and_the_largest_comes_first() {
        let changes =
            [(10_000, 1000), (30, 0), (200_000, 100_000), (0, 9), (20, 60), (1, 0), (4, 1), (1100, 1000)];
        let changes = changes.map(|(count, before)| Change { count, before });
        assert_eq!(changes.map(Change::word), ["up", "new", "up", "gone", "down", "new", "same", "same"]);
        assert!(changes.map(Change::size).is_sorted_by(|one, other| one >= other));
    }
}
