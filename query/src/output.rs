//! The lines of an answer, as `web/openapi.json` describes them.

use std::fmt::Display;
use std::io::Write;

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use logweir_model::{Flags, Gap, readable, visible_text};
use logweir_parsers::{Clock, Parsed, Value, Wanted};
use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::range::timestamp;
use crate::read::{Batch, Explain, Job, View};

/// The fields that colour a line, and are given even with `fields=false`.
const FEW_FIELDS: [&str; 2] = ["level", "status"];
const BUFFER_BYTES: usize = 64 << 10;

/// Writes events as JSON objects.
pub struct Printer {
    all_fields: bool,
    wanted: Wanted,
    parsed: Parsed,
}

fn put(out: &mut Vec<u8>, before: &str, value: &(impl Serialize + ?Sized)) {
    out.extend_from_slice(before.as_bytes());
    serde_json::to_writer(out, value).expect("JSON can be written to memory");
}

/// For a value that needs no escapes.
fn put_plain(out: &mut Vec<u8>, before: &str, value: &dyn Display) {
    write!(out, "{before}\"{value}\"").expect("text can be written to memory");
}

impl Printer {
    pub fn new(all_fields: bool) -> Printer {
        let wanted = if all_fields { Wanted::all() } else { Wanted::new(&FEW_FIELDS) };
        Printer { all_fields, wanted, parsed: Parsed::default() }
    }

    /// Writes all that does not depend on the reader, and leaves the object open.
    pub fn open_event(&mut self, view: View<'_>, out: &mut Vec<u8>) {
        let (flags, text) = (view.event.flags, visible_text(view.bytes));
        put(out, "{\"log\":", view.log);
        put(out, ",\"agent\":", &view.source.origin.agent);
        put(out, ",\"path\":", &view.source.origin.path);
        put_plain(out, ",\"position\":", &view.position());
        put_plain(out, ",\"time\":", &timestamp(view.event.time_us));
        if flags.has(Flags::GAP) {
            let gap = Gap::from_line(text).unwrap_or_default();
            put(out, ",\"raw\":", &gap.to_string());
            return put(out, ",\"fields\":{},\"gap\":", &gap);
        }
        put(out, ",\"raw\":", &readable(text, view.bytes));
        if str::from_utf8(text).is_err() {
            put_plain(out, ",\"raw_base64\":", &Base64Display::new(text, &STANDARD));
        }
        self.put_fields(view, out);
        for (flag, name) in [(Flags::UNPARSED, ",\"unparsed\":"), (Flags::CONTINUED, ",\"continued\":")] {
            if flags.has(flag) {
                put(out, name, &true);
            }
        }
    }

    fn put_fields(&mut self, view: View<'_>, out: &mut Vec<u8>) {
        let mut clock = Clock::default();
        clock.set_reference(view.event.stamp.millis);
        view.parse(&self.wanted, &mut clock, &mut self.parsed);
        out.extend_from_slice(b",\"fields\":{");
        let mut written = std::collections::BTreeSet::new();
        let fields =
            self.parsed.fields(view.bytes).filter(|(name, _)| self.all_fields || FEW_FIELDS.contains(name));
        for (name, value) in fields {
            // If the event repeats a name, the first counts.
            if written.insert(name) {
                put(out, if written.len() > 1 { "," } else { "" }, name);
                match value {
                    Value::Text(text) => put(out, ":", &readable(text, view.bytes)),
                    value => put(out, ":", &value.to_json()),
                }
            }
        }
        out.push(b'}');
    }

    pub fn close_event(cursor: &dyn Display, is_context: bool, out: &mut Vec<u8>) {
        put_plain(out, if is_context { ",\"context\":true,\"cursor\":" } else { ",\"cursor\":" }, cursor);
        out.push(b'}');
    }
}

/// The events of a batch, each as [`Printer::open_event`] leaves it.
pub struct Lines(Vec<Box<[u8]>>);

/// A buffered stream of lines. Only whole lines reach the reader.
pub struct Output<'a> {
    out: &'a mut dyn Write,
    pub buffer: Vec<u8>,
    pub printer: Printer,
    sent_bytes: usize,
}

impl<'a> Output<'a> {
    pub fn new(out: &'a mut dyn Write, all_fields: bool) -> Output<'a> {
        Output { out, buffer: Vec::new(), printer: Printer::new(all_fields), sent_bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.sent_bytes + self.buffer.len()
    }

    pub fn end_line(&mut self) -> Result<()> {
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        self.sent_bytes += self.buffer.len();
        let sent = self.out.write_all(&self.buffer);
        self.buffer.clear();
        Ok(sent?)
    }

    /// Lets the reader see what there is.
    pub fn flush(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            self.send()?;
            self.out.flush()?;
        }
        Ok(())
    }

    pub fn line(&mut self, line: &impl Serialize) -> Result<()> {
        put(&mut self.buffer, "", line);
        self.end_line()
    }

    /// They wait in the buffer, so that a request that fails at once has written nothing.
    pub fn warnings(&mut self, warnings: impl IntoIterator<Item = String>) -> Result<()> {
        warnings.into_iter().try_for_each(|warning| self.line(&json!({ "warning": warning })))
    }

    pub fn event(&mut self, view: View<'_>, cursor: &dyn Display, is_context: bool) -> Result<()> {
        self.printer.open_event(view, &mut self.buffer);
        Printer::close_event(cursor, is_context, &mut self.buffer);
        self.end_line()
    }

    /// If readers share the batch, only the first of them parses and escapes its events.
    pub fn event_of(&mut self, batch: &Batch, index: u32, cursor: &dyn Display) -> Result<()> {
        let Some(shared) = &batch.lines else { return self.event(batch.view(index), cursor, false) };
        let Lines(lines) = shared[usize::from(self.printer.all_fields)].get_or_init(|| {
            let mut line = Vec::new();
            let print = |index| {
                line.clear();
                self.printer.open_event(batch.view(index), &mut line);
                line[..].into()
            };
            Lines((0..batch.run.events.len() as u32).map(print).collect())
        });
        self.buffer.extend_from_slice(&lines[index as usize]);
        Printer::close_event(cursor, false, &mut self.buffer);
        self.end_line()
    }

    /// Ends the answer of a request that had one job.
    pub fn finish(&mut self, job: &Job<'_>, more: bool, cursor: Option<String>) -> Result<()> {
        self.warnings(job.damage_warnings())?;
        self.end(more, cursor, job.explain())
    }

    pub fn end(&mut self, more: bool, cursor: Option<String>, explain: Explain) -> Result<()> {
        self.line(&json!({ "end": { "more": more, "cursor": cursor, "explain": explain } }))?;
        self.flush()
    }
}
