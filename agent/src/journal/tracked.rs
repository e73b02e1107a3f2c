//! One journal file that has a mark, and reading on from there.

use std::fs::File;
use std::io;
use std::path::Path;

use logweir_model::{Gap, JOURNAL_PATH, Masks, envelope};
use logweir_proto::{FileReport, Frame, frame};

use super::event::{self, Units};
use super::file::{EntryReader, Header};
use super::listing;
use super::progress::Progress;

/// Entries that are not wanted fill no frame, so one ends after so much of the file too.
const PASSED_BYTES_MAX: u64 = 4 << 20;
/// A closed file that cannot be read to its end may still be being copied. After this much quiet it is damaged.
const DAMAGE_QUIET: std::time::Duration = std::time::Duration::from_secs(10);

pub struct Tracked {
    pub id: u64,
    pub offset: u64,
    pub progress: Progress,
    /// `None` until a scan has found the file.
    pub header: Option<Header>,
    /// A file that may grow is held open, so that it can be finished even if it is deleted.
    pub held: Option<File>,
    /// Why it cannot be read on. The next scan tries again.
    pub fault: Option<String>,
    pub caught_up_ms: u64,
}

impl Tracked {
    pub fn new(id: u64, offset: u64, progress: Progress, now_ms: u64) -> Tracked {
        Tracked { id, offset, progress, header: None, held: None, fault: None, caught_up_ms: now_ms }
    }

    pub fn take_header(&mut self, header: Header) {
        self.progress.entries = self.progress.entries.max(header.entries);
        self.header = Some(header);
    }

    /// Sees whether a held file has grown.
    pub fn refresh(&mut self) {
        if let Some(Ok(header)) = self.held.as_ref().map(Header::read) {
            self.take_header(header);
        }
    }

    pub fn has_unread(&self) -> bool {
        self.fault.is_none() && self.header.is_some_and(|header| self.progress.read < header.entries)
    }

    pub fn frame(&self, kind: frame::Kind) -> Frame {
        let (path, fingerprint) = (JOURNAL_PATH.into(), self.progress.encode());
        Frame { kind: kind.into(), path, file: self.id, to: self.offset, fingerprint, ..Frame::default() }
    }

    pub fn notice(&self, reason: String) -> Frame {
        let text = Gap { file: self.progress.place.clone(), bytes: None, reason }.to_line().into();
        Frame { text, ..self.frame(frame::Kind::Gap) }
    }

    /// The frames of about `bytes_max` of its next entries.
    pub fn read(&mut self, units: &Units, masks: &Masks, bytes_max: usize) -> Vec<Frame> {
        let (from, before) = (self.offset, self.frame(frame::Kind::Gap));
        let mut text = Vec::new();
        let outcome = self.read_into(units, bytes_max, &mut text);
        let mut frames = Vec::new();
        // The notice goes first: a crash between the two may repeat it, but cannot lose it.
        if let Ok(Some(reason)) = outcome {
            frames.push(Frame { text: self.notice(reason.into()).text, ..before });
        }
        if !text.is_empty() {
            let text = masks.apply_in(envelope::JOURNAL_FORMAT, &text).into_owned().into();
            frames.push(Frame { from, text, ..self.frame(frame::Kind::Data) });
        } else if self.offset != from {
            frames.push(self.frame(frame::Kind::Mark));
        }
        match outcome {
            Err(error) if self.is_damage(&error) => {
                let unread = self.progress.unread();
                self.progress.read = self.progress.entries;
                frames.push(self.notice(format!("its last {unread} entries cannot be read: {error}")));
            }
            Err(error) => self.fault = Some(error.to_string()),
            Ok(_) => {}
        }
        frames
    }

    /// It stops after an entry that could not be kept whole, and says why.
    fn read_into(
        &mut self,
        units: &Units,
        bytes_max: usize,
        text: &mut Vec<u8>,
    ) -> io::Result<Option<&'static str>> {
        let header = self.header.expect("only a file that was found has unread entries");
        let opened;
        let file = match &self.held {
            Some(held) => held,
            None => {
                opened = listing::open(Path::new(&self.progress.place))?;
                // It may have been rotated since the scan.
                (opened.1.file_id == header.file_id).then_some(&opened.0).ok_or(io::ErrorKind::NotFound)?
            }
        };
        let mut reader = EntryReader::new(file, header);
        let end = self.offset.saturating_add(PASSED_BYTES_MAX);
        let mut loss = None;
        while self.progress.read < header.entries
            && text.len() < bytes_max
            && self.offset < end
            && loss.is_none()
        {
            let entry = reader.entry_from(self.offset)?;
            if self.progress.read >= self.progress.skipped {
                loss = event::write(entry.time_us, reader.fields(&entry), units, text);
            }
            self.offset = entry.end;
            self.progress.read += 1;
            self.progress.seqnum = entry.seqnum;
        }
        Ok(loss)
    }

    fn is_damage(&self, error: &io::Error) -> bool {
        let path = Path::new(&self.progress.place);
        let quiet =
            path.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
            && self.header.is_some_and(|header| listing::is_closed(path, &header))
            && quiet.is_some_and(|quiet| quiet > DAMAGE_QUIET)
    }

    /// `None` for a file that is done with.
    pub fn report(&self, now_ms: u64) -> Option<FileReport> {
        let header = self.header.filter(|_| self.progress.unread() > 0 || !self.progress.is_replaced)?;
        let is_behind = self.progress.unread() > 0;
        let state = match (&self.fault, is_behind) {
            (Some(_), _) => "unreadable",
            (None, true) => "reading",
            (None, false) => "idle",
        };
        Some(FileReport {
            log: 0,
            file: self.id,
            path: JOURNAL_PATH.into(),
            location: self.progress.place.clone(),
            size: if is_behind { header.last_object.max(self.offset + 1) } else { self.offset },
            state: state.into(),
            reason: self.fault.clone(),
            behind_ms: if is_behind { now_ms.saturating_sub(self.caught_up_ms) } else { 0 },
        })
    }
}
