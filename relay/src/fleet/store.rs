//! A relay's own copies of the logs that it writes. A frame waits for these, and never for the
//! database.

use std::io;
use std::sync::Arc;
use std::task::Waker;

use framelock_protocol::{Header, MatchId};

use super::leases::{Leases, LocalLog};
use crate::store::{Answer, LogFile, Store};

/// Where the copies are. Each call may block.
pub(crate) trait LocalLogs: Send + Sync {
    fn create(&self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>>;
    /// For reading.
    fn open(&self, room: &str, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>>;
    /// A log that does not exist is no error.
    fn remove(&self, room: &str, id: MatchId) -> io::Result<()>;
    /// As [`Store::find`], for any match of the fleet. It must not block.
    fn find(&self, room: &str, id: Option<MatchId>, answer: Answer);
}

/// The store of a relay in a fleet. Each log that it creates is replicated.
#[derive(Clone)]
pub(crate) struct FleetStore {
    pub(crate) logs: Arc<dyn LocalLogs>,
    pub(crate) leases: Arc<Leases>,
    /// Has the logs sent to the database now.
    pub(crate) replicate: Waker,
}

struct ReplicatedFile {
    file: Box<dyn LogFile>,
    log: Arc<LocalLog>,
}

impl Store for FleetStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let file = self.logs.create(header, start)?;
        let log = Arc::new(LocalLog::new(file.reader().ok_or(io::ErrorKind::Unsupported)?));
        self.leases.set_log(header.match_id, Arc::clone(&log));
        // Until the database has a match's header and its epoch, no tail can be added to them.
        self.replicate.wake_by_ref();
        Ok(Box::new(ReplicatedFile { file, log }))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        self.logs.find(room, match_id, answer);
    }

    /// The database decides which matches a relay takes up.
    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        Ok(Vec::new())
    }
}

impl LogFile for ReplicatedFile {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.append(bytes).map(|()| self.log.set_size(self.file.size()))
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.file.truncate(size).map(|()| self.log.set_size(size))
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, buffer)
    }

    fn reader(&self) -> Option<Box<dyn LogFile>> {
        self.file.reader()
    }

    fn is_syncing(&self) -> bool {
        self.file.is_syncing()
    }
}
