//! Results as lines of JSON.

use std::io::{self, Write};

use logweir_api::reading::{
    Difference, DifferenceLine, Event, Journey, JourneyLine, Pattern, PatternLine, RowLine,
};
use logweir_api::{Control, FieldValue, Fields};
use logweir_query::{DifferenceSink, EventSink, JourneySink, PatternSink, RowSink, Sink, TailSink};
use serde::Serialize;

/// How an event with an empty cursor ends.
const EMPTY_CURSOR: &[u8] = b"\"\"}\n";

pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("the API's types serialise");
    line.push(b'\n');
    line
}

/// Each write to `out` is one whole line.
pub struct JsonLines<W> {
    pub out: W,
    line: Vec<u8>,
    /// Some result has told of an event. A row whose count is 0 does not.
    pub has_found: bool,
}

impl<W: Write> JsonLines<W> {
    pub fn new(out: W) -> JsonLines<W> {
        JsonLines { out, line: Vec::new(), has_found: false }
    }

    pub fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, value)?;
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}

impl<W: Write> Sink for JsonLines<W> {
    fn warning(&mut self, warning: String) -> io::Result<()> {
        self.send(&Control::Warning(warning))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> EventSink for JsonLines<W> {
    fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.has_found = true;
        self.send(event)
    }
}

impl<W: Write> RowSink for JsonLines<W> {
    fn row(&mut self, row: Fields<'_>) -> io::Result<()> {
        self.has_found |= !matches!(row.get("count"), Some(FieldValue::Int(0)));
        self.send(&RowLine { row })
    }
}

impl<W: Write> PatternSink for JsonLines<W> {
    fn pattern(&mut self, row: Pattern) -> io::Result<()> {
        self.has_found |= row.count > 0;
        self.send(&PatternLine { row })
    }
}

impl<W: Write> DifferenceSink for JsonLines<W> {
    fn difference(&mut self, row: Difference) -> io::Result<()> {
        self.has_found = true;
        self.send(&DifferenceLine { row })
    }
}

impl<W: Write> JourneySink for JsonLines<W> {
    fn journey(&mut self, journey: Journey<'_>) -> io::Result<()> {
        self.has_found = true;
        self.send(&JourneyLine { journey })
    }
}

impl TailSink for JsonLines<Vec<u8>> {
    fn bytes(&self) -> usize {
        self.out.len()
    }

    /// The event's JSON up to the value of its cursor.
    fn encode(&self, event: &Event<'_>) -> Box<[u8]> {
        json_line(event).strip_suffix(EMPTY_CURSOR).expect("the cursor is an event's last field").into()
    }

    fn encoded_event(&mut self, encoded: &[u8], cursor: &str) -> io::Result<()> {
        self.has_found = true;
        self.out.extend_from_slice(encoded);
        serde_json::to_writer(&mut self.out, cursor)?;
        self.out.write_all(b"}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_readers_share_is_written_like_any_other() {
        let json = r#"{"log":"a","agent":"b","path":"/c","position":"0000002aff000001-17-7","time":"2020-01-02T03:04:05Z","raw":"\"\"}\n","raw_base64":"/w==","fields":{"n":1},"gap":{"file":"/c","bytes":null,"reason":""},"unparsed":true,"continued":true,"context":true,"cursor":"t1"}"#;
        let event: Event<'_> = serde_json::from_str(json).unwrap();
        let mut lines = JsonLines::new(Vec::new());
        lines.event(&event).unwrap();
        lines.encoded_event(&lines.encode(&Event { cursor: "".into(), ..event }), "t1").unwrap();
        assert_eq!(String::from_utf8(lines.out).unwrap(), format!("{json}\n{json}\n"));
    }
}
