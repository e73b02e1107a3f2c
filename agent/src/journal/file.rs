//! Reads a journal file, as systemd's "Journal File Format" describes it.
//!
//! A file is a header and then objects, which are only ever added. An entry lists the places of data objects, each of which
//! holds one `NAME=value`. The header counts an entry once all of it is written, so a file can be read while it grows.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

const SIGNATURE: &[u8] = b"LPKSHHRH";
const HEADER_BYTES: usize = 208;
/// Three compressions, keyed hashes, and the compact layout.
const KNOWN_FLAGS: u32 = 0b1_1111;
const COMPACT_FLAG: u32 = 1 << 4;
const STATE_ARCHIVED: u8 = 2;
const DATA: u8 = 1;
const ENTRY: u8 = 3;
const OBJECT_HEADER_BYTES: usize = 16;
/// Where an entry's items and a data object's text start.
const PAYLOAD_START: usize = 64;
const WINDOW_BYTES: usize = 64 << 10;
/// A longer field is cut short.
pub const FIELD_BYTES_MAX: usize = 512 << 10;
/// No more is read of one object.
const OBJECT_BYTES_MAX: usize = 4 << 20;
const CACHE_BYTES_MAX: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub file_id: u128,
    /// A file shares it with the one that it has replaced, and goes on with that one's sequence numbers.
    pub series: u128,
    pub is_archived: bool,
    pub entries: u64,
    /// Of its first entry, or the least that the first will have.
    pub first_seqnum: u64,
    pub last_seqnum: u64,
    pub first_time_us: u64,
    pub last_time_us: u64,
    pub first_object: u64,
    pub last_object: u64,
    is_compact: bool,
}

fn damaged(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

/// The caller has seen that the bytes are there.
fn number(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("the length was checked"))
}

impl Header {
    pub fn read(file: &impl FileExt) -> io::Result<Header> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0)?;
        if !bytes.starts_with(SIGNATURE) {
            return Err(damaged("it is no journal file"));
        }
        let flags = number(&bytes, 12) as u32;
        if flags & !KNOWN_FLAGS != 0 {
            return Err(damaged("it is in a newer format of systemd's; upgrade logweir-agent"));
        }
        let id = |at| u128::from(number(&bytes, at)) << 64 | u128::from(number(&bytes, at + 8));
        let (entries, last_seqnum) = (number(&bytes, 152), number(&bytes, 160));
        Ok(Header {
            file_id: id(24),
            series: id(72),
            is_archived: bytes[16] == STATE_ARCHIVED,
            entries,
            first_seqnum: if entries == 0 { last_seqnum.saturating_add(1) } else { number(&bytes, 168) },
            last_seqnum,
            first_time_us: number(&bytes, 184),
            last_time_us: number(&bytes, 192),
            first_object: number(&bytes, 88),
            last_object: number(&bytes, 136),
            is_compact: flags & COMPACT_FLAG != 0,
        })
    }
}

pub struct Entry {
    pub seqnum: u64,
    pub time_us: u64,
    /// Where the next object starts.
    pub end: u64,
    data: Vec<u64>,
}

/// `NAME=value`
#[derive(Clone)]
pub struct Field {
    pub text: Rc<[u8]>,
    pub is_cut: bool,
}

/// Good only for the entries that the header had counted before it was made.
pub struct EntryReader<'a, F> {
    file: &'a F,
    header: Header,
    window: Vec<u8>,
    window_start: u64,
    /// Most fields are shared by many entries.
    fields: HashMap<u64, Field>,
    field_bytes: usize,
}

impl<'a, F: FileExt> EntryReader<'a, F> {
    pub fn new(file: &'a F, header: Header) -> Self {
        EntryReader {
            file,
            header,
            window: Vec::new(),
            window_start: 0,
            fields: HashMap::new(),
            field_bytes: 0,
        }
    }

