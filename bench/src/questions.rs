//! What is asked of each kind of generated log, as whole commands, and how an answer is checked.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use logweir_bench::generate::Kind;
use logweir_tests::Cli;
use serde_json::Value;

use crate::collect::LOG;
use crate::input::{Counted, Input, TOP_PATHS};
use crate::measure::{percentile, timed};
use crate::report::Target::{self, AtMost};
use crate::report::{Figure, compared, present_only};

const SEARCH_LIMIT: u64 = 100;
const ABSENT_WORD: &str = "xylophonist";
const LITERAL_REGEX: &str = r"POST \S+[0-9]{5} HTTP\S+ 50[0-9] ";
/// It has no word that a filter or a dictionary could rule lines out by.
pub const PLAIN_REGEX: &str = r#"" 5[0-9]{2} [0-9]+ "#;
/// Two sketches may each be a hundredth off.
const PERCENTILE_TOLERANCE: f64 = 0.0201;

pub struct Question<'a> {
    pub what: &'static str,
    /// The arguments of `logweir`.
    line: String,
    /// The same for VictoriaLogs.
    pub logsql: Option<String>,
    goal: Goal,
    /// Of its time at ten times the data, against that at the usual size.
    pub growth: Target,
    /// Beyond agreeing with the last release's answer.
    is_right: Box<dyn Fn(&str) -> bool + 'a>,
}

#[derive(Clone, Copy)]
enum Goal {
    None,
    Millis(f64),
    /// Of the last release's time.
    Share(f64),
}

impl<'a> Question<'a> {
    fn new(what: &'static str, command: &str, arguments: &str, goal: Goal) -> Question<'a> {
        let json = if matches!(command, "search" | "tail") { "" } else { " --json" };
        let line = format!("{command} {LOG} {arguments}{json}");
        Question {
            what,
            line,
            logsql: None,
            goal,
            growth: Target::None,
            is_right: Box::new(|found| !found.is_empty()),
        }
    }

    fn logsql(self, logsql: impl Into<String>) -> Question<'a> {
        Question { logsql: Some(logsql.into()), ..self }
    }

    fn growing(self, times_max: f64) -> Question<'a> {
        Question { growth: AtMost(times_max), ..self }
    }

    fn right_if(self, is_right: impl Fn(&str) -> bool + 'a) -> Question<'a> {
        Question { is_right: Box::new(is_right), ..self }
    }

    fn ask(&self, cli: &Cli) -> Result<(String, Duration)> {
        let mut command = cli.command(&self.line);
        let start = std::time::Instant::now();
        let output = command.output()?;
        let time = start.elapsed();
        let found = String::from_utf8_lossy(&output.stdout).into_owned();
        // A search that finds nothing ends with 1.
        let has_ended_well = output.status.success() || (found.is_empty() && output.status.code() == Some(1));
        ensure!(
            has_ended_well && (self.is_right)(&found),
            "{command:?} gave a wrong answer: {found:.1000}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok((found, time))
    }

    /// The median time of each server. They take turns, and must agree.
    pub fn times<const N: usize>(&self, servers: [&Cli; N], repeats: u16) -> Result<[Duration; N]> {
        let mut times = servers.map(|_| Vec::new());
        let mut first = None;
        for _ in 0..repeats {
            for (cli, times) in servers.iter().zip(&mut times) {
                let (found, time) = self.ask(cli)?;
                let first: &String = first.get_or_insert_with(|| found.clone());
                ensure!(agree(first, &found), "{} gave {first:.1000} and {found:.1000}", self.line);
                times.push(time);
            }
        }
        Ok(times.map(|mut times| percentile(&mut times, 0.5)))
    }

    /// Prints a row of [`crate::report::comparison`].
    pub fn print(&self, [released, present]: [Duration; 2], has_targets: bool) {
        let (share, most) = match self.goal {
            Goal::Share(share) if has_targets => (AtMost(share), Target::None),
            Goal::Millis(millis) if has_targets => (Target::None, AtMost(millis)),
            _ => (Target::None, Target::None),
        };
        compared(self.what, [released, present].map(Figure::millis), share, most);
    }

    /// The same for a question that the last release does not know.
    pub fn print_alone(&self, time: Duration) {
        let target = if let Goal::Millis(millis) = self.goal { AtMost(millis) } else { Target::None };
        present_only(self.what, Figure::millis(time), target);
    }
}

pub fn of(kind: Kind, input: &Input) -> Result<Vec<Question<'_>>> {
    let stats = |what, arguments: &str| Question::new(what, "stats", arguments, Goal::Share(0.25));
    Ok(match kind {
        Kind::Access => of_access(input)?,
        Kind::Json | Kind::Logfmt => vec![
            stats("A filter on a field", "duration_ms>=200"),
            stats("Top 10 of a field", "--by logger --top 10"),
            stats("Percentiles of a field", "--percentiles duration_ms"),
        ],
        Kind::Java => vec![
            stats("A filter on a field", "thread=http-nio-8080-exec-7"),
            stats("Top 10 of a field", "--by logger --top 10"),
            stats("Percentiles of a field", "--percentiles pid"),
        ],
        Kind::Mail | Kind::Custom => Vec::new(),
    })
}

