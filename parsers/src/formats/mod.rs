//! The built-in formats. Each is a module that defines a [`Format`], and a line in [`REGISTRY`].

pub(crate) mod access;
pub(crate) mod plain;

use std::sync::LazyLock;

use logweir_model::Boundary;

use crate::sink::Sink;

/// When two formats fit a file equally well, the earlier one wins.
pub(crate) static REGISTRY: &[&Format] = &[&access::FORMAT, &plain::FORMAT];

#[derive(Debug)]
pub(crate) struct Format {
    pub name: &'static str,
    pub boundary: Boundary,
    /// Takes an event without the blank space around it, and says whether it fits.
    pub parse: fn(&[u8], &mut Sink<'_>) -> bool,
    /// Whether an event that was parsed is a sign of this format.
    pub is_typical: fn(&[u8], &crate::Parsed) -> bool,
    /// A looser format that also reads this one's files, and gives way to it.
    pub refines: Option<&'static str>,
    pub tallied: &'static [&'static str],
    pub summed: &'static [&'static str],
    pub indexed: &'static [&'static str],
    /// Fields whose text is always in the event, with no letter or digit touching either end.
    pub verbatim: &'static [&'static str],
    /// Fields that hold several items, joined by commas.
    pub lists: &'static [&'static str],
}

impl Format {
    pub const BASE: Format = Format {
        name: "plain",
        boundary: Boundary::Line,
        parse: plain::parse,
        is_typical: |_, _| true,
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

/// The names that `--format` takes, `auto` first.
pub fn formats() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| ["auto"].into_iter().chain(REGISTRY.iter().map(|format| format.name)).collect());
    &NAMES
}
