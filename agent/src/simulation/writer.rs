//! The program that logs, and its rotation.

use std::collections::VecDeque;
use std::path::Path;

use fastrand::Rng;

use super::scheme::{self, LOG, Method, Scheme, Step};
use crate::disk::memory::Files;

const ROTATIONS_MAX: usize = 9;

/// What the program starts each file with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    None,
    Csv,
    /// Longer than the head by which files are told apart.
    Banner,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub generation: usize,
    pub is_header: bool,
    /// It was written between a copy and the truncation, so the rotation itself may lose it.
    pub is_doomed: bool,
    /// It was written to a file that had been renamed.
    pub is_late: bool,
}

pub struct Writer {
    pub scheme: Scheme,
    pub header: Header,
    /// The program goes on writing between a copy and the truncation.
    pub races_truncation: bool,
    pub lines: Vec<Line>,
    /// The one that the program writes to.
    pub generation: usize,
    /// How many generations have been deleted.
    pub aged_out: usize,
    pub steps: VecDeque<Step>,
    /// What has happened, for the report of a failure.
    pub story: Vec<String>,
    random: Rng,
    rotations: usize,
    /// The inode that the program has open.
    open: Option<u64>,
    /// The inode that a copy or a compression is being written to.
    output: Option<u64>,
    /// The rest of a line that is half written.
    half: String,
}

impl Writer {
    pub fn new(
        scheme: Scheme,
        header: Header,
        races_truncation: bool,
        random: Rng,
        files: &mut Files,
    ) -> Writer {
        let open = Some(files.open(&scheme.live(0)));
        if scheme.live(0) != Path::new(LOG) {
            files.link(LOG, scheme.live(0));
        }
        let (lines, steps, story, half) = Default::default();
        Writer {
            scheme,
            header,
            races_truncation,
            lines,
            generation: 0,
            aged_out: 0,
            steps,
            story,
            random,
            rotations: 0,
            open,
            output: None,
            half,
        }
    }

    /// Takes the next step of a rotation, or writes, or begins a rotation.
    pub fn act(&mut self, files: &mut Files) {
        let is_doomed = matches!(self.steps.front(), Some(Step::Truncate));
        match self.random.u8(..10) {
            _ if !self.half.is_empty() => self.finish_line(files),
            0 | 1 if is_doomed && self.races_truncation => self.write(files, 2),
            1.. if !self.steps.is_empty() => self.take_step(files),
            _ if is_doomed => self.take_step(files),
            0..4 => {
                let count = self.random.choice([1, 1, 3, 3, 40]).unwrap();
                self.write(files, count)
            }
            4 | 5 => self.write(files, 0),
            _ => self.begin_rotation(files),
        }
    }

    /// `count` lines, after the header if the file is empty.
    pub fn write(&mut self, files: &mut Files, count: usize) {
        self.story.push(format!("w{count}@{}", self.lines.len()));
        let inode = *self.open.get_or_insert_with(|| files.open(&self.scheme.live(self.generation)));
        let header = match self.header {
            _ if !files.bytes_of(inode).is_empty() => Vec::new(),
            Header::None => Vec::new(),
            Header::Csv => vec!["number,text\n".into()],
            Header::Banner => {
                Vec::from_iter((0..30).map(|row| format!("== banner {row} {}\n", "=".repeat(60))))
            }
        };
        let first = self.lines.len();
        let header_lines = header.len();
        // Lines of one length make files of one length.
        let width = |number| if self.scheme.keep.is_multiple_of(2) { number % 37 } else { 0 };
        let data =
            (first..first + count).map(|number| format!("line {number:05} {}\n", "x".repeat(width(number))));
        let is_doomed = matches!(self.steps.front(), Some(Step::Truncate));
        let is_late = matches!(self.steps.front(), Some(Step::Create(_) | Step::Reopen));
        let line = |(at, text)| Line {
            text,
            generation: self.generation,
            is_header: at < header_lines,
            is_doomed,
            is_late,
        };
        let new = Vec::from_iter(header.into_iter().chain(data).enumerate().map(line));
        let mut text = String::from_iter(new.iter().map(|line| line.text.as_str()));
        self.lines.extend(new);
        if count > 0 && self.steps.is_empty() && self.random.u8(..6) == 0 {
            self.half = text.split_off(text.len() - 3);
        }
        if !text.is_empty() {
            files.write(inode, |bytes| bytes.extend(text.bytes()));
        }
    }

    pub fn finish_line(&mut self, files: &mut Files) {
        if let Some(inode) = self.open.filter(|_| !self.half.is_empty()) {
            files.write(inode, |bytes| bytes.extend(std::mem::take(&mut self.half).bytes()));
        }
    }

    fn begin_rotation(&mut self, files: &mut Files) {
        if self.open.is_some() && self.rotations < ROTATIONS_MAX {
            self.story.push("R".into());
            // Starting a program takes longer than a tick of the clock.
            files.now_ns += files.traits.tick_ns;
            self.steps = self.scheme.steps(self.rotations).into();
            self.rotations += 1;
        }
    }

    /// Ends any rotation, and any line.
    pub fn finish(&mut self, files: &mut Files) {
        self.finish_line(files);
        while !self.steps.is_empty() {
            self.take_step(files);
        }
    }

    fn take_step(&mut self, files: &mut Files) {
        let Some(step) = self.steps.pop_front() else { return };
        self.story.push(format!("{step:?}").replace("/logs/a/", "").replace('"', ""));
        let write_halves = |files: &mut Files, to: &Path, whole: &[u8], halves: usize| match halves {
            _ if halves == 0 || whole.is_empty() => {}
            _ => files.change(to, |bytes| {
                bytes.extend(whole.get(bytes.len()..whole.len() * halves / 2).unwrap_or_default())
            }),
        };
        if let Step::Copy(_, to, 0) | Step::Compress(_, to, 0) = &step {
            self.output = Some(files.open(to));
        }
        match step {
            Step::Rename(from, to) => files.rename(from, to),
            Step::Create(path) => {
                let inode = files.open(&path);
                files.close(inode);
            }
            Step::Link(target) => {
                files.link("/logs/a/link", target);
                files.rename("/logs/a/link", LOG);
            }
            Step::Reopen => {
                self.open.take().inspect(|&inode| files.close(inode));
                self.generation += 1;
                if self.scheme.method != Method::NoCreate {
                    self.open = Some(files.open(&self.scheme.live(self.generation)));
                }
            }
            Step::Copy(from, to, halves) => {
                let text = files.bytes(&from).unwrap().to_vec();
                write_halves(files, &to, &text, halves);
            }
            Step::Compress(.., 0) => {}
            Step::Compress(from, to, halves) => {
                let packed = scheme::compress(self.scheme.compression.unwrap(), files.bytes(&from).unwrap());
                write_halves(files, &to, &packed, halves);
                if halves == 2 && self.scheme.keeps_time {
                    files.copy_time(&from, &to);
                }
            }
            Step::Truncate => {
                files.change(LOG, Vec::clear);
                self.generation += 1;
            }
            Step::Delete(path) => files.remove(path),
            Step::AgeOut(path) => {
                assert!(files.bytes(&path).is_some(), "{} is not there to be deleted", path.display());
                files.remove(path);
                self.aged_out += usize::from(self.scheme.method != Method::Copy);
            }
        }
        // logrotate keeps a copy open until it has truncated the original.
        let goes_on = matches!(
            self.steps.front(),
            Some(Step::Copy(.., 1..) | Step::Compress(.., 1..) | Step::Truncate)
        );
        self.output.take_if(|_| !goes_on).inspect(|&inode| files.close(inode));
    }
}
