//! A file that a scan has seen, and what has been learnt of its content so far.
//!
//! Planning does no I/O. Where it needs bytes that have not been read, it ends with [`Questions`], and is run
//! again once they are answered.

use std::path::{Path, PathBuf};

use super::life::{GapReason, Ignored};
use super::names::{self, Form, folder_of, name_of};
use super::shape::RotatedName;
use crate::disk::{Compression, HEAD_BYTES, Head, Stat};

/// A compressed file is compared with another this far.
const COMPARED_BYTES_MAX: u64 = 1 << 20;

/// A regular file in a listing.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    /// Without symbolic links.
    pub real: PathBuf,
    pub stat: Stat,
    /// The log's globs match it.
    pub is_wanted: bool,
}

/// What a file's name has to do with a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is at the stream's own path.
    Own,
    Rotated(Form),
    /// It is named like a file that has been recognised.
    Sibling,
    /// Only its inode or its content can make it the stream's.
    Unrelated(Distance),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// In the stream's folder or below it, or under a rotated name in a folder such as `old` beside it.
    Near,
    Far,
    /// In or below a folder that has a log of the stream's name, whose rotated file it may be.
    BesideNamesake,
}

/// What a file's first bytes show.
#[derive(Clone, Debug)]
pub enum Start {
    Text(Head),
    UnknownCompression,
    /// It is compressed, by its first bytes or by its name, and gives no line. Its compressor may only have begun.
    Damaged,
    NotText(&'static str),
    /// The cause is reported when it is tried again.
    Unreadable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum About {
    Start,
    Bytes { offset: u64, len: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    /// [`Seen::index`]
    pub file: usize,
    pub about: About,
}

pub type Questions = Vec<Question>;
pub type Answer<T> = Result<T, Questions>;

/// All the answers, or all the open questions at once.
pub fn all<T>(answers: impl IntoIterator<Item = Answer<T>>) -> Answer<Vec<T>> {
    let mut values = Vec::new();
    let mut questions = Vec::new();
    for answer in answers {
        match answer {
            Ok(value) => values.push(value),
            Err(more) => questions.extend(more),
        }
    }
    if questions.is_empty() { Ok(values) } else { Err(questions) }
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// Its place in the list of the stream's seen files.
    pub index: usize,
    pub found: Found,
    pub relation: Relation,
    pub name: RotatedName,
    /// If this stream leaves it, it will be read as another.
    pub may_be_another_log: bool,
    /// When a name was last added to its folder, or removed.
    pub folder_modified_ns: u64,
    pub facts: Facts,
}

/// The answers so far.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub start: Option<Start>,
    pub compression: Option<Compression>,
    /// The length of its text. That of a compressed file is known once a read has met its end.
    pub len: Option<u64>,
    pub is_damaged: bool,
    /// The offset and length of each read, and its bytes.
    pub reads: Vec<(u64, usize, Vec<u8>)>,
}

impl Seen {
    pub fn path(&self) -> &Path {
        &self.found.path
    }

    pub fn stat(&self) -> &Stat {
        &self.found.stat
    }

    pub fn is_own(&self) -> bool {
        self.relation == Relation::Own
    }

    pub fn is_stranger(&self) -> bool {
        matches!(self.relation, Relation::Unrelated(_))
    }

    pub fn has_compressed_name(&self) -> bool {
        names::is_compressed(&name_of(self.path()))
    }

    /// As `app.log.1.gz` is of `app.log.1`.
    pub fn is_compressed_name_of(&self, source: &Seen) -> bool {
        self.has_compressed_name()
            && !source.has_compressed_name()
            && names::plain(&name_of(self.path())) == names::plain(&name_of(source.path()))
            && folder_of(self.path()) == folder_of(source.path())
    }

    /// Whether its time of last write is that of its text, and not of a compressor's work.
    pub fn has_original_time(&self) -> bool {
        !self.has_compressed_name() || self.stat().modified_ns < self.stat().born_ns
    }

    fn ask<T>(&self, about: About) -> Answer<T> {
        Err(vec![Question { file: self.index, about }])
    }

    pub fn start(&self) -> Answer<&Start> {
        self.facts.start.as_ref().map_or_else(|| self.ask(About::Start), Ok)
    }

    /// `None` unless it is text that can be read.
    pub fn head(&self) -> Answer<Option<&Head>> {
        Ok(match self.start()? {
            Start::Text(head) => Some(head),
            _ => None,
        })
    }

    pub fn is_empty(&self) -> Answer<bool> {
        Ok(self.head()?.is_some_and(|head| head.bytes.is_empty()))
    }

    /// If it is compressed and gives no text: why it is not read, and why its lines are lost.
    pub fn obstacle(&self) -> Option<(Ignored, GapReason)> {
        match self.facts.start.as_ref()? {
            Start::UnknownCompression => Some((Ignored::UnknownCompression, GapReason::UnknownCompression)),
            Start::Damaged => Some((Ignored::Damaged, GapReason::Damaged)),
            Start::Text(_) | Start::NotText(_) | Start::Unreadable => None,
        }
    }

    /// Fewer than `len` bytes only at the end.
    pub fn bytes(&self, offset: u64, len: usize) -> Answer<&[u8]> {
        let Some(head) = self.head()? else { return Ok(&[]) };
        if len == 0 || self.facts.len.is_some_and(|end| end <= offset) {
            return Ok(&[]);
        }
        if let Some(rest) = offset.checked_sub(head.start).and_then(|skip| head.bytes.get(skip as usize..))
            && (rest.len() >= len || head.bytes.len() < HEAD_BYTES)
        {
            return Ok(&rest[..len.min(rest.len())]);
        }
        let read = self.facts.reads.iter().find(|read| (read.0, read.1) == (offset, len));
        read.map_or_else(|| self.ask(About::Bytes { offset, len }), |read| Ok(&read.2[..]))
    }

    /// The length of its text, or `limit` if that is less.
    pub fn len_up_to(&self, limit: u64) -> Answer<u64> {
        self.bytes(limit, usize::from(self.facts.len.is_none()))?;
        Ok(self.facts.len.map_or(limit, |len| len.min(limit)))
    }

    /// Whether `other` starts with all of this file's text.
    pub fn is_start_of(&self, other: &Seen) -> Answer<bool> {
        let heads = all([self.head(), other.head()])?;
        let [Some(head), Some(others)] = heads[..] else { return Ok(false) };
        if head.bytes.is_empty() {
            return Ok(true);
        }
        let starts_alike = head.start == others.start && others.bytes.starts_with(&head.bytes);
        if !starts_alike || head.bytes.len() < HEAD_BYTES {
            return Ok(starts_alike);
        }
        let are_plain = self.facts.compression.is_none() && other.facts.compression.is_none();
        let end = self.len_up_to(if are_plain { u64::MAX } else { head.start + COMPARED_BYTES_MAX })?;
        let ends = all([self, other].map(|file| file.bytes(end - HEAD_BYTES as u64, HEAD_BYTES)))?;
        Ok(ends[0] == ends[1])
    }
}
