//! Finding the journal's files.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use super::file::Header;

/// systemd keeps 100 of each journal by default.
const FILES_MAX: usize = 20_000;

/// The folders for `--journal [DIR]`. systemd keeps the journal on disk, or else in memory.
pub fn folders(named: Option<&Path>) -> io::Result<Vec<PathBuf>> {
    match named {
        None => Ok(vec!["/var/log/journal".into(), "/run/log/journal".into()]),
        Some(file) if file.is_file() => Err(io::Error::other(format!(
            "--journal {} is not a folder; name the folder that holds the journal's files, or none",
            file.display()
        ))),
        Some(folder) => Ok(vec![std::path::absolute(folder)?]),
    }
}

#[derive(Clone)]
pub struct Seen {
    inode: u64,
    pub header: Header,
}

#[derive(Default)]
pub struct Listing {
    pub files: HashMap<PathBuf, Seen>,
    /// Files and folders, each with the cause.
    pub unreadable: BTreeMap<PathBuf, String>,
}

/// Whether systemd has put a file aside for good. One that it found unclean keeps its state, and gets a `~`.
pub fn is_closed(path: &Path, header: &Header) -> bool {
    header.is_archived || path.as_os_str().as_encoded_bytes().ends_with(b"~")
}

impl Listing {
    /// Of these folders and those right below them, where each machine has its own. Closed files that are in `earlier`
    /// are not opened again.
    pub fn of(folders: &[PathBuf], earlier: &Listing) -> Listing {
        let mut listing = Listing::default();
        folders.iter().for_each(|folder| listing.add_folder(folder, true, earlier));
        listing
    }

    /// For people: what is wrong, if anything.
    pub fn faults(&self) -> BTreeMap<&str, (&Path, usize)> {
        let mut by_cause = BTreeMap::new();
        for (path, cause) in &self.unreadable {
            by_cause.entry(cause.as_str()).or_insert((path.as_path(), 0)).1 += 1;
        }
        by_cause
    }

    fn add_folder(&mut self, folder: &Path, is_top: bool, earlier: &Listing) {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in self.note(folder, entries).into_iter().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            if [&b".journal"[..], b".journal~"].iter().any(|ending| name.as_encoded_bytes().ends_with(ending))
            {
                let is_same = |seen: &&Seen| seen.inode == entry.ino() && is_closed(&path, &seen.header);
                let seen = match earlier.files.get(&path).filter(is_same) {
                    _ if self.files.len() >= FILES_MAX => {
                        Err(io::Error::other(format!("over {FILES_MAX} files")))
                    }
                    Some(known) => Ok(known.clone()),
                    None => open(&path).map(|(_, header)| Seen { inode: entry.ino(), header }),
                };
                self.note(&path, seen).map(|seen| self.files.insert(path, seen));
            } else if is_top && path.is_dir() {
                self.add_folder(&path, false, earlier);
            }
        }
    }

    fn note<T>(&mut self, path: &Path, outcome: io::Result<T>) -> Option<T> {
        let cause = match outcome.as_ref().map_err(io::Error::kind) {
            // A new file is empty for a moment.
            Ok(_) | Err(io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof) => return outcome.ok(),
            Err(io::ErrorKind::PermissionDenied) => {
                "permission denied; to read all of the journal, add this user to the group systemd-journal"
                    .into()
            }
            Err(_) => outcome.err()?.to_string(),
        };
        self.unreadable.insert(path.into(), cause);
        None
    }
}

pub fn open(path: &Path) -> io::Result<(File, Header)> {
    // Opening a pipe would block.
    fs::metadata(path)?
        .is_file()
        .then_some(())
        .ok_or_else(|| io::Error::other("it is not a regular file"))?;
    let file = File::open(path)?;
    let header = Header::read(&file)?;
    Ok((file, header))
}
