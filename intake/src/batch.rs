//! Gathers events in envelopes, stream by stream.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use logweir_model::envelope::Fields;
use logweir_model::{Origin, Protocol};
use logweir_peer::Piece;

use crate::limits::{BATCH_BYTES_MAX, BATCH_EVENTS_MAX, EVENT_BYTES_MAX, FIELDS_BYTES_MAX, LABELS_BYTES_MAX};
use crate::{Error, Result};

const PIECE_BYTES_FULL: usize = 256 << 10;
/// About what a piece takes besides its text and its path.
const PIECE_BYTES: usize = 512;

/// The events that were left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refused {
    pub count: u64,
    pub first_cause: String,
}

pub struct Batch {
    format: &'static str,
    zone: String,
    pieces: Vec<Piece>,
    /// Each stream's latest piece.
    latest: HashMap<Origin, usize>,
    /// The stream that events are added to, and its latest piece.
    stream: (Origin, Option<usize>),
    bytes: usize,
    events: u64,
    pub refused: Option<Refused>,
}

impl Batch {
    /// `zone` is that of the times in bodies that have none.
    pub fn new(sender: &str, format: &'static str, zone: &str) -> Batch {
        Batch {
            format,
            zone: zone.into(),
            pieces: Vec::new(),
            latest: HashMap::new(),
            stream: (Origin { agent: sender.into(), path: String::new() }, None),
            bytes: 0,
            events: 0,
            refused: None,
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn events(&self) -> u64 {
        self.events
    }

    /// The next events are the sender's, with these labels.
    pub(crate) fn set_labels(&mut self, protocol: Protocol, labels: &BTreeMap<String, String>) -> Result<()> {
        let path = protocol.path(labels);
        if path.len() > LABELS_BYTES_MAX {
            return Err(Error::Invalid(format!(
                "a stream's labels take {} bytes, and may take {LABELS_BYTES_MAX}; send long values with each event",
                path.len()
            )));
        }
        self.set_stream(&self.stream.0.agent.clone(), &path);
        Ok(())
    }

    pub(crate) fn set_stream(&mut self, sender: &str, path: &str) {
        if (sender, path) != (&self.stream.0.agent, &self.stream.0.path) {
            let origin = Origin { agent: sender.into(), path: path.into() };
            self.stream = (origin.clone(), self.latest.get(&origin).copied());
        }
    }

    /// One line end at the end of `body` is not part of it.
    pub(crate) fn add(&mut self, time_us: Option<i64>, fields: &Fields, body: &[u8]) -> Result<()> {
        if fields.bytes() > FIELDS_BYTES_MAX {
            return Err(too_many_fields());
        }
        let mut rest = body.strip_suffix(b"\n").unwrap_or(body);
        let mut is_continued = false;
        loop {
            let some =
                rest.split_off(..cut_len(rest, EVENT_BYTES_MAX)).expect("it is no longer than the text");
            self.write(time_us, fields, some, is_continued);
            self.check_size()?;
            if rest.is_empty() {
                return Ok(());
            }
            is_continued = true;
        }
    }

    pub(crate) fn write(&mut self, time_us: Option<i64>, fields: &Fields, body: &[u8], is_continued: bool) {
        // Only a piece's first event can be flagged.
        let has_room = |&at: &usize| !is_continued && self.pieces[at].text.len() < PIECE_BYTES_FULL;
        let at = self.stream.1.filter(has_room).unwrap_or_else(|| self.start_piece(is_continued));
        let text = &mut self.pieces[at].text;
        let len = text.len();
        fields.write_event(time_us, body, text);
        self.bytes += text.len() - len;
        self.events += u64::from(!is_continued);
    }

    fn start_piece(&mut self, continued: bool) -> usize {
        let at = self.pieces.len();
        let origin = self.stream.0.clone();
        self.bytes += PIECE_BYTES + origin.path.len();
        self.latest.insert(origin.clone(), at);
        self.stream.1 = Some(at);
        let (format, zone) = (self.format.into(), self.zone.clone());
        self.pieces.push(Piece { origin, format, zone, continued, ..Piece::default() });
        at
    }

    /// Takes what became of one event. It fails only if the whole request must be refused.
    pub(crate) fn note(&mut self, outcome: Result<()>) -> Result<()> {
        let Err(Error::Invalid(first_cause)) = outcome else { return outcome };
        self.refused.get_or_insert(Refused { count: 0, first_cause }).count += 1;
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        let events = self.events + self.refused.as_ref().map_or(0, |refused| refused.count);
        match self.bytes <= BATCH_BYTES_MAX && events <= BATCH_EVENTS_MAX {
            true => Ok(()),
            false => Err(Error::TooLarge(format!(
                "a request may have {BATCH_EVENTS_MAX} events, and they may take {BATCH_BYTES_MAX} bytes with their \
                 fields and labels; send smaller batches"
            ))),
        }
    }

    /// The same events always give the same pieces, with the same ranges.
    pub fn into_pieces(mut self) -> Vec<Piece> {
        let mut offset = 0;
        for piece in &mut self.pieces {
            piece.from = offset;
            offset += piece.text.len() as u64;
            piece.to = offset;
        }
        self.pieces
    }
}

/// Of a time that is meant to be in nanoseconds. One that would be in January 1970, and is recent in seconds, milliseconds
/// or microseconds, is taken in those.
pub(crate) fn micros_of(nanos: u64) -> i64 {
    const RECENT_SECONDS: std::ops::Range<u64> = 1_500_000_000..4_000_000_000;
    let per_second = [1, 1000, 1_000_000].into_iter().find(|unit| RECENT_SECONDS.contains(&(nanos / unit)));
    per_second.map_or(nanos / 1000, |unit| nanos * (1_000_000 / unit)) as i64
}

pub(crate) fn too_many_fields() -> Error {
    Error::Invalid(format!(
        "an event's fields take over {FIELDS_BYTES_MAX} bytes; put long text into its body"
    ))
}

/// The length of as much of `text` as fits, without cutting a character in two.
pub(crate) fn cut_len(text: &[u8], len_max: usize) -> usize {
    let starts_char = |&len: &usize| text.get(len).is_none_or(|byte| byte & 0xc0 != 0x80);
    (len_max - 3..=len_max).rev().find(starts_char).unwrap_or(len_max).min(text.len())
}
