//! The bytes of an open file, compressed or not.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::UNIX_EPOCH;

use flate2::read::MultiGzDecoder;

use crate::allow::{Allow, place_of};

/// How much of a file's start tells it from others.
pub const HEAD_BYTES: usize = 1024;
const SKIP_BYTES: usize = 256 << 10;

static OPEN: AtomicU64 = AtomicU64::new(0);
static OPEN_MAX: AtomicU64 = AtomicU64::new(512);

/// A device and an inode.
pub type Key = (u64, u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stat {
    pub key: Key,
    pub size: u64,
    /// Zero where the file system does not say.
    pub born_ns: u64,
    pub modified_ns: u64,
    pub changed_ns: u64,
    pub links: u64,
}

impl From<&Metadata> for Stat {
    fn from(found: &Metadata) -> Stat {
        let ns = |seconds: i64, ns: i64| {
            (seconds.max(0) as u64).saturating_mul(1_000_000_000).saturating_add(ns as u64)
        };
        let born = found.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        Stat {
            key: (found.dev(), found.ino()),
            size: found.len(),
            born_ns: born.map_or(0, |born| born.as_nanos() as u64),
            modified_ns: ns(found.mtime(), found.mtime_nsec()),
            changed_ns: ns(found.ctime(), found.ctime_nsec()),
            links: found.nlink(),
        }
    }
}

impl Stat {
    pub fn modified_ms(&self) -> u64 {
        self.modified_ns / 1_000_000
    }
}

/// The first bytes after any NULs. A program that does not append leaves those when its file is truncated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub start: u64,
    pub bytes: Vec<u8>,
}

pub struct Content {
    file: File,
    gzip: Option<Gzip>,
}

#[derive(Default)]
struct Gzip {
    decoder: Option<Box<MultiGzDecoder<File>>>,
    /// What was decoded from the offset of the last read on, since the next read overlaps it.
    kept: Vec<u8>,
    kept_from: u64,
    damage: Option<String>,
}

impl Content {
    pub fn set_open_max(files: u64) {
        OPEN_MAX.store(files, Ordering::Relaxed);
    }

    /// Whether files may stay open while they are not being read.
    pub fn is_affordable() -> bool {
        OPEN.load(Ordering::Relaxed) < OPEN_MAX.load(Ordering::Relaxed)
    }

    pub fn open(allow: &Allow, path: &Path) -> io::Result<Content> {
        let (file, mut magic) = (allow.open(path)?, [0; 3]);
        let is_gzip = file.read_at(&mut magic, 0)? == magic.len() && magic == [0x1f, 0x8b, 8];
        OPEN.fetch_add(1, Ordering::Relaxed);
        Ok(Content { file, gzip: is_gzip.then(Gzip::default) })
    }

    /// Opens the file that a listing saw. `None` if another has taken its name, or it is gone.
    pub fn reopen(allow: &Allow, path: &Path, key: Key) -> io::Result<Option<Content>> {
        match Content::open(allow, path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.and_then(|content| Ok((content.stat()?.key == key).then_some(content))),
        }
    }

    pub fn is_gzip(&self) -> bool {
        self.gzip.is_some()
    }

    /// Why a compressed file ended early. It may still be being written.
    pub fn damage(&self) -> Option<&str> {
        self.gzip.as_ref()?.damage.as_deref()
    }

    pub fn place(&self) -> io::Result<PathBuf> {
        place_of(&self.file)
    }

    /// For a compressed file, the size is the one that its end gives: right up to 4 GiB, if the file is whole.
    pub fn stat(&self) -> io::Result<Stat> {
        let (mut stat, mut trailer) = (Stat::from(&self.file.metadata()?), [0; 4]);
        if self.is_gzip() {
            self.file.read_at(&mut trailer, stat.size.saturating_sub(4))?;
            stat.size = u32::from_le_bytes(trailer).into();
        }
        Ok(stat)
    }

    /// Frees the memory of decompression.
    pub fn rest(&mut self) {
        self.gzip.iter_mut().for_each(|gzip| *gzip = Gzip::default());
    }

