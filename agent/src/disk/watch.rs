//! inotify, for two purposes with a kernel queue each.
//!
//! *Hints* say when to look. Nothing depends on them: a periodic scan finds whatever they miss.
//! *Name events* are the only trace of a file that came and went between two looks. They have a queue of their
//! own, so that a flood of writes cannot push them out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{Key, NameEvent};

/// More hinted paths than this between two looks count as an overflow.
const HINTS_MAX: usize = 50_000;
/// The same for the name events that some log has yet to take.
const NAME_EVENTS_MAX: usize = 100_000;
/// While events keep waking the watcher, it rests this long, and the kernel merges those that repeat.
const REST: Duration = Duration::from_millis(10);
/// Room for hundreds of events, and for the longest.
const BUFFER_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Hints {
    /// Files that were written to.
    pub written: HashSet<PathBuf>,
    /// Folders in which something was created, renamed or deleted.
    pub changed: HashSet<PathBuf>,
    pub overflowed: bool,
}

pub struct Watch(Result<Arc<Shared>, Errno>);

struct Shared {
    hint_queue: OwnedFd,
    name_queue: OwnedFd,
    state: Mutex<State>,
    wake: Box<dyn Fn() + Send + Sync>,
}

/// A folder's inode, since a watch ends with it, and the number of its watch in each queue.
struct Watched {
    key: Key,
    hint_watch: i32,
    name_watch: i32,
}

#[derive(Default)]
struct State {
    watched: HashMap<PathBuf, Watched>,
    by_hint_watch: HashMap<i32, PathBuf>,
    by_name_watch: HashMap<i32, PathBuf>,
    hints: Hints,
    /// The collector has been woken for `hints`.
    is_announced: bool,
    name_events: VecDeque<NameEvent>,
    /// How many name events came before those that are kept.
    name_events_dropped: u64,
    /// The first half of a rename: its cookie, and the old name.
    moved_from: Option<(u32, PathBuf)>,
    is_out_of_watches: bool,
}

impl Watch {
    /// `wake` is called when there are hints to take.
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Watch {
        let queue = || inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC);
        let start = || {
            let hint_queue = queue()?;
            let name_queue = queue()?;
            let shared =
                Arc::new(Shared { hint_queue, name_queue, state: Mutex::default(), wake: Box::new(wake) });
            let listener = shared.clone();
            std::thread::spawn(move || listener.listen());
            Ok(shared)
        };
        Watch(start())
    }

    pub fn take_hints(&self) -> Hints {
        let Ok(shared) = &self.0 else { return Hints::default() };
        let mut state = shared.state.lock();
        state.is_announced = false;
        std::mem::take(&mut state.hints)
    }

    /// See [`super::Disk::watch`].
    pub(super) fn add(&self, folder: &Path, key: Key) -> bool {
        let Ok(shared) = &self.0 else { return false };
        let mut state = shared.state.lock();
        let is_silent = cfg!(debug_assertions) && std::env::var_os("LOGWEIR_AGENT_NO_INOTIFY").is_some();
        if is_silent || state.watched.get(folder).is_some_and(|watched| watched.key == key) {
            return false;
        }
        shared.remove(&mut state, folder);
        let hinted = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::DELETE | WatchFlags::MOVE_SELF;
        let added = inotify::add_watch(&shared.name_queue, folder, WatchFlags::CREATE | WatchFlags::MOVE)
            .and_then(|name_watch| Ok((name_watch, inotify::add_watch(&shared.hint_queue, folder, hinted)?)));
        match added {
            Ok((name_watch, hint_watch)) => {
                state.by_name_watch.insert(name_watch, folder.into());
                state.by_hint_watch.insert(hint_watch, folder.into());
                state.watched.insert(folder.into(), Watched { key, hint_watch, name_watch });
            }
            Err(Errno::NOSPC) => state.is_out_of_watches = true,
            // A folder that cannot be watched cannot be listed, and the scan says so.
            Err(_) => {}
        }
        added.is_ok()
    }

    /// Stops watching all other folders, and drops the name events before `cursor`.
    pub fn keep_only(&self, folders: &HashSet<&Path>, cursor: u64) {
        let Ok(shared) = &self.0 else { return };
        let mut state = shared.state.lock();
        let unwanted = state.watched.keys().filter(|folder| !folders.contains(folder.as_path()));
        for folder in Vec::from_iter(unwanted.cloned()) {
            shared.remove(&mut state, &folder);
        }
        state.is_out_of_watches &= state.watched.len() < folders.len();
        let passed = cursor.saturating_sub(state.name_events_dropped).min(state.name_events.len() as u64);
        state.name_events.drain(..passed as usize);
        state.name_events_dropped += passed;
    }

    /// See [`super::Disk::name_events`].
    pub(super) fn name_events(&self, cursor: &mut Option<u64>) -> Vec<NameEvent> {
        let Ok(shared) = &self.0 else { return Vec::new() };
        let mut state = shared.state.lock();
        shared.read_names(&mut state);
        let end = state.name_events_dropped + state.name_events.len() as u64;
        let start = cursor.replace(end).unwrap_or(end);
        let overflow = (start < state.name_events_dropped).then_some(NameEvent::Overflow);
        let kept = state.name_events.range(start.saturating_sub(state.name_events_dropped) as usize..);
        overflow.into_iter().chain(kept.cloned()).collect()
    }

    /// Why some changes are found only by scanning.
    pub fn failure(&self) -> Option<String> {
        match &self.0 {
            Err(error) => Some(format!("cannot use inotify ({error}); raise fs.inotify.max_user_instances")),
            Ok(shared) => (shared.state.lock().is_out_of_watches)
                .then(|| "inotify has run out of watches; raise fs.inotify.max_user_watches".into()),
        }
    }
}

