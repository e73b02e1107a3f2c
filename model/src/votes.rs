//! What `auto` has to remember about a young file. The `parsers` crate fills it in, and hourly files keep it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Origin, Stamp};

/// What a file's first lines have said about its format. Of their text it holds only the titles of columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Votes {
    /// The format is final, and the counts are forgotten.
    pub is_closed: bool,
    pub bytes: u32,
    /// Comments count for this, but not for `unindented`.
    pub has_unindented: bool,
    pub unindented: u32,
    /// The lines that open with a time or a level.
    pub messages: u32,
    /// By format.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formats: BTreeMap<String, FormatVotes>,
    /// By format, for those that have met their header.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, String>,
    /// The format of the stream's previous file, if that may be needed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub inherited: String,
}

impl Votes {
    pub fn closed() -> Votes {
        Votes { is_closed: true, ..Votes::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatVotes {
    pub weight: u32,
    /// The lines that had any weight.
    pub signs: u32,
    /// Whether one of them was unlike any line of a banner or a stack trace.
    pub has_record: bool,
}

/// Says that the first lines of a file were read in a provisional format, and which is theirs now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Correction {
    pub origin: Origin,
    /// The stamps from the file's first line up to the first that was read in `format`.
    pub stamps: std::ops::Range<Stamp>,
    /// It tells the file's lines from those of another file of the stream.
    pub was: String,
    pub format: String,
}
