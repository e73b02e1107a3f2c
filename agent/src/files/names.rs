//! What a file's name says about rotation. It does no I/O.

const COMPRESSED: [&str; 6] = [".gz", ".xz", ".bz2", ".zst", ".lz4", ".zip"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `app.log.1`, `app.log-20261225.gz`
    Suffix,
    /// `app.1.log`, `app-2026-12-25.log`
    Infix,
    /// `app-1.log`, which is as likely another program's log.
    Doubtful,
}

fn uncompressed(name: &str) -> &str {
    COMPRESSED.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// Whether it is compressed in a way that the agent cannot read.
pub fn is_sealed(name: &str) -> bool {
    uncompressed(name) != name && !name.ends_with(".gz")
}

/// logback puts a number and `.tmp` after a name until it has compressed the file.
pub fn without_temporary(name: &str) -> &str {
    let Some(rest) = name.strip_suffix(".tmp") else { return name };
    Some(rest.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|kept| *kept != rest).unwrap_or(name)
}

fn is_counter(text: &str) -> bool {
    (1..=3).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits and separators that spell a date, or seconds since the epoch, with anything numeric after it.
fn is_date(text: &str) -> bool {
    let is_year = |group: &str| group.len() >= 4 && (group.starts_with("20") || group.starts_with("19"));
    let groups: Vec<&str> = text.trim_end_matches('Z').split(['-', '_', '.', 'T', ':']).collect();
    let digits = groups.iter().map(|group| group.len()).sum::<usize>();
    groups.iter().all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()))
        && digits >= 6
        && (is_year(groups[0])
            || groups[0].len() >= 10
            || (groups[0].len() == 2 && groups.get(2).is_some_and(|year| is_year(year))))
}

/// Splits off the longest ending that is a date, or else a counter. Gives the rest, and the ending with its separator.
fn split_stamp(name: &str) -> Option<(&str, &str)> {
    let separators = || name.match_indices(['.', '-', '_']).map(|(at, _)| at).filter(|&at| at > 0);
    let date = separators().find(|&at| is_date(&name[at + 1..]));
    date.or_else(|| separators().next_back().filter(|&at| is_counter(&name[at + 1..])))
        .map(|at| name.split_at(at))
}

/// The names that this file may have had before it was rotated, likeliest first.
pub fn bases(name: &str) -> Vec<(String, Form)> {
    let name = without_temporary(name);
    let (plain, mut bases) = (uncompressed(name), Vec::new());
    let form = |stamp: &str, sure| {
        if stamp.starts_with('.') || is_date(&stamp[1..]) { sure } else { Form::Doubtful }
    };
    if !plain.contains(|c: char| c.is_ascii_digit()) {
        // Most names have no digit, and there may be many thousands of them.
    } else if let Some((base, stamp)) = split_stamp(plain) {
        bases.push((base.into(), form(stamp, Form::Suffix)));
    } else if let Some((stem, extension)) = plain.rsplit_once('.')
        && let Some((base, stamp)) = split_stamp(stem)
    {
        bases.push((format!("{base}.{extension}"), form(stamp, Form::Infix)));
    }
    bases.extend(plain.strip_suffix(".old").map(|base| (base.into(), Form::Suffix)));
    if plain != name {
        bases.insert(
            usize::from(bases.first().is_some_and(|(_, form)| *form == Form::Suffix)),
            (plain.into(), Form::Suffix),
        );
    }
    bases
}

/// The 2 of `app.log.2.gz`.
pub fn counter(name: &str) -> Option<u32> {
    let (_, stamp) = split_stamp(uncompressed(name))?;
    stamp.strip_prefix('.').filter(|digits| is_counter(digits))?.parse().ok()
}

/// The 2 of `app.log.2`, or of `app.2.log` if that was `app.log`.
pub fn generation(name: &str, log: &str) -> Option<u32> {
    let between = || counter(uncompressed(name).rsplit_once('.')?.0).filter(|_| is_rotation_of(name, log));
    counter(name).or_else(between).filter(|_| uncompressed(name) != log)
}

/// What all the rotated names of a log start with.
pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn is_rotation_of(name: &str, log: &str) -> bool {
    name.starts_with(stem(log)) && bases(name).iter().any(|(base, _)| base == log)
}

/// The date and time that end a name, if they are given to the second.
pub fn date(name: &str) -> Option<String> {
    let (_, stamp) = split_stamp(uncompressed(name))?;
    let digits = stamp[1..].split('.').next()?.replace(|c: char| !c.is_ascii_digit(), "");
    (digits.len() == 14 && digits.starts_with("20")).then_some(digits)
}

pub fn has_date(path: &str) -> bool {
    let runs = path.split(|c: char| !c.is_ascii_digit() && !"-_/".contains(c));
    runs.map(|run| run.replace('/', "-")).any(|run| is_date(run.trim_matches(['-', '_'])))
}

pub fn is_numeric(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit() || b"-_.".contains(&byte))
}

/// How many of a folder's last names spell a date together: 3 in `/logs/2026/12/25`.
pub fn dated_depth(folder: &str) -> usize {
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
        check("app.log.12345", &[]);
        check("syslog.1", &[("syslog", Suffix)]);
        check("app.log.2.gz", &[("app.log", Suffix), ("app.log.2", Suffix)]);
        check("app.log-20261225", &[("app.log", Suffix)]);
        check("app.log-1798221600", &[("app.log", Suffix)]);
        check("app.log.2026-12-25-18.3", &[("app.log", Suffix)]);
        check("0.log.20261225-181500", &[("0.log", Suffix)]);
        check("web-1.log.1", &[("web-1.log", Suffix)]);
        check("app.1.log", &[("app.log", Infix)]);
        check("app-12-25-2026-1.log.gz", &[("app-12-25-2026-1.log", Suffix), ("app.log", Infix)]);
        check("app-2026-12-25T18-15-00.000.log", &[("app.log", Infix)]);
        check("app.2026-12-25.0.log8812734.tmp", &[("app.log", Infix)]);
        assert_eq!(["a.log", "a.2.log"].map(|log| generation("a.2.log.gz", log)), [Some(2), None]);
        assert_eq!(
            ["/logs/7/2026/12/25", "/logs/2026-12", "/logs/12", "/2026-12-25/8080"].map(dated_depth),
            [3, 1, 0, 0]
        );
        check("worker-1.log", &[("worker.log", Doubtful)]);
        assert_eq!((counter("a.log.2.gz"), counter("a.log.2026-12-25.1")), (Some(2), None));
        assert_eq!(
            (date("0.log.20261225-181500.gz"), date("a.log-20261225")),
            (Some("20261225181500".into()), None)
        );
        assert!(has_date("/var/log/2026/12/25/access.log") && !has_date("/var/log/web-1/app.log"));
    }
}
