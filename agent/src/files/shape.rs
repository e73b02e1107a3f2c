//! What the rotated files of one log have in common, and the order that their names put them in.
//!
//! Once `app.log` has been recognised as `old/app.log-0001`, any `old/app.log-NUMBER` is its sibling, compressed
//! or not.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::is_kept_time;
use super::names::{self, folder_of, name_of};

/// These stand for the parts of a name that vary. No name has a `/`.
const COUNTER: &str = "/n";
const DATE: &str = "/d";
/// Nobody keeps more numbered files and renames them all each time, so a higher number counts upwards.
const COUNTING_DOWN_MAX: u64 = 30;
/// Numbers that are further apart are times or process ids, and not a count.
const COUNTER_STEP_MAX: u64 = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape {
    /// Without the names that spell a date.
    pub folder: PathBuf,
    /// How many levels of dated folders lie below that.
    pub dated_depth: usize,
    /// Without the endings of compression, and with placeholders for what varies.
    pattern: String,
}

/// A path, taken apart.
#[derive(Clone, Debug)]
pub struct RotatedName {
    pub shape: Shape,
    /// The groups of digits in what varies, those of dated folders first.
    stamp: Vec<String>,
}

/// Splits into runs of letters, runs of digits, and single other characters.
fn tokens(name: &str) -> Vec<&str> {
    let class = |c: char| (c.is_alphabetic(), c.is_ascii_digit());
    let mut tokens = Vec::new();
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let len = match class(first) {
            (false, false) => first.len_utf8(),
            run => rest.find(|c| class(c) != run).unwrap_or(rest.len()),
        };
        tokens.push(&rest[..len]);
        rest = &rest[len..];
    }
    tokens
}

fn digit_groups(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).map(String::from)
}

impl RotatedName {
    /// `log` is the name before rotation. What the two names start and end with alike does not vary.
    pub fn new(path: &Path, log: &str) -> RotatedName {
        let name = name_of(path);
        let own = tokens(names::plain(&name));
        let logs = tokens(log);
        let before = own.iter().zip(&logs).take_while(|(a, b)| a == b).count();
        let after =
            own[before..].iter().rev().zip(logs[before..].iter().rev()).take_while(|(a, b)| a == b).count();
        let middle = own[before..own.len() - after].concat();

        // `app.log.aa` is followed by `app.log.ab`, but `app.log.bak` is not followed by `app.log.pos`.
        let is_letter_counter = |word: &str| before == logs.len() && (1..=2).contains(&word.len());
        let varies = |word: &str| {
            word.contains(|c: char| c.is_ascii_digit())
                || names::is_day_or_month(word)
                || is_letter_counter(word)
        };
        let has_month = own[before..own.len() - after].iter().any(|token| names::is_day_or_month(token));
        let placeholder = if names::has_date(&middle) || has_month { DATE } else { COUNTER };
        let mut pattern = own[..before].concat();
        // A separator is held back, so that `2026-12-25` becomes one placeholder.
        let mut separator = "";
        for piece in middle.split_inclusive(|c: char| !c.is_alphanumeric()) {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            if !(varies(word) && pattern.ends_with(placeholder)) {
                pattern += separator;
                pattern += if varies(word) { placeholder } else { word };
            }
            separator = &piece[word.len()..];
        }
        pattern += separator;
        pattern += &own[own.len() - after..].concat();

        let dated_depth = names::dated_depth(folder_of(path));
        let folder = folder_of(path).ancestors().nth(dated_depth).unwrap_or(path);
        let dates = folder_of(path).strip_prefix(folder).unwrap_or(folder).to_string_lossy();
        let stamp = digit_groups(&dates).chain(digit_groups(&middle)).collect();
        RotatedName { shape: Shape { folder: folder.into(), dated_depth, pattern }, stamp }
    }

    /// The 2 of `app.log.2.gz` or of `app.2.log`.
    pub fn counter(&self) -> Option<u64> {
        match &self.stamp[..] {
            [digits] if self.shape.pattern.contains(COUNTER) && digits.len() <= 6 => digits.parse().ok(),
            _ => None,
        }
    }

    /// If its stamp can be read as hours and minutes, as in `app.log-0959`.
    fn minute_of_day(&self) -> Option<u64> {
        let number = self.counter().filter(|_| self.stamp[0].len() == 4)?;
        (number / 100 < 24 && number % 100 < 60).then_some(number / 100 * 60 + number % 100)
    }

    pub fn has_stamp(&self) -> bool {
        !self.stamp.is_empty()
    }

    /// Whether stamps like this one can only count upwards.
    pub fn counts_up(&self) -> bool {
        let is_padded = |digits: &String| digits.len() > 1 && digits.starts_with('0');
        self.stamp.first().is_some_and(|digits| names::starts_with_date(digits) || is_padded(digits))
    }

