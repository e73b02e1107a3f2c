//! `logweir alerts`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use logweir_api::alerts::{self, Alert, AlertWithHistory, MuteRequest, TrialRequest, group_text};
use logweir_api::saved::{ForceOption, Keys};
use logweir_api::settings::SettingMap;
use logweir_model::Keyed;
use logweir_model::units::Span;
use serde_json::{Value, json};

use crate::api::{Api, Call};
use crate::output::Column::{Plain, Rounded, Text, Time};
use crate::output::{Output, inert, text, to_map, with};
use crate::reading::{Measures, Range, Selection, Times};

#[derive(Debug, Subcommand)]
pub enum Alerts {
    /// Add an alert: a stats query over the last lines to arrive, and a condition on one of its columns
    Add {
        /// PROJECT/NAME
        name: String,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        options: Options,
        /// Accept a field that the log has not had yet
        #[arg(long)]
        force: bool,
    },
    /// List alerts, the firing ones first
    List,
    /// Show an alert's settings, its state and its history
    Show { name: String },
    /// Change what is given, and leave the rest; an empty value clears an option
    Set {
        name: String,
        /// Another log
        log: Option<String>,
        /// Another query; '' for none
        query: Vec<String>,
        #[command(flatten)]
        options: Options,
        /// Accept a field that the log has not had yet
        #[arg(long)]
        force: bool,
    },
    /// Send no word of what begins to fire, for a while
    Mute {
        name: String,
        #[arg(long = "for", value_name = "SPAN")]
        span: Span,
    },
    /// End a mute
    Unmute { name: String },
    /// Print when an alert would have fired, also with other options; by default in the last day
    Try {
        name: String,
        #[command(flatten)]
        range: Range,
        #[command(flatten)]
        options: Options,
    },
    /// Remove an alert and its history
    Remove { name: String },
}

#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    measures: Measures,
    /// The window: the lines that arrived in this last span [default: 5m]
    #[arg(long, value_name = "SPAN")]
    over: Option<Span>,
    /// Fire when a column passes a number: 'count>20', 'count<1', 'ratio>0.05', 'p99_request_time>2'
    #[arg(long, value_name = "CONDITION", conflicts_with = "new_patterns")]
    when: Option<String>,
    /// Fire on a kind of message that the log has not had in the last week
    #[arg(long)]
    new_patterns: bool,
    /// With --new-patterns: only learn, until the log is this old [default: 1h]
    #[arg(long, value_name = "SPAN", conflicts_with = "when")]
    learn: Option<Span>,
    /// Fire only once the condition has held for this long
    #[arg(long = "for", value_name = "SPAN")]
    holds_for: Option<String>,
    /// [default: 15s]
    #[arg(long, value_name = "SPAN")]
    check_every: Option<Span>,
    /// The channels to tell
    #[arg(long, value_name = "CHANNEL", num_args = 1.., value_delimiter = ',')]
    notify: Vec<String>,
}

impl Options {
    /// Those that were given.
    fn keys(&self) -> SettingMap {
        let question = to_map(&self.measures.question("", String::new()));
        let mut keys =
            SettingMap::from_iter(self.measures.given().map(|key| (key.into(), question[key].clone())));
        let has_condition = self.when.is_some() || self.new_patterns;
        let given = [
            ("over", self.over.map(|span| json!(span))),
            ("when", has_condition.then(|| json!(self.when))),
            ("new_patterns", has_condition.then_some(self.new_patterns.into())),
            ("learn", self.learn.map(|span| json!(span))),
            (
                "for",
                self.holds_for
                    .as_deref()
                    .map(|span| if matches!(span, "" | "0" | "0s") { Value::Null } else { span.into() }),
            ),
            ("check_every", self.check_every.map(|span| json!(span))),
            ("notify", (!self.notify.is_empty()).then(|| json!(self.notify))),
        ];
        keys.extend(given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        keys
    }
}

impl Alerts {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        match self {
            Alerts::Add { name, selection, options, force } => {
                let mut keys = options.keys();
                keys.extend([
                    ("log".into(), selection.log.clone().into()),
                    ("q".into(), selection.q().into()),
                ]);
                let answer = api.ask(
                    Call::to(&alerts::ADD).parameters(&ForceOption { force }).body(&Keys::named(&name, keys)),
                )?;
                out.answer(&answer, format!("added alert {}", answer.reply.name))
            }
            Alerts::List => list(&api.ask(Call::to(&alerts::LIST))?.reply.alerts, out),
            Alerts::Show { name } => {
                let answer = api.ask(Call::to(&alerts::GET).named(&name))?;
                show(&answer.reply, out)?;
                out.warnings(&answer.warnings)
            }
            Alerts::Set { name, log, query, options, force } => {
                let mut keys = options.keys();
                keys.extend(log.map(|log| ("log".into(), log.into())));
                keys.extend((!query.is_empty()).then(|| ("q".into(), query.join(" ").trim().into())));
                ensure!(!keys.is_empty(), "nothing to change; give an option, such as --when 'count>50'");
                let answer = api.ask(
                    Call::to(&alerts::CHANGE)
                        .named(&name)
                        .parameters(&ForceOption { force })
                        .body(&Keys::new(keys)),
                )?;
                out.answer(&answer, format!("changed alert {}", answer.reply.name))
            }
            Alerts::Mute { name, span } => mute(api, &name, Some(span), out),
            Alerts::Unmute { name } => mute(api, &name, None, out),
            Alerts::Try { name, range, options } => {
                let Times { since, until, tz } = range.times();
                trial(api, &TrialRequest { name, settings: Keys::new(options.keys()), since, until, tz }, out)
            }
            Alerts::Remove { name } => {
                let answer = api.ask(Call::to(&alerts::REMOVE).named(&name))?;
                out.either(&json!({"name": name}), format!("removed alert {name}"))?;
                out.warnings(&answer.warnings)
            }
        }
    }
}

