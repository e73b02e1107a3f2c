//! Streams that are not files. Their paths say how they came, and hold their labels: `loki{app="shop",env="prod"}`.
//!
//! A value that has a quote is written as a raw string is in Rust, `#"a "b""#`, so no value needs unescaping.

use std::collections::BTreeMap;

/// The path of an agent's journal. Those of its files start with a slash.
pub const JOURNAL_PATH: &str = "journal";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Lines,
    Otlp,
    Loki,
    Elasticsearch,
    Syslog,
}

impl Protocol {
    const ALL: [Protocol; 5] =
        [Protocol::Lines, Protocol::Otlp, Protocol::Loki, Protocol::Elasticsearch, Protocol::Syslog];

    pub fn name(self) -> &'static str {
        match self {
            Protocol::Lines => "push",
            Protocol::Otlp => "otlp",
            Protocol::Loki => "loki",
            Protocol::Elasticsearch => "elasticsearch",
            Protocol::Syslog => "syslog",
        }
    }

    /// `None` for a file, an import or the journal.
    #[inline]
    pub fn of_path(path: &str) -> Option<Protocol> {
        let is_of = |protocol: &Protocol| {
            path.strip_prefix(protocol.name()).is_some_and(|rest| rest.is_empty() || rest.starts_with('{'))
        };
        Protocol::ALL.into_iter().find(is_of)
    }

    /// The path of the stream with these labels.
    pub fn path(self, labels: &BTreeMap<String, String>) -> String {
        let label = |(key, value): (&String, &String)| {
            let key = key.replace(|c: char| c == '=' || c.is_whitespace() || c.is_control(), "_");
            let after_quotes = value.split('"').skip(1);
            let marks = after_quotes.map(|text| 1 + text.len() - text.trim_start_matches('#').len()).max();
            let marks = "#".repeat(marks.unwrap_or(0));
            format!("{key}={marks}\"{value}\"{marks}")
        };
        match labels.is_empty() {
            true => self.name().into(),
            false => format!("{}{{{}}}", self.name(), Vec::from_iter(labels.iter().map(label)).join(",")),
        }
    }
}

/// The labels in a path from [`Protocol::path`].
pub fn labels_of(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut unread = path.split_once('{').map_or("", |(_, labels)| labels);
    std::iter::from_fn(move || {
        let (key, rest) = unread.split_once('=')?;
        let (marks, rest) = rest.split_once('"')?;
        let (end, _) = rest.match_indices('"').find(|(at, _)| rest[at + 1..].starts_with(marks))?;
        unread = rest.get(end + marks.len() + 2..)?;
        Some((key, &rest[..end]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_is_pinned() {
        let labels = BTreeMap::from([("env".into(), "a \"b\"".into()), ("app".into(), "shop".into())]);
        assert_eq!(Protocol::Loki.path(&labels), r##"loki{app="shop",env=#"a "b""#}"##);
        assert_eq!(Protocol::Syslog.path(&BTreeMap::new()), "syslog");
        let protocols = ["otlp{a=\"b\"}", "push", "/var/log/syslog", "syslog.1"].map(Protocol::of_path);
        assert_eq!(protocols, [Some(Protocol::Otlp), Some(Protocol::Lines), None, None]);
    }

    #[test]
    fn labels_read_back_whatever_their_values() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut noise =
                || String::from_iter((0..5).filter_map(|_| "\"#,=}{é".chars().nth(random.usize(..9))));
            let labels = BTreeMap::from(["a", "b.c", "d"].map(|key| (key.to_owned(), noise())));
            let path = Protocol::Otlp.path(&labels);
            let found = labels_of(&path).map(|(key, value)| (key.to_owned(), value.to_owned()));
            assert_eq!(BTreeMap::from_iter(found), labels, "{path}");
        }
    }
}
