//! When text is cut after any line, a rest is flagged exactly where the whole text has one event across the cut.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{MULTILINE_START, choose, log_text};
use logweir_model::{BreakPoint, FormatOptions, visible_text};
use logweir_parsers::Parser;

const ARRIVAL_MS: u64 = 1_718_452_800_000;

static PARSERS: LazyLock<Vec<Parser>> = LazyLock::new(|| {
    let own_rule =
        FormatOptions { multiline_start: Some(MULTILINE_START.into()), ..FormatOptions::default() };
    let built_in = ["java", "syslog", "mail-yaml", "json", "access", "container", "postgres", "mysql-slow"]
        .map(|format| Parser::new(&FormatOptions::default(), format, "UTC").unwrap());
    built_in.into_iter().chain(Parser::new(&own_rule, "plain", "UTC")).collect()
});

fuzz_target!(|input: &[u8]| {
    let [format, cut, input @ ..] = input else { return };
    let parser = choose(&PARSERS, *format);
    let text = log_text(input);
    parser.drop_fields(&text, &["message".into()]);

    // A cut inside a line.
    let (first, second) = text.split_at(usize::from(*cut).min(text.len()));
    let open = parser.continuation(&[], first, false, ARRIVAL_MS).open;
    parser.continuation(&open, second, true, ARRIVAL_MS);

    let lines: Vec<&[u8]> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let first_lines = usize::from(*cut) % lines.len().max(1);
    let (first, second) = text.split_at(lines[..first_lines].concat().len());
    let is_blank = |line: &&[u8]| visible_text(line).trim_ascii().is_empty();
    let Some(line) = lines[first_lines..].iter().position(|line| !is_blank(line)) else { return };
    let open = parser.continuation(&[], first, false, ARRIVAL_MS).open;
    let is_flagged = parser.continuation(&open, second, false, ARRIVAL_MS).rest_at(line as u32).is_some();
    let starts_event =
        parser.splitter().events(&text).iter().any(|event| event.line as usize == first_lines + line);

    // What a divider belongs to depends on the lines after it, and a line that is no piece ends a partial one.
    // A trace in a container waits longer for other streams across a cut than within a frame.
    let has_divider = parser.format() == "mail-yaml" && text.windows(3).any(|bytes| bytes == b"---");
    let has_partial =
        open.iter().any(|open| matches!(open.at, BreakPoint::Partial(_) | BreakPoint::AfterOutput(..)));
    if !has_divider && !has_partial {
        assert!(!(is_flagged && starts_event), "a new event is flagged");
    }
    // An event that does not parse leaves nothing open.
    if !has_divider && open.iter().any(|open| matches!(open.at, BreakPoint::AfterLine(_))) {
        assert!(is_flagged || starts_event || has_partial, "a rest is not flagged");
    }
});