    /// The first entry from `offset` on.
    pub fn entry_from(&mut self, offset: u64) -> io::Result<Entry> {
        let mut offset = offset.max(self.header.first_object);
        loop {
            if !(self.window_start..self.window_start + self.window.len() as u64).contains(&offset) {
                self.window.resize(WINDOW_BYTES, 0);
                let len = self.file.read_at(&mut self.window, offset)?;
                self.window.truncate(len);
                self.window_start = offset;
            }
            let (kind, _, size) = self.object_at(offset)?;
            let end = offset.checked_add(size).and_then(|end| end.checked_next_multiple_of(8));
            let end = end.ok_or_else(|| damaged("an object has an impossible size"))?;
            if kind == ENTRY {
                let bytes =
                    self.read(offset, size.clamp(PAYLOAD_START as u64, OBJECT_BYTES_MAX as u64) as usize)?;
                let items = &bytes[PAYLOAD_START..];
                let data = match self.header.is_compact {
                    true => items.as_chunks().0.iter().map(|item| u32::from_le_bytes(*item).into()).collect(),
                    false => items.chunks_exact(16).map(|item| number(item, 0)).collect(),
                };
                return Ok(Entry { seqnum: number(&bytes, 16), time_us: number(&bytes, 24), end, data });
            }
            offset = end;
        }
    }

    pub fn fields<'r>(&'r mut self, entry: &'r Entry) -> impl Iterator<Item = io::Result<Field>> {
        entry.data.iter().map(|&offset| {
            if let Some(known) = self.fields.get(&offset) {
                return Ok(known.clone());
            }
            let field = self.field_at(offset)?;
            self.field_bytes += field.text.len();
            if self.field_bytes > CACHE_BYTES_MAX {
                self.fields.clear();
                self.field_bytes = 0;
            }
            self.fields.insert(offset, field.clone());
            Ok(field)
        })
    }

    fn field_at(&self, offset: u64) -> io::Result<Field> {
        let start = PAYLOAD_START + if self.header.is_compact { 8 } else { 0 };
        let (DATA, compression, size) = self.object_at(offset)? else {
            return Err(damaged("a field is missing"));
        };
        let bytes = self.read(offset, size.clamp(start as u64, OBJECT_BYTES_MAX as u64) as usize)?;
        let stored = &bytes[start..];
        let mut text = Vec::new();
        let mut take = |reader: &mut dyn Read| reader.take(FIELD_BYTES_MAX as u64 + 1).read_to_end(&mut text);
        match compression {
            0 => take(&mut &*stored),
            1 => take(&mut liblzma::read::XzDecoder::new(stored)),
            2 => {
                let (len, block) =
                    stored.split_first_chunk().ok_or_else(|| damaged("a field is cut short"))?;
                let len = u64::from_le_bytes(*len).min(OBJECT_BYTES_MAX as u64) as usize;
                take(&mut &*lz4_flex::decompress(block, len).map_err(io::Error::other)?)
            }
            4 => take(&mut zstd::Decoder::with_buffer(stored)?),
            _ => Err(damaged("a field has an unknown compression")),
        }?;
        let is_cut = text.len() > FIELD_BYTES_MAX;
        text.truncate(FIELD_BYTES_MAX);
        Ok(Field { text: text.into(), is_cut })
    }

    /// Its kind, its flags and its size.
    fn object_at(&self, offset: u64) -> io::Result<(u8, u8, u64)> {
        let head = self.read(offset, OBJECT_HEADER_BYTES)?;
        match (head[0], head[1], number(&head, 8)) {
            object @ (1.., _, 16..) => Ok(object),
            _ => Err(damaged("it is damaged, or cut short")),
        }
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<std::borrow::Cow<'_, [u8]>> {
        let start = offset.checked_sub(self.window_start).and_then(|start| usize::try_from(start).ok());
        if let Some(bytes) = start.and_then(|start| self.window.get(start..)?.get(..len)) {
            return Ok(bytes.into());
        }
        let mut bytes = vec![0; len];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes.into())
    }
}
