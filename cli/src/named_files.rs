//! Files named to `serve`, and the journal: each becomes a log, and an agent inside the server collects them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use logweir_catalog::{AgentRecord, Catalog, InviteRecord, check_settings};
use logweir_cluster::Node;
use logweir_model::{LogName, LogSettings, now_ms};
use logweir_proto::{Invite, Target, digest};

use crate::data::DataFolder;

/// The built-in agent's name. It is not the host name, which a separate agent on this machine would want.
pub const AGENT: &str = "local";
const JOURNAL_LOG: &str = "journal";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const NAME_CHARS_MAX: usize = 64;

#[derive(Default)]
pub struct NamedFiles {
    globs: BTreeMap<LogName, Vec<String>>,
    pub folders: BTreeSet<PathBuf>,
    /// The journal's folders, if it is wanted.
    pub journal: Vec<PathBuf>,
}

/// `access` for `access.log.2.gz`. A glob with no stem of its own is named by its folder.
fn log_name(path: &Path, is_glob: bool) -> LogName {
    let stem_of = |name: &Path| {
        let name = name.file_name()?.to_string_lossy();
        let mut name = if is_glob { name.split(WILDCARDS).next()? } else { &name };
        let is_rotation =
            |ending: &str| ending == "gz" || ending.chars().all(|c| c.is_ascii_digit() || c == '-');
        while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, ending)| is_rotation(ending)) {
            name = rest;
        }
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let word = stem.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-@".contains(c), "-");
        word.trim_matches(|c: char| !c.is_ascii_alphanumeric())
            .chars()
            .take(NAME_CHARS_MAX)
            .collect::<String>()
            .parse()
            .ok()
    };
    path.ancestors().find_map(stem_of).unwrap_or_else(|| "log".parse().expect("a valid name"))
}

impl NamedFiles {
    /// It changes nothing.
    pub fn check(arguments: &[PathBuf], journal: Vec<PathBuf>) -> Result<NamedFiles> {
        let mut named = NamedFiles { journal, ..NamedFiles::default() };
        if !named.journal.is_empty() {
            named.globs.insert(JOURNAL_LOG.parse()?, Vec::new());
        }
        for argument in arguments {
            let shown = argument.display();
            if argument.is_dir() {
                bail!("{shown} is a folder; name files, or a glob such as '{shown}/*.log'");
            }
            let path = std::path::absolute(argument)?;
            let is_wild = |name: &Component| name.as_os_str().to_string_lossy().contains(WILDCARDS);
            let is_glob = !path.exists() && argument.components().any(|name| is_wild(&name));
            let wild = argument.components().skip_while(|name| !is_glob || !is_wild(name)).count();
            let folder = path.ancestors().nth(wild.max(1)).unwrap_or(&path);
            let real = folder
                .canonicalize()
                .with_context(|| format!("cannot collect {shown}: check the folder {}", folder.display()))?;
            let start =
                if folder.components().any(|name| name == Component::ParentDir) { &real } else { folder };
            let rest = path.strip_prefix(folder)?.to_string_lossy();
            let rest = if is_glob { rest.into_owned() } else { globset::escape(&rest) };
            let glob = format!("{}/{rest}", globset::escape(start.to_string_lossy().trim_end_matches('/')));
            check_settings(&LogSettings { paths: vec![glob.clone()], ..LogSettings::default() })?;
            if !is_glob && !path.exists() {
                let is_of_syslog =
                    ["/var/log/syslog", "/var/log/messages"].iter().any(|usual| path == Path::new(usual));
                let hint = if is_of_syslog { ". Without rsyslog it never will; give --journal" } else { "" };
                tracing::warn!("{shown} does not exist; it will be collected when it does{hint}");
            }
            named.folders.extend(path.canonicalize().ok().and_then(|file| Some(file.parent()?.into())));
            named.folders.insert(real);
            named.globs.entry(log_name(argument, is_glob)).or_default().push(glob);
        }
        Ok(named)
    }

    /// Adds the logs, or adds the paths to logs that exist.
    pub fn add_logs(&self, catalog: &Catalog) -> Result<()> {
        for (name, globs) in &self.globs {
            let extend = |old: &LogSettings| {
                let mut paths = old.paths.clone();
                paths.extend(globs.iter().filter(|glob| !old.paths.contains(glob)).cloned());
                let journal = old.journal || (!self.journal.is_empty() && name.to_string() == JOURNAL_LOG);
                let agents = match old.needs_agents() {
                    true => old.agents.clone(),
                    false => [("name".into(), AGENT.into())].into(),
                };
                LogSettings { paths, journal, agents, ..old.clone() }
            };
            match catalog.view().logs.get(&name.to_string()) {
                None => drop(catalog.fresh_batch().add_log(name, extend(&LogSettings::default()))?),
                Some(log) if extend(&log.settings) == log.settings => {}
                Some(_) => drop(catalog.fresh_batch().change_log(name, now_ms(), |old| Ok(extend(old)))?),
            }
        }
        Ok(())
    }
}

/// The settings of the agent inside the server, which reaches it at `address`.
pub fn built_in_agent(
    data: &DataFolder,
    catalog: &Catalog,
    node: &Node,
    address: String,
) -> Result<logweir_agent::Config> {
    // One invite serves every start, so the agent can join again if it loses its state.
    let secret: String =
        digest(&data.identity.peer_secret).bytes().take(24).map(|byte| format!("{byte:02x}")).collect();
    match catalog.view().agents.get(AGENT) {
        None => {
            let invite = InviteRecord {
                expires_ms: now_ms() + 3_600_000,
                uses_max: Some(1),
                ..InviteRecord::default()
            };
            catalog.update(&digest(&secret), |_| Ok(Some(invite.clone())))?;
        }
        // Nobody could give it a new invite, so it is revoked only until the server restarts.
        Some(known) if known.revoked && known.invite_hash == digest(&secret) => {
            let admit = |old: Option<AgentRecord>| Ok(old.map(|old| AgentRecord { revoked: false, ..old }));
            catalog.update(AGENT, admit)?;
        }
        Some(_) => {}
    }
    Ok(logweir_agent::Config {
        state: data.path.join("agent"),
        allow: data.identity.allow.clone(),
        journal: data.identity.journal.clone(),
        join: Some(Invite { target: Target { address, ..node.target() }, others: Vec::new(), secret }),
        name: Some(AGENT.into()),
        built_in: true,
        ..Default::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_named_by_its_stem() {
        let check = |path: &str, name: &str| {
            assert_eq!(log_name(Path::new(path), path.contains('*')).to_string(), name)
        };
        for path in [
            "access.log",
            "a/access.log.1",
            "access.log.2.gz",
            "access.log-20261225",
            "access.log*",
            "access",
        ] {
            check(path, "access");
        }
        check("syslog.1", "syslog");
        check("my app.v2.log", "my-app.v2");
        check("/var/log/nginx/*.log", "nginx");
        check("日誌.log", "log");
    }
}
