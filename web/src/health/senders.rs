//! Those who push to logs or send them syslog, and the values for which rules have no logs.

use std::collections::{BTreeMap, HashMap};

use logweir_api::sending::Sender;
use logweir_model::{Log, LogId, LogName};

use super::survey::{Survey, ask_masters};
use super::trouble::is_new;
use crate::access::Who;
use crate::app::App;
use crate::timestamp;

/// Syslog's hosts may be many. Those that were heard from last are listed.
const SENDERS_MAX: usize = 10_000;

/// With the write tokens that have sent nothing.
pub fn list(survey: &Survey) -> Vec<Sender> {
    let mut senders = BTreeMap::<_, Sender>::new();
    for (log, report) in survey.senders() {
        let (name, protocol) = (report.name.clone(), report.protocol.clone());
        let new = || Sender { log: log.name.to_string(), name, protocol, ..Sender::default() };
        let sender = senders.entry((&log.name, &report.name, &*report.protocol)).or_insert_with(new);
        sender.last_seen = sender.last_seen.max((report.last_ms > 0).then(|| timestamp(report.last_ms)));
        sender.lines += report.lines;
        sender.refusals += report.refusals;
        let is_later = |found_ms| Some(timestamp(found_ms)) > sender.last_refused;
        if let Some(refusal) = report.last_refusal.as_ref().filter(|refusal| is_later(refusal.found_ms)) {
            sender.refusal = Some(refusal.what.clone());
            sender.last_refused = Some(timestamp(refusal.found_ms));
        }
    }
    for (name, log) in survey.writers() {
        if senders.range((&log.name, name, "")..(&log.name, name, "~")).next().is_none() {
            let silent = Sender { log: log.name.to_string(), name: name.clone(), ..Sender::default() };
            senders.insert((&log.name, name, ""), silent);
        }
    }
    let mut senders = Vec::from_iter(senders.into_values());
    if senders.len() > SENDERS_MAX {
        senders.sort_by_key(|sender| std::cmp::Reverse(sender.last_seen.max(sender.last_refused)));
        senders.truncate(SENDERS_MAX);
    }
    senders
}

/// A sender may try again and succeed, so this is a warning and no trouble.
pub fn refusals(senders: &[Sender], now_ms: u64) -> impl Iterator<Item = String> {
    senders.iter().filter_map(move |Sender { log, name, refusal, last_refused, .. }| {
        let time = last_refused.filter(|time| is_new(time.as_millisecond() as u64, now_ms))?;
        Some(format!("log {log}: a push of {name} was refused at {time}: {}", refusal.as_ref()?))
    })
}

pub fn trouble(survey: &Survey) -> Vec<String> {
    let mut lines = Vec::from_iter(survey.lanes().filter_map(|(log, lane)| {
        let gap_ms = lane.last_syslog_gap_ms.filter(|&gap_ms| is_new(gap_ms, survey.now_ms))?;
        Some(format!("log {}: syslog had a gap at {}", log.name, timestamp(gap_ms)))
    }));
    for trouble in survey.reports().flat_map(|report| &report.rule_troubles).filter(|_| survey.is_whole()) {
        if survey.view.rules.get(&trouble.rule).is_some_and(|rule| survey.who.sees_rule(&rule.name)) {
            let (rule, value, cause) = (&trouble.rule, &trouble.value, &trouble.cause);
            lines.push(format!("rule {rule} does not collect the files of {value:?}: {cause}"));
        }
    }
    lines.extend(stranded_listeners(survey));
    lines.sort();
    lines.dedup();
    lines
}

/// What it means for the listeners of a log that it is removed.
pub fn stranded(listeners: &[String], log: &LogName) -> String {
    format!(
        "syslog at {} has nowhere to go without log {log}; add it again, or take that --syslog away, or \
         else the server adds the log when it next starts",
        listeners.join(" and ")
    )
}

/// The listeners whose logs have been removed.
pub fn stranded_listeners(survey: &Survey) -> impl Iterator<Item = String> {
    let lanes = survey.reports().flat_map(|report| &report.lanes).filter(|lane| !lane.listeners.is_empty());
    lanes.filter_map(|lane| {
        let name = &survey.view.removed.get(&LogId(lane.log).to_string())?.log.name;
        (survey.is_whole() && survey.who.sees(name) && !survey.view.logs.contains_key(&name.to_string()))
            .then(|| stranded(&lane.listeners, name))
    })
}

/// For each log that takes pushes or syslog, from whom: tokens and listeners, for people.
pub fn inlets(survey: &Survey) -> HashMap<LogId, Vec<String>> {
    let tokens = survey.writers().map(|(name, log)| (log.id, format!("the token {name}")));
    let listeners =
        survey.lanes().flat_map(|(log, lane)| lane.listeners.iter().map(|name| (log.id, name.clone())));
    let mut inlets = HashMap::<_, Vec<_>>::new();
    tokens.chain(listeners).for_each(|(log, inlet)| inlets.entry(log).or_default().push(inlet));
    inlets
}

/// Whether nothing can come to any of these logs but imports.
pub fn get_only_imports(app: &App, logs: &[Log]) -> bool {
    if logs.iter().any(|log| log.settings.needs_agents()) {
        return false;
    }
    let mut survey = Survey::new(Who::reader_of(None), app.catalog.view(), logweir_model::now_ms());
    survey.masters = ask_masters(app, false);
    let inlets = inlets(&survey);
    !logs.iter().any(|log| inlets.contains_key(&log.id))
}
