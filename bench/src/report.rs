//! Markdown tables on standard output, printed a row at a time.

use std::fmt::Display;
use std::time::Duration;

/// A figure with its unit.
#[derive(Clone, Copy)]
pub struct Figure {
    value: f64,
    unit: &'static str,
}

impl Figure {
    pub fn new(value: f64, unit: &'static str) -> Figure {
        Figure { value, unit }
    }

    pub fn megabytes(bytes: u64) -> Figure {
        Figure::new(bytes as f64 / 1e6, " MB")
    }

    pub fn millis(time: Duration) -> Figure {
        Figure::new(time.as_secs_f64() * 1e3, " ms")
    }

    pub fn seconds(time: Duration) -> Figure {
        Figure::new(time.as_secs_f64(), " s")
    }

    pub fn times(value: f64) -> Figure {
        Figure::new(value, " ×")
    }

    pub fn ratio(time: Duration, yardstick: Duration) -> Figure {
        Figure::times(time.div_duration_f64(yardstick))
    }
}

/// With at least three significant digits.
impl Display for Figure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let whole = self.value.fract() == 0.0;
        let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| !whole && self.value < bound).count();
        write!(f, "{:.decimals$}{}", self.value, self.unit)
    }
}

/// In the unit of its figure.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn cells(cells: &[&dyn Display]) {
    println!("| {} |", Vec::from_iter(cells.iter().map(ToString::to_string)).join(" | "));
}

/// Starts a table of [`row`]s.
pub fn figures(title: &str) {
    heading(title, &["What", "Measured", "Target", "Met"]);
}

/// Says whether the target is met.
pub fn row(what: &str, figure: Figure, target: Target) -> bool {
    let (wanted, met) = judge(figure, target);
    cells(&[&what, &figure, &wanted, &verdict(met)]);
    met != Some(false)
}

/// Starts a table of rows that are [`compared`].
pub fn comparison(title: &str) {
    heading(title, &["What", "Last release", "Now", "Ratio", "Target", "Met"]);
}

/// The target is for the ratio, or else for the present figure.
pub fn compared(what: &str, [released, present]: [Figure; 2], of_ratio: Target, of_present: Target) {
    let ratio = Figure::times(present.value / released.value);
    let (wanted, met) =
        if matches!(of_ratio, Target::None) { judge(present, of_present) } else { judge(ratio, of_ratio) };
    cells(&[&what, &released, &present, &ratio, &wanted, &verdict(met)]);
}

/// A row of a comparison that has no figure for the last release.
pub fn present_only(what: &str, present: Figure, target: Target) {
    let (wanted, met) = judge(present, target);
    cells(&[&what, &"", &present, &"", &wanted, &verdict(met)]);
}

fn verdict(met: Option<bool>) -> &'static str {
    met.map_or("", |met| if met { "yes" } else { "**no**" })
}

/// A row without a target.
pub fn fact(what: &str, figure: Figure) {
    row(what, figure, Target::None);
}

fn judge(figure: Figure, target: Target) -> (String, Option<bool>) {
    let bound = |value| Figure::new(value, figure.unit);
    match target {
        Target::None => (String::new(), None),
        Target::AtMost(value) => (format!("at most {}", bound(value)), Some(figure.value <= value)),
        Target::AtLeast(value) => (format!("at least {}", bound(value)), Some(figure.value >= value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_judged_before_rounding_and_never_met_by_a_missing_figure() {
        let met = |value, target| judge(Figure::times(value), target).1;
        assert_eq!(Figure::times(2.2001).to_string(), "2.20 ×");
        assert_eq!(met(2.2001, Target::AtMost(2.2)), Some(false));
        assert_eq!(met(5.0, Target::AtLeast(5.0)), Some(true));
        assert_eq!(met(f64::NAN, Target::AtMost(1.0)), Some(false));
        assert_eq!(met(1.0, Target::None), None);
    }
}
