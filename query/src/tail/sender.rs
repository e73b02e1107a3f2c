//! Giving a tail's events to its sink, each with the cursor that passes it.

use std::fmt::Write;

use logweir_api::reading;
use logweir_model::{Event, Flags, Gap, Lane, Source, Stamp};

use super::cursor::Cursor;
use crate::describe::Describer;
use crate::range::timestamp;
use crate::read::{Batch, EventView, PreparedLog, Stretch};
use crate::{Result, TailSink};

/// For one poll.
pub struct Sender<'a> {
    sink: &'a mut dyn TailSink,
    describer: Describer,
    pub bytes_max: usize,
    cursor_text: String,
}

impl<'a> Sender<'a> {
    pub fn new(sink: &'a mut dyn TailSink, all_fields: bool, bytes_max: usize) -> Sender<'a> {
        Sender { sink, describer: Describer::new(all_fields), bytes_max, cursor_text: String::new() }
    }

    /// Takes events out of `stretch` until the sink is full, and says whether it took all. `is_whole` says that no
    /// lane has older events waiting.
    pub fn send(&mut self, cursor: &mut Cursor, stretch: &mut Stretch, is_whole: bool) -> Result<bool> {
        let seen_ms = cursor.seen_ms;
        let mut sent = 0;
        while let Some(&pick) = stretch.picks.get(sent).filter(|_| self.sink.bytes() <= self.bytes_max) {
            cursor.pass(stretch.batch.view(pick).position());
            if !is_whole {
                cursor.seen_ms = seen_ms;
            }
            self.send_pick(&stretch.batch, pick, cursor)?;
            sent += 1;
        }
        stretch.picks.drain(..sent);
        Ok(stretch.picks.is_empty())
    }

    /// Moves the cursor up to the lane's horizon, with a notice of what it passes.
    pub fn send_expired(
        &mut self,
        cursor: &mut Cursor,
        lane: Lane,
        prepared: &PreparedLog,
        horizon: Stamp,
    ) -> Result<()> {
        let time_us = horizon.millis as i64 * 1000;
        let reason = format!(
            "the cursor has expired: lines collected before {:.0} are no longer kept",
            timestamp(time_us)
        );
        let bytes = &Gap { file: prepared.name.clone(), bytes: None, reason }.to_line();
        let stamp = Stamp { millis: horizon.millis - 1, index: u32::MAX };
        let event = Event { end: 0, source: 0, flags: Flags::GAP, stamp, time_us };
        cursor.next.insert(lane, horizon);
        cursor.last = None;
        let source = &Source::default();
        let parser = &*prepared.parser("", "")?;
        self.send_view(EventView { lane, log: &prepared.name, event, bytes, source, parser }, cursor)
    }

    fn send_pick(&mut self, batch: &Batch, pick: u32, cursor: &Cursor) -> Result<()> {
        let Some(shared) = &batch.encoded else { return self.send_view(batch.view(pick), cursor) };
        let encoded = shared[usize::from(self.describer.all_fields)].get_or_init(|| {
            let encode = |index| self.sink.encode(&self.describer.without_cursor(batch.view(index)));
            (0..batch.run.events.len() as u32).map(encode).collect()
        });
        self.write_cursor(cursor);
        Ok(self.sink.encoded_event(&encoded[pick as usize], &self.cursor_text)?)
    }

    fn send_view(&mut self, view: EventView<'_>, cursor: &Cursor) -> Result<()> {
        self.write_cursor(cursor);
        let event = reading::Event {
            cursor: self.cursor_text.as_str().into(),
            ..self.describer.without_cursor(view)
        };
        Ok(self.sink.event(&event)?)
    }

    fn write_cursor(&mut self, cursor: &Cursor) {
        self.cursor_text.clear();
        write!(self.cursor_text, "{cursor}").expect("text can be written to memory");
    }
}