    /// Whether it is numbered as logrotate and log4j do it, with a small number after a dot.
    fn may_be_shifted(&self) -> bool {
        self.counter().is_some_and(|counter| counter <= COUNTING_DOWN_MAX)
            && self.shape.prefix().ends_with('.')
    }

    /// Whether both have dates, and this one the later.
    pub fn is_dated_after(&self, other: &RotatedName) -> bool {
        self.shape == other.shape && self.counts_up() && self.compare_stamps(other).is_gt()
    }

    fn compare_stamps(&self, other: &RotatedName) -> Ordering {
        let number = |digits: &String| digits.parse().unwrap_or(u128::MAX);
        self.stamp.iter().map(number).cmp(other.stamp.iter().map(number))
    }
}

impl Shape {
    /// What all names of this shape start with.
    pub fn prefix(&self) -> &str {
        self.pattern.split('/').next().unwrap_or_default()
    }

    /// Whether it is the whole name of `log` and then a number or a date, as few other files' names are.
    pub fn extends(&self, log: &str) -> bool {
        self.pattern.strip_prefix(log).is_some_and(|rest| [COUNTER, DATE].map(Some).contains(&rest.get(1..)))
    }
}

/// What tells a rotated file's age.
pub struct Age<'a> {
    pub name: &'a RotatedName,
    pub modified_ns: u64,
    /// When it was made, or last written if that is earlier or all that is known. A late line or `touch` leaves it alone.
    pub begun_ns: u64,
    pub is_compressed: bool,
    /// Its time of last write is that of its text, and not of a compressor's work.
    pub has_original_time: bool,
    /// An empty file has the time at which it was made, when the one before it may still have been written to.
    pub is_empty: bool,
}

/// Which way the numbers in the names of one shape go, as content has shown.
pub struct Direction {
    pub shape: Shape,
    pub is_up: bool,
}

