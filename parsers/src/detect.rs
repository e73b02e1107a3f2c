//! Tells a file's format from its first lines.
//!
//! Each line votes by itself for the formats that it fits. So the outcome depends on the file's lines alone, and not on
//! how they were cut into frames, and all that must be kept between frames is a few counts.

use std::cmp::Reverse;
use std::sync::LazyLock;

use logweir_model::trace::opens_message;
use logweir_model::{Boundary, FormatOptions, FormatVotes, Votes};

use crate::formats::table::{self, csv_header, w3c_with_headers};
use crate::formats::{Format, REGISTRY, STRONG, format_name, split_columns};
use crate::text::trimmed;
use crate::{Clock, Parsed, Parser};

/// The vote is closed by this many lines that are not blank, indented or comments, or by this many bytes.
const LINES_FULL: u32 = 200;
const BYTES_FULL: u32 = 64 << 10;
/// A format needs one event in this many.
const EVENTS_PER_SIGN_MAX: u32 = 3;
/// One dated line must not turn a page of plain text into one event.
const UNINDENTED_LINES_PER_SIGN_MAX: u32 = 8;
/// A format that has read every line leads the vote once there are this many.
const LEADING_LINES_MIN: u32 = 3;
/// The header of CSV is among this many first lines.
const HEADER_LINES_MAX: u32 = 5;

static PARSERS: LazyLock<Vec<Parser>> =
    LazyLock::new(|| REGISTRY.iter().map(|format| default_parser(format.name)).collect());

/// The format of one file, as far as the file has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detection {
    /// A format's name, and after a colon the columns that a header gave it. It is provisional until the vote is closed.
    pub format: String,
    pub votes: Votes,
}

/// The format of a file that starts with `text`.
pub fn detect(options: &FormatOptions, text: &[u8]) -> String {
    let mut detection = Detection::default();
    detection.add_start(options, text);
    detection.format
}

/// Whether a log's files are read by what [`Detection`] finds.
pub fn needs_detection(options: &FormatOptions) -> bool {
    match options.format.as_deref() {
        None | Some("auto") => {
            options.pattern.as_deref().is_none_or(str::is_empty) && options.log_format.is_none()
        }
        Some(name) => name == table::CSV.name || name == table::W3C.name,
    }
}

/// Whether events that were read as `was` need no new reading when their file turns out to be `now`.
pub fn reads_alike(was: &str, now: &str) -> bool {
    let names = [was, now].map(format_name);
    let is_later_layout = names == [table::W3C.name; 2] && !split_columns(was).1.is_empty();
    was == now || is_later_layout || names.iter().all(|name| ["java", "python"].contains(name))
}

impl Detection {
    /// Takes the file's next lines.
    pub fn add(&mut self, options: &FormatOptions, text: &[u8]) {
        let mut later = text;
        if !self.votes.is_closed {
            later = count_votes(&mut self.votes, text);
            self.format = choose(&self.votes, options);
            if self.votes.is_closed {
                self.votes = Votes::closed();
            }
        }
        if let ("w3c", columns) = split_columns(&self.format) {
            self.format = with_columns("w3c", &w3c_with_headers(columns, later));
        }
    }

    /// Takes text that holds all of the file's first lines, and closes the vote. Later calls may overlap with it.
    pub fn add_start(&mut self, options: &FormatOptions, text: &[u8]) {
        self.add(options, text);
        self.votes = Votes::closed();
    }

    /// Whether all the lines so far may be a banner, or the rest of an event of the stream's previous file.
    pub fn is_unsure(&self) -> bool {
        is_unsure(&self.votes)
    }

    /// Gives the file the format of its stream's previous file, for as long as it is unsure.
    pub fn inherit(&mut self, options: &FormatOptions, format: &str) {
        if self.is_unsure() && format != "plain" {
            self.votes.inherited = format.into();
            self.format = choose(&self.votes, options);
        }
    }
}

fn with_columns(name: &str, columns: &str) -> String {
    if columns.is_empty() { name.into() } else { format!("{name}:{columns}") }
}

fn default_parser(format: &str) -> Parser {
    Parser::new(&FormatOptions::default(), format, "").expect("the default options are valid")
}

/// A format's name with the columns that the file has given it.
fn spelled(votes: &Votes, name: &str) -> String {
    with_columns(name, votes.columns.get(name).map_or("", String::as_str))
}

/// Returns the text that came too late to vote.
fn count_votes<'a>(votes: &mut Votes, mut text: &'a [u8]) -> &'a [u8] {
    let table_parsers = |votes: &Votes| {
        Vec::from_iter(votes.columns.keys().map(|name| default_parser(&spelled(votes, name))))
    };
    let mut tables = table_parsers(votes);
    let mut parsed = Parsed::default();
    while !votes.is_closed
        && let Some(whole) = text.split_inclusive(|byte| *byte == b'\n').next()
    {
        text = &text[whole.len()..];
        let line = trimmed(whole);
        let is_comment = line.starts_with(b"#");
        // The keys of a YAML document may all be indented.
        let line = if matches!(line, b"---" | b"...") { b"" } else { line };
        // An indented line is a part of some event, and says nothing about its format, unless all lines are indented.
        let is_indented = whole[0].is_ascii_whitespace();
        if !line.is_empty() && is_indented && !votes.has_unindented {
            PARSERS.iter().for_each(|parser| _ = vote(votes, parser, line, &mut parsed));
        } else if !line.is_empty() && !is_indented {
            if !std::mem::replace(&mut votes.has_unindented, true) {
                votes.formats.clear();
            }
            if note_header(votes, whole) {
                tables = table_parsers(votes);
            }
            vote_on_unindented(votes, &tables, line, &mut parsed);
            votes.unindented += u32::from(!is_comment);
            votes.messages += u32::from(opens_message(line));
        }
        votes.bytes += line.len() as u32;
        votes.is_closed = votes.unindented >= LINES_FULL || votes.bytes >= BYTES_FULL;
    }
    text
}

