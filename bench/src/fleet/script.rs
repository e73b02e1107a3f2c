//! What the simulated files hold at each moment. Each is a stretch of one shared text.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use bytes::Bytes;

pub struct Script {
    text: Bytes,
    /// Where each line starts, and where the last one ends.
    starts: Vec<usize>,
    files: u64,
    /// Every file gets a line a second for this long, and then `burst_lines` at once.
    seconds: u64,
    burst_lines: u64,
    pub start: OnceLock<Instant>,
}

impl Script {
    /// `text` has more lines than one file will.
    pub fn new(text: Bytes, files: u64, seconds: u64, burst_lines: u64) -> Script {
        let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &text).map(|at| at + 1)).collect();
        Script { text, starts, files, seconds, burst_lines, start: OnceLock::new() }
    }

    /// All that `file` holds now.
    pub fn content(&self, file: u64) -> Bytes {
        self.content_at(file, self.start.get().map_or(Duration::ZERO, Instant::elapsed))
    }

    /// The lines and the bytes of all files at the end.
    pub fn totals(&self) -> (u64, u64) {
        let bytes =
            (0..self.files).map(|file| self.content_at(file, Duration::from_secs(self.seconds)).len() as u64);
        (self.files * (self.seconds + self.burst_lines), bytes.sum())
    }

    /// Files take turns, evenly spread over each second.
    fn content_at(&self, file: u64, elapsed: Duration) -> Bytes {
        let written = (elapsed.as_secs_f64() * self.files as f64) as u64;
        let all = self.seconds + self.burst_lines;
        let lines = if elapsed.as_secs() < self.seconds {
            written.saturating_sub(file).div_ceil(self.files)
        } else {
            all
        };
        let first = file * all % (self.starts.len() as u64 - all);
        self.text.slice(self.starts[first as usize]..self.starts[(first + lines) as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_take_turns_and_end_with_a_burst() {
        let script = Script::new("a\nb\nc\nd\ne\nf\ng\nh\n".into(), 2, 2, 2);
        let at = |millis| [0, 1].map(|file| script.content_at(file, Duration::from_millis(millis)));
        assert_eq!(at(0), ["", ""]);
        assert_eq!(at(500), ["a\n", ""]);
        assert_eq!(at(1500), ["a\nb\n", "e\n"]);
        assert_eq!(at(2000), ["a\nb\nc\nd\n", "e\nf\ng\nh\n"]);
        assert_eq!(script.totals(), (8, 16));
    }
}
