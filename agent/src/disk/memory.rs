//! A file system in memory, for tests. It can change between any two calls of the agent.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Disk, Entry, Hints, Key, Kind, NameEvent, OpenFile, Stat, Writers};
use crate::allow::Allow;

pub const ROOT: &str = "/logs";
const START_NS: u64 = 1_798_221_600_000_000_000;

/// What file systems and machines differ in.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// The step of the clock that stamps files.
    pub tick_ns: u64,
    pub has_birth_times: bool,
    pub reuses_inodes: bool,
    /// inotify is silent on NFS.
    pub has_events: bool,
    pub tells_of_writers: bool,
    pub has_spare_descriptors: bool,
}

impl Default for Traits {
    fn default() -> Traits {
        Traits {
            tick_ns: 1,
            has_birth_times: true,
            reuses_inodes: true,
            has_events: true,
            tells_of_writers: true,
            has_spare_descriptors: true,
        }
    }
}

#[derive(Default)]
struct Node {
    stat: Stat,
    bytes: Vec<u8>,
    target: Option<PathBuf>,
    /// The name that it has, or had last.
    place: PathBuf,
    readers: usize,
    writers: usize,
}

/// What a test makes of reading one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Denied,
    Panic,
}

#[derive(Default)]
pub struct Files {
    pub traits: Traits,
    pub now_ns: u64,
    pub hints: Hints,
    pub failures: BTreeMap<PathBuf, Failure>,
    names: BTreeMap<PathBuf, u64>,
    nodes: BTreeMap<u64, Node>,
    last_inode: u64,
    watched: HashSet<PathBuf>,
    events: Vec<NameEvent>,
}

fn not_found() -> io::Error {
    io::ErrorKind::NotFound.into()
}

impl Files {
    pub fn new(traits: Traits) -> Files {
        let mut files = Files { traits, now_ns: START_NS, ..Files::default() };
        files.make_folders(Path::new(ROOT));
        files
    }

    fn stamp(&mut self) -> u64 {
        self.now_ns += 20_000;
        self.now_ns - self.now_ns % self.traits.tick_ns
    }

    fn node(&mut self, inode: u64) -> &mut Node {
        self.nodes.get_mut(&inode).expect("the inode is in use")
    }

    fn change_folder_of(&mut self, path: &Path, event: Option<NameEvent>) {
        let Some(folder) = path.parent() else { return };
        let inode = self.names[folder];
        let time_ns = self.stamp();
        self.node(inode).stat.modified_ns = time_ns;
        if self.traits.has_events && self.watched.contains(folder) {
            self.hints.changed.insert(folder.into());
            self.events.extend(event);
        }
    }

    fn make(&mut self, path: &Path, kind: Kind) -> u64 {
        path.parent().inspect(|folder| self.make_folders(folder));
        self.last_inode += 1;
        let lowest = if self.traits.reuses_inodes { 1 } else { self.last_inode };
        let inode = (lowest..).find(|inode| !self.nodes.contains_key(inode)).expect("numbers do not run out");
        let time_ns = self.stamp();
        let born_ns = if self.traits.has_birth_times { time_ns } else { 0 };
        let stat =
            Stat { key: (1, inode), kind, size: 0, born_ns, modified_ns: time_ns, changed_ns: time_ns };
        self.nodes.insert(inode, Node { stat, place: path.into(), ..Node::default() });
        assert_eq!(self.names.insert(path.into(), inode), None, "{} was there", path.display());
        let event = match kind {
            Kind::Folder => NameEvent::NewFolder { from: None, to: path.into() },
            _ => NameEvent::Created(path.into()),
        };
        self.change_folder_of(path, Some(event));
        inode
    }

    fn make_folders(&mut self, path: &Path) {
        if !self.names.contains_key(path) {
            self.make(path, Kind::Folder);
        }
    }

    /// Opens a file for writing, and creates it if need be.
    pub fn open(&mut self, path: &Path) -> u64 {
        let inode = self.follow(path).unwrap_or_else(|_| self.make(path, Kind::File));
        self.node(inode).writers += 1;
        inode
    }

