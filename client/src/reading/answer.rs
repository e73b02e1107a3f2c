//! Reads a streamed answer: one JSON object a line, complete only if its last line says so.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use logweir_api::{Control, End, Live};
use serde::Deserialize;

use crate::api::{Api, Call, Failure};
use crate::output::{Output, progress};

const BUFFER_BYTES: usize = 128 << 10;
/// An event takes a few MB at worst; a mail journey holds many.
const LINE_BYTES_MAX: u64 = 256 << 20;

#[derive(Debug)]
pub enum Line<'a> {
    /// An event, a row or the like, as JSON for [`parse`].
    Item(&'a str),
    Live(Live),
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Failure::cut(format!("a line is garbled ({error})")).into())
}

/// For `--explain`.
pub fn explain(end: &End, out: &mut Output) -> Result<()> {
    let Some(explain) = end.explain else { return Ok(()) };
    out.notice(match out.json {
        true => serde_json::json!({"explain": explain}).to_string(),
        false => format!(
            "parts: {} read, {} skipped; runs: {} read, {} skipped, {} answered from statistics",
            explain.parts_read,
            explain.parts_skipped,
            explain.runs_read,
            explain.runs_skipped,
            explain.runs_counted,
        ),
    })
}

/// Makes a call, shows that work is going on until the answer starts, and gives `each` the JSON of its items.
pub fn fetch<P, B, R>(
    api: &Api,
    call: Call<P, B, R>,
    out: &mut Output,
    mut each: impl FnMut(&str, &mut Output) -> Result<()>,
) -> Result<End> {
    let waiting = progress::waiting("reading");
    let mut body = buffered(api.open(call)?.into_body().into_reader());
    body.fill_buf().map_err(Failure::cut)?;
    drop(waiting);
    read(body, out, |line, out| match line {
        Line::Item(json) => each(json, out),
        Line::Live(_) => Ok(()),
    })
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
        let json = text.strip_suffix('\n').ok_or_else(|| Failure::cut("it stops before its end"))?;
        match serde_json::from_str(json) {
            Ok(Control::End(end)) => return Ok(end),
            Ok(Control::Error(error)) => return Err(Failure::Broken(error).into()),
            Ok(Control::Warning(warning)) => out.notice(format_args!("warning: {warning}"))?,
            Ok(Control::Live(live)) => each(Line::Live(live), out)?,
            Err(_) => each(Line::Item(json), out)?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(body: &str) -> (Vec<String>, Result<bool, String>) {
        let mut seen = Vec::new();
        let end = read(buffered(body.as_bytes()), &mut Output::new(std::io::sink(), false), |line, _| {
            let Line::Item(json) = line else { panic!("{line:?}") };
            seen.push(parse::<serde_json::Value>(json)?["raw"].as_str().unwrap().into());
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