impl Shared {
    fn listen(&self) {
        let mut last = Instant::now();
        loop {
            let mut queues =
                [&self.hint_queue, &self.name_queue].map(|queue| PollFd::new(queue, PollFlags::IN));
            // If a signal interrupts it, there is merely nothing to read.
            let _ = poll(&mut queues, None);
            let is_busy = last.elapsed() < REST;
            let mut state = self.state.lock();
            self.read_hints(&mut state);
            self.read_names(&mut state);
            drop(state);
            if is_busy {
                std::thread::sleep(REST);
            }
            last = Instant::now();
        }
    }

    fn remove(&self, state: &mut State, folder: &Path) {
        if !state.watched.contains_key(folder) {
            return;
        }
        // Events that are still queued could not be placed afterwards.
        self.read_names(state);
        let Some(Watched { hint_watch, name_watch, .. }) = state.watched.remove(folder) else { return };
        // A renamed folder keeps its watches, which are another path's by now.
        if state.by_name_watch.get(&name_watch).is_some_and(|watched| watched == folder) {
            state.by_name_watch.remove(&name_watch);
            state.by_hint_watch.remove(&hint_watch);
            // These fail if the folder is gone, and so is the watch.
            let _ = inotify::remove_watch(&self.name_queue, name_watch);
            let _ = inotify::remove_watch(&self.hint_queue, hint_watch);
        }
    }

    fn read_hints(&self, state: &mut State) {
        read_queue(&self.hint_queue, |event, name| {
            let hints = &mut state.hints;
            let is_full = hints.written.len() + hints.changed.len() >= HINTS_MAX;
            match state.by_hint_watch.get(&event.wd()) {
                _ if is_full || event.events().contains(ReadFlags::QUEUE_OVERFLOW) => hints.overflowed = true,
                Some(folder) if event.events().contains(ReadFlags::MODIFY) => {
                    hints.written.insert(folder.join(name));
                }
                Some(folder) => _ = hints.changed.insert(folder.clone()),
                None => {}
            }
            // A new folder may get the inode of a deleted one, and must not pass for watched.
            if event.events().contains(ReadFlags::IGNORED)
                && let Some(folder) = state.by_hint_watch.get(&event.wd())
                && let Some(watched) = state.watched.get_mut(folder)
            {
                watched.key = Key::default();
            }
        });
    }

    /// Also wakes the collector if there are hints of any kind.
    fn read_names(&self, state: &mut State) {
        read_queue(&self.name_queue, |event, name| {
            let flags = event.events();
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                state.hints.overflowed = true;
                return state.push(NameEvent::Overflow);
            }
            let Some(folder) = state.by_name_watch.get(&event.wd()).filter(|_| !name.is_empty()) else {
                return;
            };
            let path = folder.join(name);
            state.hints.changed.insert(folder.clone());
            let from =
                state.moved_from.take_if(|(cookie, _)| *cookie == event.cookie()).map(|(_, from)| from);
            if flags.contains(ReadFlags::MOVED_FROM) {
                state.moved_from = Some((event.cookie(), path));
            } else if flags.contains(ReadFlags::ISDIR) {
                state.push(NameEvent::NewFolder { from, to: path });
            } else if flags.contains(ReadFlags::MOVED_TO) {
                state.push(NameEvent::Moved { from, to: path });
            } else {
                state.push(NameEvent::Created(path));
            }
        });
        let Hints { written, changed, overflowed } = &state.hints;
        if !state.is_announced && (*overflowed || !written.is_empty() || !changed.is_empty()) {
            state.is_announced = true;
            (self.wake)();
        }
    }
}

impl State {
    fn push(&mut self, event: NameEvent) {
        if self.name_events.len() == NAME_EVENTS_MAX {
            self.name_events.pop_front();
            self.name_events_dropped += 1;
        }
        self.name_events.push_back(event);
    }
}

/// Gives `take` each event that is queued, with the name that it is about.
fn read_queue(queue: &OwnedFd, mut take: impl FnMut(&inotify::Event<'_>, &OsStr)) {
    let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
    let mut reader = inotify::Reader::new(queue, &mut buffer);
    let mut count = 0;
    // The limit ends a read that a flood would keep going.
    while (count < NAME_EVENTS_MAX || !reader.is_buffer_empty())
        && let Ok(event) = reader.next()
    {
        take(&event, OsStr::from_bytes(event.file_name().map_or(b"", |name| name.to_bytes())));
        count += 1;
    }
}