/// Those that the last release cannot answer.
pub fn without_precedent(kind: Kind, input: &Input) -> Vec<Question<'_>> {
    let failures = match kind {
        Kind::Access => "status>=500",
        Kind::Mail => "status=bounced",
        Kind::Java | Kind::Json | Kind::Logfmt | Kind::Custom => "level>=error",
    };
    let goal = Goal::Millis(1000.0);
    vec![
        Question::new("Patterns", "patterns", "", goal).right_if(|found| total(found) == input.facts.events),
        Question::new("Contrast of the failures", "contrast", failures, goal).right_if(|found| {
            let [shares, rests] = ["share", "share_of_rest"].map(|name| column(found, name));
            shares.iter().zip(&rests).all(|(share, rest)| share.as_f64() > rest.as_f64())
        }),
    ]
}

fn of_access(input: &Input) -> Result<Vec<Question<'_>>> {
    let facts = &input.facts;
    let finds = |wanted: &Counted, found: &str| {
        found.lines().count() as u64 == wanted.count.min(SEARCH_LIMIT)
            && found.lines().all(|line| line.contains(&wanted.text))
    };
    let last_lines = timed(Command::new("tail").args(["-n", "100"]).arg(&input.path))?.0;
    let literal_matches = count_by_ripgrep(LITERAL_REGEX, input)?.0;
    let plain_matches = count_by_ripgrep(PLAIN_REGEX, input)?.0;
    let (word, client, path) = (&facts.rare_word, &facts.client, &facts.path);
    let [since, until] = &facts.hour;
    let top_paths = format!("--by path --top {TOP_PATHS}");
    Ok(vec![
        Question::new("Top 10 paths", "stats", &top_paths, Goal::Share(0.15))
            .logsql("* | top 10 by (path)")
            .growing(10.0)
            .right_if(|found| counts(found) == facts.top_path_counts),
        Question::new(
            "`status>=500`, top 10 paths",
            "stats",
            &format!("status>=500 {top_paths}"),
            Goal::Share(0.1),
        )
        .logsql("status:>=500 | top 10 by (path)")
        .growing(10.0),
        Question::new("Percentiles of `bytes`", "stats", "--percentiles bytes", Goal::Share(0.15))
            .logsql("* | stats quantile(0.5, bytes) a, quantile(0.9, bytes) b, quantile(0.99, bytes) c")
            .growing(10.0),
        Question::new("A regex with a literal", "stats", &format!("'/{LITERAL_REGEX}/'"), Goal::Share(0.35))
            .logsql(format!("~`{LITERAL_REGEX}` | count()"))
            .right_if(move |found| total(found) == literal_matches),
        Question::new("A regex without one", "stats", &format!("'/{PLAIN_REGEX}/'"), Goal::None)
            .logsql(format!("~`{PLAIN_REGEX}` | count()"))
            .right_if(move |found| total(found) == plain_matches),
        Question::new("A word that is absent", "search", ABSENT_WORD, Goal::Share(0.35))
            .logsql(format!("{ABSENT_WORD} | limit 100"))
            .growing(4.0)
            .right_if(str::is_empty),
        Question::new("A rare word", "search", &word.text, Goal::Millis(25.0))
            .logsql(format!("{} | limit 100", word.text))
            .right_if(move |found| finds(word, found)),
        Question::new("Last 100 lines", "tail", "-n 100", Goal::Millis(20.0))
            .logsql("* | sort by (_time desc) limit 100")
            .growing(2.0)
            .right_if(move |found| found == last_lines),
        Question::new("One indexed client", "search", &format!("client={}", client.text), Goal::Millis(20.0))
            .logsql(format!("client:=\"{}\" | sort by (_time desc) limit 100", client.text))
            .growing(2.0)
            .right_if(move |found| finds(client, found)),
        Question::new("Count by status", "stats", "--by status", Goal::Millis(20.0))
            .logsql("* | stats by (status) count()")
            .right_if(|found| {
                let statuses = column(found, "status").into_iter().map(|status| status.to_string());
                BTreeMap::from_iter(statuses.zip(counts(found))) == facts.statuses
            }),
        Question::new(
            "One path in one hour",
            "stats",
            &format!("path={} --since {since} --until {until}", path.text),
            Goal::Millis(40.0),
        )
        .logsql(format!("_time:[{since}, {until}) path:=\"{}\" | count()", path.text))
        .growing(2.0)
        .right_if(|found| total(found) == path.count),
    ])
}

