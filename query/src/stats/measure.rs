//! One function of one field, over the events of one group.

use hashbrown::HashSet;
use logweir_api::FieldValue;
use logweir_api::reading::Function;
use logweir_parsers::Value;
use sketches_ddsketch::{Config, DDSketch};

use crate::limits::EXACT_VALUES_MAX;

const PERCENTILES: [usize; 3] = [50, 90, 99];
const SKETCH_BYTES: usize = 32 << 10;
const KEPT_VALUES_MAX: usize = SKETCH_BYTES / size_of::<f64>();

/// Ordered by its size, and among large integers that round alike by their exact value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Number(f64, Option<i64>);

#[derive(Clone)]
pub enum Measure {
    /// Whole numbers are added apart, so that their sum is exact.
    Total {
        whole: i128,
        fractional: Option<f64>,
        count: u64,
    },
    Values(Vec<f64>),
    Sketch(Box<DDSketch>),
    /// The 64-bit hashes of the values.
    Distinct(HashSet<u64>),
    /// The least value and the greatest.
    Extremes(Option<[Number; 2]>),
}

impl Measure {
    pub fn new(function: Function) -> Measure {
        match function {
            Function::Sum | Function::Avg => Measure::Total { whole: 0, fractional: None, count: 0 },
            Function::Percentiles => Measure::Values(Vec::new()),
            Function::Distinct => Measure::Distinct(HashSet::default()),
            Function::Min | Function::Max => Measure::Extremes(None),
        }
    }

    /// Leaves one that holds no memory.
    pub fn take(&mut self) -> Measure {
        std::mem::replace(self, Measure::Values(Vec::new()))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Measure::Total { .. } | Measure::Extremes(_) => 0,
            Measure::Values(values) => values.capacity() * size_of::<f64>(),
            Measure::Sketch(_) => SKETCH_BYTES,
            Measure::Distinct(hashes) => hashes.capacity() * 10,
        }
    }

    /// Adds a value `count` times. One that is not a number counts only as distinct. Says whether it counted.
    #[inline]
    pub fn add(&mut self, text: &[u8], count: u64) -> bool {
        if let Measure::Distinct(hashes) = self {
            hashes.insert(xxhash_rust::xxh3::xxh3_64(text));
            return true;
        }
        match (&mut *self, Value::Text(text).as_i64()) {
            (Measure::Total { whole, count: total, .. }, Some(value)) => {
                *whole += i128::from(value) * i128::from(count);
                *total += count;
            }
            (Measure::Extremes(extremes), Some(value)) => widen(extremes, Number(value as f64, Some(value))),
            (_, Some(value)) => self.add_number(value as f64, count),
            (_, None) => match Value::Text(text).as_amount() {
                Some(number) => self.add_number(number, count),
                None => return false,
            },
        }
        true
    }

    #[inline]
    fn add_number(&mut self, number: f64, count: u64) {
        match self {
            Measure::Total { fractional, count: total, .. } => {
                *fractional.get_or_insert(0.0) += number * count as f64;
                *total += count;
            }
            Measure::Values(values) if values.len() + count as usize <= EXACT_VALUES_MAX => {
                values.extend(std::iter::repeat_n(number, count as usize));
            }
            Measure::Values(values) => {
                *self = sketch_of(values);
                self.add_number(number, count);
            }
            Measure::Sketch(sketch) => sketch.add_with_count(number, count),
            Measure::Extremes(extremes) => widen(extremes, Number(number, None)),
            Measure::Distinct(_) => {}
        }
    }

    /// For one that is kept: many values give way to a sketch, which is smaller and quicker to merge.
    pub fn shrink(&mut self) {
        match self {
            Measure::Values(values) if values.len() > KEPT_VALUES_MAX => *self = sketch_of(values),
            Measure::Values(values) => values.shrink_to_fit(),
            _ => {}
        }
    }

    /// `other` is of the same function.
    pub fn merge(&mut self, mut other: Measure) {
        if matches!(other, Measure::Sketch(_)) {
            std::mem::swap(self, &mut other);
        }
        match (&mut *self, other) {
            (
                Measure::Total { whole, fractional, count },
                Measure::Total { whole: more, fractional: part, count: added },
            ) => {
                *whole += more;
                *count += added;
                *fractional = fractional.zip(part).map(|(one, other)| one + other).or(*fractional).or(part);
            }
            (Measure::Distinct(hashes), Measure::Distinct(more)) => hashes.extend(more),
            (Measure::Sketch(sketch), Measure::Sketch(more)) => {
                sketch.merge(&more).expect("sketches are alike")
            }
            (Measure::Extremes(extremes), Measure::Extremes(more)) => {
                more.into_iter().flatten().for_each(|number| widen(extremes, number))
            }
            (_, Measure::Values(values)) => values.into_iter().for_each(|value| self.add_number(value, 1)),
            _ => unreachable!("measures of one function are merged"),
        }
    }

    /// One for each of the function's prefixes.
    pub fn results(&self, function: Function) -> Vec<FieldValue<'static>> {
        let percentiles = |at: &dyn Fn(usize) -> Option<f64>| {
            PERCENTILES.iter().map(|&percent| at(percent).map_or(FieldValue::Null, number)).collect()
        };
        let result = match self {
            Measure::Values(values) => {
                let mut values = values.clone();
                values.sort_unstable_by(f64::total_cmp);
                return percentiles(&|percent| {
                    values.get((values.len() * percent).div_ceil(100).checked_sub(1)?).copied()
                });
            }
            Measure::Sketch(sketch) => {
                return percentiles(&|percent| sketch.quantile(percent as f64 / 100.0).ok()?.map(rounded));
            }
            Measure::Distinct(hashes) => FieldValue::Int(hashes.len() as i64),
            Measure::Extremes(None) => FieldValue::Null,
            Measure::Extremes(Some([least, greatest])) => {
                let Number(size, whole) = if function == Function::Min { least } else { greatest };
                whole.map_or(number(*size), FieldValue::Int)
            }
            &Measure::Total { whole, fractional, count } => {
                let sum = whole as f64 + fractional.unwrap_or(0.0);
                match (function, i64::try_from(whole).ok().filter(|_| fractional.is_none())) {
                    (Function::Sum, Some(whole)) => FieldValue::Int(whole),
                    (Function::Sum, None) => number(rounded(sum)),
                    _ => number(rounded(sum / count as f64)),
                }
            }
        };
        vec![result]
    }
}

