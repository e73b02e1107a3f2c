//! `logweir archive`, `restore` and `backup`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::DecimalBytes;
use logweir_api::transfer::{
    ARCHIVE, ArchiveRequest, BACKUP, BackupRequest, Imported, RESTORE, RestoreRequest,
};
use logweir_model::{LogName, check_local_path};
use serde_json::json;

use crate::api::{Api, Call, Failure};
use crate::input;
use crate::output::{Output, inert, progress};
use crate::reading::{Range, Times};

const BUFFER_BYTES: usize = 256 << 10;

#[derive(Debug, Args)]
pub struct Archive {
    log: LogName,
    #[command(flatten)]
    range: Range,
    /// The file to write, which appears only once it is complete; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Archive {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let is_stdout = self.output == Path::new("-");
        ensure!(
            !(is_stdout && out.terminal),
            "an archive is not text; name a file with -o, or redirect the output"
        );
        let Times { since, until, tz } = self.range.times();
        let call =
            Call::to(&ARCHIVE).parameters(&ArchiveRequest { log: self.log.to_string(), since, until, tz });
        let bar = progress::bytes("archiving", None);
        let body = bar.wrap_read(api.open_bytes(call)?);
        if is_stdout {
            return pour(body, |bytes| out.trusted(bytes)).map(drop);
        }
        let name = self.output.display().to_string();
        let bytes = write_whole(&self.output, body).with_context(|| format!("cannot write {name}"))?;
        drop(bar);
        let line = format!("archived log {} to {name}: {}", self.log, DecimalBytes(bytes));
        out.either(&json!({"log": self.log, "file": name, "bytes": bytes}), line)
    }
}

/// Gives `path` all of `body`, or leaves it as it was.
fn write_whole(path: &Path, body: impl Read) -> Result<u64> {
    // Renaming over a device or a named pipe would replace it.
    ensure!(
        fs::metadata(path).map_or(true, |found| found.is_file()),
        "it is not a plain file; name one, or use -o -"
    );
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().prefix(".logweir-").suffix(".partial").tempfile_in(folder)?;
    let bytes = pour(body, |bytes| Ok(file.write_all(bytes)?))?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(folder)?.sync_all()?;
    Ok(bytes)
}

/// Like [`io::copy`], but tells a broken answer from a full disk.
fn pour(mut body: impl Read, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut bytes = 0;
    while let read @ 1.. = body.read(&mut buffer).map_err(|error: io::Error| Failure::cut(error))? {
        write(&buffer[..read])?;
        bytes += read as u64;
    }
    Ok(bytes)
}

#[derive(Debug, Args)]
pub struct Restore {
    /// A file from `logweir archive`, or - for standard input
    file: PathBuf,
    /// Restore into this log [default: the one that was archived]
    #[arg(long = "as", value_name = "LOG")]
    log: Option<LogName>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Restore {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let file = input::open(&self.file)?;
        let bar = progress::bytes("restoring", Some(file.metadata()?.len()).filter(|bytes| *bytes > 0));
        let request = RestoreRequest { log: self.log.map(String::from).unwrap_or_default() };
        let answer = api
            .upload(Call::to(&RESTORE).parameters(&request), &mut bar.wrap_read(file))
            .with_context(|| format!("cannot restore {}", self.file.display()))?;
        drop(bar);
        out.either(
            &answer,
            format!("log {}: {}", inert(&answer.reply.log), outcome(&answer.reply.imported)),
        )?;
        out.warnings(&answer.warnings)
    }
}

/// What an import or a restore did.
pub fn outcome(imported: &Imported) -> String {
    match [imported.bytes, imported.added_bytes] {
        [0, _] => "empty, so nothing was added".into(),
        [_, 0] => "already stored, so nothing was added".into(),
        [bytes, added] if added < bytes => {
            format!("added {}; the rest was already stored", DecimalBytes(added))
        }
        [_, added] => format!("added {}", DecimalBytes(added)),
    }
}

#[derive(Debug, Args)]
pub struct Backup {
    /// A new or empty folder on the server's machine, which the server may write
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Backup {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        check_local_path("the folder", &self.folder)?;
        let folder =
            std::path::absolute(&self.folder)?.to_str().context("the folder's name is not UTF-8")?.into();
        let waiting = progress::waiting("backing up");
        let answer = api.ask(Call::to(&BACKUP).body(&BackupRequest { folder }))?;
        drop(waiting);
        out.either(&answer, format!("backed up to {} on the server", inert(&answer.reply.folder)))?;
        out.warnings(&answer.warnings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_complete_or_absent() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.zst");
        // Reading a folder fails, as a broken connection does.
        let broken = || b"start".chain(File::open(folder.path()).unwrap());
        assert!(write_whole(&path, broken()).unwrap_err().to_string().contains("incomplete"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        assert_eq!(write_whole(&path, &b"whole"[..]).unwrap(), 5);
        assert!(write_whole(&path, broken()).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"whole");
        assert!(write_whole(folder.path(), io::empty()).unwrap_err().to_string().contains("plain file"));
    }
}
