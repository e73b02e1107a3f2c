//! Reads a streamed answer: one JSON object a line, complete only if its last line says so.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::api::{Address, Api, Failure};
use crate::output::{Output, progress};

const BUFFER_BYTES: usize = 128 << 10;
/// An event takes a few MB at worst; a mail journey holds many.
const LINE_BYTES_MAX: u64 = 256 << 20;

/// Any line of an answer. An event fills the first keys; every other kind fills one of the rest.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Line<'a> {
    #[serde(skip)]
    pub json: &'a str,
    #[serde(borrow)]
    pub raw: Cow<'a, str>,
    pub raw_base64: Option<&'a str>,
    #[serde(borrow)]
    pub agent: Cow<'a, str>,
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    /// Empty unless this is an event.
    #[serde(borrow)]
    pub cursor: Cow<'a, str>,
    pub gap: Option<IgnoredAny>,
    pub context: bool,

    pub row: Option<Value>,
    pub journey: Option<Value>,
    pub checked: Option<Value>,
    pub unchecked: Option<String>,
    pub live: Option<Live>,
    warning: Option<String>,
    error: Option<String>,
    end: Option<End>,
}

#[derive(Debug, Deserialize)]
pub struct Live {
    pub cursor: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct End {
    pub more: bool,
    pub cursor: Option<String>,
    explain: Value,
}

impl End {
    pub fn explain(&self, out: &mut Output) -> Result<()> {
        let count = |key: &str| &self.explain[key];
        out.notice(match out.json {
            true => serde_json::json!({"explain": self.explain}).to_string(),
            false => format!(
                "parts: {} read, {} skipped; runs: {} read, {} skipped, {} answered from statistics",
                count("parts_read"),
                count("parts_skipped"),
                count("runs_read"),
                count("runs_skipped"),
                count("runs_counted"),
            ),
        })
    }
}

/// Asks for `address`, and shows that work is going on until the answer starts.
pub fn fetch(
    api: &Api,
    address: &Address,
    out: &mut Output,
    each: impl FnMut(Line, &mut Output) -> Result<()>,
) -> Result<End> {
    let waiting = progress::waiting("reading");
    let mut body = buffered(api.open(address)?.into_body().into_reader());
    body.fill_buf().map_err(Failure::cut)?;
    drop(waiting);
    read(body, out, each)
}

pub fn buffered<R: Read>(body: R) -> BufReader<R> {
    BufReader::with_capacity(BUFFER_BYTES, body)
}

/// Prints warnings, and gives `each` the other lines before the end.
pub fn read(
    mut body: BufReader<impl Read>,
    out: &mut Output,
    mut each: impl FnMut(Line, &mut Output) -> Result<()>,
) -> Result<End> {
    let mut text = String::new();
    loop {
        // The next read may wait for long, and what has arrived should not wait with it.
        if !body.buffer().contains(&b'\n') {
            out.flush()?;
        }
        text.clear();
        (&mut body).take(LINE_BYTES_MAX).read_line(&mut text).map_err(Failure::cut)?;
        let json =
            text.strip_suffix('\n').ok_or_else(|| Failure::cut("the server stopped before its end"))?;
        match serde_json::from_str(json)
            .map_err(|error| Failure::cut(format!("a line is garbled ({error})")))?
        {
            Line { end: Some(end), .. } => return Ok(end),
            Line { error: Some(error), .. } => return Err(Failure::Broken(error).into()),
            Line { warning: Some(warning), .. } => out.notice(format_args!("warning: {warning}"))?,
            line => each(Line { json, ..line }, out)?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(body: &str) -> (Vec<String>, Result<bool, String>) {
        let mut seen = Vec::new();
        let end = read(buffered(body.as_bytes()), &mut Output::new(std::io::sink(), false), |line, _| {
            seen.push(line.raw.into_owned());
            Ok(())
        });
        (seen, end.map(|end| end.more).map_err(|error| error.to_string()))
    }

    #[test]
    fn an_answer_cut_anywhere_is_an_error_and_yields_only_whole_events() {
        let (first, last) = ("{\"raw\":\"a\\\"\",\"fields\":{\"error\":1}}\n", "{\"end\":{\"more\":true}}\n");
        let body = format!("{first}{last}");
        assert_eq!(events(&body), (vec!["a\"".into()], Ok(true)));
        for length in 0..body.len() {
            let (seen, end) = events(&body[..length]);
            assert_eq!(seen.len(), usize::from(length >= first.len()));
            assert!(end.unwrap_err().contains("incomplete"));
        }
    }

    #[test]
    fn an_error_line_fails_with_its_text() {
        assert_eq!(events("{\"error\":\"the store is away\"}\n"), (vec![], Err("the store is away".into())));
    }
}
