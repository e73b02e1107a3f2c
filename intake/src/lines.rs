//! Text that is sent as a file would hold it: an import, or a push of lines.

use std::collections::BTreeMap;
use std::io::Read;

use logweir_model::compression::unpacking_command;
use logweir_model::{
    Decoder, FRAME_SOURCE_BYTES_MAX, Flush, FormatOptions, OpenEvent, Origin, Protocol, now_ms,
};
use logweir_parsers::{Detection, Parser};
use logweir_peer::Piece;
use serde_json::value::RawValue;

use crate::{Error, Result, json};

/// The format of each push is detected anew, which for as many lines as of a file would cost more than storing them.
const PUSH_VOTING_LINES: usize = 24;

/// The pieces of a push of lines. A JSON array, or objects of several lines, become a line for each object.
pub fn read(body: &[u8], is_json: bool, sender: &str, options: &FormatOptions) -> Result<Vec<Piece>> {
    if unpacking_command(body).is_some() {
        return Err(Error::Invalid(
            "the body is compressed; say so, as with `Content-Encoding: gzip`".into(),
        ));
    }
    let as_lines = if is_json { json_lines(body)? } else { None };
    let mut cutter = FrameCutter::new(as_lines.as_ref().map_or(body, String::as_bytes), options, "UTC")?;
    cutter.voting_lines = Some(PUSH_VOTING_LINES);
    let origin = Origin { agent: sender.into(), path: Protocol::Lines.path(&BTreeMap::new()) };
    let mut pieces = Vec::new();
    while let Some(piece) = cutter.next(0)? {
        // A byte order mark alone decodes to nothing.
        if !piece.text.is_empty() {
            pieces.push(Piece { origin: origin.clone(), zone: "UTC".into(), ..piece });
        }
    }
    if let Some(last) = pieces.last_mut().filter(|last| !last.text.ends_with(b"\n")) {
        last.text.push(b'\n');
    }
    Ok(pieces)
}

/// `None` if it has a line for each object already, or is not JSON. Then it is kept as the text that it is.
fn json_lines(body: &[u8]) -> Result<Option<String>> {
    let first_line = body.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    if first_line.starts_with(b"{") && first_line.trim_ascii_end().ends_with(b"}") {
        return Ok(None);
    }
    let text = json::text_of(body)?;
    let mut lines = String::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = match value {
            Ok(value) => value,
            // A line of text may start with a bracket too, but not like this.
            Err(error)
                if text
                    .trim_start()
                    .strip_prefix('[')
                    .is_some_and(|rest| rest.trim_start().starts_with('{')) =>
            {
                return Err(error.into());
            }
            Err(_) => return Ok(None),
        };
        for item in serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]) {
            match serde_json::from_str::<String>(item.get()) {
                Ok(line) => lines += &line,
                // No string of JSON has a line end in it.
                Err(_) => lines.extend(item.get().lines().map(str::trim)),
            }
            lines.push('\n');
        }
    }
    Ok(Some(lines))
}

/// Cuts text into frames as an agent would cut a file.
pub struct FrameCutter<'a, R> {
    input: R,
    options: &'a FormatOptions,
    zone: &'a str,
    /// Read and not yet cut. It starts at `offset`.
    buffer: Vec<u8>,
    pub offset: u64,
    decoder: Option<Decoder>,
    detection: Detection,
    /// How many lines decide the format, if fewer than of a file.
    voting_lines: Option<usize>,
    parser: Parser,
    unfinished: bool,
    open: Vec<OpenEvent>,
}

impl<'a, R: Read> FrameCutter<'a, R> {
    pub fn new(input: R, options: &'a FormatOptions, zone: &'a str) -> Result<Self> {
        Ok(FrameCutter {
            input,
            options,
            zone,
            buffer: Vec::new(),
            offset: 0,
            decoder: None,
            detection: Detection::default(),
            parser: Parser::new(options, "", zone)?,
            voting_lines: None,
            unfinished: false,
            open: Vec::new(),
        })
    }

