//! Importing a file: the server cuts it into frames as an agent would.

use std::io::Read;
use std::time::Duration;

use logweir_api::transfer::{ImportRequest, Imported};
use logweir_intake::lines::FrameCutter;
use logweir_model::{FormatOptions, Origin};
use logweir_peer::Piece;
use ring::digest::{Context, SHA256};

use super::delivery::Delivery;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::PATH_BYTES_MAX;

const AGENT: &str = "import";
const ADVICE_TIMEOUT: Duration = Duration::from_secs(2);

/// Hashes what is read through it.
struct Hashing<R>(R, Context);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1.update(&buffer[..len]))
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
    let mut body = Hashing(&mut *upload, Context::new(&SHA256));
    let mut cutter = FrameCutter::new(&mut body, &log.settings.reading.options, &zone)?;
    while let Some(piece) = cutter.next(delivery.offset())? {
        // A byte order mark alone decodes to nothing.
        if !piece.text.is_empty() {
            delivery.add(Piece { origin: origin.clone(), zone: zone.clone(), ..piece })?;
        }
    }
    let bytes = cutter.offset;
    if body.1.finish().as_ref() != hash {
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
    Ok(Imported { bytes, added_bytes })
}
