//! Prints events.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use logweir_api::FieldValue;
use logweir_api::reading::Event;
use logweir_model::{JOURNAL_PATH, Protocol};

use super::answer;
use crate::output::{Output, inert};

const DIM: &str = "\x1b[2m";
const PLAIN: &str = "\x1b[0m";

#[derive(Debug, Default, Args)]
pub struct EventStyle {
    /// Put the agent and the path in front of each event
    #[arg(long)]
    pub origin: bool,
}

pub fn print_gap(notice: &Event<'_>, out: &mut Output) -> Result<()> {
    out.notice(format_args!("{}: {}", inert(&notice.agent), inert(&notice.raw)))
}

/// For an event whose time and level came beside its text, and would otherwise not be seen.
fn heading(event: &Event<'_>) -> Option<String> {
    let is_bare = matches!(
        Protocol::of_path(&event.path),
        Some(Protocol::Otlp | Protocol::Loki | Protocol::Elasticsearch)
    );
    let text = |name| match event.fields.get(name) {
        Some(FieldValue::Text(text)) => Some(text),
        _ => None,
    };
    let is_journal = event.path == JOURNAL_PATH;
    (is_bare || is_journal).then(|| {
        let time = event.time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %T%.3f").to_string();
        let writer = text("program").or(text("unit")).filter(|_| is_journal).map(|name| format!("{name}: "));
        format!("{time} {:5} {}", text("level").map_or("", |level| level), writer.unwrap_or_default())
    })
}

impl EventStyle {
    /// Prints the event that a line of an answer holds, and gives it.
    pub fn print<'a>(&self, json: &'a str, out: &mut Output) -> Result<Event<'a>> {
        let event = answer::parse(json)?;
        if out.json { out.json_line(json) } else { self.print_text(&event, out) }.map(|()| event)
    }

    fn print_text(&self, event: &Event<'_>, out: &mut Output) -> Result<()> {
        if event.gap.is_some() {
            return print_gap(event, out);
        }
        let dim = event.context && out.terminal && std::env::var_os("NO_COLOR").is_none();
        if dim {
            out.trusted(DIM)?;
        }
        if self.origin {
            out.trusted(format!("{} {} ", inert(&event.agent), inert(&event.path)))?;
        }
        if let Some(heading) = heading(event).filter(|_| out.terminal) {
            out.trusted(inert(&heading).as_bytes())?;
        }
        match &event.raw_base64 {
            Some(exact) => {
                out.bytes(&BASE64_STANDARD.decode(exact).context("the server sent bad base64")?)?
            }
            None => out.bytes(event.raw.as_bytes())?,
        }
        if dim {
            out.trusted(PLAIN)?;
        }
        out.trusted("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::captured;

    fn printed(keys: &str, terminal: bool, origin: bool) -> Vec<u8> {
        let place =
            r#""log":"a","position":"0000002aff000001-17-7","time":"2020-01-02T03:04:05Z","cursor":"c""#;
        let json = format!(r#"{{{place},"agent":"web1","path":"/a\n","fields":{{}},{keys}}}"#);
        captured(terminal, |out| drop(EventStyle { origin }.print(&json, out).unwrap()))
    }

    #[test]
    fn a_pipe_gets_exact_bytes_and_a_terminal_gets_text() {
        assert_eq!(printed(r#""raw":"\u001b[2J""#, false, false), b"\x1b[2J\n");
        assert_eq!(printed(r#""raw":"\u001b[2J""#, true, false), b"\\x1b[2J\n");
        assert_eq!(printed(r#""raw":"?","raw_base64":"/w==""#, false, false), b"\xff\n");
        assert_eq!(printed(r#""raw":"""#, false, false), b"\n");
        assert_eq!(printed(r#""raw":"x""#, false, true), b"web1 /a\\x0a x\n");
    }

    #[test]
    fn a_terminal_shows_the_time_and_the_writer_of_a_journals_entry() {
        let json = r#"{"log":"a","position":"0000002aff000001-17-7","time":"2020-01-02T03:04:05Z","cursor":"c",
            "agent":"web1","path":"journal","fields":{"level":"warn","unit":"\u001b"},"raw":"x"}"#;
        let printed =
            |terminal| captured(terminal, |out| drop(EventStyle::default().print(json, out).unwrap()));
        assert!(
            printed(true).starts_with(b"2020-01-0") && printed(true).ends_with(b":05.000 warn  \\x1b: x\n")
        );
        assert_eq!(printed(false), b"x\n");
    }

    #[test]
    fn a_gap_notice_is_not_among_the_events() {
        assert_eq!(printed(r#""raw":"gap","gap":{"file":"/a","reason":"gone"}"#, false, false), b"");
    }
}
