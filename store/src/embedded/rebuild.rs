//! Making `events.db` anew from the footers of the segments.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use logweir_model::{Lane, now_ms};
use rusqlite::{Connection, OpenFlags};

use super::commit::{Rows, RunRow};
use super::database::{Age, Database, Schema};
use super::events::SCHEMA;
use super::footer::Footer;
use super::reserve::{Purpose, Reserve};
use super::segment;
use crate::{Descriptor, Error, Part, Result};

const DRAFT: Schema = Schema { file: "events.db.new", ..SCHEMA };
/// Of the files that make up a database.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

/// Gives the number of parts that it has found. The old database, if there is one, is set aside.
///
/// The parts that are `in_hourly_files`, each a lane and a number, need no footer: they are stored again. If any other has
/// none, or the old database still names a file that is missing, nothing is changed: lines would vanish without a word.
pub fn rebuild_index(folder: &Path, in_hourly_files: &[(Lane, u64)]) -> Result<usize> {
    let replaceable = HashSet::<PathBuf>::from_iter(
        in_hourly_files.iter().map(|&(lane, number)| folder.join(segment::stem(lane, number))),
    );
    let missing =
        Vec::from_iter(files_named_by_old_database(folder).unwrap_or_default().into_iter().filter(|path| {
            !path.exists() && stem_and_edition(path).is_some_and(|(stem, _)| !replaceable.contains(&stem))
        }));
    if !missing.is_empty() {
        return Err(refusal(
            "are missing",
            &missing,
            "Put them back; or move events.db away to go on without their lines",
        ));
    }
    remove_database(folder, DRAFT.file)?;
    let draft = Database::open(folder, &DRAFT, Age::MayBeNew, Arc::new(Reserve::open(folder)))?;
    let mut unusable = Vec::new();
    let mut left_over = Vec::new();
    let mut found = 0;
    for (stem, editions) in segments(folder)? {
        let mut paths = Vec::from_iter(editions.into_values());
        let newest =
            paths.iter().enumerate().rev().find_map(|(at, path)| Some((at, Footer::read(path).transpose()?)));
        match newest {
            Some((at, footer)) => {
                let (footer, length) = footer?;
                write_rows(&draft, footer, length)?;
                found += 1;
                paths.remove(at);
                left_over.extend(paths);
            }
            None if replaceable.contains(&stem) => left_over.extend(paths),
            None => unusable.extend(paths),
        }
    }
    draft.checkpoint();
    drop(draft);
    if !unusable.is_empty() {
        remove_database(folder, DRAFT.file)?;
        return Err(refusal(
            "do not describe themselves, since they are damaged or the first release wrote them",
            &unusable,
            "If the server starts without --rebuild-index, leave that out. Otherwise restore a backup; or move those files \
             and events.db away to go on without their lines",
        ));
    }
    let set_aside = format!("{}.old-{}", SCHEMA.file, now_ms());
    for suffix in SUFFIXES {
        let [from, to] = [SCHEMA.file, &set_aside].map(|name| folder.join(format!("{name}{suffix}")));
        if from.exists() {
            fs::rename(&from, to).map_err(|error| segment::io_error(&from, &error))?;
        }
    }
    left_over.iter().try_for_each(|path| segment::remove(path))?;
    let publish = || {
        fs::rename(folder.join(DRAFT.file), folder.join(SCHEMA.file)).and(fs::File::open(folder)?.sync_all())
    };
    publish().map_err(|error| segment::io_error(folder, &error))?;
    Ok(found)
}

/// For damage to `events.db`.
pub fn suggested(error: Error) -> Error {
    match error {
        Error::Corrupt(text) => Error::Corrupt(format!(
            "{text}. Or start once with --rebuild-index, which makes {} anew",
            SCHEMA.file
        )),
        error => error,
    }
}

fn refusal(fault: &str, paths: &[PathBuf], advice: &str) -> Error {
    let list = String::from_iter(paths.iter().map(|path| format!("  {}\n", path.display())));
    Error::Unavailable(format!(
        "events.db was not rebuilt, because these segment files {fault}:\n{list}{advice}"
    ))
}

/// It fails if that database is too damaged to say.
fn files_named_by_old_database(folder: &Path) -> rusqlite::Result<Vec<PathBuf>> {
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
    let sql = Connection::open_with_flags(folder.join(SCHEMA.file), flags)?;
    let mut select = sql.prepare("SELECT name FROM segments WHERE id IN (SELECT segment FROM parts)")?;
    select.query_map([], |row| Ok(folder.join(row.get::<_, String>(0)?)))?.collect()
}

/// The path that the files of all of a part's editions start with, and this file's edition.
fn stem_and_edition(path: &Path) -> Option<(PathBuf, u32)> {
    let (stem, edition) = segment::split_name(path.file_name()?.to_str()?)?;
    Some((path.with_file_name(stem), edition))
}

fn remove_database(folder: &Path, file: &str) -> Result<()> {
    SUFFIXES.iter().try_for_each(|suffix| segment::remove(&folder.join(format!("{file}{suffix}"))))
}

/// The files of each part by their editions, under the path that they all start with.
type Segments = BTreeMap<PathBuf, BTreeMap<u32, PathBuf>>;

fn segments(folder: &Path) -> Result<Segments> {
    let mut parts = Segments::new();
    let root = folder.join(segment::FOLDER);
    for entry in walkdir::WalkDir::new(&root).into_iter().filter(|_| root.exists()) {
        let path = entry.map_err(|error| segment::io_error(&root, &error.into()))?.into_path();
        if let Some((stem, edition)) = stem_and_edition(&path) {
            parts.entry(stem).or_default().insert(edition, path);
        }
    }
    Ok(parts)
}

fn write_rows(database: &Database, footer: Footer, file_length: u64) -> Result<()> {
    let part = Part::from_bytes(&footer.summary)?;
    let descriptors: Vec<_> =
        footer.runs.iter().map(|run| Descriptor::from_bytes(&run.descriptor)).collect::<Result<_>>()?;
    let runs = footer.runs.iter().zip(&descriptors).map(|(run, descriptor)| RunRow {
        descriptor,
        offset: Some(run.offset),
        block_len: run.block_len,
        filter_len: run.filter_len,
        open_block: None,
    });
    let rows = Rows {
        length: part.stored_bytes,
        summary: Part { stored_bytes: file_length, ..part },
        index_offset: Some(footer.index_offset),
        runs: runs.collect(),
        publish: true,
    };
    database.write(Purpose::Managing, |sql| rows.write(sql))
}
