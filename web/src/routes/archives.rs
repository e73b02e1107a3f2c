//! Copies of the data: archives out and in, and backups.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use logweir_api::transfer::{ArchiveRequest, BackedUp, BackupRequest, Imported, RestoreRequest, Restored};
use logweir_archive::format::Header;
use logweir_archive::{ArchiveReader, ArchiveWriter};
use logweir_intake::limits::LABELS_BYTES_MAX;
use logweir_model::{Gap, Invalid, Log, LogName, LogSettings, Origin, now_ms};
use logweir_peer::Piece;
use logweir_query::Walk;
use ring::digest::{Context, Digest, SHA256};

use super::delivery::Delivery;
use super::{changes, reading};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::ARCHIVE_BYTES_MAX;
use crate::totals::each_part;

const COPY_BYTES: usize = 256 << 10;

pub fn archive(call: &Call, request: ArchiveRequest, out: &mut dyn Write) -> Result<()> {
    let ArchiveRequest { log, since, until, tz } = request;
    let walk = Walk { since, until, tz, arrived_ms: None };
    let scope = call.scope(vec![call.app.look_up(|view| call.who().readable(view, &log).cloned())?]);
    reading::attach(call, &scope.logs, "zst");
    reading::warn_of_known_damage(call, &scope.logs);
    let mut writer = ArchiveWriter::begin(out, &scope.logs[0])?;
    call.app.engine.walk(&scope, &walk, &mut |warning| call.warn(warning), &mut |_, run| writer.add(run))?;
    Ok(writer.end()?)
}

/// Keeps the upload in a file without a name, since it is read twice.
fn receive(call: &Call) -> Result<File> {
    let no_room = |error: io::Error| {
        let folder = std::env::temp_dir();
        Error::unavailable(format!(
            "cannot hold the archive in {}: {error}; set the server's TMPDIR",
            folder.display()
        ))
    };
    let mut file = tempfile::tempfile().map_err(no_room)?;
    let mut upload = call.upload.lock();
    let mut buffer = vec![0; COPY_BYTES];
    let mut len = 0;
    while let read @ 1.. = upload.read(&mut buffer)? {
        len += read as u64;
        if len > ARCHIVE_BYTES_MAX {
            return Err(Error::too_large(format!(
                "the archive is over {ARCHIVE_BYTES_MAX} bytes; make smaller ones"
            )));
        }
        file.write_all(&buffer[..read]).map_err(no_room)?;
    }
    Ok(file)
}

fn open(mut file: &File) -> Result<(Header, ArchiveReader<&File>)> {
    file.rewind().map_err(Error::internal)?;
    Ok(ArchiveReader::open(file)?)
}

/// Checks all of an archive. The hash covers only its events, so it survives new settings and compression.
fn examine(reader: ArchiveReader<impl Read>) -> Result<Digest> {
    let mut hash = Context::new(&SHA256);
    for read in reader {
        let (stretch, text) = read?;
        LogName::check_word("an agent", &stretch.agent)?;
        let names = [&stretch.path, &stretch.format, &stretch.zone];
        if names.iter().any(|name| name.len() > LABELS_BYTES_MAX)
            || (stretch.gap && Gap::from_line(&text).is_none())
        {
            return Err(Invalid("the archive has a bad path or gap notice; copy it again".into()).into());
        }
        hash.update(&serde_json::to_vec(&(stretch, text.len())).expect("a stretch serialises"));
        hash.update(&text);
    }
    Ok(hash.finish())
}

/// When the events arrived that the log still holds, in order.
fn held_ms(call: &Call, log: &Log) -> Result<Vec<RangeInclusive<u64>>> {
    let horizon_ms = log.horizon_ms(now_ms());
    let mut held = Vec::new();
    each_part(&*call.app.events, log, horizon_ms, |part| {
        held.push(part.digest.first.millis.max(horizon_ms)..=part.digest.last.millis);
    })?;
    Ok(held)
}

pub fn restore(call: &Call, RestoreRequest { log: wanted }: RestoreRequest) -> Result<Restored> {
    let wanted = (!wanted.is_empty()).then(|| call.who().claim(&wanted)).transpose()?;
    let file = receive(call)?;
    let (header, reader) = open(&file)?;
    let name = wanted.map_or_else(|| call.who().claim(&header.name.to_string()), Ok)?;
    let hash = examine(reader)?;

    let existing = || call.who().log(&call.app.catalog.fresh_view(), &name.to_string()).cloned();
    // It gets no paths: agents would send their files from the start, and so repeat what is restored.
    let masked = header.settings.reading.mask.clone();
    let LogSettings { reading, retain, max_size, layout, .. } = header.settings;
    let settings = LogSettings { reading, retain, max_size, layout, ..LogSettings::default() };
    let log = existing().or_else(|_| {
        changes::add_log(call, name.clone(), settings).or_else(|error| existing().or(Err(error)))
    })?;
    let held = if log.id == header.id { held_ms(call, &log)? } else { Vec::new() };

    let mut delivery = Delivery::begin(call, &log, hash.as_ref(), &masked)?;
    let mut bytes = 0;
    for read in open(&file)?.1 {
        let (stretch, text) = read?;
        let from = bytes;
        let then_ms = Some(stretch.reference_ms());
        bytes += text.len() as u64;
        if !held.iter().any(|held| held.contains(&stretch.arrived_ms)) {
            let origin = Origin { agent: stretch.agent, path: stretch.path };
            let format = stretch.format;
            let zone = stretch.zone;
            let continued = stretch.continued;
            let gap = stretch.gap;
            let rests = Vec::from_iter(stretch.rest);
            delivery.add(Piece {
                origin,
                from,
                to: bytes,
                format,
                zone,
                continued,
                rests,
                gap,
                then_ms,
                text,
            })?;
        }
    }
    let added_bytes = delivery.finish()?;
    call.audit("restore", &name.to_string(), &format!("from {}: {added_bytes} new bytes", header.name));
    Ok(Restored { log: name.to_string(), imported: Imported { bytes, added_bytes } })
}

pub fn backup(call: &Call, BackupRequest { folder }: BackupRequest) -> Result<BackedUp> {
    if !Path::new(&folder).is_absolute() {
        return Err(Error::invalid(format!("bad folder {folder:?}: it is on the server; write it from /")));
    }
    for damage in call.app.masters.back_up(Path::new(&folder))? {
        call.warn(format!("the backup has all that could be read, but {damage}; see `logweir check`"));
    }
    if let damaged @ 1.. = call.app.catalog.view().damage.len() {
        call.warn(format!("{damaged} parts are damaged, and so are their copies; keep older backups, and see `logweir check`"));
    }
    call.app.events.table_damage().into_iter().for_each(|damage| call.warn(damage));
    call.audit("back up", &folder, "");
    Ok(BackedUp { folder })
}
