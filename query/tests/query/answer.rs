//! A sink that keeps an answer as the lines of JSON that the API would send.

use std::io;

use logweir_api::reading::{
    Difference, DifferenceLine, Event, Journey, JourneyLine, Pattern, PatternLine, RowLine,
};
use logweir_api::{Control, End, Fields};
use logweir_query::{DifferenceSink, EventSink, JourneySink, PatternSink, Result, RowSink, Sink, TailSink};
use serde::Serialize;
use serde_json::Value;

#[derive(Default)]
pub struct Answer {
    pub lines: Vec<Value>,
    pub is_flushed: bool,
    bytes: usize,
}

impl Answer {
    pub fn of(query: impl FnOnce(&mut Answer) -> Result<End>) -> Answer {
        let mut answer = Answer::default();
        let end = query(&mut answer).unwrap();
        answer.push(&Control::End(end));
        answer
    }

    pub fn push(&mut self, line: &impl Serialize) {
        let line = serde_json::to_value(line).unwrap();
        self.bytes += line.to_string().len();
        self.lines.push(line);
    }

    /// What the lines that have `key` hold under it.
    pub fn all(&self, key: &str) -> Vec<Value> {
        self.lines.iter().filter_map(|line| line.get(key)).cloned().collect()
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        self.all(key).iter().map(|text| text.as_str().unwrap().into()).collect()
    }

    /// These columns of each row.
    pub fn table(&self, columns: &[&str]) -> Value {
        self.all("row")
            .iter()
            .map(|row| Value::from_iter(columns.iter().map(|column| row[column].clone())))
            .collect()
    }

    pub fn end(&self) -> &Value {
        self.lines.last().and_then(|line| line.get("end")).expect("the answer is complete")
    }

    pub fn explain(&self, key: &str) -> u64 {
        self.end()["explain"][key].as_u64().unwrap()
    }
}

impl Sink for Answer {
    fn warning(&mut self, warning: String) -> io::Result<()> {
        self.push(&Control::Warning(warning));
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.is_flushed = true;
        Ok(())
    }
}

impl EventSink for Answer {
    fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.push(event);
        Ok(())
    }
}

impl RowSink for Answer {
    fn row(&mut self, row: Fields<'_>) -> io::Result<()> {
        self.push(&RowLine { row });
        Ok(())
    }
}

impl PatternSink for Answer {
    fn pattern(&mut self, row: Pattern) -> io::Result<()> {
        self.push(&PatternLine { row });
        Ok(())
    }
}

impl DifferenceSink for Answer {
    fn difference(&mut self, row: Difference) -> io::Result<()> {
        self.push(&DifferenceLine { row });
        Ok(())
    }
}

impl JourneySink for Answer {
    fn journey(&mut self, journey: Journey<'_>) -> io::Result<()> {
        self.push(&JourneyLine { journey });
        Ok(())
    }
}

impl TailSink for Answer {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn encode(&self, event: &Event<'_>) -> Box<[u8]> {
        serde_json::to_vec(event).unwrap().into()
    }

    fn encoded_event(&mut self, encoded: &[u8], cursor: &str) -> io::Result<()> {
        self.event(&Event { cursor: cursor.into(), ..serde_json::from_slice(encoded)? })
    }
}
