//! Changing records, and announcing many changes at once.

use parking_lot::MutexGuard;

use crate::shared::{Loaded, PREFIX, REVISION, corrupt};
use crate::{Catalog, Error, Record, Result, View};

const ATTEMPTS_MAX: usize = 100;

/// Each change is stored as it is made. The view, its listeners and other servers get them all when the batch is
/// dropped, which spares a copy of the view for each. Other changes wait meanwhile, so keep it to a few hundred.
pub struct Batch<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) loaded: MutexGuard<'a, Loaded>,
    /// With the changes so far.
    pub(crate) view: View,
    pub(crate) has_changed: bool,
}

impl Batch<'_> {
    /// Changes one record. `change` gets the stored record, if any, and gives the one to store, if any. It is
    /// called again if somebody else changed the record meanwhile.
    pub fn update<R: Record>(
        &mut self,
        name: &str,
        mut change: impl FnMut(Option<R>) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        let key = format!("{PREFIX}{}/{name}", R::KIND);
        let raw = self.catalog.raw();
        for _ in 0..ATTEMPTS_MAX {
            let stored = raw.get(&key)?;
            let old: Option<R> = stored
                .as_deref()
                .map(serde_json::from_slice)
                .transpose()
                .map_err(|error| corrupt(&key, &error))?;
            let new = change(old.clone())?;
            if new != old {
                let json =
                    new.as_ref().map(|record| serde_json::to_vec(record).expect("a record serialises"));
                if !raw.compare_and_put(&key, stored.as_deref(), json.as_deref())? {
                    continue;
                }
                self.has_changed = true;
            }
            self.view.put(name, new.clone());
            return Ok(new);
        }
        Err(Error::Conflict(format!("others keep changing {name}; try again")))
    }

    fn revise(&mut self) -> Result<()> {
        let raw = self.catalog.raw();
        let old = raw.get(REVISION)?;
        let new = fastrand::u64(..).to_string().into_bytes();
        // If this loses, another writer's revision, made after our change, announces both.
        if raw.compare_and_put(REVISION, old.as_deref(), Some(&new))?
            && let Some((known, _)) = self.loaded.as_mut().filter(|(known, _)| *known == old)
        {
            *known = Some(new);
        }
        Ok(())
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        // The changes are made. Without a new revision they only reach other servers later.
        if self.has_changed
            && let Err(error) = self.revise()
        {
            tracing::warn!(%error, "cannot announce a change of the catalog");
        }
        if self.has_changed {
            self.catalog.raw().checkpoint();
        }
        self.catalog.publish(std::mem::take(&mut self.view));
    }
}
