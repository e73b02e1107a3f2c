//! Telling whoever adds or changes a log that nothing can come to it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use globset::Glob;
use logweir_model::{JOURNAL_PATH, Log, LogId};

use crate::call::Call;
use crate::health::{Survey, sources};

/// Agents have this long to say what a new path matches. `status` tells of those that take longer.
const TIMEOUT: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// Of a larger change, only so many logs are waited for and warned of.
const LOGS_MAX: usize = 50;

/// Gives the logs that some agent is to collect.
pub fn warn_of_missing_agents<'a>(call: &Call, logs: &[&'a Log]) -> Vec<&'a Log> {
    let view = call.app.catalog.view();
    let wanted = logs.iter().copied().filter(|log| sources::wants_agents(log));
    let (without_agents, collected): (Vec<&Log>, Vec<&Log>) = {
        let mut agents = sources::Agents::new(&view);
        wanted.partition(|log| !agents.any_collects(log))
    };
    without_agents.iter().take(LOGS_MAX).for_each(|log| call.warn(sources::no_agent(&view, log)));
    if let more @ 1.. = without_agents.len().saturating_sub(LOGS_MAX) {
        call.warn(format!("{more} more logs have no agent; see `logweir status`"));
    }
    collected
}

pub fn warn_of_missing_sources(call: &Call, logs: &[&Log]) {
    let mut collected = warn_of_missing_agents(call, logs);
    collected.truncate(LOGS_MAX);
    let deadline = Instant::now() + TIMEOUT;
    let mut pause = FIRST_PAUSE;
    while !collected.is_empty() && Instant::now() < deadline {
        std::thread::sleep(pause);
        pause *= 2;
        let survey = Survey::begin(call).with_masters(call, true);
        let told = Vec::from_iter(collected.extract_if(.., |log| is_told_of(&survey, log)));
        let ids: HashSet<LogId> = told.iter().map(|log| log.id).collect();
        let warnings =
            sources::unmatched_paths(&survey).into_iter().chain(sources::unreadable_files(&survey));
        warnings
            .filter(|(log, _)| ids.contains(log))
            .take(LOGS_MAX)
            .for_each(|(_, warning)| call.warn(warning));
    }
}

/// Whether each connected agent of a log has said something of each of its paths.
fn is_told_of(survey: &Survey, log: &Log) -> bool {
    let mut told = HashMap::<&str, Vec<&str>>::new();
    for (_, file) in survey.files().filter(|(of, _)| of.id == log.id) {
        told.entry(&file.agent).or_default().push(&file.path);
    }
    let globs =
        log.settings.paths.iter().filter_map(|glob| Some((glob, Glob::new(glob).ok()?.compile_matcher())));
    let globs = Vec::from_iter(globs);
    survey.agents().filter(|agent| agent.is_connected() && agent.record.collects(agent.name, log)).all(
        |agent| {
            let paths = told.get(agent.name).map_or(&[][..], Vec::as_slice);
            let has_journal =
                !(log.settings.journal && agent.record.reads_journal) || paths.contains(&JOURNAL_PATH);
            has_journal
                && globs.iter().all(|(glob, matcher)| {
                    paths.iter().any(|path| Path::new(path) == Path::new(glob) || matcher.is_match(path))
                })
        },
    )
}
