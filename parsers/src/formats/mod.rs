//! The built-in formats. To add one:
//!
//! 1. Define a [`Format`]. If a regular expression can read it, that is a few lines, as in `runtimes.rs`. Otherwise write
//!    a module such as `logfmt.rs`, whose `parse` gives fields to a `FieldSink`.
//! 2. Give it a line in [`REGISTRY`], which makes `--format` take it and `auto` try it.
//! 3. Put a sample and its right answers into `parsers/tests/fixtures`. A test fails until they are there.
//! 4. Describe it in `docs/formats.md`, and run `web/generate`, which gives the page its name.

pub(crate) mod access;
mod application;
mod auditd;
pub(crate) mod container;
mod exim;
mod json;
mod lines;
mod logfmt;
mod mail;
mod mail_yaml;
mod mysql;
pub(crate) mod plain;
mod postgres;
mod proxies;
mod runtimes;
pub(crate) mod sent;
mod sshd;
mod syslog;
pub(crate) mod table;
mod web_error;

use std::sync::LazyLock;

use logweir_model::Boundary;

use crate::Parsed;
use crate::sink::FieldSink;

/// When two formats fit a file equally well, the earlier one wins.
pub(crate) static REGISTRY: &[&Format] = &[
    &plain::FORMAT,
    &access::FORMAT,
    &web_error::FORMAT,
    &syslog::FORMAT,
    &mail::FORMAT,
    &mail_yaml::FORMAT,
    &exim::FORMAT,
    &json::FORMAT,
    &json::INDENTED,
    &logfmt::FORMAT,
    &auditd::FORMAT,
    &proxies::HAPROXY,
    &proxies::ENVOY,
    &proxies::TRAEFIK,
    &proxies::ALB,
    &table::W3C,
    &postgres::FORMAT,
    &postgres::CSV,
    &mysql::ERRORS,
    &mysql::SLOW,
    &runtimes::REDIS,
    &table::CSV,
    &runtimes::MONOLOG,
    &runtimes::PHP,
    &runtimes::DOTNET,
    &runtimes::NESTJS,
    &runtimes::RUBY,
    &application::PYTHON,
    &application::JAVA,
    &runtimes::PM2,
    &runtimes::GO,
    &container::FORMAT,
];

/// The weight of an event that few other formats would read.
pub(crate) const STRONG: usize = 4;
/// The weight of an event that fits only loosely.
pub(crate) const WEAK: usize = 2;

/// Where a format's fields get their names. That decides which names a query looks for in its events' text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Keys {
    /// From the events themselves, or they have no message. No name is looked for.
    Named,
    /// The format gives these, and any other is looked for. Ids that only some headings have, such as `request_id`, are
    /// not listed, since more programs write them in the message.
    Fixed(&'static [&'static str]),
    /// The same, but some events name further keys themselves, and may escape their values.
    Open(&'static [&'static str]),
}

#[derive(Debug)]
pub(crate) struct Format {
    pub name: &'static str,
    pub keys: Keys,
    pub boundary: Boundary,
    /// Takes an event without the blank space around it, and says whether it fits.
    pub parse: fn(&[u8], &mut FieldSink<'_>) -> bool,
    /// How strong a sign of this format a line is that it parsed; zero if none.
    pub weight: fn(&[u8], &Parsed) -> usize,
    /// The same for a line that need not parse, since it is only a part of an event.
    pub sign: fn(&[u8]) -> usize,
    /// A looser format that also reads this one's files, and gives way to it.
    pub refines: Option<&'static str>,
    /// Fields of few values. The store counts events by them, so that such statistics need no reading.
    pub tallied: &'static [&'static str],
    /// Numbers that are summed beside those counts.
    pub summed: &'static [&'static str],
    /// Fields of many values that people look up, such as ids. The store keeps an index of them.
    pub indexed: &'static [&'static str],
    /// Fields whose text is always in the event, with no letter or digit touching either end.
    pub verbatim: &'static [&'static str],
    /// Fields that hold several items, joined by commas.
    pub lists: &'static [&'static str],
}

impl Format {
    pub const BASE: Format = Format {
        name: "plain",
        keys: Keys::Fixed(&["level", "message"]),
        boundary: Boundary::Line,
        parse: plain::parse,
        weight: |_, _| STRONG,
        sign: |_| 0,
        refines: None,
        tallied: &[],
        summed: &[],
        indexed: &[],
        verbatim: &[],
        lists: &[],
    };

    pub fn named(name: &str) -> Option<&'static Format> {
        REGISTRY.iter().copied().find(|format| format.name == name)
    }
}

/// 1 if the line has the field, for working out a weight.
fn has(line: &[u8], parsed: &Parsed, field: &str) -> usize {
    parsed.get(line, field).is_some().into()
}

/// A detected format's name, and the columns that its file's header gave it.
pub(crate) fn split_columns(detected: &str) -> (&str, &str) {
    detected.split_once(':').unwrap_or((detected, ""))
}

/// A detected format's name, without any columns.
pub fn format_name(detected: &str) -> &str {
    split_columns(detected).0
}

/// The names that `--format` takes, `auto` first.
pub fn formats() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| ["auto"].into_iter().chain(REGISTRY.iter().map(|format| format.name)).collect());
    &NAMES
}
