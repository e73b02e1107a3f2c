//! The bytes of an open file, compressed or not.

use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use super::{Disk, Key, OpenFile};

/// How much of a file's start tells it from others.
pub const HEAD_BYTES: usize = 1024;
const SKIP_BYTES: usize = 256 << 10;
/// `xz -9` needs half of this. zstd has the same limit by itself.
const XZ_MEMORY_BYTES_MAX: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub const MAGIC_BYTES: usize = 10;

    fn of(start: &[u8]) -> Option<Compression> {
        match start {
            [0x1f, 0x8b, 8, ..] => Some(Compression::Gzip),
            // pzstd starts with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
            // Text may start with `BZh`, so the mark of the first block, or of the end, must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Compression::Bzip2)
            }
            _ => None,
        }
    }

    /// Each of these goes on through several streams in one file.
    fn decoder(self, input: FileReader) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Compression::Zstd => Box::new(zstd::Decoder::new(input)?),
            Compression::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
            Compression::Xz => {
                use liblzma::stream::{CONCATENATED, Stream};
                let stream = Stream::new_stream_decoder(XZ_MEMORY_BYTES_MAX, CONCATENATED)?;
                Box::new(liblzma::read::XzDecoder::new_stream(input, stream))
            }
        })
    }
}

/// The first bytes after any NULs. A program that does not append leaves those when its file is truncated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub start: u64,
    pub bytes: Vec<u8>,
}

pub struct Content {
    pub file: Rc<dyn OpenFile>,
    compression: Option<Compression>,
    decoding: Option<Decoding>,
}

struct Decoding {
    decoder: Box<dyn Read>,
    /// What was decoded from the offset of the last read on, since the next read overlaps it.
    kept: Vec<u8>,
    kept_from: u64,
    is_damaged: bool,
}

struct FileReader {
    file: Rc<dyn OpenFile>,
    offset: u64,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(self.offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Content {
    pub fn open(disk: &dyn Disk, path: &Path) -> io::Result<Content> {
        Content::of(disk.open(path)?)
    }

    pub fn of(file: Rc<dyn OpenFile>) -> io::Result<Content> {
        let compression = Compression::of(&file.read(0, Compression::MAGIC_BYTES)?);
        Ok(Content { file, compression, decoding: None })
    }

    /// Opens a file that was seen before. `None` if another has taken its name, or it is gone.
    pub fn reopen(disk: &dyn Disk, path: &Path, key: Key) -> io::Result<Option<Content>> {
        match Content::open(disk, path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.and_then(|content| Ok((content.file.stat()?.key == key).then_some(content))),
        }
    }

    pub fn compression(&self) -> Option<Compression> {
        self.compression
    }

    /// Whether a read has come to where a compressed file breaks off. It may still be being written.
    pub fn is_damaged(&self) -> bool {
        self.decoding.as_ref().is_some_and(|decoding| decoding.is_damaged)
    }

    /// How far a compressed file has been decoded. After a read that met its end, that is its length.
    pub fn decoded_len(&self) -> u64 {
        self.decoding.as_ref().map_or(0, |decoding| decoding.kept_from + decoding.kept.len() as u64)
    }

    /// Frees the memory of decompression.
    pub fn rest(&mut self) {
        self.decoding = None;
    }

    /// Fewer than `len` bytes only at the end.
    pub fn read(&mut self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let Some(compression) = self.compression else { return self.file.read(offset, len) };
        let mut decoding = match self.decoding.take().filter(|decoding| decoding.kept_from <= offset) {
            Some(decoding) => decoding,
            None => Decoding {
                decoder: compression.decoder(FileReader { file: self.file.clone(), offset: 0 })?,
                kept: Vec::new(),
                kept_from: 0,
                is_damaged: false,
            },
        };
        let bytes = decoding.read(offset, len)?;
        self.decoding = Some(decoding);
        Ok(bytes)
    }

    pub fn head(&mut self) -> io::Result<Head> {
        let mut start = 0;
        let mut bytes = self.read(0, HEAD_BYTES)?;
        // It may have been opened before its compressor had written anything.
        if self.compression.is_none() && Compression::of(&bytes).is_some() {
            self.compression = Compression::of(&bytes);
            return self.head();
        }
        while bytes.first() == Some(&0) {
            let nuls = bytes.iter().take_while(|&&byte| byte == 0).count();
            start += nuls as u64;
            if nuls == bytes.len() && self.compression.is_none() {
                start = self.file.skip_hole(start);
            }
            bytes = self.read(start, if nuls == bytes.len() { SKIP_BYTES } else { HEAD_BYTES })?;
        }
        bytes.truncate(HEAD_BYTES);
        Ok(Head { start, bytes })
    }
}

impl Decoding {
    fn read(&mut self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        loop {
            let passed = (offset - self.kept_from).min(self.kept.len() as u64);
            self.kept.drain(..passed as usize);
            self.kept_from += passed;
            let before = self.kept.len();
            let missing = match offset - self.kept_from {
                0 => len.saturating_sub(before) as u64,
                distance => distance.min(SKIP_BYTES as u64),
            };
            if !self.is_damaged {
                match self.decoder.by_ref().take(missing).read_to_end(&mut self.kept) {
                    Ok(_) => {}
                    // The disk has failed, and the file may be sound.
                    Err(error) if error.raw_os_error().is_some() => return Err(error),
                    Err(_) => self.is_damaged = true,
                }
            }
            if self.kept.len() == before {
                return Ok(self.kept[..len.min(before)].into());
            }
        }
    }
}

impl Head {
    /// Whether the file is compressed in a way that cannot be read.
    pub fn has_unknown_compression(&self) -> bool {
        // lz4, zip, lzop, lzip, compress, lzma and 7-Zip
        let magics: [&[u8]; 7] = [
            b"\x04\x22\x4d\x18",
            b"PK\x03\x04",
            b"\x89LZO",
            b"LZIP\x01",
            b"\x1f\x9d",
            b"\x5d\0\0",
            b"7z\xbc\xaf",
        ];
        magics.iter().any(|magic| self.bytes.starts_with(magic))
    }

    /// Whether it has a line, and none of the control characters that any compressor's output has.
    pub fn is_surely_text(&self) -> bool {
        self.start == 0
            && self.bytes.contains(&b'\n')
            && !self.bytes.iter().any(|&byte| byte == 0 || is_unusual_control(byte))
    }

    /// What the file is, if it is plainly not text.
    pub fn foreign_kind(&self) -> Option<&'static str> {
        if self.has_unknown_compression() {
            return Some("compressed in a way that cannot be read; use gzip, zstd, xz or bzip2");
        }
        const MAGICS: [(&[u8], &str); 5] = [
            (b"\x7fELF", "a program, not text"),
            (b"\x89PNG", "a picture, not text"),
            (b"\xff\xd8\xff", "a picture, not text"),
            (b"SQLite format 3\0", "a database, not text"),
            (b"LPKSHHRH", "a binary journal, not text"),
        ];
        let bytes = &self.bytes;
        let controls = bytes.iter().filter(|&&byte| is_unusual_control(byte)).count();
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

/// Text has tabs, line ends, bells and escapes, but not these.
fn is_unusual_control(byte: u8) -> bool {
    matches!(byte, 1..=6 | 14..=26 | 28..=31)
}
