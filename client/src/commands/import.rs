//! `logweir import`. The server knows a file by the hash of its content, so each is read twice.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use logweir_api::WithWarnings;
use logweir_api::settings::SettingMap;
use logweir_api::transfer::{IMPORT, ImportRequest, Imported};
use logweir_model::{Keyed, LogName, LogSettings};
use ring::digest;
use serde_json::Value;

use super::logs;
use super::settings::SettingFlags;
use super::transfer::outcome;
use crate::api::{Api, Call, Failure};
use crate::input;
use crate::output::{Output, progress, to_map, unless_closed, with};
use crate::reading::local_zone;

const BUFFER_BYTES: usize = 256 << 10;

#[derive(Debug, Args)]
pub struct Import {
    /// NAME or PROJECT/NAME; it is created if need be
    log: LogName,
    /// Plain or gzip files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

impl Import {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let mut given = self.settings.given()?;
        let existing = self.existing(api)?;
        let zone = match &existing {
            Some(settings) => fit(&self.log, settings, &mut given)?,
            None => None,
        };
        let zone = zone.unwrap_or_else(local_zone);

        // Every file is read through first, so that a bad one changes nothing.
        let mut contents = Vec::new();
        for path in &self.files {
            contents.push(Content::read(path).with_context(|| format!("cannot import {}", path.display()))?);
        }
        if existing.is_none() {
            match logs::add(api, &self.log, given) {
                // Another import has just created it.
                Err(error) if Failure::status_of(&error) == Some(409) => {}
                added => drop(added?),
            }
        }
        for content in contents {
            let name = content.path.display().to_string();
            let WithWarnings { reply: imported, warnings } =
                content.send(api, &self.log, &zone).with_context(|| format!("cannot import {name}"))?;
            let line = format!("{name}: {}", outcome(&imported));
            let answer = with(&with(&imported, "log", self.log.to_string()), "file", name);
            // Nobody reading the report is no reason to leave files out.
            unless_closed(
                out.either(&answer, line).and_then(|()| out.warnings(&warnings)).and_then(|()| out.flush()),
            )?;
        }
        Ok(())
    }

    fn existing(&self, api: &Api) -> Result<Option<LogSettings>> {
        match api.ask(Call::to(&logweir_api::logs::GET).named(&self.log)) {
            Err(error) if Failure::status_of(&error) == Some(404) => Ok(None),
            log => Ok(Some(log?.reply.settings)),
        }
    }
}

/// Checks that `given` agrees with an existing log: an import must not change how its past is read.
/// Returns the zone for these files alone, which is possible while the log has none of its own.
fn fit(log: &LogName, settings: &LogSettings, given: &mut SettingMap) -> Result<Option<String>> {
    let zone = settings.reading.options.timezone.is_none().then(|| given.remove("timezone")).flatten();
    let zone: Option<String> = zone.map(serde_json::from_value).transpose()?;
    let is_auto = |key: &str, value: &Value| key == "format" && value == "auto";
    let wanted = settings.with(given)?;
    logweir_parsers::check(&logweir_model::FormatOptions { timezone: zone.clone(), ..Default::default() })?;
    let own = to_map(settings);
    let wanted = to_map(&wanted);
    let differs =
        |key: &&String| own[*key] != wanted[*key] && !(own[*key].is_null() && is_auto(key, &wanted[*key]));
    let conflicts: Vec<&str> = own.keys().filter(differs).map(String::as_str).collect();
    ensure!(
        conflicts.is_empty(),
        "log {log} exists with another {}; leave that out, change it with `logweir logs set`, or import into a new log",
        conflicts.join(" and ")
    );
    Ok(zone)
}

/// A file whose decompressed content has been measured.
struct Content<'a> {
    path: &'a Path,
    /// What a pipe gave, since it cannot be read again.
    copy: Option<File>,
    bytes: u64,
    sha256: String,
}

impl Content<'_> {
    fn read(path: &Path) -> Result<Content<'_>> {
        let mut file = input::open(path)?;
        let is_pipe = input::is_stdin(path) || !file.metadata()?.is_file();
        let message = format!("reading {}", path.display());
        if is_pipe {
            let bar = progress::bytes(&message, None);
            let keep = || -> io::Result<File> {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut bar.wrap_read(&file), &mut copy)?;
                copy.rewind().map(|()| copy)
            };
            file = keep().context("cannot copy it to a temporary file; set TMPDIR to a folder with room")?;
        }
        let bar = progress::bytes(&message, Some(file.metadata()?.len()));
        let (bytes, sha256) =
            measure(input::decompressed(bar.wrap_read(&file))?).context("it is damaged or cut short")?;
        Ok(Content { path, copy: is_pipe.then_some(file), bytes, sha256 })
    }

    fn send(self, api: &Api, log: &LogName, zone: &str) -> Result<WithWarnings<Imported>> {
        let (mut file, stream) = match self.copy {
            Some(copy) => (copy, self.path.to_owned()),
            None => (input::open(self.path)?, std::path::absolute(self.path)?),
        };
        file.rewind()?;
        let path = stream.display().to_string();
        let request = ImportRequest { log: log.to_string(), path, id: self.sha256, zone: zone.into() };
        let bar = progress::bytes(&format!("importing {}", self.path.display()), Some(self.bytes));
        // A live log has grown since it was hashed.
        let content = input::decompressed(file)?.take(self.bytes);
        api.upload(Call::to(&IMPORT).parameters(&request), &mut bar.wrap_read(content))
    }
}

fn measure(mut content: impl Read) -> io::Result<(u64, String)> {
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut bytes = 0;
    while let read @ 1.. = content.read(&mut buffer)? {
        hash.update(&buffer[..read]);
        bytes += read as u64;
    }
    Ok((bytes, hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_and_its_gzip_have_one_id() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [b"abc".to_vec(), input::gzip(b"abc")] {
            std::fs::write(&file, bytes).unwrap();
            let content = Content::read(file.path()).unwrap();
            assert_eq!(content.bytes, 3);
            assert_eq!(content.sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        }
    }

    #[test]
    fn options_must_agree_with_an_existing_log() {
        let settings = LogSettings::default().with(&to_map(&json!({"year": 2020}))).unwrap();
        let fit = |given: Value| fit(&"a".parse().unwrap(), &settings, &mut to_map(&given));
        assert_eq!(fit(json!({"year": 2020, "retain": "30d", "format": "auto"})).unwrap(), None);
        assert_eq!(fit(json!({"timezone": "UTC"})).unwrap().as_deref(), Some("UTC"));
        assert!(fit(json!({"timezone": "Mars/Base"})).is_err());
        assert!(fit(json!({"year": 2021, "mask": ["x"]})).unwrap_err().to_string().contains("year and mask"));
    }
}
