//! What one caller may do and see. To them, a log of another project is a log that does not exist.

use globset::{Glob, GlobSetBuilder};
use logweir_api::Access;
use logweir_catalog::{AgentRecord, View};
use logweir_model::{Log, LogName, Role, Rule, RuleName, Saved};

use crate::error::{Error, Result};
use crate::limits::GLOB_BYTES_MAX;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Who {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
    /// Set if groups make them an admin of fewer projects than they read. See [`Who::acting`].
    pub admin_only_of: Option<Vec<String>>,
    /// The log of a write token.
    pub log: Option<LogName>,
}

/// Callers of different kinds may have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Token,
    User,
    /// One who has their role from groups.
    Person,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Kind::Token => "token",
            Kind::User => "user",
            Kind::Person => "person",
        }
    }
}

impl Who {
    /// The caller as a route sees them: to one for admins, the projects that they only read do not exist.
    pub fn acting(mut self, access: Access) -> Who {
        if let Some(projects) = self.admin_only_of.take_if(|_| access.needs_admin()) {
            self.projects = projects;
        }
        self
    }

    pub fn check(&self, access: Access) -> Result<()> {
        let name = &self.name;
        match (self.role == Role::Write, access == Access::Writer) {
            (true, true) => return Ok(()),
            (true, false) => {
                return Err(Error::forbidden(format!("{name} is a write token, and may only push")));
            }
            (false, true) => {
                return Err(Error::forbidden(format!(
                    "{name} may not push; make a token with `logweir tokens create NAME --role write --log LOG`"
                )));
            }
            (false, false) => {}
        }
        let needs_admin = access.needs_admin();
        let needs_all = access.needs_all_projects();
        let projects = self.admin_only_of.as_ref().filter(|_| needs_admin).unwrap_or(&self.projects);
        if (self.role == Role::Admin || !needs_admin) && (projects.is_empty() || !needs_all) {
            return Ok(());
        }
        let role = if needs_admin { "an admin" } else { "a reader" };
        let reach = if needs_all { " of all projects" } else { "" };
        Err(Error::forbidden(format!("{} is not allowed to do this; it takes {role}{reach}", self.name)))
    }

    pub fn sees(&self, name: &LogName) -> bool {
        self.projects.is_empty() || self.projects.contains(&name.project)
    }

    /// A rule that gives each log its own project is for those who see all projects.
    pub fn sees_rule(&self, name: &RuleName) -> bool {
        self.projects.is_empty()
            || name.project().is_some_and(|project| self.projects.iter().any(|own| own == project))
    }