    pub fn close(&mut self, inode: u64) {
        self.node(inode).writers -= 1;
        self.free_if_unused(inode);
    }

    pub fn write(&mut self, inode: u64, change: impl FnOnce(&mut Vec<u8>)) {
        let time_ns = self.stamp();
        let node = self.node(inode);
        change(&mut node.bytes);
        node.stat.size = node.bytes.len() as u64;
        node.stat.modified_ns = time_ns;
        node.stat.changed_ns = time_ns;
        let place = node.place.clone();
        if self.traits.has_events {
            self.hints.written.insert(place);
        }
    }

    pub fn change(&mut self, path: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
        let inode = self.open(path.as_ref());
        self.write(inode, change);
        self.close(inode);
    }

    pub fn append(&mut self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        self.change(path, |text| text.extend(bytes.as_ref()));
    }

    pub fn copy_time(&mut self, from: &Path, to: &Path) {
        let modified_ns = self.nodes[&self.names[from]].stat.modified_ns;
        let to = self.names[to];
        self.node(to).stat.modified_ns = modified_ns;
    }

    pub fn link(&mut self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let inode = self.make(path.as_ref(), Kind::Link);
        self.node(inode).target = Some(target.as_ref().into());
    }

    pub fn rename(&mut self, from: impl AsRef<Path>, to: impl AsRef<Path>) {
        let from = from.as_ref();
        let to = to.as_ref();
        to.parent().inspect(|folder| self.make_folders(folder));
        let inode = self.names.remove(from).expect("there is a file to rename");
        let time_ns = self.stamp();
        self.node(inode).place = to.into();
        self.node(inode).stat.changed_ns = time_ns;
        if let Some(replaced) = self.names.insert(to.into(), inode) {
            self.node(replaced).stat.changed_ns = time_ns;
            self.free_if_unused(replaced);
        }
        self.change_folder_of(from, None);
        let from =
            Some(from.into()).filter(|_| from.parent().is_some_and(|folder| self.watched.contains(folder)));
        self.change_folder_of(to, Some(NameEvent::Moved { from, to: to.into() }));
    }

    /// A file, or a folder with all that is in it.
    pub fn remove(&mut self, path: impl AsRef<Path>) {
        let below = Vec::from_iter(self.names.keys().filter(|name| name.starts_with(&path)).cloned());
        for name in below.iter().rev() {
            let inode = self.names.remove(name).expect("it was just listed");
            let time_ns = self.stamp();
            self.node(inode).stat.changed_ns = time_ns;
            self.free_if_unused(inode);
            self.watched.remove(name);
            self.change_folder_of(name, None);
        }
    }

    fn free_if_unused(&mut self, inode: u64) {
        let node = &self.nodes[&inode];
        if node.readers + node.writers == 0 && self.names.get(&node.place) != Some(&inode) {
            self.nodes.remove(&inode);
        }
    }

    /// Only the last name of a path can be a link here.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match &self.nodes[self.names.get(path).ok_or_else(not_found)?].target {
            Some(target) => self.resolve(target),
            None => Ok(path.into()),
        }
    }

    fn follow(&self, path: &Path) -> io::Result<u64> {
        Ok(self.names[&self.resolve(path)?])
    }

    pub fn bytes_of(&self, inode: u64) -> &[u8] {
        &self.nodes[&inode].bytes
    }

    pub fn bytes(&self, path: &Path) -> Option<&[u8]> {
        self.follow(path).ok().map(|inode| self.bytes_of(inode))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.names.keys()
    }

    /// How many descriptors the agent has.
    pub fn readers(&self) -> usize {
        self.nodes.values().map(|node| node.readers).sum()
    }

    /// As when the agent's process ends.
    pub fn drop_watches(&mut self) {
        self.watched.clear();
    }

    /// As when the kernel's queue is full: `changes` leave no events but one that says so.
    pub fn overflowing(&mut self, changes: impl FnOnce(&mut Files)) {
        let kept = self.events.len();
        changes(self);
        self.events.truncate(kept);
        self.events.push(NameEvent::Overflow);
    }
}

