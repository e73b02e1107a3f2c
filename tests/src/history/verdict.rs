//! What became of one history's lines.

use std::fmt;

use serde_json::Value;

use super::folder::Folder;
use crate::Tally;

#[derive(Debug)]
pub struct Verdict {
    /// The name of the history's log and of its folder.
    pub log: String,
    /// Of the numbered lines. Headers are counted apart, since their copies cannot be told from one another.
    pub lines: Tally,
    /// The lost lines that a file on disk still holds.
    pub lost_but_readable: Vec<u64>,
    pub headers_written: usize,
    /// How often each line of the header is stored.
    pub header_lines_stored: Vec<usize>,
    /// The `gap` object of each notice.
    pub notices: Vec<Value>,
    /// Whether logrotate deleted a generation, be it read or unread.
    pub generation_deleted: bool,
    /// What is on disk at the end.
    pub files: Vec<String>,
}

impl Verdict {
    pub(super) fn of(folder: &Folder, stored: &str, notices: Vec<Value>) -> Verdict {
        let header = folder.history.header.text();
        let header_lines = Vec::from_iter(header.split_inclusive('\n'));
        let mut header_lines_stored = vec![0; header_lines.len()];
        let mut own_lines = String::new();
        let mut foreign_lines = Vec::new();
        for line in stored.split_inclusive('\n') {
            match header_lines.iter().position(|&header_line| header_line == line) {
                Some(at) => header_lines_stored[at] += 1,
                None if line.starts_with(&folder.name) => own_lines += line,
                None => foreign_lines.push(line.to_owned()),
            }
        }
        let mut lines = folder.lines.tally(own_lines.as_bytes());
        lines.damaged.extend(foreign_lines);
        let mut lost_but_readable = lines.lost.clone();
        if !lost_but_readable.is_empty() {
            let gone = folder.lines.tally(&folder.readable_text()).lost;
            lost_but_readable.retain(|number| !gone.contains(number));
        }
        Verdict {
            log: folder.name.clone(),
            lines,
            lost_but_readable,
            headers_written: folder.headers_written,
            header_lines_stored,
            notices,
            generation_deleted: folder.has_lost_a_generation(),
            files: folder.file_names(),
        }
    }

    /// Every line and every header is stored once, and there is no notice.
    pub fn is_exact(&self) -> bool {
        self.lines.is_exact()
            && !self.has_fewer_headers()
            && !self.has_more_headers()
            && self.notices.is_empty()
    }

    /// No numbered line is repeated, out of order or damaged, and one is lost only with its file and with a notice.
    pub fn keeps_the_promise(&self) -> bool {
        let Tally { repeated, out_of_order, damaged, .. } = &self.lines;
        repeated.is_empty()
            && out_of_order.is_empty()
            && damaged.is_empty()
            && self.lost_but_readable.is_empty()
            && !self.is_silent_loss()
    }

    pub fn is_silent_loss(&self) -> bool {
        !self.lines.lost.is_empty() && self.notices.is_empty()
    }

    pub fn is_reported_loss(&self) -> bool {
        !self.lines.lost.is_empty() && !self.notices.is_empty()
    }

    pub fn is_notice_without_loss(&self) -> bool {
        self.lines.lost.is_empty() && !self.notices.is_empty()
    }

    pub fn has_fewer_headers(&self) -> bool {
        self.header_lines_stored.iter().any(|&stored| stored < self.headers_written)
    }

    pub fn has_more_headers(&self) -> bool {
        self.header_lines_stored.iter().any(|&stored| stored > self.headers_written)
    }

    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        self.notices.iter().map(|notice| notice["reason"].as_str().unwrap_or_default())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.lines)?;
        if !self.lost_but_readable.is_empty() {
            write!(f, "; {} lost lines are still on disk", self.lost_but_readable.len())?;
        }
        let copies = &self.header_lines_stored;
        if let (Some(fewest), Some(most)) = (copies.iter().min(), copies.iter().max()) {
            let stored = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
            write!(f, "; headers: {} written, {stored} stored", self.headers_written)?;
        }
        write!(f, "; notices: {:?}; files: {}", Vec::from_iter(self.reasons()), self.files.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Header, History, Numbered};

    #[test]
    fn only_a_reported_loss_of_deleted_lines_keeps_the_promise() {
        let parent = tempfile::tempdir().unwrap();
        let history = History::new("wRwRw", "create, rotate 1").header(Header::Csv);
        let mut folder = Folder::create(parent.path(), "a".into(), &history);
        history.before_outage().iter().for_each(|&step| folder.play(step));
        let mut lines = Numbered::new("a");
        let [deleted, rotated, live] = &[(); 3].map(|()| Header::Csv.text() + &lines.take(3));
        let judge = |stored: &[&str], notice_count| {
            Verdict::of(&folder, &stored.concat(), vec![json!({"reason": "gone"}); notice_count])
        };

        assert!(judge(&[deleted, rotated, live], 0).is_exact());
        assert!(judge(&[rotated, live], 1).keeps_the_promise());
        assert!(!judge(&[rotated, live], 0).keeps_the_promise());
        assert!(!judge(&[deleted, live], 1).keeps_the_promise());
        assert!(!judge(&[deleted, live, rotated], 0).keeps_the_promise());
        assert!(!judge(&[deleted, rotated, live, live], 0).keeps_the_promise());
        assert!(!judge(&[deleted, rotated, live, &Numbered::new("b").take(1)], 0).keeps_the_promise());
        let extra_header = judge(&[deleted, rotated, live, &Header::Csv.text()], 0);
        assert!(extra_header.keeps_the_promise() && extra_header.has_more_headers());
    }
}
