//! Adding, changing and removing logs.

use logweir_model::{Invalid, Log, LogId, LogName, LogSettings, Masks, now_ms};

use crate::{Batch, Catalog, Error, RemovedLog, Result};

const LOGS_MAX: usize = 10_000;
/// The longest list in a log's settings, and the most that all its settings may take as JSON.
const ITEMS_MAX: usize = 1000;
const SETTINGS_BYTES_MAX: usize = 96 << 10;

/// Checks everything that a user can type about a log.
pub fn check_settings(settings: &LogSettings) -> std::result::Result<(), Invalid> {
    let reading = &settings.reading;
    let lists =
        [&settings.paths, &settings.exclude, &settings.units, &reading.index, &reading.mask, &reading.drop];
    if lists.iter().any(|list| list.len() > ITEMS_MAX)
        || serde_json::to_vec(settings).is_ok_and(|json| json.len() > SETTINGS_BYTES_MAX)
    {
        return Err(Invalid(format!(
            "a log's settings may take {SETTINGS_BYTES_MAX} bytes, with {ITEMS_MAX} items in a list; split the log"
        )));
    }
    for glob in settings.paths.iter().chain(&settings.exclude).chain(&settings.units) {
        globset::Glob::new(glob).map_err(|error| {
            Invalid(format!(
                "bad glob {glob:?}: {}; put \\ before a character that is meant literally",
                error.kind()
            ))
        })?;
    }
    let is_not_plain_absolute =
        |path: &&String| !path.starts_with('/') || path.split('/').any(|name| name == "..");
    if let Some(path) = settings.paths.iter().find(is_not_plain_absolute) {
        return Err(Invalid(format!(
            "bad path {path:?}: agents have no current folder; write it from /, without `..`"
        )));
    }
    if !settings.units.is_empty() && !settings.journal {
        return Err(Invalid("--unit chooses entries of the journal; give --journal too".into()));
    }
    if reading.index.iter().chain(&reading.drop).any(String::is_empty) {
        return Err(Invalid("--index and --drop need the name of a field".into()));
    }
    Masks::new(&reading.mask)?;
    logweir_parsers::check(&reading.options)
}

fn not_found(name: &LogName) -> Error {
    Error::NotFound(format!("there is no log {:?}; see `logweir logs list`", name.to_string()))
}

impl Catalog {
    /// A batch that starts from other servers' latest changes, for adding, changing and removing logs.
    pub fn fresh_batch(&self) -> Batch<'_> {
        self.fresh_view();
        self.batch()
    }

    /// Adds a log if there is none of this name, and says whether it did. It reads and masks as a removed one of that name did.
    pub fn ensure_log(&self, name: &LogName) -> Result<bool> {
        if self.view().logs.contains_key(&name.to_string()) {
            return Ok(false);
        }
        let view = self.fresh_view();
        let removed =
            view.removed_logs().filter(|removed| removed.log.name == *name).max_by_key(|one| one.removed_ms);
        let reading = removed.map(|removed| removed.log.settings.reading.clone()).unwrap_or_default();
        match self.fresh_batch().add_log(name, LogSettings { reading, ..LogSettings::default() }) {
            Err(Error::Conflict(_)) => Ok(false),
            added => added.map(|_| true),
        }
    }

    /// Records that a size limit is removing what arrived before `before_ms`.
    pub fn trim_log(&self, log: &Log, before_ms: u64) -> Result<()> {
        let trim = |old: Log| match old.id == log.id && old.trimmed_ms < before_ms {
            true => Log { trimmed_ms: before_ms, trimmed_by_retain: false, ..old },
            false => old,
        };
        if self.update(&log.name.to_string(), |old| Ok(old.map(trim)))?.is_none_or(|live| live.id != log.id) {
            self.update(&log.id.to_string(), |old: Option<RemovedLog>| {
                Ok(old.map(|old| RemovedLog { log: trim(old.log), ..old }))
            })?;
        }
        Ok(())
    }
}

