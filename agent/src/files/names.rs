//! What a file's name says about rotation. A name is only a hint: content is the evidence.

use std::borrow::Cow;
use std::path::Path;

const COMPRESSED: [&str; 18] = [
    ".tar.gz", ".gz", ".xz", ".bz2", ".zst", ".zstd", ".lz4", ".zip", ".lzo", ".lz", ".Z", ".gzip", ".bz",
    ".lzma", ".br", ".7z", ".tgz", ".tar",
];
const ARCHIVES: [&str; 7] = ["old", "olddir", "oldlogs", "archive", "archived", "archives", "rotated"];
const DAYS_AND_MONTHS: [&str; 19] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The usual ways to name a rotated file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `app.log.1`, `app.log-20261225.gz`
    Suffix,
    /// `app.1.log`, `app-2026-12-25.log`, `app.log-0001`. It may as well be a log of its own.
    Ambiguous,
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn uncompressed(name: &str) -> &str {
    COMPRESSED.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

pub fn is_compressed(name: &str) -> bool {
    uncompressed(name) != name
}

/// logrotate's `renamecopy` and logback give a file such a name until they have copied or compressed it.
pub fn is_temporary(name: &str) -> bool {
    name.ends_with(".tmp")
}

/// The name without the endings that compression and temporary files add. logback puts a number before `.tmp`.
pub fn plain(name: &str) -> &str {
    let Some(rest) = name.strip_suffix(".tmp") else { return uncompressed(name) };
    let without_number = rest.trim_end_matches(|c: char| c.is_ascii_digit());
    if without_number.ends_with(char::is_alphabetic) { uncompressed(without_number) } else { rest }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_counter(text: &str) -> bool {
    text.len() <= 3 && is_digits(text)
}

fn is_year(digits: &str) -> bool {
    digits.len() >= 4 && (digits.starts_with("20") || digits.starts_with("19"))
}

/// Whether digits start with a year, or are seconds since the epoch. Such stamps sort by time.
pub fn starts_with_date(digits: &str) -> bool {
    is_year(digits) || digits.len() >= 10
}

/// Digits and separators that spell a date, or seconds since the epoch, with anything numeric after it.
fn is_date(text: &str) -> bool {
    let groups: Vec<&str> = text.trim_end_matches('Z').split(['-', '_', '.', 'T', ':']).collect();
    let digits = groups.iter().map(|group| group.len()).sum::<usize>();
    groups.iter().all(|group| is_digits(group))
        && digits >= 6
        && (starts_with_date(groups[0])
            || (groups[0].len() == 2 && groups.get(2).is_some_and(|year| is_year(year))))
}

/// The name without its longest ending that is a date, or else without a counter after a dot.
fn without_stamp(name: &str) -> Option<&str> {
    let mut separators = name.match_indices(['.', '-', '_']).map(|(at, _)| at).filter(|&at| at > 0);
    let undated = separators.find(|&at| is_date(&name[at + 1..])).map(|at| &name[..at]);
    let uncounted = || name.rsplit_once('.').filter(|(rest, end)| !rest.is_empty() && is_counter(end));
    undated.or_else(|| uncounted().map(|(rest, _)| rest))
}

/// The names that this file may have had before it was rotated, likeliest first.
pub fn bases(name: &str) -> Vec<(String, Form)> {
    let plain = plain(name);
    let mut bases = Vec::new();
    // Most names have no digit, and there may be many thousands of them.
    let has_digit = plain.contains(|c: char| c.is_ascii_digit());
    let suffixed = plain.strip_suffix(".old").or_else(|| without_stamp(plain).filter(|_| has_digit));
    bases.extend(suffixed.map(|base| (base.into(), Form::Suffix)));
    if plain != name {
        bases.push((plain.into(), Form::Suffix));
    }
    if let Some((stem, extension)) = plain.rsplit_once('.').filter(|_| has_digit && suffixed.is_none()) {
        bases.extend(without_stamp(stem).map(|base| (format!("{base}.{extension}"), Form::Ambiguous)));
    }
    let numbered = plain.rsplit_once(['.', '-', '_']).filter(|(_, end)| suffixed.is_none() && is_digits(end));
    bases.extend(numbered.map(|(base, _)| (base.into(), Form::Ambiguous)));
    bases
}

/// What all the usual rotated names of a log start with.
pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or(name, |(stem, _)| stem)
}

/// Whether `name` starts with the stem of `log`, as a whole word.
pub fn has_stem_of(name: &str, log: &str) -> bool {
    name.strip_prefix(stem(log)).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// How `name` is made from the name of `log`, if it is one of its usual rotated names.
pub fn rotation_of(name: &str, log: &str) -> Option<Form> {
    if !name.starts_with(stem(log)) || name == log {
        return None;
    }
    bases(name).into_iter().find(|(base, _)| base == log).map(|(_, form)| form)
}

pub fn has_date(path: &str) -> bool {
    let runs = path.split(|c: char| !c.is_ascii_digit() && !"-_/".contains(c));
    runs.map(|run| run.replace('/', "-")).any(|run| is_date(run.trim_matches(['-', '_'])))
}

/// `Mon`, `monday`, `Dec`
pub fn is_day_or_month(word: &str) -> bool {
    let is_it = |name: &&str| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]);
    DAYS_AND_MONTHS.iter().any(is_it)
}

