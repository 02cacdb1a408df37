//! Matches in memory, for tests and simulations.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use framelock_protocol::{Header, MatchId};

use super::{Answer, LogFile, Store, lock};

/// A store that keeps every match in memory. Its clones share their matches.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Vec<Stored>>>);

struct Stored {
    header: Header,
    bytes: Vec<u8>,
}

struct MemoryFile {
    store: MemoryStore,
    index: usize,
    size: u64,
}

impl MemoryStore {
    /// A copy of each match's file, oldest first.
    pub fn files(&self) -> Vec<Vec<u8>> {
        self.matches().iter().map(|stored| stored.bytes.clone()).collect()
    }

    /// Calls `read` with the newest match's file, without copying it.
    pub(crate) fn read_newest<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        read(self.matches().last().map_or(&[], |stored| &stored.bytes))
    }

    pub(crate) fn open_match(&self, id: MatchId) -> Option<Box<dyn LogFile>> {
        let matches = self.matches();
        let index = matches.iter().rposition(|stored| stored.header.match_id == id)?;
        Some(self.open(index, matches[index].bytes.len()))
    }

    fn matches(&self) -> MutexGuard<'_, Vec<Stored>> {
        lock(&self.0)
    }

    fn open(&self, index: usize, size: usize) -> Box<dyn LogFile> {
        Box::new(MemoryFile { store: self.clone(), index, size: size as u64 })
    }
}

impl Store for MemoryStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let mut matches = self.matches();
        matches.push(Stored { header: header.clone(), bytes: start.to_vec() });
        Ok(self.open(matches.len() - 1, start.len()))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        let matches = self.matches();
        let found = matches.iter().rposition(|Stored { header, .. }| {
            header.room == room && match_id.is_none_or(|id| id == header.match_id)
        });
        let file = found.map(|index| self.open(index, matches[index].bytes.len()));
        drop(matches);
        answer(Ok(file));
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        let open =
            |(index, it): (usize, &Stored)| (it.header.clone(), self.open(index, it.bytes.len()));
        Ok(self.matches().iter().enumerate().map(open).collect())
    }
}

impl LogFile for MemoryFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.store.matches()[self.index].bytes.extend_from_slice(bytes);
        self.size += bytes.len() as u64;
        Ok(())
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.store.matches()[self.index].bytes.truncate(size as usize);
        self.size = size;
        Ok(())
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let matches = self.store.matches();
        let mut rest = matches[self.index].bytes.get(offset as usize..).unwrap_or_default();
        io::Read::read_exact(&mut rest, buffer)
    }

    fn reader(&self) -> Option<Box<dyn LogFile>> {
        Some(self.store.open(self.index, self.size as usize))
    }
}
