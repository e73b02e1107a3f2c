//! A segment file: `LWSEG`, a version byte, then each closed run's block and filter, then the field index.
//! `events.db` says where each piece is. From version 2 on, filters and the index are in [`pages`](super::pages) with
//! checksums, a large run's filter is followed by its second, and a finished segment ends with a [`footer`](super::footer).

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use logweir_model::Lane;
use rusqlite::{OptionalExtension, Row, Transaction};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use crate::{Error, Part, Result};

pub const FOLDER: &str = "segments";
const SECOND_FILTER_EVENTS_MIN: u64 = 4000;
/// No block, filter or index comes near this, so a longer one has a damaged length.
const PIECE_BYTES_MAX: usize = 1 << 30;

/// A row of `segments`.
#[derive(Clone, Copy, Default)]
pub struct Segment {
    pub id: i64,
    /// Up to the footer.
    pub length: u64,
    pub runs_closed: u32,
    pub index_offset: Option<u64>,
}

/// Below the store's folder.
pub fn name(part: &Part) -> String {
    format!("{}-{}.seg", stem(part.lane, part.number), part.edition)
}

/// How the names of all a part's editions start.
pub fn stem(lane: Lane, number: u64) -> String {
    format!("{FOLDER}/{}/{}-{number}", lane.log, lane.master)
}

/// A name's stem and edition.
pub fn split_name(name: &str) -> Option<(&str, u32)> {
    let (stem, edition) = name.strip_suffix(".seg")?.rsplit_once('-')?;
    Some((stem, edition.parse().ok()?))
}

/// Opening a large run for nothing costs as much as hundreds of looks at filters, so it has a second filter.
pub fn has_second_filter(part: &Part, events: u64) -> bool {
    part.packing.has_large_runs() && events >= SECOND_FILTER_EVENTS_MIN
}

pub fn magic(part: &Part) -> &'static [u8] {
    if part.has_checksums { b"LWSEG\x02" } else { b"LWSEG\x01" }
}

pub fn find(sql: &Transaction, part: &Part) -> Result<Option<Segment>> {
    let mut select =
        sql.prepare_cached("SELECT id, length, runs_closed, index_offset FROM segments WHERE name = ?")?;
    let read = |row: &Row| {
        Ok(Segment {
            id: row.get(0)?,
            length: row.get(1)?,
            runs_closed: row.get(2)?,
            index_offset: row.get(3)?,
        })
    };
    Ok(select.query_row([name(part)], read).optional()?)
}

pub fn io_error(path: &Path, error: &io::Error) -> Error {
    Error::Unavailable(format!("cannot use {}: {error}; check the data folder's disk", path.display()))
}

/// For a file that should be there, with all that was written to it.
pub fn loss_or_io_error(path: &Path, error: &io::Error) -> Error {
    let how = match error.kind() {
        io::ErrorKind::NotFound => "is missing",
        io::ErrorKind::UnexpectedEof => "is cut short",
        _ if Errno::from_io_error(error) == Some(Errno::IO) => "cannot be read from its disk",
        _ => return io_error(path, error),
    };
    Error::Corrupt(format!("{} {how}", path.display()))
}

/// Durably writes `bytes` at `offset`. The file must have all that comes before.
pub fn append(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("a segment is in a folder");
    if offset == 0 {
        fs::create_dir_all(folder)?;
    }
    let file = File::options().write(true).create(offset == 0).truncate(false).open(path)?;
    let len_before = file.metadata()?.len();
    if len_before < offset {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    file.write_all_at(bytes, offset)?;
    // What a crash has left there would hide the footer.
    if len_before > offset + bytes.len() as u64 {
        file.set_len(offset + bytes.len() as u64)?;
    }
    file.sync_data()?;
    if offset == 0 {
        folder.ancestors().take(3).try_for_each(|folder| File::open(folder)?.sync_all())?;
    }
    Ok(())
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(io_error(path, &error)),
        _ => Ok(()),
    }
}

/// Opens its file when first read, since a part with only an open run has none.
pub struct SegmentReader {
    path: PathBuf,
    file: Option<File>,
}

impl SegmentReader {
    pub fn new(path: PathBuf) -> SegmentReader {
        SegmentReader { path, file: None }
    }

    pub fn read(&mut self, offset: u64, len: usize) -> Result<Vec<u8>> {
        if len > PIECE_BYTES_MAX {
            return Err(self.damaged("a length is impossible"));
        }
        let failed = |error| loss_or_io_error(&self.path, &error);
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(File::open(&self.path).map_err(failed)?),
        };
        // Unlike the standard library's reads at an offset, this one needs no zeroed buffer.
        let mut bytes = Vec::with_capacity(len);
        while bytes.len() < len {
            let at = offset + bytes.len() as u64;
            match rustix::io::retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut bytes), at)) {
                Ok(0) => return Err(failed(io::ErrorKind::UnexpectedEof.into())),
                read => _ = read.map_err(|error| failed(error.into()))?,
            }
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    pub fn damaged(&self, how: &str) -> Error {
        Error::Corrupt(format!("in {}, {how}", self.path.display()))
    }
}
