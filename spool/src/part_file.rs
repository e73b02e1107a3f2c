//! The open hourly file of a lane, as its writer and the syncing threads share it.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::os::unix::fs::MetadataExt;

use logweir_model::fault;
use parking_lot::Mutex;

/// Frames are gathered up to this size.
const GATHERED_BYTES_MAX: usize = 256 << 10;

pub(crate) struct PartFile {
    file: File,
    /// Frames that the next write or sync takes along. It is held during a write. `None` once one has failed.
    gathered: Mutex<Option<Vec<u8>>>,
    /// Why a sync failed. It is held during a sync, so that two never run at once.
    failure: Mutex<Option<(io::ErrorKind, String)>>,
}

impl PartFile {
    pub fn new(file: File) -> PartFile {
        PartFile { file, gathered: Mutex::new(Some(Vec::new())), failure: Mutex::default() }
    }

    /// If they `may_wait`, a few small pieces are written by the next sync at the latest, which spares a call for each.
    pub fn write_all(&self, pieces: &[&[u8]], may_wait: bool) -> io::Result<()> {
        let mut guard = self.gathered.lock();
        let mut gathered = guard.take().ok_or_else(|| io::Error::other("an earlier write has failed"))?;
        let len = gathered.len() + pieces.iter().map(|piece| piece.len()).sum::<usize>();
        if len == 0 || (may_wait && len <= GATHERED_BYTES_MAX) {
            pieces.iter().for_each(|piece| gathered.extend_from_slice(piece));
            *guard = Some(gathered);
            return Ok(());
        }
        fault::point("write")?;
        let mut all =
            Vec::from_iter([&gathered[..]].into_iter().chain(pieces.iter().copied()).map(IoSlice::new));
        let mut slices = &mut all[..];
        IoSlice::advance_slices(&mut slices, 0);
        while !slices.is_empty() {
            let written = (&self.file).write_vectored(slices)?;
            IoSlice::advance_slices(&mut slices, written);
        }
        gathered.clear();
        *guard = Some(gathered);
        Ok(())
    }

    /// Once one sync has failed, all do. The kernel may have dropped the pages, and tells only the first who asks.
    pub fn sync(&self) -> io::Result<()> {
        let mut failure = self.failure.lock();
        if failure.is_none() {
            *failure = self.try_sync().err().map(|error| (error.kind(), error.to_string()));
        }
        failure.clone().map_or(Ok(()), |(kind, cause)| Err(io::Error::new(kind, cause)))
    }

    fn try_sync(&self) -> io::Result<()> {
        self.write_all(&[], false)?;
        fault::point("sync")?;
        self.file.sync_data()?;
        match self.file.metadata()?.nlink() {
            0 => Err(io::Error::new(io::ErrorKind::NotFound, "it has been deleted")),
            _ => Ok(()),
        }
    }
}