/// The indexes of `files`, oldest first.
///
/// Times of last write give the order, but they may be equal, and some programs stamp a file when they compress it,
/// long after the next has been written. So among siblings the names decide, unless plain files contradict them or
/// a number has been given twice.
pub fn oldest_first(files: &[Age<'_>], shown: Option<&Direction>) -> Vec<usize> {
    let mut order = Vec::from_iter(0..files.len());
    order.sort_by_key(|&at| files[at].modified_ns);
    let mut places = Vec::from_iter(0..files.len());
    places.sort_by_key(|&place| &files[order[place]].name.shape);
    let by_time = order.clone();
    for places in places.chunk_by(|&a, &b| files[by_time[a]].name.shape == files[by_time[b]].name.shape) {
        let siblings = Vec::from_iter(places.iter().map(|&place| by_time[place]));
        for (&place, at) in places.iter().zip(by_name(files, siblings.clone(), shown).unwrap_or(siblings)) {
            order[place] = at;
        }
    }
    order
}

fn by_name(files: &[Age<'_>], mut siblings: Vec<usize>, shown: Option<&Direction>) -> Option<Vec<usize>> {
    let compare = |a: &usize, b: &usize| files[*a].name.compare_stamps(files[*b].name);
    siblings.sort_by(|a, b| compare(a, b).then(files[*a].is_compressed.cmp(&files[*b].is_compressed)));
    let is_given_twice = |pair: &[usize]| {
        compare(&pair[0], &pair[1]).is_eq() && are_two_generations(&files[pair[0]], &files[pair[1]])
    };
    if siblings.windows(2).any(is_given_twice) {
        return None;
    }
    // A compressed file beside its source says nothing more.
    let mut voters = siblings.clone();
    voters.dedup_by(|later, first| compare(later, first).is_eq() && files[*later].is_compressed);
    let vote = |pair: &[usize]| {
        let lower = &files[pair[0]];
        let higher = &files[pair[1]];
        let is_time_unsure =
            lower.is_compressed == higher.is_compressed && (lower.is_empty || higher.is_empty);
        if lower.name.compare_stamps(higher.name).is_eq() || is_time_unsure {
            return 0;
        }
        let times = |file: &Age<'_>| (file.begun_ns, file.modified_ns);
        // Files are compressed when they have grown old.
        lower.is_compressed.cmp(&higher.is_compressed).then(times(higher).cmp(&times(lower))) as i64
    };
    let shown = shown.filter(|shown| shown.shape == files[siblings[0]].name.shape);
    let is_up = match voters.windows(2).map(vote).sum::<i64>().cmp(&0) {
        _ if siblings.iter().any(|&at| files[at].name.counts_up()) => true,
        Ordering::Equal => !siblings.iter().any(|&at| files[at].name.may_be_shifted()),
        votes => votes.is_gt(),
    };
    if !shown.map_or(is_up, |shown| shown.is_up) {
        siblings.sort_by(|a, b| compare(b, a));
        voters.reverse();
    }
    let is_contradicted = |pair: &[usize]| {
        let older = &files[pair[0]];
        let newer = &files[pair[1]];
        older.modified_ns > newer.modified_ns
            && older.begun_ns >= newer.begun_ns
            && !older.is_compressed
            && !newer.is_compressed
            && !newer.is_empty
    };
    let has_stamps = siblings.iter().all(|&at| files[at].name.has_stamp());
    (has_stamps && (shown.is_some() || !voters.windows(2).any(is_contradicted))).then_some(siblings)
}

/// Whether `compressed`, which has the stamp of `other`, was not made of it. When its compression is changed, logrotate
/// leaves the files with the old ending as they are, and counts anew.
fn are_two_generations(other: &Age<'_>, compressed: &Age<'_>) -> bool {
    compressed.is_compressed
        && !is_kept_time(compressed.modified_ns, other.modified_ns)
        && (compressed.has_original_time || compressed.modified_ns < other.modified_ns)
}

/// The numbers that are skipped between two siblings that follow each other.
pub fn skipped_numbers(older: &RotatedName, newer: &RotatedName) -> Range<u64> {
    let counters = older.counter().zip(newer.counter()).filter(|_| older.shape == newer.shape);
    let are_times = older
        .minute_of_day()
        .zip(newer.minute_of_day())
        .is_some_and(|(older, newer)| older + 1 == newer || (older % 5, newer % 5) == (0, 0));
    let counters = counters.filter(|(older, newer)| !are_times && older.abs_diff(*newer) <= COUNTER_STEP_MAX);
    counters.map_or(0..0, |(older, newer)| older.min(newer) + 1..older.max(newer))
}

/// The number of the newest rotated file, if each rotation moves the numbers up by one, as logrotate does.
pub fn lowest_shifted_number(newest: &RotatedName, older: Option<&RotatedName>) -> Option<u64> {
    let number = newest.counter().filter(|_| !newest.counts_up())?;
    let is_shifted =
        older.and_then(RotatedName::counter).map_or(newest.may_be_shifted(), |older| older > number);
    is_shifted.then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(path: &str, log: &str) -> RotatedName {
        RotatedName::new(&Path::new("/logs").join(path), log)
    }

    #[test]
    fn siblings_differ_only_in_their_stamps() {
        let check = |log, one, other, expected| {
            assert_eq!(name(one, log).shape == name(other, log).shape, expected, "{one} and {other}");
        };
        check("app.log", "app.log-0001", "app.log-0012.xz", true);
        check("app.log", "app_7_old.txt", "app_10_old.txt.gz", true);
        check("app.log", "app.log-2026-Dec-31", "app.log-2027-Jan-01", true);
        check("app.log", "app.log.aa", "app.log.ab", true);
        check("app.log", "2026-12/app-2026-12-31-1.log.gz", "2027-01/app-2027-01-01-12.log", true);
        check("current", "@400000005f1a.s", "@400000005f2b.s", true);
        check("app.log", "app.log.bak", "app.log.pos", false);
        check("app.log", "app.log.1", "old/app.log.2", false);
        check("app.log", "app.log.1", "app.log.20261225", false);
        check("web1.log", "web1.log-0001", "web2.log-0001", false);
    }

    #[test]
    fn names_order_siblings_unless_plain_files_contradict_them() {
        let check = |files: &[(&str, u64)]| {
            let names = Vec::from_iter(files.iter().rev().map(|(path, _)| name(path, "a.log")));
            let ages = files.iter().rev().zip(&names).map(|(&(path, modified_ns), name)| Age {
                name,
                modified_ns,
                begun_ns: modified_ns,
                is_compressed: path.ends_with(".gz"),
                has_original_time: !path.ends_with(".gz"),
                is_empty: false,
            });
            assert_eq!(
                oldest_first(&Vec::from_iter(ages), None),
                Vec::from_iter((0..files.len()).rev()),
                "{files:?}"
            );
        };
        check(&[("a.log.10", 5), ("a.log.9", 5), ("a.log.1", 5)]);
        check(&[("a.log.9", 1), ("a.log.10", 2), ("a.log.11", 2)]);
        check(&[("a.log-0001.gz", 9), ("a.log-0002", 2), ("a.log-0003.gz", 8)]);
        check(&[("a.log.2.gz", 9), ("a.log.1", 2)]);
        check(&[("a.log.08", 1), ("a.log.09", 2), ("a.log.00", 3)]);
        check(&[("a.log.old", 1), ("a.log-20261224.gz", 7), ("a.log-20261225", 6)]);
    }
}
