//! A journal file that systemd wrote, and that was then spoiled, gives entries or an error.

#![no_main]

use std::io;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_agent::journal::file::{EntryReader, FIELD_BYTES_MAX, Header};
use logweir_fuzz::{choose, edit};

const ENTRIES: u64 = 8;
const HEADER_BYTES: usize = 272;
/// The hash tables lie between the header and the entries, which take no more than this.
const ENTRY_BYTES: usize = 6000;

/// In both layouts.
static SAMPLES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| ["0", "1"].map(written_by_systemd));

fn written_by_systemd(compact: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (export, journal) = (folder.path().join("export"), folder.path().join("a.journal"));
    let entry = |n: u64| {
        let (boot, message) = ("1".repeat(32), "text ".repeat(n as usize * 30));
        format!("__REALTIME_TIMESTAMP={n}\n__MONOTONIC_TIMESTAMP={n}\n_BOOT_ID={boot}\nMESSAGE={message}\n\n")
    };
    std::fs::write(&export, String::from_iter((1..=ENTRIES).map(entry))).unwrap();
    let mut remote = Command::new("/lib/systemd/systemd-journal-remote");
    remote.env("SYSTEMD_JOURNAL_COMPACT", compact).arg("--output").args([&journal, &export]);
    assert!(remote.status().unwrap().success());
    let mut bytes = std::fs::read(journal).unwrap();
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).unwrap() + 64);
    assert_eq!(read(&InMemory(&bytes)).unwrap(), ENTRIES);
    bytes
}

struct InMemory<'a>(&'a [u8]);

impl FileExt for InMemory<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, _: &[u8], _: u64) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn read(file: &InMemory) -> io::Result<u64> {
    let header = Header::read(file)?;
    let (mut reader, mut offset) = (EntryReader::new(file, header), 0);
    for _ in 0..header.entries {
        let entry = reader.entry_from(offset)?;
        assert!(entry.end > offset);
        for field in reader.fields(&entry) {
            assert!(field?.text.len() <= FIELD_BYTES_MAX);
        }
        offset = entry.end;
    }
    Ok(header.entries)
}

fuzz_target!(|input: &[u8]| {
    let Some((&kind, script)) = input.split_first() else { return };
    let mut bytes = choose(&*SAMPLES, kind).clone();
    let range = if kind > 200 { 0..HEADER_BYTES } else { bytes.len() - ENTRY_BYTES..bytes.len() };
    let mut spoiled = bytes[range.clone()].to_vec();
    edit(&mut spoiled, script);
    spoiled.resize(range.len(), 0);
    bytes[range].copy_from_slice(&spoiled);
    drop(read(&InMemory(&bytes)));
});
