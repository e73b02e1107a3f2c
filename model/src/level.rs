//! Severity, on one scale for all formats.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
    Fatal,
}

impl Level {
    pub const ALL: [Level; 6] =
        [Level::Trace, Level::Debug, Level::Info, Level::Warn, Level::Error, Level::Fatal];

    /// Reads a level's name in any case and any common spelling: `WARNING`, `SEVERE`, `crit`, `debug2`.
    pub fn parse(text: &[u8]) -> Option<Level> {
        let text = match text {
            [name @ .., b'1'..=b'9'] if name.len() == 5 => name,
            _ => text,
        };
        let mut lower = [0; 13];
        let lower = lower.get_mut(..text.len())?;
        lower.iter_mut().zip(text).for_each(|(to, from)| *to = from.to_ascii_lowercase());
        Some(match &*lower {
            b"trace" | b"trc" | b"finest" | b"finer" | b"verbose" | b"vrb" => Level::Trace,
            b"debug" | b"dbg" | b"dbug" | b"fine" => Level::Debug,
            b"info" | b"inf" | b"information" | b"informational" | b"notice" | b"config" | b"audit"
            | b"success" => Level::Info,
            b"warn" | b"warning" | b"wrn" => Level::Warn,
            b"error" | b"err" | b"eror" | b"severe" => Level::Error,
            b"fatal" | b"ftl" | b"crit" | b"critical" | b"alert" | b"emerg" | b"emergency" | b"panic"
            | b"dpanic" => Level::Fatal,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Level::Trace => "trace",
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
            Level::Fatal => "fatal",
        }
    }

    /// Reads a name, a single letter, syslog's 0 to 7, or Bunyan's and Pino's 10 to 60: for text that is
    /// known to be a level.
    pub fn of_value(text: &[u8]) -> Option<Level> {
        match *text {
            [digit @ b'0'..=b'7'] => Some(Level::of_syslog(digit - b'0')),
            [tens @ b'1'..=b'6', b'0'..=b'9'] => Some(Level::ALL[usize::from(tens - b'1')]),
            [letter] => {
                let initial = |level: &Level| level.name().as_bytes()[0] == letter.to_ascii_lowercase();
                Level::ALL.into_iter().find(initial)
            }
            _ => Level::parse(text),
        }
    }

    pub fn of_syslog(severity: u8) -> Level {
        match severity {
            0..=2 => Level::Fatal,
            3 => Level::Error,
            4 => Level::Warn,
            5 | 6 => Level::Info,
            _ => Level::Debug,
        }
    }
}
