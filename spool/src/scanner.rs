//! Reading the frames of an hourly file in order, and stepping over what cannot be read.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use logweir_model::fault;
use rustix::io::Errno;

use crate::format::{self, FRAME_PREFIX, Frame};

/// Each read goes this far past what is needed, so that one serves many small frames.
const AHEAD_BYTES: usize = 32 << 10;
/// Most header lines are shorter than the first, and all are shorter than the second.
const HEADER_BYTES: [usize; 2] = [2 << 10, 256 << 10];
/// What a bad sector takes with it.
const PAGE_BYTES: usize = 4096;

pub enum Item<'a> {
    Frame(Box<Frame<'a>>),
    /// This many bytes were written once and cannot be read now.
    Damaged(u64),
}

pub(crate) struct Scanner {
    file: File,
    end: u64,
    /// It starts with the bytes of `held`.
    buffer: Vec<u8>,
    held: Range<u64>,
}

impl Scanner {
    /// Nothing is read from `end` on.
    pub fn new(file: File, end: u64) -> Scanner {
        Scanner { file, end, buffer: Vec::new(), held: 0..0 }
    }

    /// Calls `visit` with each item from the frame at `offset` on, and with its place, until it returns false.
    pub fn run(
        mut self,
        mut offset: u64,
        mut visit: impl FnMut(Item<'_>, Range<u64>) -> bool,
    ) -> io::Result<()> {
        while offset < self.end {
            let (item, len) = match self.frame_at(offset)? {
                Some((frame, len)) => (Item::Frame(Box::new(frame)), len as u64),
                None => {
                    let len = self.next_frame(offset + 1)? - offset;
                    (Item::Damaged(len), len)
                }
            };
            if !visit(item, offset..offset + len) {
                break;
            }
            offset += len;
        }
        Ok(())
    }

    fn frame_at(&mut self, offset: u64) -> io::Result<Option<(Frame<'_>, usize)>> {
        for header_bytes in HEADER_BYTES {
            let start = self.bytes(offset, header_bytes)?;
            if let Some(line_len) = memchr::memchr(b'\n', start) {
                let Some(text_len) = format::text_len(&start[..line_len]) else { break };
                // With the header's line end, and the text's padding.
                return Ok(format::read_frame(self.bytes(offset, line_len + text_len + 2)?));
            }
        }
        Ok(None)
    }

    /// Where the next sound frame starts, or the end.
    fn next_frame(&mut self, mut offset: u64) -> io::Result<u64> {
        // A damaged seal may put the end terabytes past the file's.
        let searched_end = self.end.min(self.file.metadata()?.len());
        while offset < searched_end {
            match memchr::memmem::find(self.bytes(offset, PAGE_BYTES + FRAME_PREFIX.len())?, FRAME_PREFIX) {
                Some(found) if self.frame_at(offset + found as u64)?.is_some() => {
                    return Ok(offset + found as u64);
                }
                Some(found) => offset += found as u64 + 1,
                None => offset += PAGE_BYTES as u64,
            }
        }
        Ok(self.end)
    }

    /// `len` bytes from `offset`, or those up to the end.
    fn bytes(&mut self, offset: u64, len: usize) -> io::Result<&[u8]> {
        let end = self.end.min(offset + len as u64);
        if offset < self.held.start || end > self.held.end {
            let read_len = (self.end.min(end + AHEAD_BYTES as u64) - offset) as usize;
            if self.buffer.len() < read_len {
                self.buffer.resize(read_len, 0);
            }
            read_or_zero(&self.file, &mut self.buffer[..read_len], offset)?;
            self.held = offset..offset + read_len as u64;
        }
        Ok(&self.buffer[(offset - self.held.start) as usize..(end - self.held.start) as usize])
    }
}

/// What the disk cannot give, or the file no longer has, becomes zeros, which fail their frame's checksum.
fn read_or_zero(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let read = |buffer: &mut [u8], offset| {
        fault::point("read-hourly").map_err(|_| Errno::IO)?;
        file.read_at(buffer, offset)
    };
    // After an error it goes on page by page, so that a bad sector costs only its own.
    let mut done = 0;
    let mut is_by_page = false;
    while done < buffer.len() {
        let page_end = buffer.len().min(done + PAGE_BYTES - (offset as usize + done) % PAGE_BYTES);
        let end = if is_by_page { page_end } else { buffer.len() };
        match read(&mut buffer[done..end], offset + done as u64) {
            Ok(len @ 1..) => done += len,
            Err(error) if Errno::from_io_error(&error) != Some(Errno::IO) => return Err(error),
            Err(_) if !is_by_page => is_by_page = true,
            Ok(0) | Err(_) => {
                buffer[done..end].fill(0);
                done = end;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_a_file_lacks_is_one_item() {
        let end = i64::MAX as u64;
        let mut places = Vec::new();
        let visit = |item: Item<'_>, place| {
            places.push((matches!(item, Item::Damaged(_)), place));
            true
        };
        Scanner::new(tempfile::tempfile().unwrap(), end).run(0, visit).unwrap();
        assert_eq!(places, [(true, 0..end)]);
    }
}