impl Batch<'_> {
    pub fn add_log(&mut self, name: &LogName, settings: LogSettings) -> Result<Log> {
        check_settings(&settings)?;
        let exists = || Error::Conflict(format!("the log {name} exists; change it with `logweir logs set`"));
        if self.view.logs.contains_key(&name.to_string()) {
            return Err(exists());
        }
        if self.view.logs.len() >= LOGS_MAX {
            return Err(Invalid(format!(
                "there may be {LOGS_MAX} logs; remove one, or let one have more paths"
            ))
            .into());
        }
        let log = Log::new(LogId(self.catalog.claim_id("log")?), name.clone(), settings, now_ms());
        self.update(&name.to_string(), |old: Option<Log>| match old {
            Some(old) if old.id != log.id => Err(exists()),
            _ => Ok(Some(log.clone())),
        })?;
        Ok(log)
    }

    /// `expiry_ms` is the time by which data is being deleted: the present, unless the clock is in doubt.
    pub fn change_log(
        &mut self,
        name: &LogName,
        expiry_ms: u64,
        change: impl Fn(&LogSettings) -> std::result::Result<LogSettings, Invalid>,
    ) -> Result<Log> {
        let changed = self.update(&name.to_string(), |old: Option<Log>| {
            let old = old.ok_or_else(|| not_found(name))?;
            let mut new = Log { settings: change(&old.settings)?, ..old.clone() };
            check_settings(&new.settings)?;
            // What has expired may be partly gone, so a longer retention does not bring it back.
            if new.settings.retain > old.settings.retain && old.horizon_ms(expiry_ms) > old.trimmed_ms {
                new.trimmed_ms = old.horizon_ms(expiry_ms);
                new.trimmed_by_retain = true;
            }
            Ok(Some(new))
        })?;
        changed.ok_or_else(|| not_found(name))
    }

    /// Stops collecting a log. A purge also takes the logs that were removed before under its name.
    pub fn remove_log(&mut self, name: &LogName, purge: bool) -> Result<()> {
        let key = name.to_string();
        let log = if purge { self.view.readable(&key) } else { self.view.logs.get(&key).map(AsRef::as_ref) };
        let log = log.ok_or_else(|| not_found(name))?.clone();
        let namesakes = if purge {
            Vec::from_iter(self.view.namesakes(&log).map(|earlier| earlier.id))
        } else {
            Vec::new()
        };
        for earlier in namesakes {
            self.update(&earlier.to_string(), |old: Option<RemovedLog>| {
                Ok(old.map(|old| RemovedLog { purge, ..old }))
            })?;
        }
        // This record comes first: without either, nobody would ever delete the log's data.
        self.update(&log.id.to_string(), |_| {
            Ok(Some(RemovedLog { log: log.clone(), removed_ms: now_ms(), purge }))
        })?;
        self.update(&key, |old: Option<Log>| Ok(old.filter(|old| old.id != log.id))).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use logweir_model::units::Span;

    use super::*;

    #[test]
    fn servers_share_logs_and_a_name_taken_again_is_a_new_log() {
        let folder = tempfile::tempdir().unwrap();
        let store = logweir_store::embedded::open(folder.path()).unwrap();
        let open = |cache| Catalog::open(store.catalog.clone(), &folder.path().join(cache)).unwrap();
        let (one, two, name) = (open("one"), open("two"), "shop/access".parse().unwrap());

        let first = one.fresh_batch().add_log(&name, LogSettings::default()).unwrap();
        assert!(matches!(two.fresh_batch().add_log(&name, LogSettings::default()), Err(Error::Conflict(_))));
        let longer = two
            .fresh_batch()
            .change_log(&name, now_ms(), |old| Ok(LogSettings { retain: Span::days(90), ..old.clone() }))
            .unwrap();
        assert!(longer.horizon_ms(now_ms()) + 1000 > first.horizon_ms(now_ms()));

        two.fresh_batch().remove_log(&name, false).unwrap();
        assert!(one.fresh_view().logs.is_empty());
        assert_eq!(one.view().readable("shop/access"), Some(&longer));
        assert_ne!(one.fresh_batch().add_log(&name, LogSettings::default()).unwrap().id, first.id);

        two.fresh_batch().remove_log(&name, true).unwrap();
        assert_eq!(Vec::from_iter(one.fresh_view().removed_logs().map(|removed| removed.purge)), [true; 2]);
    }

    #[test]
    fn bad_settings_are_named() {
        let check =
            |path: &str| check_settings(&LogSettings { paths: vec![path.into()], ..Default::default() });
        assert_eq!(check("/var/log/**/*.log"), Ok(()));
        assert!(check("/var/[a").unwrap_err().0.contains("bad glob"));
        assert!(check("app.log").unwrap_err().0.contains("from /"));
        assert!(check("/var/log/../x").unwrap_err().0.contains("`..`"));
    }
}
