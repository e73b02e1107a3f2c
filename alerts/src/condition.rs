//! `COLUMN>N`.

use logweir_model::Invalid;
use logweir_parsers::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: String,
    /// It is about too little, not too much.
    pub is_below: bool,
    or_equal: bool,
    limit: f64,
}

impl Condition {
    /// `columns` are those of the alert's report.
    pub fn parse(text: &str, columns: &[String]) -> Result<Condition, Invalid> {
        let bad = |why: String| Invalid(format!("bad --when {text:?}: {why}"));
        let Some(at) = text.find(['<', '>']) else {
            return Err(bad("write a column, one of >, >=, < and <=, and a number, such as 'count>20'; a shell needs the quotes".into()));
        };
        let (name, rest) = (text[..at].trim(), &text[at + 1..]);
        let Some(column) = columns.iter().find(|column| column.eq_ignore_ascii_case(name)) else {
            let columns = columns.join(", ");
            return Err(bad(format!(
                "there is no column {name:?}; use one of {columns}, or add the measure that gives it"
            )));
        };
        let number = rest.strip_prefix('=').unwrap_or(rest).trim();
        let is_count = column == "count" || column.starts_with("distinct_");
        let limit = match number.strip_suffix('%').filter(|_| column == "ratio") {
            Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
            None if is_count || column == "ratio" => number.parse().ok(),
            None => Value::Text(number.as_bytes()).as_amount(),
        };
        let limit = limit
            .filter(|limit| limit.is_finite())
            .ok_or_else(|| bad(format!("{number:?} is not a number")))?;
        let condition = Condition {
            column: column.clone(),
            is_below: text[at..].starts_with('<'),
            or_equal: rest.starts_with('='),
            limit,
        };
        let (least, most) = match column.as_str() {
            "ratio" => (0.0, 1.0),
            _ if is_count => (0.0, f64::MAX),
            _ => return Ok(condition),
        };
        match [least, most].map(|value| condition.holds(Some(value))) {
            [false, false] if column == "ratio" => {
                Err(bad("it can never hold, since a ratio is from 0 to 1; for 5 % write 0.05".into()))
            }
            [false, false] => Err(bad("it can never hold; for no events write 'count<1'".into())),
            [true, true] => Err(bad("it always holds, so it would never resolve".into())),
            _ => Ok(condition),
        }
    }

    pub fn holds(&self, value: Option<f64>) -> bool {
        value.is_some_and(|value| {
            (self.or_equal && value == self.limit)
                || if self.is_below { value < self.limit } else { value > self.limit }
        })
    }

    /// What the column is for a group without events.
    pub fn of_no_events(&self) -> Option<f64> {
        let is_total = self.column == "count"
            || ["sum_", "distinct_"].iter().any(|prefix| self.column.starts_with(prefix));
        is_total.then_some(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Condition, Invalid> {
        Condition::parse(text, &["count", "ratio", "p99_took"].map(String::from))
    }

    #[test]
    fn it_holds_on_the_right_side_of_its_limit() {
        for (text, holding, failing) in [
            ("count>20", 21.0, 20.0),
            (" COUNT >= 20 ", 20.0, 19.0),
            ("count<1", 0.0, 1.0),
            ("count<=1", 1.0, 2.0),
            ("ratio>5%", 0.06, 0.05),
            ("p99_took>500ms", 0.6, 0.5),
        ] {
            let condition = parse(text).unwrap();
            assert!(
                condition.holds(Some(holding)) && !condition.holds(Some(failing)) && !condition.holds(None),
                "{text}"
            );
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("count", "quotes"),
            ("count=5", "one of >"),
            ("p90>2", "p99_took"),
            ("count>many", "not a number"),
            ("count>5ms", "not a number"),
            ("count>NaN", "not a number"),
            ("count<0", "never hold"),
            ("count>=0", "always"),
            ("ratio>5", "0.05"),
        ] {
            assert!(parse(text).unwrap_err().0.contains(cause), "{text}");
        }
    }
}