fn sketch_of(values: &[f64]) -> Measure {
    let mut sketch = Box::new(DDSketch::new(Config::defaults()));
    values.iter().for_each(|&value| sketch.add(value));
    Measure::Sketch(sketch)
}

fn widen(extremes: &mut Option<[Number; 2]>, number: Number) {
    let [least, greatest] = extremes.get_or_insert([number; 2]);
    if number < *least {
        *least = number;
    }
    if number > *greatest {
        *greatest = number;
    }
}

fn is_whole(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() <= 2f64.powi(53)
}

/// To 13 digits, since the last ones depend on the order in which threads added.
fn rounded(value: f64) -> f64 {
    if is_whole(value) { value } else { format!("{value:.12e}").parse().unwrap_or(value) }
}

/// Null if it is not finite.
fn number(value: f64) -> FieldValue<'static> {
    match value {
        value if is_whole(value) => FieldValue::Int(value as i64),
        value if value.is_finite() => FieldValue::Float(value),
        _ => FieldValue::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_bounds_the_memory_and_keeps_percentiles_within_a_hundredth() {
        let mut measure = Measure::new(Function::Percentiles);
        (1..=10_000).for_each(|value| measure.add_number(value.into(), 1));
        measure.shrink();
        let median = serde_json::json!(measure.results(Function::Percentiles)[0]).as_f64().unwrap();
        assert!(measure.bytes() <= SKETCH_BYTES && (median - 5000.0).abs() <= 50.0, "{median}");
    }

    #[test]
    fn percentiles_of_few_values_keep_all_their_digits() {
        let mut measure = Measure::new(Function::Percentiles);
        measure.add_number(1709980000.123456, 1);
        assert_eq!(measure.results(Function::Percentiles)[0], FieldValue::Float(1709980000.123456));
    }

    #[test]
    fn percentiles_of_many_values_are_within_one_percent() {
        let mut halves = [0, 1].map(|_| Measure::new(Function::Percentiles));
        (1..=200_000)
            .for_each(|value| _ = halves[usize::from(value > 100)].add(value.to_string().as_bytes(), 1));
        let [mut all, other] = halves;
        all.merge(other);
        assert_eq!(all.bytes(), SKETCH_BYTES);
        let results = all.results(Function::Percentiles);
        for (place, exact) in [100_000.0, 180_000.0, 198_000.0].into_iter().enumerate() {
            let FieldValue::Float(value) = results[place] else { panic!("{results:?}") };
            assert!((value / exact - 1.0).abs() <= 0.0101, "{results:?}");
        }
    }
}
