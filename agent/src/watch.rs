//! inotify, as a source of hints. Nothing depends on it: a periodic scan finds whatever it misses.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{EventKind, INotifyWatcher, RecursiveMode, Watcher};

use crate::collector::Input;
use crate::files::Key;

/// More paths than this between two looks count as an overflow.
const PATHS_MAX: usize = 50_000;
/// While events keep waking the watcher, it rests this long, and the kernel merges those that repeat.
const REST: Duration = Duration::from_millis(10);
/// Events that come closer together than this were already queued, and resting would only delay them.
const QUEUED: Duration = Duration::from_micros(30);

#[derive(Default)]
pub struct Hints {
    /// Files that were written to.
    pub written: HashSet<PathBuf>,
    /// Folders in which something was created, renamed or deleted.
    pub changed: HashSet<PathBuf>,
    pub overflowed: bool,
    /// The collector has been woken for these.
    announced: bool,
}

pub struct Watch {
    watcher: notify::Result<INotifyWatcher>,
    hints: Arc<Mutex<Hints>>,
    /// By inode too, since a watch ends with its folder.
    watched: HashMap<PathBuf, Key>,
    failure: Option<String>,
}

impl Watch {
    pub fn new(collector: Sender<Input>) -> Watch {
        let hints = Arc::<Mutex<Hints>>::default();
        let silent = cfg!(debug_assertions) && std::env::var_os("LOGWEIR_AGENT_NO_INOTIFY").is_some();
        let (shared, mut last) = (hints.clone(), Instant::now());
        let handle = move |event: notify::Result<notify::Event>| {
            let idle = last.elapsed();
            if !silent && shared.lock().expect("no holder panics").add(event) {
                // It fails only when the agent is stopping.
                let _ = collector.send(Input::Hinted);
            }
            if (QUEUED..REST).contains(&idle) {
                std::thread::sleep(REST);
            }
            last = Instant::now();
        };
        let watcher = INotifyWatcher::new(handle, notify::Config::default());
        Watch { watcher, hints, watched: HashMap::new(), failure: None }
    }

    pub fn take_hints(&self) -> Hints {
        std::mem::take(&mut self.hints.lock().expect("no holder panics"))
    }

    /// Watches these folders and no others, and says whether any is new.
    pub fn cover(&mut self, folders: &HashMap<PathBuf, Key>) -> bool {
        let Ok(watcher) = &mut self.watcher else { return false };
        for (gone, _) in self.watched.extract_if(|folder, key| folders.get(folder) != Some(key)) {
            // It fails if the folder is gone, and so is the watch.
            let _ = watcher.unwatch(&gone);
        }
        let (before, had_failed) = (self.watched.len(), self.failure.take().is_some());
        for (folder, key) in folders {
            if self.watched.contains_key(folder) {
                continue;
            }
            match watcher.watch(folder, RecursiveMode::NonRecursive).map_err(|error| error.kind) {
                Ok(()) => drop(self.watched.insert(folder.clone(), *key)),
                Err(notify::ErrorKind::MaxFilesWatch) => {
                    self.failure =
                        Some("inotify has run out of watches; raise fs.inotify.max_user_watches".into());
                    break;
                }
                // A folder that cannot be watched cannot be listed, and the scan says so.
                Err(_) => {}
            }
        }
        if let Some(failure) = self.failure.as_ref().filter(|_| !had_failed) {
            tracing::warn!("{failure}");
        }
        self.watched.len() > before
    }

    /// Why some changes are found only by scanning.
    pub fn failure(&self) -> Option<String> {
        let unusable = |error| format!("cannot use inotify ({error}); raise fs.inotify.max_user_instances");
        self.watcher.as_ref().err().map(unusable).or_else(|| self.failure.clone())
    }
}

impl Hints {
    /// Says whether the collector must be woken.
    fn add(&mut self, event: notify::Result<notify::Event>) -> bool {
        let room = self.written.len() + self.changed.len() < PATHS_MAX;
        match event.ok().filter(|event| room && !event.need_rescan()).map(|event| (event.kind, event.paths)) {
            Some((EventKind::Access(_), _)) => return false,
            Some((EventKind::Modify(ModifyKind::Data(_)), paths)) => self.written.extend(paths),
            // The event may be about the watched folder itself.
            Some((_, paths)) => {
                self.changed.extend(paths.iter().flat_map(|path| path.ancestors().take(2)).map(PathBuf::from))
            }
            None => self.overflowed = true,
        }
        !std::mem::replace(&mut self.announced, true)
    }
}
