//! Prints events.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;

use super::answer::Line;
use crate::output::{Output, inert};

const DIM: &str = "\x1b[2m";
const PLAIN: &str = "\x1b[0m";

#[derive(Debug, Default, Args)]
pub struct EventStyle {
    /// Put the agent and the path in front of each event
    #[arg(long)]
    origin: bool,
}

impl EventStyle {
    /// Prints `line` if it is an event.
    pub fn print(&self, line: &Line, out: &mut Output) -> Result<()> {
        if line.cursor.is_empty() {
            return Ok(());
        }
        if out.json {
            return out.json_line(line.json);
        }
        if line.gap.is_some() {
            return out.notice(format_args!("{}: {}", inert(&line.agent), inert(&line.raw)));
        }
        let dim = line.context && out.terminal && std::env::var_os("NO_COLOR").is_none();
        if dim {
            out.trusted(DIM)?;
        }
        if self.origin {
            out.trusted(format!("{} {} ", inert(&line.agent), inert(&line.path)))?;
        }
        match line.raw_base64 {
            Some(exact) => {
                out.bytes(&BASE64_STANDARD.decode(exact).context("the server sent bad base64")?)?
            }
            None => out.bytes(line.raw.as_bytes())?,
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
        let json = format!(r#"{{"cursor":"c","agent":"web1","path":"/a\n",{keys}}}"#);
        captured(terminal, |out| {
            EventStyle { origin }.print(&serde_json::from_str(&json).unwrap(), out).unwrap()
        })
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
        assert_eq!(printed(r#""raw":"gap","gap":{}"#, false, false), b"");
    }
}
