//! Finding where a lane stands after a stop or a crash: its snapshot, and the frames after it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use logweir_model::{LogSettings, Stamp};

use crate::folder::Snapshot;
use crate::format::{PartHeader, VERSION};
use crate::{Error, HourFile, Item, LaneFolder, Result, at};

const HEADER_BYTES_MAX: u64 = 1 << 20;

/// The lane's files, all sealed, and the snapshot that would cover them.
pub(crate) fn recover(folder: &LaneFolder, mut snapshot: Snapshot) -> Result<(Vec<HourFile>, Snapshot)> {
    let mut files = Vec::new();
    for number in folder.part_numbers()? {
        files.extend(open(folder, number)?);
    }
    let is_gone = |number: &u64| files.iter().all(|file| file.header.number != *number);
    let gone = Vec::from_iter(snapshot.lengths.keys().copied().filter(is_gone));
    let stored_through = *snapshot.stored_through.get_or_insert(gone.last().copied().unwrap_or(0));
    files.extend(
        gone.into_iter().filter(|&number| number > stored_through).map(|number| missing(folder, number)),
    );
    files.sort_by_key(|file| file.header.number);
    let seals: Vec<(u64, u64)> = files.iter().filter_map(|file| file.header.seal).collect();
    for file in &files {
        let number = file.header.number;
        let seal = seals.iter().find(|seal| seal.0 == number).map(|seal| seal.1);
        let length = match number <= snapshot.through {
            true => snapshot.lengths.get(&number).copied().unwrap_or(file.start),
            false => replay(file, seal, &mut snapshot)?,
        };
        let mut progress = file.progress.lock();
        progress.synced = length;
        progress.sealed = true;
    }
    snapshot.lengths = files.iter().map(|file| (file.header.number, file.progress().synced)).collect();
    Ok((files, snapshot))
}

/// Stands for a file that has gone before the store had it. All of it reads as damage, and so becomes a gap notice.
fn missing(folder: &LaneFolder, number: u64) -> HourFile {
    let LogSettings { reading, layout, retain, .. } = LogSettings::default();
    let header =
        PartHeader { version: VERSION, lane: folder.lane, number, reading, layout, retain, seal: None };
    HourFile::new(folder.part_path(number), header, 0)
}

fn first_lines(path: &Path) -> std::io::Result<[Vec<u8>; 2]> {
    let mut reader = BufReader::new(File::open(path)?.take(HEADER_BYTES_MAX));
    let mut lines = [Vec::new(), Vec::new()];
    for line in &mut lines {
        reader.read_until(b'\n', line)?;
    }
    Ok(lines)
}

/// `None` for anything but an hourly file whose header this release can read.
pub fn header_of(path: &Path) -> Option<PartHeader> {
    let [line, _] = first_lines(path).ok()?;
    PartHeader::from_line(&line).ok()?
}

fn open(folder: &LaneFolder, number: u64) -> Result<Option<HourFile>> {
    let path = folder.part_path(number);
    let [line, next] = first_lines(&path).map_err(at(&path))?;
    match PartHeader::from_line(&line) {
        Err(found) => Err(Error::Newer { path, found }),
        Ok(Some(header)) if header.number != number => {
            Err(Error::Damaged { path, cause: "its first line has another part's number".into() })
        }
        Ok(Some(header)) => {
            Ok((header.lane == folder.lane).then(|| HourFile::new(path, header, line.len() as u64)))
        }
        // The header is synced before any frame is written, so a torn one has nothing after it.
        Ok(None) if next.is_empty() => fs::remove_file(&path).map(|()| None).map_err(at(&path)),
        Ok(None) => Err(Error::Damaged { path, cause: "its first line is not a part header".into() }),
    }
}

/// Applies a file's frames to `snapshot`, and returns the length that counts.
fn replay(file: &HourFile, seal: Option<u64>, snapshot: &mut Snapshot) -> Result<u64> {
    // Sync first: these frames may be only in memory, and agents are about to be told that we have them.
    let on_disk = File::open(&file.path)
        .and_then(|opened| opened.sync_all().and_then(|()| opened.metadata()))
        .map_err(at(&file.path))?;
    // Below a seal, a bad frame is damage to what was synced, which the ingester turns into a gap notice.
    let length = seal.map_or_else(|| length_before_tear(file, on_disk.len()), Ok)?;
    snapshot.through = file.header.number;
    snapshot.end = snapshot.end.max(Stamp::at(file.header.number));
    file.scan(file.start..length, |item, _| {
        match item {
            Item::Frame(frame) => {
                snapshot.ledgers.of(&frame.header).apply(&frame.header, Stamp::MIN);
                snapshot.end = frame.header.end();
            }
            // Its gap notice takes a position.
            Item::Damaged(_) => snapshot.end = snapshot.end.plus(1),
        }
        true
    })?;
    Ok(length)
}

/// Where the first bad frame starts that no later frame knows to have been synced.
fn length_before_tear(file: &HourFile, on_disk: u64) -> Result<u64> {
    let mut bad_frames = Vec::new();
    let mut synced = 0;
    file.scan(file.start..on_disk, |item, place| {
        match item {
            Item::Frame(frame) => synced = synced.max(frame.header.synced.unwrap_or(0)),
            Item::Damaged(_) => bad_frames.push(place.start),
        }
        true
    })?;
    Ok(bad_frames.into_iter().find(|&offset| offset >= synced).unwrap_or(on_disk))
}
