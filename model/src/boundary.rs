//! Where an event starts. The agent cuts frames by these rules and the ingester cuts events by them.

use std::str::FromStr;

use crate::Invalid;

/// A built-in rule. Its name travels to agents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    /// Every line is an event.
    #[default]
    Line,
}

impl Boundary {
    pub fn name(self) -> &'static str {
        match self {
            Boundary::Line => "line",
        }
    }
}

impl FromStr for Boundary {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Boundary, Invalid> {
        match name {
            "line" => Ok(Boundary::Line),
            _ => Err(Invalid(format!("unknown event boundary {name:?}; upgrade this program"))),
        }
    }
}

/// Finds the ends of events.
#[derive(Clone, Debug, Default)]
pub struct Splitter {}

impl Splitter {
    /// `multiline_start`, if given, overrides `boundary`.
    pub fn new(_boundary: Boundary, _multiline_start: Option<&str>) -> Result<Splitter, Invalid> {
        Ok(Splitter {})
    }

    /// For a file whose format is not known yet: cuts where no built-in rule is likely to be inside an event.
    pub fn cautious() -> Splitter {
        Splitter {}
    }

    /// The length of the first event of non-empty `text`, which ends where an event ends. Never zero.
    #[inline]
    pub fn first_event_len(&self, text: &[u8]) -> usize {
        memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1)
    }

    /// The length of the longest prefix of `text` that holds only events to which later bytes cannot add.
    /// It looks at the end of `text` only.
    pub fn complete_len(&self, text: &[u8]) -> usize {
        memchr::memrchr(b'\n', text).map_or(0, |end| end + 1)
    }
}
