//! One path's files, oldest first, and whose turn it is among them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use logweir_model::{Gap, Splitter};
use logweir_proto::frame::Kind;
use logweir_proto::{FileReport, Frame};

use super::Now;
use super::content::Content;
use super::tracked::{Presence, Rules, Step, Tracked};

/// By path.
pub type Streams = BTreeMap<String, Stream>;

#[derive(Default)]
pub struct Stream {
    pub files: Vec<Tracked>,
    /// Where its events start, once the master has said.
    pub splitter: Option<Splitter>,
    /// It is waiting for a turn.
    pub queued: bool,
    /// Where a rotated file of it was last found outside its own folder.
    pub far_copy: Option<PathBuf>,
    /// Generations in other folders that are about to be admitted.
    pub far_later: BTreeSet<PathBuf>,
}

pub enum Turn {
    Frame(Frame),
    /// Nothing until this time, unless a file changes.
    Idle(Option<u64>),
    Crowded,
    Scan,
}

impl Stream {
    /// Where its files were last seen.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        self.files
            .iter()
            .filter(|file| !file.print.mourned)
            .map(|file| file.place.as_path())
            .chain(self.far_copy.iter().chain(&self.far_later).map(PathBuf::as_path))
    }

    /// The file that is being written to.
    pub fn current(&mut self) -> Option<&mut Tracked> {
        self.files
            .iter_mut()
            .rfind(|file| file.presence == Presence::Named && !file.print.rotated && !file.print.skipped)
    }

    /// The last file that was meant to be read, wherever it is.
    pub fn newest(&self) -> Option<&Tracked> {
        self.files.iter().rfind(|file| !file.print.skipped && !file.print.dormant)
    }

    pub fn has_news(&self) -> bool {
        let has_news = |file: &Tracked| {
            let is_owed = file.print.owed > 0 || file.print.before_hole;
            file.untold
                || file.ended
                || file.gap.is_some()
                || (file.is_followed() && (is_owed || !file.is_drained()))
        };
        self.files.iter().any(has_news)
    }

    /// A change of a mark that has no text. A gap is told in its place among the lines, and carries its own.
    pub fn next_mark(&mut self, path: &str) -> Option<Frame> {
        if let Some(at) = self.files.iter().position(|file| file.ended && file.gap.is_none()) {
            return Some(self.files.remove(at).frame(Kind::End, path));
        }
        let is_due = |file: &&mut Tracked| file.untold && file.gap.is_none() && !file.newborn;
        self.files.iter_mut().find(is_due).map(|file| file.frame(Kind::Mark, path))
    }

    pub fn turn(&mut self, path: &str, rules: &Rules<'_>, now: Now) -> Turn {
        let turn = self.next_mark(path).map_or_else(|| self.read(path, rules, now), Turn::Frame);
        if !Content::is_affordable() {
            let is_idle = |file: &&mut Tracked| file.presence == Presence::Named && !file.print.gzip;
            self.files.iter_mut().filter(is_idle).for_each(|file| file.content = None);
        }
        turn
    }

    fn read(&mut self, path: &str, rules: &Rules<'_>, now: Now) -> Turn {
        // Newest first: a program writes to the new file only when it has finished with the old one, so the old
        // one's size is final by the time that it is looked at.
        for file in self.files.iter_mut().rev().filter(|file| file.is_followed()) {
            match file.refresh(rules.allow, now) {
                Ok(true) => file.trouble = None,
                Ok(false) => return Turn::Scan,
                Err(error) => (file.trouble, file.content) = (Some(error.to_string()), None),
            }
        }
        let mut due_ms = None;
        for file in &mut self.files {
            if file.is_missed() && !file.print.skipped && !file.print.dormant {
                // The next scan finds it, or tells of a gap. Either comes before newer lines.
                return Turn::Idle(due_ms);
            }
            let is_readable = file.is_followed() && file.trouble.is_none();
            match if is_readable { file.step(path, rules, now) } else { Ok(Step::Done) } {
                Ok(Step::Frame(frame)) => return Turn::Frame(frame),
                Ok(Step::Crowded) => return Turn::Crowded,
                Ok(Step::Changed) => return Turn::Scan,
                Ok(Step::Held(until_ms, true)) => return Turn::Idle(Some(until_ms)),
                Ok(Step::Held(until_ms, false)) => due_ms = Some(until_ms.min(due_ms.unwrap_or(u64::MAX))),
                Ok(Step::Done) => {
                    if let Some(gap) = take_gap(file, path) {
                        tracing::warn!("{}", gap.to_string().escape_debug());
                        return Turn::Frame(Frame {
                            text: gap.to_line().into(),
                            ..file.frame(Kind::Gap, path)
                        });
                    }
                }
                Err(error) => file.trouble = Some(error.to_string()),
            }
        }
        self.next_mark(path).map_or(Turn::Idle(due_ms), Turn::Frame)
    }

    pub fn report(&self, path: &str, now: Now) -> impl Iterator<Item = FileReport> {
        let is_shown = |file: &&Tracked| !file.print.dormant && !file.print.mourned;
        self.files.iter().filter(is_shown).map(move |file| {
            let (state, reason) = match file.presence {
                _ if file.print.too_old && (file.print.skipped || file.is_drained()) => {
                    ("skipped", Some("it is older than --ignore-older".into()))
                }
                _ if file.print.skipped => {
                    ("skipped", Some("it was rotated before it was to be read".into()))
                }
                _ if file.trouble.is_some() => ("unreadable", file.trouble.clone()),
                Presence::Lost { .. } => ("missing", Some("it is being looked for".into())),
                Presence::Deleted => ("deleted", None),
                Presence::Named if !file.is_drained() => ("reading", None),
                Presence::Named if file.print.rotated => ("rotated", None),
                Presence::Named => ("idle", None),
            };
            let is_behind = file.is_followed() && !file.is_drained();
            FileReport {
                log: 0,
                file: file.id,
                path: path.into(),
                location: file.print.place.clone(),
                size: file.print.size,
                state: state.into(),
                reason,
                behind_ms: if is_behind { now.ms.saturating_sub(file.caught_up_ms) } else { 0 },
            }
        })
    }
}

/// What must be told after all that can be read of `file`.
fn take_gap(file: &mut Tracked, stream: &str) -> Option<Gap> {
    let gap = |bytes, reason: &str| Some(Gap { file: stream.into(), bytes, reason: reason.into() });
    if file.gap.is_some() || file.trouble.is_some() {
        return file.gap.take();
    }
    match std::mem::take(&mut file.print.owed).saturating_sub(file.offset) {
        0 if std::mem::take(&mut file.print.before_hole) => {
            gap(None, "a rotated file was deleted before it could be read")
        }
        0 => None,
        bytes => gap(Some(bytes), "they were written after the file was copied, and before it was truncated"),
    }
}
