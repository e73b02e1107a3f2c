//! The columns of a report, which the server and its clients must name alike.

use super::StatsRequest;

/// Starts the name of a figure of the earlier range.
pub const BEFORE: &str = "before_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Sum,
    Avg,
    Percentiles,
    Distinct,
    Min,
    Max,
}

impl Function {
    /// Each gives a column, named PREFIX_FIELD.
    pub fn prefixes(self) -> &'static [&'static str] {
        match self {
            Function::Sum => &["sum"],
            Function::Avg => &["avg"],
            Function::Percentiles => &["p50", "p90", "p99"],
            Function::Distinct => &["distinct"],
            Function::Min => &["min"],
            Function::Max => &["max"],
        }
    }
}

/// The names in a list that has commas between them, each once. Far past every limit on such lists, it stops.
pub fn listed(list: &str) -> Vec<&str> {
    const LOOKED_AT_MAX: usize = 256;
    let mut names = Vec::new();
    for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()).take(LOOKED_AT_MAX) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}

impl StatsRequest {
    /// Each function that is asked for, with its field.
    pub fn measures(&self) -> impl Iterator<Item = (Function, &str)> {
        let lists = [
            (Function::Sum, &self.sum),
            (Function::Avg, &self.avg),
            (Function::Percentiles, &self.percentiles),
            (Function::Distinct, &self.distinct),
            (Function::Min, &self.min),
            (Function::Max, &self.max),
        ];
        lists
            .into_iter()
            .flat_map(|(function, list)| listed(list).into_iter().map(move |field| (function, field)))
    }

    /// The names of a row's figures: its count, its measures, its ratio, and then all those of the earlier range.
    pub fn figures(&self) -> Vec<String> {
        let mut names = vec!["count".to_owned()];
        for (function, field) in self.measures() {
            names.extend(function.prefixes().iter().map(|prefix| format!("{prefix}_{field}")));
        }
        names.extend((!self.ratio.trim().is_empty()).then(|| "ratio".into()));
        if !self.compare.is_empty() {
            names.extend(names.clone().iter().map(|name| format!("{BEFORE}{name}")));
        }
        names
    }
}
