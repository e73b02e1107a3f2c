//! A frame, as the cutter sees it.

use std::borrow::Cow;

use logweir_model::{Event, Flags, Gap, Origin, Rest, Source, Stamp};
use logweir_spool::format::Kind;
use logweir_spool::{HourFile, Item};

/// Whole events of one source that arrived together.
#[derive(Clone, Debug)]
pub struct Text<'a> {
    pub source: Source,
    /// Of the first line.
    pub stamp: Stamp,
    /// [`Flags::GAP`] or [`Flags::CONTINUED`].
    pub flags: Flags,
    /// The events that go on from earlier texts.
    pub rests: Vec<Rest>,
    /// The time of events that have none, and the time near which those without a year are placed.
    pub reference_ms: u64,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Text<'a> {
    /// The events of an item of an hourly file, if it has any. `end` is the stamp after the previous item, and
    /// moves past this one.
    pub(crate) fn of(item: Item<'a>, file: &HourFile, end: &mut Stamp) -> Option<Text<'a>> {
        match item {
            Item::Frame(frame) => {
                let header = frame.header;
                *end = header.end();
                let flags = match header.kind {
                    Kind::Gap => Flags::GAP,
                    Kind::Data if header.continued => Flags::CONTINUED,
                    Kind::Data => Flags::default(),
                    Kind::Mark | Kind::End | Kind::Begun => return None,
                };
                Some(Text {
                    stamp: header.stamp(),
                    flags,
                    rests: header.rests,
                    reference_ms: header.then_ms.unwrap_or(header.millis),
                    bytes: frame.text.into(),
                    source: Source {
                        origin: Origin { agent: header.agent, path: header.path },
                        format: header.format,
                        zone: header.zone,
                    },
                })
            }
            Item::Damaged(bytes) => {
                let file = file.path.display().to_string();
                let stamp = *end;
                *end = stamp.plus(1);
                let gap = Gap {
                    file,
                    bytes: Some(bytes),
                    reason: "the master's disk damaged them; they may be of any of this log's files".into(),
                };
                let origin = Origin { agent: "master".into(), path: gap.file.clone() };
                let source = Source { origin, ..Source::default() };
                Some(Text {
                    source,
                    stamp,
                    flags: Flags::GAP,
                    rests: Vec::new(),
                    reference_ms: stamp.millis,
                    bytes: gap.to_line().into(),
                })
            }
        }
    }

    /// The record of the event at `stamp`, before it is parsed.
    #[inline]
    pub(crate) fn event_at(&self, stamp: Stamp) -> Event {
        let flags = if stamp == self.stamp { self.flags } else { Flags::default() };
        let mut event = Event { end: 0, source: 0, flags, stamp, time_us: self.reference_ms as i64 * 1000 };
        if let Some(rest) = self.rests.iter().find(|rest| self.stamp.plus(rest.line) == stamp) {
            event.flags = Flags::rest(rest.level);
            event.time_us = rest.time_us.unwrap_or(event.time_us);
        }
        event
    }
}
