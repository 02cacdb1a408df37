//! A copy of a log in a file with no name, so that a slow reader holds no memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::LogFile;

/// It can only be read.
pub(crate) struct TemporaryLog {
    file: File,
    size: u64,
}

impl TemporaryLog {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        Ok(Self { size: file.metadata()?.len(), file })
    }
}

impl LogFile for TemporaryLog {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn truncate(&mut self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(buffer)
    }
}