/// Whether a path names a period, after which its program moves on: `app-2026-12-25.log`, `postgresql-Mon.log`.
pub fn names_a_period(path: &Path) -> bool {
    has_date(&path.to_string_lossy())
        || name_of(path).split(|c: char| !c.is_alphabetic()).any(is_day_or_month)
}

/// Whether a folder's name says that it holds rotated files: `old`, `log-archive`.
pub fn names_an_archive(folder: &str) -> bool {
    let is_it = |word: &str| ARCHIVES.iter().any(|archive| word.eq_ignore_ascii_case(archive));
    folder.split(|c: char| !c.is_alphabetic()).any(is_it)
}

pub fn is_numeric(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit() || b"-_.".contains(&byte))
}

/// How many of a folder's last names spell a date together: 3 in `/logs/2026/12/25`.
pub fn dated_depth(folder: &Path) -> usize {
    let folder = folder.to_string_lossy();
    let mut names = Vec::from_iter(folder.rsplit('/').take_while(|name| is_numeric(name)));
    names.reverse();
    // A port or an account's number must not pass for one.
    let is_real_date = |names: &[&str]| {
        let digits = names.concat().replace(['-', '_', '.'], "");
        [6, 8, 10].contains(&digits.len())
            && digits.starts_with("20")
            && ("01"..="12").contains(&&digits[4..6])
    };
    (0..names.len()).find(|&first| is_real_date(&names[first..])).map_or(0, |first| names.len() - first)
}

/// Whether a name is surely a log's, so that what follows it is a rotation's.
pub fn is_log(name: &str) -> bool {
    ["log", ".txt", ".out", ".err", ".json"].iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::Form::*;
    use super::*;

    #[test]
    fn rotated_names_lead_back_to_their_logs() {
        let check = |name, expected: &[(&str, Form)]| {
            assert_eq!(
                bases(name),
                Vec::from_iter(expected.iter().map(|&(base, form)| (base.to_owned(), form))),
                "{name}"
            );
        };
        check("app.log", &[]);
        check("app.log.12345", &[("app.log", Ambiguous)]);
        check("app.log-1.gz", &[("app.log-1", Suffix), ("app.log", Ambiguous)]);
        check("worker-1.log", &[]);
        check("syslog.1", &[("syslog", Suffix)]);
        check("app.log.tmp", &[("app.log", Suffix)]);
        check("app.log.2.gz", &[("app.log", Suffix), ("app.log.2", Suffix)]);
        check("app.log-20261225", &[("app.log", Suffix)]);
        check("app.log-1798221600", &[("app.log", Suffix)]);
        check("app.log.2026-12-25-18.3", &[("app.log", Suffix)]);
        check("0.log.20261225-181500", &[("0.log", Suffix)]);
        check("web-1.log.1", &[("web-1.log", Suffix)]);
        check("app.1.log", &[("app.log", Ambiguous)]);
        check("app-12-25-2026-1.log.gz", &[("app-12-25-2026-1.log", Suffix), ("app.log", Ambiguous)]);
        check("app-2026-12-25T18-15-00.000.log", &[("app.log", Ambiguous)]);
        check("app.2026-12-25.0.log8812734.tmp", &[("app.2026-12-25.0.log", Suffix), ("app.log", Ambiguous)]);
    }

    #[test]
    fn dates_are_told_from_other_numbers() {
        let folders = ["/logs/7/2026/12/25", "/logs/2026-12", "/logs/12", "/2026-12-25/8080"];
        assert_eq!(folders.map(|folder| dated_depth(Path::new(folder))), [3, 1, 0, 0]);
        let paths = ["/log/2026/12/25/access.log", "/log/postgresql-Mon.log", "/log/web-1/monitor.log"];
        assert_eq!(paths.map(|path| names_a_period(Path::new(path))), [true, true, false]);
    }
}
