//! `logweir parse`: a file is cut into frames and events as an agent and the ingester would cut it.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use logweir_model::{
    Decoder, FRAME_SOURCE_BYTES_MAX, Flags, Flush, FormatOptions, Splitter, TextEvent, now_ms, readable,
    visible_text,
};
use logweir_parsers::{Clock, Detection, Parsed, Parser, Wanted, unknown_zone_warning};
use serde::Serialize;
use serde_json::{Map, Value};

use super::settings::FormatFlags;
use crate::input;
use crate::output::Output;
use crate::output::to_map;
use crate::reading::local_zone;

#[derive(Debug, Args)]
pub struct Parse {
    /// A plain or gzip file, or - for standard input
    file: PathBuf,
    /// Accepted for uniformity: the output is always JSON
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    format: FormatFlags,
}

#[derive(Serialize)]
struct Event<'a> {
    /// None if the event has no time of its own. Once collected, it would have that of its arrival.
    time: Option<String>,
    raw: &'a str,
    fields: Map<String, Value>,
    format: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unparsed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    continued: bool,
    #[serde(skip)]
    unknown_zone: Option<&'static str>,
    #[serde(skip)]
    has_pattern_match: bool,
}

impl Parse {
    pub(super) fn run(self, out: &mut Output) -> Result<()> {
        let options: FormatOptions = serde_json::from_value(to_map(&self.format).into())?;
        logweir_parsers::check(&options)?;
        let file = input::open(&self.file)?;
        let zone = local_zone();
        let mut events = 0_u64;
        let mut unparsed = 0_u64;
        let mut timeless = 0_u64;
        let mut unknown_zone = None;
        let mut has_pattern_match = false;
        let print = |event: Event| {
            events += 1;
            unparsed += u64::from(event.unparsed);
            // A header has no fields, and needs no time.
            timeless +=
                u64::from((event.has_pattern_match || !event.fields.is_empty()) && event.time.is_none());
            has_pattern_match |= event.has_pattern_match;
            unknown_zone = unknown_zone.or(event.unknown_zone);
            out.json_line(&serde_json::to_string(&event)?)
        };
        input::decompressed(file)
            .and_then(|source| parse(source, &options, &zone, print))
            .with_context(|| format!("cannot parse {}", self.file.display()))?;
        if let Some(name) = unknown_zone {
            out.notice(format_args!("warning: {}", unknown_zone_warning(name)))?;
        }
        if options.pattern.is_some() && !has_pattern_match && unparsed < events {
            out.notice("the pattern matches no event's message, so it adds no fields")?;
        }
        if unparsed > 0 {
            out.notice(format_args!(
                "{unparsed} of {events} events do not fit the format; they would be kept as text"
            ))?;
        }
        if timeless > 0 {
            out.notice(format_args!(
                "{timeless} of {events} events have no time that can be read, and would get that of their arrival; \
                 if their dates are unusual, or ambiguous like 01/02/2024, give --time-format"
            ))?;
        }
        Ok(())
    }
}

