//! The open hourly file of a lane, as its writer and the syncing threads share it.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::os::unix::fs::MetadataExt;

use logweir_model::fault;
use parking_lot::Mutex;

pub(crate) struct PartFile {
    file: File,
    /// Why a sync failed. It is held during a sync, so that two never run at once.
    failure: Mutex<Option<(io::ErrorKind, String)>>,
}

impl PartFile {
    pub fn new(file: File) -> PartFile {
        PartFile { file, failure: Mutex::default() }
    }

    pub fn write_all(&self, mut slices: &mut [IoSlice]) -> io::Result<()> {
        fault::point("write")?;
        IoSlice::advance_slices(&mut slices, 0);
        while !slices.is_empty() {
            let written = (&self.file).write_vectored(slices)?;
            IoSlice::advance_slices(&mut slices, written);
        }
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
        fault::point("sync")?;
        self.file.sync_data()?;
        match self.file.metadata()?.nlink() {
            0 => Err(io::Error::new(io::ErrorKind::NotFound, "it has been deleted")),
            _ => Ok(()),
        }
    }
}