type BetweenCalls = Box<dyn FnMut(&mut Files)>;

#[derive(Clone)]
pub struct MemoryDisk {
    pub files: Rc<RefCell<Files>>,
    /// Is given the files before each call.
    pub between_calls: Rc<RefCell<Option<BetweenCalls>>>,
    allow: Allow,
}

struct MemoryFile {
    disk: MemoryDisk,
    inode: u64,
}

impl MemoryDisk {
    pub fn new(traits: Traits) -> MemoryDisk {
        let files = Rc::new(RefCell::new(Files::new(traits)));
        MemoryDisk { files, between_calls: Rc::default(), allow: Allow::new(&[ROOT.into()], false).unwrap() }
    }

    fn call<T>(&self, act: impl FnOnce(&mut Files) -> T) -> T {
        let mut files = self.files.borrow_mut();
        self.between_calls.borrow_mut().iter_mut().for_each(|act| act(&mut files));
        act(&mut files)
    }
}

impl Disk for MemoryDisk {
    fn allow(&self) -> &Allow {
        &self.allow
    }

    fn list(&self, folder: &Path, entries_max: usize) -> io::Result<Vec<Entry>> {
        self.call(|files| {
            files.follow(folder)?;
            let names =
                files.names.iter().filter(|(path, _)| path.parent() == Some(folder)).take(entries_max);
            let entry = |(path, &inode): (&PathBuf, &u64)| Entry {
                name: path.file_name().unwrap().into(),
                kind: files.nodes[&inode].stat.kind,
                inode,
            };
            Ok(names.map(entry).collect())
        })
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.call(|files| Ok(files.nodes[&files.follow(path)?].stat))
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.call(|files| files.resolve(path))
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.call(|files| files.nodes[files.names.get(path)?].target.clone())
    }

    fn open(&self, path: &Path) -> io::Result<Rc<dyn OpenFile>> {
        let inode = self.call(|files| {
            let inode = files.follow(path)?;
            if files.failures.get(path) == Some(&Failure::Denied) {
                return Err(io::Error::from(io::ErrorKind::PermissionDenied));
            }
            files.node(inode).readers += 1;
            Ok(inode)
        })?;
        Ok(Rc::new(MemoryFile { disk: self.clone(), inode }))
    }

    fn may_keep_open(&self) -> bool {
        self.files.borrow().traits.has_spare_descriptors
    }

    fn watch(&self, folder: &Path, _: Key) -> bool {
        self.call(|files| files.watched.insert(folder.into()))
    }

    fn name_events(&self, cursor: &mut Option<u64>) -> Vec<NameEvent> {
        self.call(|files| {
            let end = files.events.len() as u64;
            files.events[cursor.replace(end).unwrap_or(end) as usize..].into()
        })
    }
}

impl OpenFile for MemoryFile {
    fn stat(&self) -> io::Result<Stat> {
        self.disk.call(|files| Ok(files.node(self.inode).stat))
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        self.disk.call(|files| {
            let node = &files.nodes[&self.inode];
            assert_ne!(files.failures.get(&node.place), Some(&Failure::Panic), "the test wants a panic");
            let rest = node.bytes.get(offset as usize..).unwrap_or_default();
            Ok(rest[..len.min(rest.len())].into())
        })
    }

    fn skip_hole(&self, offset: u64) -> u64 {
        offset
    }

    fn place(&self) -> io::Result<PathBuf> {
        self.disk.call(|files| Ok(files.node(self.inode).place.clone()))
    }

    fn writers(&self) -> Writers {
        self.disk.call(|files| match files.nodes[&self.inode].writers {
            _ if !files.traits.tells_of_writers => Writers::Unknown,
            0 => Writers::None,
            _ => Writers::Some,
        })
    }

    fn close_as_last(self: Rc<Self>) -> bool {
        self.disk.call(|files| files.node(self.inode).writers == 0)
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        let mut files = self.disk.files.borrow_mut();
        files.node(self.inode).readers -= 1;
        files.free_if_unused(self.inode);
    }
}
