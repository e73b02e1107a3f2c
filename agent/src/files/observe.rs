//! Answering the questions of a plan, by opening and reading the files that a scan has seen.

use std::collections::HashMap;
use std::io;

use super::fingerprint::{Point, Sample, TAIL_BYTES};
use super::identity::HEADER_BYTES_MAX;
use super::seen::{About, Question, Questions, Seen, Start};
use crate::disk::{Content, Disk, HEAD_BYTES};

/// A file is no longer as it was listed, so the listing is out of date.
#[derive(Debug)]
pub struct Unsettled;

pub struct Observer<'a> {
    disk: &'a dyn Disk,
    /// The log names an encoding, so bytes that look like noise may be text.
    has_encoding: bool,
    pub seen: Vec<Seen>,
    /// By seen file.
    open: HashMap<usize, Content>,
    /// Where the file at the stream's own path ended when it was first looked at.
    own_end: Option<(usize, Point)>,
}

impl<'a> Observer<'a> {
    pub fn new(disk: &'a dyn Disk, has_encoding: bool) -> Observer<'a> {
        Observer { disk, has_encoding, seen: Vec::new(), open: HashMap::new(), own_end: None }
    }

    /// Must come before any other file is read: if this one has been truncated by then, its copy is complete.
    pub fn look_at_own_file(&mut self) -> Result<(), Unsettled> {
        let Some(own) = self.seen.iter().position(Seen::is_own) else { return Ok(()) };
        self.answer(vec![Question { file: own, about: About::Start }])?;
        if let (Some(Start::Text(_)), None) = (&self.seen[own].facts.start, self.seen[own].facts.compression)
        {
            let end = self.point_at(own, self.seen[own].stat().size)?;
            self.own_end = Some((own, end));
        }
        Ok(())
    }

    /// Must come after all reading: unless it fails, the file was not truncated meanwhile.
    pub fn check_own_file(&mut self) -> Result<(), Unsettled> {
        let Some((own, end)) = self.own_end else { return Ok(()) };
        let is_intact = self.point_at(own, end.offset)? == end && !self.may_have_begun_again(own)?;
        let Ok(Some(head)) = self.seen[own].head().map(|head| head.cloned()) else { return Ok(()) };
        (is_intact && self.read(own, head.start, head.bytes.len())? == head.bytes)
            .then_some(())
            .ok_or(Unsettled)
    }

    /// A header does not show a truncation. So if another file was written after this one, and may be its copy, this
    /// one must not have been written to since.
    fn may_have_begun_again(&mut self, own: usize) -> Result<bool, Unsettled> {
        let before = *self.seen[own].stat();
        let is_later = |seen: &Seen| !seen.is_stranger() && seen.stat().modified_ns > before.modified_ns;
        if before.size > HEADER_BYTES_MAX || !self.seen.iter().any(is_later) {
            return Ok(false);
        }
        let content = self.content(own).ok().flatten().ok_or(Unsettled)?;
        Ok(content.file.stat().map_err(|_| Unsettled)?.modified_ns != before.modified_ns)
    }

    pub fn own_end(&self) -> Option<Point> {
        self.own_end.map(|(_, end)| end)
    }

    pub fn answer(&mut self, mut questions: Questions) -> Result<(), Unsettled> {
        // A compressed file is read through once.
        questions.sort();
        questions.dedup();
        for questions in questions.chunk_by(|a, b| a.file == b.file) {
            let file = questions[0].file;
            for question in questions {
                match question.about {
                    About::Start => self.look_at_start(file)?,
                    About::Bytes { offset, len } => {
                        let bytes = self.read(file, offset, len)?;
                        self.seen[file].facts.reads.push((offset, len, bytes));
                    }
                }
            }
            self.rest(file);
        }
        Ok(())
    }

    fn look_at_start(&mut self, file: usize) -> Result<(), Unsettled> {
        let has_encoding = self.has_encoding;
        let mut look = || -> io::Result<_> {
            let Some(content) = self.content(file)? else { return Ok(None) };
            Ok(Some((content.file.stat()?, content.head()?, content.compression(), content.is_damaged())))
        };
        let looked = look();
        let seen = &mut self.seen[file];
        let (stat, mut head, compression, is_damaged) = match looked {
            Ok(Some(looked)) if looked.0.born_ns == seen.stat().born_ns => looked,
            // Other programs' files may come and go as they please.
            Ok(_) if seen.is_stranger() => {
                seen.facts.start = Some(Start::NotText("gone"));
                return Ok(());
            }
            Ok(_) => return Err(Unsettled),
            Err(_) => {
                seen.facts.start = Some(Start::Unreadable);
                return Ok(());
            }
        };
        if compression.is_none() {
            // All facts are of the file as it was at this size, however it grows meanwhile.
            head.start = head.start.min(stat.size);
            let len = (stat.size - head.start).min(HEAD_BYTES as u64) as usize;
            if head.bytes.len() < len {
                return Err(Unsettled);
            }
            head.bytes.truncate(len);
            seen.facts.len = Some(stat.size);
        } else if head.bytes.len() < HEAD_BYTES {
            seen.facts.len = Some(head.start + head.bytes.len() as u64);
            seen.facts.is_damaged = is_damaged;
        }
        seen.found.stat = stat;
        seen.facts.compression = compression;
        let gives_no_text = match compression {
            Some(_) => is_damaged && !head.bytes.contains(&b'\n'),
            None => seen.has_compressed_name() && !head.is_surely_text(),
        };
        seen.facts.start = Some(match head.foreign_kind() {
            Some(_) if head.has_unknown_compression() => Start::UnknownCompression,
            _ if gives_no_text => Start::Damaged,
            Some(kind) if !(has_encoding && kind.starts_with("binary")) => Start::NotText(kind),
            _ => Start::Text(head),
        });
        Ok(())
    }

    /// Fewer than `len` bytes only at the end. The file's start has been looked at.
    pub fn read(&mut self, file: usize, offset: u64, len: usize) -> Result<Vec<u8>, Unsettled> {
        let known_len = self.seen[file].facts.len;
        let len = known_len.map_or(len, |end| end.saturating_sub(offset).min(len as u64) as usize);
        let content = self.content(file).ok().flatten().ok_or(Unsettled)?;
        let bytes = content.read(offset, len).map_err(|_| Unsettled)?;
        let decoded_len = content.decoded_len();
        let is_damaged = content.is_damaged();
        let facts = &mut self.seen[file].facts;
        match known_len {
            _ if bytes.len() == len => {}
            Some(_) => return Err(Unsettled),
            None => {
                facts.len = Some(decoded_len);
                facts.is_damaged = is_damaged;
            }
        }
        Ok(bytes)
    }

    pub fn point_at(&mut self, file: usize, offset: u64) -> Result<Point, Unsettled> {
        let len = offset.min(TAIL_BYTES as u64);
        Ok(Point { offset, tail: Sample::of(&self.read(file, offset - len, len as usize)?) })
    }

    fn content(&mut self, file: usize) -> io::Result<Option<&mut Content>> {
        if !self.open.contains_key(&file) {
            let found = &self.seen[file].found;
            let opened = Content::reopen(self.disk, &found.path, found.stat.key)?;
            let Some(mut content) = opened else { return Ok(None) };
            // Its inode may have been used again since it was closed.
            if let Some(Start::Text(head)) = &self.seen[file].facts.start
                && content.read(head.start, head.bytes.len())? != head.bytes
            {
                return Ok(None);
            }
            self.open.insert(file, content);
        }
        Ok(self.open.get_mut(&file))
    }

    pub fn rest(&mut self, file: usize) {
        if !self.disk.may_keep_open() && !self.seen[file].is_own() {
            self.open.remove(&file);
        }
        self.open.get_mut(&file).into_iter().for_each(Content::rest);
    }

    /// The open file, if there are descriptors to spare.
    pub fn take_content(&mut self, file: usize) -> Option<Content> {
        self.open.remove(&file).filter(|_| self.disk.may_keep_open())
    }
}