fn mute(api: &Api, name: &str, span: Option<Span>, out: &mut Output) -> Result<()> {
    let answer =
        api.ask(Call::to(&alerts::MUTE).named(name).body(&MuteRequest { span: span.map(String::from) }))?;
    let line = answer.reply.muted_until.map_or_else(
        || format!("alert {name} is not muted"),
        |until| format!("muted alert {name} until {until:.0}"),
    );
    out.answer(&answer, line)
}

fn doubts(alert: &Alert) -> Vec<String> {
    let all = alert
        .reason
        .iter()
        .map(|reason| format!("cannot be judged: {reason}"))
        .chain(alert.trouble.iter().cloned());
    all.map(|what| format!("alert {} {what}", alert.name)).collect()
}

fn list(alerts: &[Alert], out: &mut Output) -> Result<()> {
    let columns = [
        Text("name"),
        Plain("state"),
        Rounded("value"),
        Text("log"),
        Text("when"),
        Text("over"),
        Text("notify"),
        Time("muted_until"),
    ];
    let row = |alert: &Alert| {
        if alert.settings.new_patterns && !out.json {
            with(alert, "when", "new patterns")
        } else {
            to_map(alert)
        }
    };
    out.list(&columns, Vec::from_iter(alerts.iter().map(row)))?;
    alerts.iter().try_for_each(|alert| out.warnings(&doubts(alert)))
}

fn show(shown: &AlertWithHistory, out: &mut Output) -> Result<()> {
    let AlertWithHistory { alert, history } = shown;
    if out.json {
        return out.either(shown, "");
    }
    let all = to_map(alert);
    let own = alert.settings.own_keys();
    let is_shown = |key: &str| {
        own.contains_key(key)
            || ["name", "state", "over", "check_every", "value", "checked", "muted_until"].contains(&key)
    };
    for (key, value) in all.iter().filter(|(key, value)| is_shown(key) && !value.is_null()) {
        out.line(format!("{key:<13}{}", inert(&text(value))))?;
    }
    if !alert.groups.is_empty() {
        out.line("")?;
        let rows = alert.groups.iter().map(|finding| with(finding, "group", group_text(&finding.group)));
        out.list(&[Text("group"), Rounded("value"), Time("since"), Text("link")], rows)?;
    }
    if alert.firing > alert.groups.len() {
        out.line(format!("and {} more groups", alert.firing - alert.groups.len()))?;
    }
    if !history.is_empty() {
        out.line("")?;
        out.list(&[Time("time"), Plain("what"), Text("detail")], history)?;
    }
    out.warnings(&doubts(alert))
}

fn trial(api: &Api, request: &TrialRequest, out: &mut Output) -> Result<()> {
    let answer = api.ask(Call::to(&alerts::TRY).body(request))?;
    let trial = &answer.reply;
    let row = |firing: &alerts::Firing| {
        if out.json { to_map(firing) } else { with(firing, "group", group_text(&firing.group)) }
    };
    out.list(
        &[Time("fired"), Time("resolved"), Rounded("value"), Text("group")],
        Vec::from_iter(trial.firings.iter().map(row)),
    )?;
    out.warnings(&answer.warnings)?;
    let times =
        if trial.firings.len() == 1 { "once".into() } else { format!("{} times", trial.firings.len()) };
    out.notice(format_args!(
        "it would have fired {times} from {:.0} to {:.0}, checked every {}",
        trial.since,
        trial.until,
        Span(trial.step_ms)
    ))
}