    /// Fewer than `len` bytes only at the end. It uses `pread` and not a map, since the file may shrink.
    pub fn read(&mut self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        if let Some(gzip) = &mut self.gzip {
            return gzip.read(&self.file, offset, len);
        }
        let mut bytes = Vec::with_capacity(len);
        while bytes.len() < len {
            let at = offset + bytes.len() as u64;
            if rustix::io::pread(&self.file, rustix::buffer::spare_capacity(&mut bytes), at)? == 0 {
                break;
            }
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    pub fn head(&mut self) -> io::Result<Head> {
        let (mut start, mut bytes) = (0, self.read(0, HEAD_BYTES)?);
        while bytes.first() == Some(&0) {
            let nuls = bytes.iter().take_while(|&&byte| byte == 0).count();
            start += nuls as u64;
            if nuls == bytes.len() && !self.is_gzip() {
                start = rustix::fs::seek(&self.file, rustix::fs::SeekFrom::Data(start)).unwrap_or(start);
            }
            bytes = self.read(start, if nuls == bytes.len() { SKIP_BYTES } else { HEAD_BYTES })?;
        }
        bytes.truncate(HEAD_BYTES);
        Ok(Head { start, bytes })
    }

    /// The exact size, which for a compressed file means reading it all.
    pub fn measure(&mut self) -> io::Result<u64> {
        match &mut self.gzip {
            Some(gzip) => gzip.read(&self.file, u64::MAX / 2, 0).map(|_| gzip.kept_from),
            None => self.stat().map(|stat| stat.size),
        }
    }
}

impl Drop for Content {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Gzip {
    fn read(&mut self, file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        if offset < self.kept_from || self.decoder.is_none() {
            let mut file = file.try_clone()?;
            file.rewind()?;
            *self = Gzip { decoder: Some(Box::new(MultiGzDecoder::new(file))), ..Gzip::default() };
        }
        let decoder = self.decoder.as_mut().expect("it was just made");
        loop {
            let passed = (offset - self.kept_from).min(self.kept.len() as u64);
            self.kept.drain(..passed as usize);
            self.kept_from += passed;
            let before = self.kept.len();
            let missing = if self.kept_from < offset { SKIP_BYTES } else { len.saturating_sub(before) };
            if self.damage.is_none() {
                self.damage = decoder
                    .take(missing as u64)
                    .read_to_end(&mut self.kept)
                    .err()
                    .map(|error| error.to_string());
            }
            if self.kept.len() == before {
                return Ok(self.kept[..len.min(before)].into());
            }
        }
    }
}

impl Head {
    /// What the file is, if it is plainly not text.
    pub fn foreign_kind(&self) -> Option<&'static str> {
        const MAGICS: [(&[u8], &str); 10] = [
            (b"\xfd7zXZ\0", "compressed with xz; only gzip is read"),
            (b"BZh91AY", "compressed with bzip2; only gzip is read"),
            (b"\x28\xb5\x2f\xfd", "compressed with zstd; only gzip is read"),
            (b"\x04\x22\x4d\x18", "compressed with lz4; only gzip is read"),
            (b"PK\x03\x04", "a zip archive; only gzip is read"),
            (b"\x7fELF", "a program, not text"),
            (b"\x89PNG", "a picture, not text"),
            (b"\xff\xd8\xff", "a picture, not text"),
            (b"SQLite format 3\0", "a database, not text"),
            (b"LPKSHHRH", "a binary journal, not text"),
        ];
        let bytes = &self.bytes;
        let controls = bytes.iter().filter(|byte| matches!(byte, 1..=6 | 14..=26 | 28..=31)).count();
        let has_line_end = bytes.contains(&b'\n');
        let is_noise = bytes.len() >= 128 && controls * 16 > bytes.len() && str::from_utf8(bytes).is_err();
        let is_records = !has_line_end
            && bytes.len() >= 256
            && bytes.iter().filter(|&&byte| byte == 0).count() * 2 > bytes.len();
        let is_utf16 = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
        let known = MAGICS.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, kind)| *kind);
        known.or((!is_utf16 && (is_noise || is_records)).then_some("binary data, not text"))
    }
}
