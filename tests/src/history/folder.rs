//! One history's files: carrying out its steps, and keeping count of what was written.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::notation::{Compressor, History, Step};
use crate::{Numbered, Outcome, append, files_below, logrotate_days_ago};

const LINES_PER_WRITE: u64 = 3;
/// The longest tick of the kernel's clock for file times.
const FILE_CLOCK_TICK: Duration = Duration::from_millis(10);
/// `dateext` names lie in the past as long as a history has fewer rotations than this.
const FIRST_ROTATION_DAYS_AGO: i32 = 30;

pub(super) struct Folder {
    pub history: History,
    /// The name of the log, of the folder, and the label of its lines.
    pub name: String,
    pub lines: Numbered,
    pub headers_written: usize,
    root: PathBuf,
    generations_rotated: usize,
    last_write: Instant,
}

impl Folder {
    pub fn create(parent: &Path, name: String, history: &History) -> Folder {
        let folder = Folder {
            history: history.clone(),
            lines: Numbered::new(&name),
            headers_written: 0,
            root: parent.join(&name),
            generations_rotated: 0,
            last_write: Instant::now(),
            name,
        };
        fs::create_dir_all(folder.logs()).unwrap();
        folder
    }

    pub fn glob(&self) -> PathBuf {
        self.logs().join(&self.history.glob)
    }

    pub fn play(&mut self, step: Step) {
        match step {
            Step::Write => self.write(LINES_PER_WRITE),
            Step::WriteHeader => self.write(0),
            Step::Rotate => self.rotate(),
        }
    }

    /// Relative to the history's folder.
    pub fn file_names(&self) -> Vec<String> {
        let relative = |file: &PathBuf| file.strip_prefix(&self.root).unwrap().display().to_string();
        files_below(&self.root).iter().map(relative).collect()
    }

    /// Whether logrotate has deleted a generation.
    pub fn has_lost_a_generation(&self) -> bool {
        let kept = files_below(&self.root).into_iter().filter(|file| *file != self.live_file()).count();
        kept < self.generations_rotated
    }

    /// The text of all its files, decompressed.
    pub fn readable_text(&self) -> Vec<u8> {
        files_below(&self.root).iter().flat_map(|file| decompressed(file)).collect()
    }

    /// It lies a level down because an agent looks for an `olddir` below the parent of a log's folder, and must not
    /// meet other histories there.
    fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    fn live_file(&self) -> PathBuf {
        self.logs().join("app.log")
    }

    fn write(&mut self, line_count: u64) {
        // Real generations are written at different times, and an agent may rely on that.
        std::thread::sleep(FILE_CLOCK_TICK.saturating_sub(self.last_write.elapsed()));
        let is_empty = fs::metadata(self.live_file()).map_or(true, |about| about.len() == 0);
        let header = if is_empty { self.history.header.text() } else { String::new() };
        if !header.is_empty() {
            self.headers_written += 1;
        }
        append(self.live_file(), header + &self.lines.take(line_count));
        self.last_write = Instant::now();
    }

    fn rotate(&mut self) {
        let days_ago = FIRST_ROTATION_DAYS_AGO - self.generations_rotated as i32;
        if self.live_file().exists() {
            self.generations_rotated += 1;
        }
        logrotate_days_ago(&self.live_file(), &format!("missingok, {}", self.history.directives), days_ago);
        self.last_write = Instant::now();
    }
}

fn decompressed(file: &Path) -> Vec<u8> {
    let extension = file.extension().unwrap_or_default();
    match Compressor::ALL.iter().find(|compressor| compressor.extension == extension) {
        Some(compressor) => {
            Outcome::of(Command::new(compressor.program).arg("-dc").arg(file), b"").ok().stdout
        }
        None => fs::read(file).unwrap(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Header;

    fn played(parent: &Path, history: History) -> Folder {
        let mut folder = Folder::create(parent, "a".into(), &history);
        history.before_outage().iter().for_each(|&step| folder.play(step));
        folder
    }

    #[test]
    fn a_header_is_written_only_to_an_empty_file() {
        let parent = tempfile::tempdir().unwrap();
        let folder = played(parent.path(), History::new("hhwRRwh", "nocreate").header(Header::Csv));
        assert_eq!(folder.headers_written, 2);
        assert_eq!(folder.file_names(), ["logs/app.log", "logs/app.log.1"]);
        assert!(!folder.has_lost_a_generation());
    }

    #[test]
    fn dated_generations_age_out_and_the_rest_can_be_read() {
        for compressor in Compressor::ALL {
            let parent = tempfile::tempdir().unwrap();
            let directives = format!("create, dateext, rotate 2, {}", compressor.directives());
            let folder = played(parent.path(), History::new("wRwRwRw", &directives));
            assert!(folder.has_lost_a_generation());
            assert_eq!(folder.lines.tally(&folder.readable_text()).lost, [0, 1, 2]);
        }
    }
}
