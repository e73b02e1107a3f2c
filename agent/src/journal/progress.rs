//! How far a journal file has been read, and what it means when it is gone. It does no I/O.

use serde::{Deserialize, Serialize};

use super::file::Header;

const VERSION: u32 = 1;

/// A mark's fingerprint, as JSON. The mark's offset is where the next entry is looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    version: u32,
    /// The path that it had last.
    pub place: String,
    series: u128,
    /// How many entries it is known to have, and how many of them are behind the mark.
    pub entries: u64,
    pub read: u64,
    /// So many of its first entries are not wanted.
    pub skipped: u64,
    /// Of the last entry behind the mark.
    pub seqnum: u64,
    /// It takes no more entries, and a newer file has been seen.
    pub is_replaced: bool,
    /// When it was found to be gone.
    pub gone_ms: Option<u64>,
}

/// What is known of the time in which a file has gone.
pub struct Absence<'a> {
    /// Of the files that are there now.
    pub others: &'a [Header],
    /// The agent had it open, and so has read all of it.
    pub was_held: bool,
    /// Some files cannot be read, and may have the numbers that seem to be missing.
    pub has_unreadable: bool,
}

impl Progress {
    pub fn new(header: &Header) -> Progress {
        let seqnum = header.first_seqnum.saturating_sub(1);
        Progress { version: VERSION, series: header.series, seqnum, ..Progress::default() }
    }

    /// `None` if it is of a newer version.
    pub fn decode(fingerprint: &str) -> Option<Progress> {
        serde_json::from_str(fingerprint).ok().filter(|progress: &Progress| progress.version == VERSION)
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("progress serialises")
    }

    pub fn unread(&self) -> u64 {
        self.entries.saturating_sub(self.read)
    }

    /// Why a gap notice is due for a file that is gone, if one is.
    ///
    /// systemd deletes its oldest files first. So if files came and went unseen, the one that was newest before them has
    /// gone too, and that one's notice stands for them all.
    pub fn loss(&self, Absence { others, was_held, has_unreadable }: Absence<'_>) -> Option<String> {
        if let unread @ 1.. = self.entries.saturating_sub(self.read.max(self.skipped)) {
            return Some(format!("it was vacuumed or deleted with {unread} or more entries unread"));
        }
        let is_later = |other: &&Header| other.series == self.series && other.first_seqnum > self.seqnum;
        let next_seqnum = others.iter().filter(is_later).map(|other| other.first_seqnum).min();
        // Users' journals take their numbers from the same counter.
        let is_hole_explained = has_unreadable || others.iter().any(|other| !is_later(&other));
        let is_whole = match next_seqnum {
            Some(next) if next == self.seqnum + 1 => true,
            Some(_) => self.is_replaced || (was_held && is_hole_explained),
            None => self.is_replaced || was_held,
        };
        (!is_whole).then(|| {
            "it was vacuumed or deleted, and entries after the last that was read may have gone too".into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(series: u128, first_seqnum: u64) -> Header {
        let mut header = Header::default();
        (header.series, header.first_seqnum) = (series, first_seqnum);
        header
    }

    #[test]
    fn a_file_that_is_gone_gives_a_notice_unless_all_is_known_to_be_read() {
        let read = Progress { entries: 10, read: 10, seqnum: 10, ..Progress::new(&file(1, 1)) };
        let is_gap = |progress: &Progress, others: &[Header], was_held| {
            progress.loss(Absence { others, was_held, has_unreadable: false }).is_some()
        };
        assert!(!is_gap(&read, &[file(1, 11)], false));
        assert!(is_gap(&read, &[file(1, 12)], false) && is_gap(&read, &[file(1, 12)], true));
        assert!(!is_gap(&read, &[file(1, 12), file(2, 5)], true));
        assert!(is_gap(&read, &[file(2, 11)], false) && !is_gap(&read, &[], true));
        assert!(!is_gap(&Progress { is_replaced: true, ..read.clone() }, &[file(1, 99)], false));
        assert!(is_gap(&Progress { read: 9, is_replaced: true, ..read }, &[file(1, 11)], false));
    }

    #[test]
    fn the_format_is_pinned() {
        let text = r#"{"version":1,"place":"/a","series":340282366920938463463374607431768211455,"entries":3,"read":2,"skipped":1,"seqnum":9,"is_replaced":true,"gone_ms":null}"#;
        assert_eq!(Progress::decode(text).unwrap().encode(), text);
        assert_eq!(Progress::decode(&text.replacen('1', "2", 1)), None);
    }
}
