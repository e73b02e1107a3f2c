//! Looking for the values of a rule's placeholder: the namespaces in `/var/log/pods/{namespace}_*/*/*.log`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};
use logweir_proto::{Found, roster};

use crate::disk::{Disk, Kind};
use crate::files::Globs;

/// The names that one look goes through, in all folders together.
const ENTRIES_MAX: usize = 200_000;
/// One more than a master takes.
const VALUES_MAX: usize = 10_001;

/// One name of a path.
enum Level {
    Literal(String),
    Glob(GlobMatcher),
    /// The first that has the placeholder: what must be before the value, and after it.
    Value(GlobMatcher, GlobMatcher),
    /// `**`. It comes after the value, and any name there counts as a file.
    Deep,
}

pub struct RuleSearch {
    pub rule: roster::Rule,
    paths: Vec<Vec<Level>>,
    /// What the master has been told in this session.
    told: Option<BTreeSet<String>>,
}

struct Walk<'a> {
    disk: &'a dyn Disk,
    rule: &'a roster::Rule,
    values: BTreeSet<String>,
    entries_left: usize,
}

/// `None` if it is no glob, which a master does not send.
fn levels_of(path: &str, placeholder: &str) -> Option<Vec<Level>> {
    let matcher = |glob: &str| Some(Glob::new(&glob.replace(placeholder, "*")).ok()?.compile_matcher());
    let mut has_value = false;
    let level = |name: &str| match name.split_once(placeholder) {
        Some((before, after)) if !std::mem::replace(&mut has_value, true) => {
            Some(Level::Value(matcher(before)?, matcher(after)?))
        }
        _ if name.contains("**") => Some(Level::Deep),
        _ if name.contains(['*', '?', '[', '{', '\\']) => matcher(name).map(Level::Glob),
        _ => Some(Level::Literal(name.into())),
    };
    path.split('/').filter(|name| !name.is_empty()).map(level).collect()
}

/// The last and shortest stretch of `name` that has `before` before it and `after` after it.
fn value_in<'a>(name: &'a str, before: &GlobMatcher, after: &GlobMatcher) -> Option<&'a str> {
    let edges = || (0..=name.len()).filter(|&at| name.is_char_boundary(at));
    edges().rev().filter(|&start| before.is_match(&name[..start])).find_map(|start| {
        edges().find(|&end| end > start && after.is_match(&name[end..])).map(|end| &name[start..end])
    })
}

impl RuleSearch {
    pub fn new(rule: roster::Rule) -> RuleSearch {
        let paths = rule.paths.iter().filter_map(|path| levels_of(path, &rule.placeholder)).collect();
        RuleSearch { rule, paths, told: None }
    }

    /// `None` if the master knows all this.
    pub fn look(&mut self, disk: &dyn Disk) -> Option<Found> {
        let mut walk = Walk { disk, rule: &self.rule, values: BTreeSet::new(), entries_left: ENTRIES_MAX };
        self.paths.iter().for_each(|levels| walk.visit("/".into(), levels, None));
        let values = walk.values;
        (self.told.replace(values.clone()).as_ref() != Some(&values))
            .then(|| Found { rule: self.rule.name.clone(), values: values.into_iter().collect() })
    }
}

impl Walk<'_> {
    fn visit(&mut self, path: PathBuf, levels: &[Level], value: Option<&str>) {
        if self.values.len() >= VALUES_MAX || value.is_some_and(|value| self.values.contains(value)) {
            return;
        }
        let Some((level, below)) = levels.split_first() else {
            self.values.extend(value.filter(|value| self.is_wanted(&path, value)).map(String::from));
            return;
        };
        if let Level::Literal(name) = level {
            return self.visit(path.join(name), below, value);
        }
        let is_allowed = self.disk.resolve(&path).is_ok_and(|real| self.disk.allow().reaches(&real));
        let entries =
            is_allowed.then(|| self.disk.list(&path, self.entries_left).ok()).flatten().unwrap_or_default();
        self.entries_left = self.entries_left.saturating_sub(entries.len());
        for entry in entries
            .iter()
            .filter(|entry| entry.kind != Kind::Folder || !below.is_empty() || matches!(level, Level::Deep))
        {
            let name = entry.name.to_string_lossy();
            match level {
                Level::Value(before, after) => {
                    if let Some(value) = value_in(&name, before, after) {
                        self.visit(path.join(&entry.name), below, Some(value));
                    }
                }
                Level::Glob(glob) if glob.is_match(&*name) => {
                    self.visit(path.join(&entry.name), below, value)
                }
                Level::Deep => self.visit(path.join(&entry.name), &[], value),
                _ => {}
            }
        }
    }

    /// A link counts wherever it leads, so that its log can say why it is unreadable.
    fn is_wanted(&self, file: &Path, value: &str) -> bool {
        let folder = file.parent().and_then(|folder| self.disk.resolve(folder).ok());
        let exclude =
            Vec::from_iter(self.rule.exclude.iter().map(|glob| glob.replace(&self.rule.placeholder, value)));
        folder.is_some_and(|folder| self.disk.allow().holds(&folder))
            && (self.disk.stat(file).is_ok() || self.disk.link_target(file).is_some())
            && (exclude.is_empty() || Globs::new(&[], &exclude).is_ok_and(|globs| !globs.excludes(file)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_ends_at_the_first_separator() {
        for (glob, name, value) in [
            ("{ns}_*", "kube-system_coredns-1_0c1e", Some("kube-system")),
            ("*_{ns}_*.log", "api-1_shop_app-9f.log", Some("shop")),
            ("{ns}", "é.d", Some("é.d")),
            ("app-{ns}.log", "app-eu.west.log", Some("eu.west")),
            ("{ns}_*", "_none", None),
        ] {
            let levels = levels_of(glob, "{ns}").unwrap();
            let [Level::Value(before, after)] = &levels[..] else { panic!("{glob}") };
            assert_eq!(value_in(name, before, after), value, "{glob}");
        }
    }
}
