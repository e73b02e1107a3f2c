//! Keeping a view in step with the store.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::write_durably;
use parking_lot::{Mutex, RwLock};

use crate::{Batch, Error, Record, Result, View};

pub(crate) const PREFIX: &str = "v1/";
pub(crate) const REVISION: &str = "revision";
const POLL: Duration = Duration::from_millis(500);
/// A writer may crash between a record and the revision, so everything is read again this often.
const RELOAD: Duration = Duration::from_secs(30);

/// The revision that was last loaded, and when.
pub(crate) type Loaded = Option<(Option<Vec<u8>>, Instant)>;
type Listener = Box<dyn Fn() + Send + Sync>;

pub struct Catalog {
    raw: Arc<dyn logweir_store::Catalog>,
    cache: PathBuf,
    view: RwLock<Arc<View>>,
    /// Held while the view is replaced, so that a slow load cannot undo a later change.
    loaded: Mutex<Loaded>,
    trouble: Mutex<Option<String>>,
    listeners: RwLock<Vec<Listener>>,
}

impl Catalog {
    /// Loads the catalog from the store, or from `cache` if the store is down, and follows it from then on.
    pub fn open(raw: Arc<dyn logweir_store::Catalog>, cache: &Path) -> Result<Arc<Catalog>> {
        let catalog = Arc::new(Catalog {
            raw,
            cache: cache.into(),
            view: RwLock::default(),
            loaded: Mutex::default(),
            trouble: Mutex::default(),
            listeners: RwLock::default(),
        });
        if let Err(error) = catalog.refresh() {
            let cached = std::fs::read(cache).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            *catalog.view.write() = Arc::new(cached.ok_or(error)?);
        }
        let mut saved = Arc::default();
        catalog.save(&mut saved);
        let weak = Arc::downgrade(&catalog);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(POLL);
                let Some(catalog) = weak.upgrade() else { return };
                // A failure is kept in `trouble`.
                let _ = catalog.refresh();
                catalog.save(&mut saved);
            }
        });
        Ok(catalog)
    }

    pub fn view(&self) -> Arc<View> {
        self.view.read().clone()
    }

    /// For records that are not part of the view, and are read when needed. Their keys must not start with `v1/`.
    pub fn raw(&self) -> &dyn logweir_store::Catalog {
        &*self.raw
    }

    /// Why the store did not answer the last time that it was asked.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    /// Calls `listener` after each change of the view. It must be quick, and must not change the catalog.
    pub fn listen(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.listeners.write().push(Box::new(listener));
    }

    /// Takes in other servers' changes now. If the store is known to be down, it does not wait for it.
    pub fn fresh_view(&self) -> Arc<View> {
        if self.trouble().is_none() {
            // A failure is kept in `trouble`.
            let _ = self.refresh();
        }
        self.view()
    }

    fn refresh(&self) -> Result<()> {
        let outcome = self.load();
        *self.trouble.lock() = outcome.as_ref().err().map(Error::to_string);
        outcome
    }

    fn load(&self) -> Result<()> {
        let revision = self.raw.get(REVISION)?;
        let mut loaded = self.loaded.lock();
        let is_loaded =
            |revision| loaded.as_ref().is_some_and(|(known, at)| known == revision && at.elapsed() < RELOAD);
        if is_loaded(&revision) {
            return Ok(());
        }
        // A batch of this server's may have ended meanwhile.
        let revision = self.raw.get(REVISION)?;
        if is_loaded(&revision) {
            return Ok(());
        }
        let mut view = View::default();
        for (key, json) in self.raw.list(PREFIX)? {
            let (kind, name) = key[PREFIX.len()..].split_once('/').unwrap_or_default();
            view.load(kind, name, &json).map_err(|error| corrupt(&key, &error))?;
        }
        *loaded = Some((revision, Instant::now()));
        self.publish(view);
        Ok(())
    }

    pub(crate) fn publish(&self, view: View) {
        if *self.view() != view {
            *self.view.write() = Arc::new(view);
            self.listeners.read().iter().for_each(|listener| listener());
        }
    }

    fn save(&self, saved: &mut Arc<View>) {
        let view = self.view();
        if !Arc::ptr_eq(saved, &view) {
            match write_durably(&self.cache, &serde_json::to_vec(&*view).expect("a view serialises")) {
                Ok(()) => *saved = view,
                Err(error) => tracing::debug!(%error, "cannot cache the catalog"),
            }
        }
    }

    pub fn batch(&self) -> Batch<'_> {
        let loaded = self.loaded.lock();
        Batch { catalog: self, loaded, view: View::clone(&self.view()), has_changed: false }
    }

    /// [`Batch::update`] by itself. The view has the result when this returns.
    pub fn update<R: Record>(
        &self,
        name: &str,
        change: impl FnMut(Option<R>) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        self.batch().update(name, change)
    }

    /// A number that nothing of this kind has had before.
    pub fn claim_id(&self, kind: &str) -> Result<u32> {
        loop {
            let id = fastrand::u32(1..);
            if self.raw.compare_and_put(&format!("id/{kind}/{id:08x}"), None, Some(b"1"))? {
                return Ok(id);
            }
        }
    }
}

pub(crate) fn corrupt(key: &str, error: &serde_json::Error) -> Error {
    logweir_store::Error::Corrupt(format!("the catalog's record {key}: {error}")).into()
}
