//! Prints events.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use logweir_api::reading::Event;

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
    fn a_gap_notice_is_not_among_the_events() {
        assert_eq!(printed(r#""raw":"gap","gap":{"file":"/a","reason":"gone"}"#, false, false), b"");
    }
}