    /// The next piece, without its origin. None crosses `resume_at`, where an earlier attempt stopped.
    pub fn next(&mut self, resume_at: u64) -> Result<Option<Piece>> {
        // Always a full buffer, so that the cuts do not depend on how the bytes came.
        let kept = self.buffer.len();
        self.input
            .by_ref()
            .take((FRAME_SOURCE_BYTES_MAX - kept) as u64)
            .read_to_end(&mut self.buffer)
            .map_err(|error| Error::Invalid(format!("the request was cut short: {error}; send it again")))?;
        if self.buffer.is_empty() {
            return Ok(None);
        }
        if let Some(command) = unpacking_command(&self.buffer).filter(|_| self.offset == 0) {
            return Err(Error::Invalid(format!(
                "the body is compressed; send what `{command} FILE` prints, with the SHA-256 of that"
            )));
        }
        let decoder =
            self.decoder.map_or_else(|| Decoder::new(self.options.encoding.as_deref(), &self.buffer), Ok)?;
        self.decoder = Some(decoder);
        let was = self.detection.format.clone();
        let text = decoder.decode(&self.buffer);
        let voting_len = self.voting_lines.and_then(|lines| memchr::memchr_iter(b'\n', &text).nth(lines));
        self.detection.add_start(self.options, &text[..voting_len.unwrap_or(text.len())]);
        if self.detection.format != was {
            self.parser = Parser::new(self.options, &self.detection.format, self.zone)?;
        }
        let splitter = self.parser.splitter();
        let mut cut = decoder.cut(&self.buffer, splitter, Flush::All);
        if (self.offset + 1..self.offset + cut.len as u64).contains(&resume_at) {
            cut = decoder.cut(&self.buffer[..(resume_at - self.offset) as usize], splitter, Flush::All);
        }
        let continuation = self.parser.continuation(&self.open, &cut.text, self.unfinished, now_ms());
        self.unfinished = cut.unfinished;
        self.open = continuation.open;
        let piece = Piece {
            from: self.offset,
            to: self.offset + cut.len as u64,
            format: self.detection.format.clone(),
            continued: continuation.continued,
            rests: continuation.rests,
            text: cut.text.into_owned(),
            ..Piece::default()
        };
        self.buffer.drain(..(piece.to - piece.from) as usize);
        self.offset = piece.to;
        Ok(Some(piece))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(bytes: &[u8], options: &FormatOptions, resume_at: u64) -> Vec<Piece> {
        let mut cutter = FrameCutter::new(bytes, options, "UTC").unwrap();
        std::iter::from_fn(|| cutter.next(resume_at).unwrap()).collect()
    }

    #[test]
    fn pieces_cover_the_file_and_break_only_lines_that_are_too_long() {
        for seed in 0..8 {
            let mut random = fastrand::Rng::with_seed(seed);
            let line =
                |_| "x".repeat([5, 90_000, FRAME_SOURCE_BYTES_MAX - 1, 700_000][random.usize(..4)]) + "\n";
            let lines: Vec<String> = (0..5).map(line).collect();
            let (text, resume_at) = (lines.concat() + "no end", lines[0].len() as u64);
            let pieces = pieces(text.as_bytes(), &FormatOptions::default(), resume_at);
            let mut seen: Vec<u8> = Vec::new();
            for piece in &pieces {
                assert_eq!(piece.from, seen.len() as u64, "seed {seed}");
                assert_eq!(piece.continued, seen.last().is_some_and(|&last| last != b'\n'), "seed {seed}");
                seen.extend(&piece.text);
            }
            assert!(seen == text.as_bytes(), "seed {seed}");
            assert!(pieces.iter().any(|piece| piece.from == resume_at), "seed {seed}");
        }
    }

    #[test]
    fn a_push_is_lines_however_its_json_is_laid_out() {
        for (body, lines) in [
            ("[{\"a\": 1},\n \"text\"]", "{\"a\": 1}\ntext\n"),
            ("{\r\n  \"a\": [1]\r\n}", "{\"a\": [1]}\n"),
            ("{\"a\": 1}\nnot json", "{\"a\": 1}\nnot json\n"),
            ("[error] no json", "[error] no json\n"),
        ] {
            let pieces = read(body.as_bytes(), true, "a", &FormatOptions::default()).unwrap();
            assert_eq!(String::from_utf8_lossy(&pieces[0].text), lines);
        }
    }

    #[test]
    fn a_compressed_body_is_refused() {
        let options = FormatOptions::default();
        let refusal =
            FrameCutter::new(&b"\x1f\x8b\x08rest"[..], &options, "UTC").unwrap().next(0).unwrap_err();
        assert!(refusal.to_string().contains("zcat"), "{refusal}");
    }

    #[test]
    fn utf16_is_decoded_before_its_format_is_detected() {
        let line = "192.0.2.1 - - [02/Jan/2024:03:04:05 +0100] \"GET / HTTP/1.1\" 200 12\r\n";
        let bytes: Vec<u8> = format!("\u{feff}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let [piece] = &pieces(&bytes, &FormatOptions::default(), 0)[..] else { panic!("not one piece") };
        assert_eq!((&*piece.format, &*piece.text, piece.to), ("access", line.as_bytes(), bytes.len() as u64));
    }
}