fn parse(
    mut source: impl Read,
    options: &FormatOptions,
    zone: &str,
    mut each: impl FnMut(Event) -> Result<()>,
) -> Result<()> {
    let mut fill = |buffer: &mut Vec<u8>| {
        (&mut source).take((FRAME_SOURCE_BYTES_MAX - buffer.len()) as u64).read_to_end(buffer)
    };
    let mut buffer = Vec::new();
    fill(&mut buffer)?;
    let decoder = Decoder::new(options.encoding.as_deref(), &buffer)?;
    let mut clock = Clock::default();
    let mut parsed = Parsed::default();
    let wanted = Wanted::all();
    let mut detection = Detection::default();
    let mut open = Vec::new();
    let mut was_cut = false;
    let mut parser = Parser::new(options, "", zone)?;
    while !buffer.is_empty() {
        // A full buffer is cut as ever, so flushing only affects the end of the file.
        let sample = decoder.cut(&buffer, &Splitter::default(), Flush::All);
        let was = detection.format.clone();
        detection.add_start(options, &sample.text);
        if detection.format != was {
            parser = Parser::new(options, &detection.format, zone)?;
        }
        let frame = decoder.cut(&buffer, parser.splitter(), Flush::All);
        parser.look_ahead(&frame.text, &mut clock);
        let continuation = parser.continuation(&open, &frame.text, was_cut, now_ms());
        for TextEvent { line, bytes } in parser.splitter().events(&frame.text) {
            let event = &*bytes;
            if visible_text(event).trim_ascii().is_empty() {
                continue;
            }
            let rest = continuation.rest_at(line);
            let flags = rest.map_or(Flags::default(), |rest| Flags::rest(rest.level));
            parser.parse_flagged(event, flags, &wanted, &mut clock, &mut parsed);
            let time_us = rest.map_or(parsed.time_us(), |rest| rest.time_us);
            each(Event {
                time: time_us
                    .map(jiff::Timestamp::from_microsecond)
                    .transpose()?
                    .map(|time| time.to_string()),
                raw: &readable(visible_text(event), event),
                fields: parsed.to_json(event),
                format: parser.format(),
                unparsed: !parsed.is_parsed(),
                continued: rest.is_some() || (line == 0 && continuation.continued),
                unknown_zone: parsed.unknown_zone(),
                has_pattern_match: parsed.has_pattern_match(),
            })?;
        }
        open = continuation.open;
        was_cut = frame.unfinished;
        let taken = frame.len;
        buffer.drain(..taken);
        fill(&mut buffer)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(bytes: &[u8], options: &FormatOptions) -> Vec<Value> {
        let mut events = Vec::new();
        let keep =
            |event: Event| serde_json::to_value(event).map(|event| events.push(event)).map_err(Into::into);
        parse(bytes, options, "UTC", keep).unwrap();
        events
    }

    #[test]
    fn a_file_gives_the_same_events_however_it_was_saved() {
        let line = r#"192.0.2.1 - - [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 5"#;
        let clean = events(format!("{line}\n{line}\n").as_bytes(), &FormatOptions::default());
        assert_eq!((clean.len(), &clean[1]["time"]), (2, &"2000-10-10T20:55:36Z".into()));
        let untidy = format!("\u{feff}{line}\r\n\r\n{line}");
        for bytes in [untidy.clone().into_bytes(), untidy.encode_utf16().flat_map(u16::to_le_bytes).collect()]
        {
            assert_eq!(events(&bytes, &FormatOptions::default()), clean);
        }
    }

    #[test]
    fn events_of_several_lines_stay_whole_across_frames() {
        let event = format!("start\n{}", " more ".repeat(100));
        let count = 2 * FRAME_SOURCE_BYTES_MAX / event.len();
        let options = FormatOptions { multiline_start: Some("^start".into()), ..FormatOptions::default() };
        let events = events(format!("{event}\n").repeat(count).as_bytes(), &options);
        assert_eq!(events.len(), count);
        assert!(events.iter().all(|found| found["raw"] == event));
    }

    #[test]
    fn a_trace_too_long_for_a_frame_goes_on_with_its_time_and_level() {
        let frames = "\tat a.B.c(B.java:1)\n".repeat(FRAME_SOURCE_BYTES_MAX / 8);
        let text = format!("2024-01-02 03:04:05 WARN [main] a.B - failed\n{frames}");
        let events = events(
            text.as_bytes(),
            &FormatOptions { format: Some("java".into()), ..FormatOptions::default() },
        );
        assert_eq!(
            Vec::from_iter(events.iter().map(|event| event["continued"] == true)),
            [false, true, true]
        );
        assert!(
            events
                .iter()
                .all(|event| event["time"] == "2024-01-02T03:04:05Z" && event["fields"]["level"] == "warn")
        );
    }

    #[test]
    fn a_line_too_long_for_a_frame_goes_on_in_a_flagged_event() {
        let text = "x".repeat(FRAME_SOURCE_BYTES_MAX + 1) + "\nnext\n";
        let flags: Vec<bool> = events(text.as_bytes(), &FormatOptions::default())
            .iter()
            .map(|event| event["continued"] == true)
            .collect();
        assert_eq!(flags, [false, true, false]);
    }
}