/// Says whether `line` has named some columns.
fn note_header(votes: &mut Votes, line: &[u8]) -> bool {
    let (format, columns) = if trimmed(line).starts_with(b"#Fields:") {
        (
            &table::W3C,
            Some(w3c_with_headers(votes.columns.get(table::W3C.name).map_or("", String::as_str), line)),
        )
    } else {
        let may_be_header =
            votes.unindented < HEADER_LINES_MAX && !votes.columns.contains_key(table::CSV.name);
        (&table::CSV, may_be_header.then(|| csv_header(trimmed(line))).flatten())
    };
    let columns = columns.filter(|columns| !columns.is_empty());
    columns.map(|columns| votes.columns.insert(format.name.into(), columns)).is_some()
}

/// Trying every format takes as long as storing ten lines. So if the leader reads this line too, it is tried only by those
/// that have a vote already or that refine the leader.
fn vote_on_unindented(votes: &mut Votes, tables: &[Parser], line: &[u8], parsed: &mut Parsed) {
    let is_leading = |(format, count): &(&Format, &FormatVotes)| {
        votes.unindented >= LEADING_LINES_MIN
            && format.boundary == Boundary::Line
            && count.has_record
            && count.weight >= votes.unindented * STRONG as u32
    };
    let leader = winner(votes).filter(is_leading);
    let leader =
        leader.and_then(|(format, _)| PARSERS.iter().find(|parser| std::ptr::eq(parser.built_in(), format)));
    let is_led = leader.is_some_and(|leader| vote(votes, leader, line, parsed) >= STRONG);
    let leader = leader.map(Parser::built_in);
    let has_rivals = votes.formats.len() > 1;
    for parser in PARSERS.iter().chain(tables) {
        let format = parser.built_in();
        let may_vote = match leader {
            Some(leader) if std::ptr::eq(leader, format) => false,
            Some(leader) if is_led => {
                format.refines == Some(leader.name) || (has_rivals && votes.formats.contains_key(format.name))
            }
            _ => true,
        };
        if may_vote {
            vote(votes, parser, line, parsed);
        }
    }
}

/// Gives the weight of the vote.
fn vote(votes: &mut Votes, parser: &Parser, line: &[u8], parsed: &mut Parsed) -> usize {
    // Detection must not depend on the day on which it runs.
    let mut clock = Clock::default();
    clock.set_reference(u64::from(u32::MAX) * 1000);
    parser.parse(line, &mut clock, parsed);
    let format = parser.built_in();
    let weight = (format.sign)(line).max(if parsed.is_parsed() { (format.weight)(line, parsed) } else { 0 });
    if weight > 0 {
        let count = votes.formats.entry(format.name.into()).or_default();
        count.weight += weight as u32;
        count.signs += 1;
        count.has_record |= parsed.time_us().is_some() || parsed.level().is_some() || line.starts_with(b"{");
    }
    weight
}

fn is_unsure(votes: &Votes) -> bool {
    !(votes.is_closed || votes.has_unindented && winner(votes).is_some_and(|(_, count)| count.has_record))
}

fn choose(votes: &Votes, options: &FormatOptions) -> String {
    let inherited = &votes.inherited;
    let named = options.format.as_deref().filter(|name| *name != "auto" && needs_detection(options));
    match named {
        Some(name) if !votes.columns.contains_key(name) && format_name(inherited) == name => {
            inherited.clone()
        }
        Some(name) => spelled(votes, name),
        None if !inherited.is_empty() && is_unsure(votes) => inherited.clone(),
        None => winner(votes).map_or("plain".into(), |(format, _)| spelled(votes, format.name)),
    }
}

fn winner(votes: &Votes) -> Option<(&'static Format, &FormatVotes)> {
    let counted = votes.formats.iter().filter_map(|(name, count)| {
        let rank = REGISTRY.iter().position(|format| format.name == name)?;
        is_enough(votes, REGISTRY[rank], count).then_some((rank, count))
    });
    let best = counted.clone().max_by_key(|&(rank, count)| (count.weight, Reverse(rank)))?;
    let finer = counted.filter(|&(rank, _)| REGISTRY[rank].refines == Some(REGISTRY[best.0].name));
    let (rank, count) = finer.min_by_key(|&(rank, _)| rank).unwrap_or(best);
    Some((REGISTRY[rank], count))
}

fn is_enough(votes: &Votes, format: &Format, count: &FormatVotes) -> bool {
    let signs = count.signs;
    match format.boundary {
        // Some lines of any prose have as many commas as the first.
        Boundary::Csv if !count.has_record && format.name == table::CSV.name => {
            signs * 3 >= votes.unindented.saturating_sub(1) * 2
        }
        Boundary::Line | Boundary::Indented | Boundary::Container => {
            signs * EVENTS_PER_SIGN_MAX >= votes.unindented
        }
        Boundary::Dated | Boundary::Trace | Boundary::Yaml | Boundary::Csv | Boundary::SlowQuery => {
            signs * EVENTS_PER_SIGN_MAX >= votes.messages
                && signs * UNINDENTED_LINES_PER_SIGN_MAX >= votes.unindented
        }
    }
}
