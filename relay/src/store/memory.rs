//! Matches in memory, for tests and simulations.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use framelock_protocol::{Header, MatchId};

use super::{LogFile, Lookup, Store};

/// A store that keeps every match in memory. Its clones share their matches.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Vec<Stored>>>);

struct Stored {
    room: String,
    match_id: MatchId,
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

    fn matches(&self) -> MutexGuard<'_, Vec<Stored>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, index: usize, size: usize) -> Box<dyn LogFile> {
        Box::new(MemoryFile { store: self.clone(), index, size: size as u64 })
    }
}

impl Store for MemoryStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let mut matches = self.matches();
        let Header { room, match_id, .. } = header;
        matches.push(Stored { room: room.clone(), match_id: *match_id, bytes: start.to_vec() });
        Ok(self.open(matches.len() - 1, start.len()))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>) -> Lookup {
        let matches = self.matches();
        let found = matches.iter().rposition(|stored| {
            stored.room == room && match_id.is_none_or(|id| id == stored.match_id)
        });
        let (answer, lookup) = mpsc::channel();
        let file = found.map(|index| self.open(index, matches[index].bytes.len()));
        answer.send(Ok(file)).expect("the receiver is in hand");
        lookup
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

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let matches = self.store.matches();
        let mut rest = matches[self.index].bytes.get(offset as usize..).unwrap_or_default();
        io::Read::read_exact(&mut rest, buffer)
    }
}
