//! Importing a file: the server cuts it into frames as an agent would.

use std::io::Read;
use std::time::Duration;

use logweir_api::transfer::{ImportRequest, Imported};
use logweir_model::compression::unpacking_command;
use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush, FormatOptions, OpenEvent, Origin, now_ms};
use logweir_parsers::{Detection, Parser};
use logweir_peer::Piece;
use ring::digest::{Context, SHA256};

use super::delivery::Delivery;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::PATH_BYTES_MAX;

const AGENT: &str = "import";
const ADVICE_TIMEOUT: Duration = Duration::from_secs(2);

struct FrameCutter<'a, R> {
    input: R,
    options: &'a FormatOptions,
    zone: &'a str,
    /// Read and not yet cut. It starts at `offset`.
    buffer: Vec<u8>,
    offset: u64,
    hash: Context,
    decoder: Option<Decoder>,
    detection: Detection,
    parser: Parser,
    unfinished: bool,
    open: Vec<OpenEvent>,
}

impl<'a, R: Read> FrameCutter<'a, R> {
    fn new(input: R, options: &'a FormatOptions, zone: &'a str) -> Result<Self> {
        Ok(FrameCutter {
            input,
            options,
            zone,
            buffer: Vec::new(),
            offset: 0,
            hash: Context::new(&SHA256),
            decoder: None,
            detection: Detection::default(),
            parser: Parser::new(options, "", zone)?,
            unfinished: false,
            open: Vec::new(),
        })
    }

    /// The next piece, without its origin. None crosses `resume_at`, where an earlier attempt stopped.
    fn next(&mut self, resume_at: u64) -> Result<Option<Piece>> {
        // Always a full buffer, so that the cuts do not depend on how the bytes came.
        let kept = self.buffer.len();
        self.input.by_ref().take((FRAME_SOURCE_BYTES_MAX - kept) as u64).read_to_end(&mut self.buffer)?;
        self.hash.update(&self.buffer[kept..]);
        if self.buffer.is_empty() {
            return Ok(None);
        }
        if let Some(command) = unpacking_command(&self.buffer).filter(|_| self.offset == 0) {
            return Err(Error::invalid(format!(
                "the body is compressed; send what `{command} FILE` prints, with the SHA-256 of that"
            )));
        }
        let decoder =
            self.decoder.map_or_else(|| Decoder::new(self.options.encoding.as_deref(), &self.buffer), Ok)?;
        self.decoder = Some(decoder);
        let was = self.detection.format.clone();
        self.detection.add_start(self.options, &decoder.decode(&self.buffer));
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

fn check(request: &ImportRequest) -> Result<Vec<u8>> {
    if !(1..=PATH_BYTES_MAX).contains(&request.path.len()) {
        return Err(Error::invalid(format!(
            "`path` takes 1 to {PATH_BYTES_MAX} bytes; give the file's name"
        )));
    }
    if !request.zone.is_empty() {
        logweir_parsers::check(&FormatOptions {
            timezone: Some(request.zone.clone()),
            ..FormatOptions::default()
        })?;
    }
    let bytes = (0..64).step_by(2).map(|at| u8::from_str_radix(request.id.get(at..at + 2)?, 16).ok());
    let hash = bytes.collect::<Option<_>>().filter(|_| request.id.len() == 64);
    hash.ok_or_else(|| {
        Error::invalid("`id` is not a SHA-256; give the 64 hex digits that `sha256sum` prints")
    })
}

pub fn import(call: &Call, request: ImportRequest) -> Result<Imported> {
    // Fresh, since a mask that was just added elsewhere must apply.
    let log = call.who().log(&call.app.catalog.fresh_view(), &request.log)?.clone();
    let hash = check(&request)?;
    let origin = Origin { agent: AGENT.into(), path: request.path };
    let zone = if request.zone.is_empty() { "UTC".into() } else { request.zone };

    let mut delivery = Delivery::begin(call, &log, &hash, &[])?;
    let mut upload = call.upload.lock();
    let mut cutter = FrameCutter::new(&mut *upload, &log.settings.reading.options, &zone)?;
    while let Some(piece) = cutter.next(delivery.offset())? {
        // A byte order mark alone decodes to nothing.
        if !piece.text.is_empty() {
            delivery.add(Piece { origin: origin.clone(), zone: zone.clone(), ..piece })?;
        }
    }
    if cutter.hash.finish().as_ref() != hash {
        let cure = match delivery.delivered_bytes() {
            0 => "nothing was stored; import a copy that is not changing".into(),
            stored => format!(
                "its first {stored} bytes were stored and stay; import only what follows them, or they will be there twice"
            ),
        };
        return Err(Error::invalid(format!("`id` is not the SHA-256 of the body: {cure}")));
    }
    let added_bytes = delivery.finish()?;
    // The import is stored, whether or not there is time for advice.
    if call.app.totals.refresh(vec![log.clone()], false, ADVICE_TIMEOUT).is_ok() {
        call.app
            .totals
            .get(log.id)
            .newest
            .zone_warning(&log)
            .into_iter()
            .for_each(|warning| call.warn(warning));
    }
    call.audit("import", &log.name.to_string(), &format!("{}: {added_bytes} new bytes", origin.path));
    Ok(Imported { bytes: cutter.offset, added_bytes })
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
