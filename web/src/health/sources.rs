//! Logs to which nothing can come: for want of an agent, of a file, or of the right to read it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use logweir_catalog::View;
use logweir_model::{JOURNAL_PATH, Log, LogId, LogSettings};

use super::survey::Survey;

/// How an agent's reason starts, for a path that matches nothing.
const NO_MATCH: &str = "no file matches";
/// The same for a path that is a folder.
const IS_FOLDER: &str = "it is a folder";

pub fn wants_agents(log: &Log) -> bool {
    log.settings.needs_agents() && !log.settings.paused
}

/// Remembers its answers, since many logs have the same labels and project.
pub struct Agents<'a> {
    view: &'a View,
    known: HashMap<(&'a BTreeMap<String, String>, &'a str, bool), bool>,
}

impl<'a> Agents<'a> {
    pub fn new(view: &'a View) -> Agents<'a> {
        Agents { view, known: HashMap::new() }
    }

    /// For a log that needs agents.
    pub fn any_collects(&mut self, log: &'a Log) -> bool {
        let search =
            || self.view.agents.iter().any(|(name, agent)| !agent.revoked && agent.collects(name, log));
        *self
            .known
            .entry((&log.settings.agents, &log.name.project, log.settings.paths.is_empty()))
            .or_insert_with(search)
    }
}

pub fn no_agent(view: &View, log: &Log) -> String {
    format!("log {} is not being collected: {}", log.name, why_no_agent(view, log))
}

pub fn why_no_agent(view: &View, log: &Log) -> String {
    let any_fits = |settings: &LogSettings| {
        view.agents.iter().any(|(name, agent)| !agent.revoked && agent.fits(name, settings))
    };
    if any_fits(&log.settings) {
        return format!("the agents that fit it are limited to other projects than {}", log.name.project);
    }
    if any_fits(&LogSettings { paths: vec!["/".into()], ..log.settings.clone() }) {
        return "none of its agents may read the journal; start one with --journal".into();
    }
    let labels = Vec::from_iter(log.settings.agents.iter().map(|(key, value)| format!("{key}={value}")));
    let (cause, cure) = match labels.is_empty() {
        true => ("there is no agent".into(), "add one with `logweir agents invite`"),
        false => {
            (format!("no agent has the labels {}", labels.join(",")), "compare with `logweir agents list`")
        }
    };
    format!("{cause}; {cure}")
}

/// A warning for each path that matches nothing on any agent. That some agents lack a file is usual.
pub fn unmatched_paths(survey: &Survey) -> Vec<(LogId, String)> {
    let mut agents = HashMap::<LogId, HashSet<&str>>::new();
    let mut lacking = BTreeMap::new();
    for (log, file) in survey.files() {
        agents.entry(log.id).or_default().insert(&file.agent);
        if file.state == "missing" && file.reason.as_ref().is_some_and(|reason| reason.starts_with(NO_MATCH))
        {
            lacking.entry((&log.name, log.id, &file.path)).or_insert_with(HashSet::new).insert(&*file.agent);
        }
    }
    let warning = |((name, id, path), lacking): ((_, _, &String), HashSet<&str>)| {
        let place = match &Vec::from_iter(&lacking)[..] {
            [agent] => agent.to_string(),
            all => format!("any of its {} agents", all.len()),
        };
        let warning = match path == JOURNAL_PATH {
            true => format!("log {name}: there is no journal on {place}; check the agent's --journal"),
            false => {
                format!("log {name}: no file matches {path} on {place}; one will be collected when it does")
            }
        };
        (lacking == agents[&id]).then_some((id, warning))
    };
    lacking.into_iter().filter_map(warning).chain(paths_of_folders(survey)).collect()
}

/// That a glob also matches some folders is usual, so this is only for a path that names one.
fn paths_of_folders(survey: &Survey) -> BTreeSet<(LogId, String)> {
    let folders = survey.files().filter(|(log, file)| {
        file.reason.as_ref().is_some_and(|reason| reason.starts_with(IS_FOLDER))
            && log.settings.paths.iter().any(|path| Path::new(path) == Path::new(&file.path))
    });
    let warning = |log: &Log, path| {
        format!("log {}: {path} is a folder; to collect its files, give '{path}/*'", log.name)
    };
    folders.map(|(log, file)| (log.id, warning(log, &file.path))).collect()
}

pub fn unreadable_files(survey: &Survey) -> impl Iterator<Item = (LogId, String)> {
    survey.files().filter(|(_, file)| file.state == "unreadable").map(|(log, file)| {
        let reason = file.reason.as_deref().unwrap_or("the agent gave no reason");
        (log.id, format!("log {}: {} on {} is unreadable: {reason}", log.name, file.file, file.agent))
    })
}