/// How many lines match, and how long that took to find.
pub fn count_by_ripgrep(regex: &str, input: &Input) -> Result<(u64, Duration)> {
    let start = std::time::Instant::now();
    let arguments = ["--no-config", "--count", "--include-zero", regex];
    let output = Command::new("rg")
        .args(arguments)
        .arg(&input.path)
        .output()
        .context("cannot run rg; install ripgrep")?;
    Ok((String::from_utf8(output.stdout)?.trim().parse()?, start.elapsed()))
}

/// The same text, but for percentiles, which are estimates.
fn agree(one: &str, other: &str) -> bool {
    let rows = [one, other].map(|rows| serde_json::from_str::<serde_json::Map<String, Value>>(rows).ok());
    let [Some(one), Some(other)] = &rows else { return one == other };
    let is_near = |one: &Value, other: &Value| {
        one.as_f64()
            .zip(other.as_f64())
            .is_some_and(|(one, other)| (one - other).abs() <= one.abs() * PERCENTILE_TOLERANCE)
    };
    one.keys().eq(other.keys())
        && one.iter().all(|(name, value)| {
            *value == other[name] || (name.starts_with('p') && is_near(value, &other[name]))
        })
}

fn column(rows: &str, name: &str) -> Vec<Value> {
    rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap_or_default()[name].clone()).collect()
}

fn counts(rows: &str) -> Vec<u64> {
    column(rows, "count").iter().filter_map(Value::as_u64).collect()
}

fn total(rows: &str) -> u64 {
    counts(rows).iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_percentiles_may_differ_and_only_a_little() {
        let agrees = |other| agree(r#"{"count":1000,"p50_a":100}"#, other);
        assert!(agrees(r#"{"count":1000,"p50_a":101.5}"#));
        assert!(
            !agrees(r#"{"count":1001,"p50_a":100}"#)
                && !agrees(r#"{"count":1000,"p50_a":103}"#)
                && !agrees("")
        );
    }
}
