//! The matches that this relay owns, and how much of each log the database has.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use framelock_protocol::MatchId;

use super::database::{Chunk, Lease};
use crate::store::{LogFile, lock};

/// Bytes of one log in one statement, and of all logs. The rest wait in their files.
const MAX_CHUNK: u64 = 256 * 1024;
pub(super) const MAX_BATCH: u64 = 4 << 20;

/// Its lock is never held during a call to a disk or to the database.
#[derive(Default)]
pub(crate) struct Leases(Mutex<BTreeMap<MatchId, Held>>);

#[derive(Clone)]
pub(crate) struct Held {
    pub(crate) lease: Lease,
    pub(crate) room: String,
    pub(crate) stage: Stage,
    /// The bytes of its log that the database has.
    replicated: u64,
    log: Option<Arc<LocalLog>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Its room is about to be made.
    Starting,
    Live,
    /// Its room has stopped, and it is being handed to another relay.
    Leaving,
    /// Another relay has taken it.
    Deposed,
    /// It is in the feed, and waits for the archive and the webhook.
    Ended,
}

/// A log's file, as far as its appends have returned.
pub(crate) struct LocalLog {
    reader: Mutex<Box<dyn LogFile>>,
    size: AtomicU64,
}

impl Leases {
    /// False, with no change, if it has that match.
    pub(crate) fn insert(&self, lease: Lease, room: &str) -> bool {
        let (mut all, room) = (lock(&self.0), room.to_owned());
        let held = Held { lease, room, stage: Stage::Starting, replicated: 0, log: None };
        !all.contains_key(&lease.match_id) && all.insert(lease.match_id, held).is_none()
    }

    pub(crate) fn remove(&self, id: MatchId) {
        // Closing its file may block.
        let removed = lock(&self.0).remove(&id);
        drop(removed);
    }

    pub(crate) fn get(&self, id: MatchId) -> Option<Held> {
        lock(&self.0).get(&id).cloned()
    }

    pub(crate) fn select(&self, is_wanted: impl Fn(&Held) -> bool) -> Vec<Held> {
        lock(&self.0).values().filter(|held| is_wanted(held)).cloned().collect()
    }

    /// A match that is deposed stays so.
    pub(crate) fn set_stage(&self, lease: Lease, stage: Stage) {
        self.update(lease, |held| match (held.stage, stage) {
            (Stage::Deposed, _) => {}
            // It is read no more, and an archive that is down must not use up the process's files.
            (_, Stage::Ended) => (held.stage, held.log) = (stage, None),
            _ => held.stage = stage,
        });
    }

    /// The database has the first `size` bytes of the log.
    pub(crate) fn handle_replicated(&self, lease: Lease, size: u64) {
        self.update(lease, |held| held.replicated = held.replicated.max(size));
    }

    pub(crate) fn set_log(&self, id: MatchId, log: Arc<LocalLog>) {
        lock(&self.0).get_mut(&id).into_iter().for_each(|held| held.log = Some(Arc::clone(&log)));
    }

    fn update(&self, lease: Lease, change: impl FnOnce(&mut Held)) {
        if let Some(held) = lock(&self.0).get_mut(&lease.match_id).filter(|it| it.lease == lease) {
            change(held);
        }
    }
}

impl Held {
    pub(crate) fn id(&self) -> MatchId {
        self.lease.match_id
    }

    pub(crate) fn has_log(&self) -> bool {
        self.log.is_some()
    }

    pub(crate) fn replicated(&self) -> u64 {
        self.replicated
    }

    /// The bytes of its log that the database lacks.
    pub(crate) fn backlog(&self) -> u64 {
        let size = self.log.as_ref().map_or(0, |log| log.size.load(Ordering::Acquire));
        size.saturating_sub(self.replicated)
    }

    fn chunk(&self, most: u64) -> io::Result<Chunk> {
        let mut bytes = vec![0; self.backlog().min(most) as usize];
        if let Some(log) = self.log.as_ref().filter(|_| !bytes.is_empty()) {
            lock(&log.reader).read_at(self.replicated, &mut bytes)?;
        }
        Ok(Chunk { lease: self.lease, offset: self.replicated, bytes })
    }
}

/// The next chunk of each log, with `batch` bytes at most in all. A backlog starves no log of its
/// share of half of that. One that cannot be read has no bytes.
pub(crate) fn next_chunks(all: &[Held], batch: u64) -> Vec<Chunk> {
    let share = batch / 2 / all.len().max(1) as u64;
    let mut spare = batch / 2;
    let next = |held: &Held| {
        let chunk = held.chunk((share + spare).min(MAX_CHUNK)).unwrap_or_else(|error| {
            tracing::debug!(match_id = %held.id(), %error, "cannot read a log for the database");
            Chunk { lease: held.lease, offset: held.replicated, bytes: Vec::new() }
        });
        spare -= (chunk.bytes.len() as u64).saturating_sub(share);
        chunk
    };
    all.iter().map(next).collect()
}

impl LocalLog {
    pub(crate) fn new(reader: Box<dyn LogFile>) -> Self {
        Self { size: reader.size().into(), reader: reader.into() }
    }

    pub(crate) fn set_size(&self, size: u64) {
        self.size.store(size, Ordering::Release);
    }
}