    pub fn rules<'a>(&self, view: &'a View) -> impl Iterator<Item = &'a Rule> {
        view.rules.values().map(AsRef::as_ref).filter(|rule| self.sees_rule(&rule.name))
    }

    pub fn sees_saved<S>(&self, saved: &Saved<S>) -> bool {
        self.projects.is_empty() || (self.sees(&saved.name) && !saved.spans_projects)
    }

    /// A reader of all projects, or of one. The server's own work reads as such a one.
    pub fn reader_of(project: Option<&str>) -> Who {
        Who {
            name: "the server".into(),
            kind: Kind::Token,
            admin_only_of: None,
            role: Role::Read,
            log: None,
            projects: Vec::from_iter(project.map(String::from)),
        }
    }

    /// The reader as whom an alert or a view reads, whoever made it.
    pub fn of_saved<S>(saved: &Saved<S>) -> Who {
        Who::reader_of((!saved.spans_projects).then_some(&saved.name.project))
    }

    /// Checks a name to give a log. The answer does not depend on what exists.
    pub fn claim(&self, name: &str) -> Result<LogName> {
        let name: LogName = name.parse()?;
        self.sees(&name).then_some(name).ok_or_else(|| {
            let projects = self.projects.join(", ");
            Error::forbidden(format!("{} is an admin only of {projects}; name it PROJECT/NAME", self.name))
        })
    }

    pub fn logs<'a>(&self, view: &'a View) -> impl Iterator<Item = &'a Log> {
        view.logs.values().map(AsRef::as_ref).filter(|log| self.sees(&log.name))
    }

    /// Also the removed logs whose data is still kept.
    pub fn readable_logs(&self, view: &View) -> Vec<Log> {
        let removed = view.removed_logs().filter(|removed| !removed.purge && self.sees(&removed.log.name));
        self.logs(view).chain(removed.map(|removed| &removed.log)).cloned().collect()
    }

    fn find<'a>(&self, name: &str, find: impl Fn(&str) -> Option<&'a Log>) -> Result<&'a Log> {
        let name: LogName = name.parse()?;
        let shown = name.to_string();
        let log = find(&shown).filter(|_| self.sees(&name));
        log.ok_or_else(|| Error::not_found(format!("there is no log {shown:?}; see `logweir logs list`")))
    }

    pub fn log<'a>(&self, view: &'a View, name: &str) -> Result<&'a Log> {
        self.find(name, |name| view.logs.get(name).map(AsRef::as_ref))
    }

    /// It may have been removed.
    pub fn readable<'a>(&self, view: &'a View, name: &str) -> Result<&'a Log> {
        self.find(name, |name| view.readable(name))
    }

    /// The logs that a name, a rule or a glob stands for. Of globs, only `*` may stand for none.
    pub fn select(&self, view: &View, pattern: &str) -> Result<Vec<Log>> {
        if pattern.is_empty() || pattern.len() > GLOB_BYTES_MAX {
            return Err(Error::invalid(format!(
                "`log` is missing, or is over {GLOB_BYTES_MAX} bytes; give a log's name, or a glob such as shop/*"
            )));
        }
        if let Some(rule) = view.rules.get(pattern).filter(|rule| self.sees_rule(&rule.name)) {
            return Ok(view.logs_of(rule).map(|(log, _)| log.clone()).collect());
        }
        if !pattern.contains(['*', '?', '[', '{']) {
            return Ok(vec![self.readable(view, pattern)?.clone()]);
        }
        let glob =
            Glob::new(pattern).and_then(|glob| GlobSetBuilder::new().add(glob).build()).map_err(|error| {
                Error::invalid(format!("bad glob {pattern:?}: {}; write one such as shop/*", error.kind()))
            })?;
        let matches = |Log { name, .. }: &&Log| match pattern.contains('/') {
            true => glob.is_match(format!("{}/{}", name.project, name.name)),
            false => glob.is_match(name.to_string()),
        };
        let logs: Vec<Log> = self.logs(view).filter(matches).cloned().collect();
        match logs.is_empty() && pattern != "*" {
            true => Err(Error::not_found(format!("no log matches {pattern:?}; see `logweir logs list`"))),
            false => Ok(logs),
        }
    }

    /// An admin may collect from any agent that is not limited to other projects, and so sees those and their folders.
    pub fn sees_folders_of(&self, agent: &AgentRecord) -> bool {
        let own = self.admin_only_of.as_ref().unwrap_or(&self.projects);
        self.projects.is_empty()
            || (self.role == Role::Admin && own.iter().any(|one| agent.binding.admits(one)))
    }

    pub fn agents<'a>(&self, view: &'a View) -> impl Iterator<Item = (&'a String, &'a AgentRecord)> {
        let logs: Vec<&Log> = self.logs(view).collect();
        let agents = view.agents.iter().map(|(name, agent)| (name, agent.as_ref()));
        agents.filter(move |(name, agent)| {
            self.sees_folders_of(agent) || logs.iter().any(|log| agent.collects(name, log))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{view, who};

    #[test]
    fn globs_stay_within_the_readers_projects() {
        let names = |projects: &[&str], pattern| {
            let logs = who(Role::Read, projects).select(&view(), pattern).unwrap();
            logs.iter().map(|log| log.name.to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names(&[], "*"), "app bank/ledger shop/access shop/app");
        assert_eq!(names(&[], "*/app"), "app shop/app");
        assert_eq!(names(&[], "default/app"), "app");
        assert_eq!(names(&["shop"], "*"), "shop/access shop/app");
        assert_eq!(names(&["new"], "*"), "");
    }

    #[test]
    fn another_project_looks_like_nothing_at_all() {
        let (reader, view) = (who(Role::Read, &["shop"]), view());
        for pattern in ["bank/ledger", "bank/*", "app"] {
            let refusal = reader.select(&view, pattern).unwrap_err();
            assert_eq!(refusal, reader.select(&View::default(), pattern).unwrap_err());
            assert_eq!(refusal.status, 404);
        }
        assert_eq!(reader.agents(&view).map(|(name, _)| name).collect::<Vec<_>>(), ["shop"]);
        assert_eq!(reader.readable_logs(&view).len(), 2);
        assert_eq!(who(Role::Admin, &["shop"]).claim("bank/new").unwrap_err().status, 403);
    }
}
