//! Standard output and standard error: exact bytes for programs, inert text for terminals.

mod inert;
pub mod progress;
mod table;

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Result, anyhow};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;
use serde_json::{Map, Value};

pub use inert::{inert, inert_cell, inert_lines};
pub use table::{Column, lines as table_lines, text};

const BUFFER_BYTES: usize = 64 << 10;

/// The program that read our output has all it wants, as in `logweir search | head`. It is no failure.
#[derive(Debug)]
struct ClosedPipe;

impl Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for ClosedPipe {}

pub struct Output<'a> {
    writer: BufWriter<Box<dyn Write + 'a>>,
    pub terminal: bool,
    /// Whether `--json` was given.
    pub json: bool,
}

impl<'a> Output<'a> {
    pub fn standard() -> Output<'a> {
        Output::new(io::stdout().lock(), io::stdout().is_terminal())
    }

    pub fn new(writer: impl Write + 'a, terminal: bool) -> Output<'a> {
        Output { writer: BufWriter::with_capacity(BUFFER_BYTES, Box::new(writer)), terminal, json: false }
    }

    /// Writes as is: the caller answers for the content.
    pub fn trusted(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.writer.write_all(bytes.as_ref()).map_err(write_failure)
    }

    /// Writes the exact bytes, or on a terminal their inert form.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        match self.terminal {
            true => self.trusted(&*inert_lines(&String::from_utf8_lossy(bytes))),
            false => self.trusted(bytes),
        }
    }

    pub fn line(&mut self, line: impl AsRef<[u8]>) -> Result<()> {
        self.bytes(line.as_ref())?;
        self.trusted("\n")
    }

    pub fn json_line(&mut self, json: &str) -> Result<()> {
        self.trusted(&*if self.terminal { inert::inert_json(json) } else { json.into() })?;
        self.trusted("\n")
    }

    /// Prints `object` with `--json`, and else `line`.
    pub fn either(&mut self, object: &impl Serialize, line: impl AsRef<[u8]>) -> Result<()> {
        if self.json { self.json_line(&serde_json::to_string(object)?) } else { self.line(line) }
    }

    /// The same for an answer, whose warnings follow.
    pub fn answer(&mut self, answer: &logweir_api::WithWarnings<impl Serialize>, line: String) -> Result<()> {
        self.either(answer, line)?;
        self.warnings(&answer.warnings)
    }

    /// Prints objects: one a line with `--json`, and else as a table.
    pub fn list(&mut self, columns: &[Column], rows: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        if self.json {
            return rows.into_iter().try_for_each(|row| self.json_line(&serde_json::to_string(&row)?));
        }
        let rows: Vec<Value> = rows.into_iter().map(serde_json::to_value).collect::<Result<_, _>>()?;
        table::lines(columns, &rows).iter().try_for_each(|line| self.line(line))
    }

    /// Says something on standard error, after all that was printed so far.
    pub fn notice(&mut self, message: impl Display) -> Result<()> {
        self.flush()?;
        say(message);
        Ok(())
    }

    pub fn warnings(&mut self, warnings: &[String]) -> Result<()> {
        warnings.iter().try_for_each(|warning| self.notice(format_args!("warning: {}", inert(warning))))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(write_failure)
    }
}

/// Writes a line to standard error. If that is gone, there is nobody to tell.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", inert_lines(&message.to_string()));
}

/// Turns a closed pipe from a failure into no result.
pub fn unless_closed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<ClosedPipe>() => Ok(None),
        result => result.map(Some),
    }
}

fn write_failure(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => anyhow!("cannot write the output: {error}"),
    }
}

/// Notices a closed pipe without writing to it, so that following a quiet log ends with its reader.
pub fn ensure_read() -> Result<()> {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    match poll(&mut watched, Some(&Timespec::default())) {
        Ok(_) if watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) => Err(ClosedPipe.into()),
        _ => Ok(()),
    }
}

/// A struct's fields by name.
pub fn to_map(object: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(object) {
        Ok(Value::Object(map)) => map,
        _ => unreachable!("a struct serialises as an object"),
    }
}

/// An object with one key added or replaced.
pub fn with(object: &impl Serialize, key: &str, value: impl Into<Value>) -> Map<String, Value> {
    let mut map = to_map(object);
    map.insert(key.into(), value.into());
    map
}

/// The items of a JSON array; none of any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What `print` writes to a terminal or to a pipe.
#[cfg(test)]
pub fn captured(terminal: bool, print: impl FnOnce(&mut Output)) -> Vec<u8> {
    let mut bytes = Vec::new();
    print(&mut Output::new(&mut bytes, terminal));
    bytes
}
