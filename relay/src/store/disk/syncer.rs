//! Syncs each open log once a second, on as many threads as the disk's latency calls for.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::file::{DiskFile, OpenLog};
use super::folder::Folder;
use super::name::LogName;
use crate::store::{Pool, lock};

/// Syncs at once. With 20 ms each, that is enough for 3,000 rooms.
const MAX_THREADS: usize = 64;
/// The threads double whenever syncs have waited this long. A quick disk thus needs only one.
const GROWTH_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Syncer {
    folder: Arc<Folder>,
    logs: Mutex<Vec<Tracked>>,
    /// Each log has at most one job in it.
    pool: Pool,
    stats: Arc<Mutex<SyncStats>>,
}

struct Tracked {
    name: LogName,
    log: Arc<OpenLog>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SyncStats {
    pub(crate) succeeded: u64,
    pub(crate) failed: u64,
    pub(super) failed_at: Option<Instant>,
    /// How long after it was due the slowest sync of the last round ended, or has yet to.
    pub(crate) lag: Duration,
    /// The same for the round that is under way.
    next_lag: Duration,
    /// Why an open log refused its last append, as of the last round.
    pub(super) append_error: Option<io::ErrorKind>,
}

impl Syncer {
    pub(super) fn new(folder: Arc<Folder>) -> Self {
        let pool = Pool::new("sync", MAX_THREADS);
        Self { folder, logs: Mutex::default(), pool, stats: Arc::default() }
    }

    /// Syncs `file` from now on, until its last handle is dropped.
    pub(super) fn track(&self, name: LogName, file: &DiskFile) {
        lock(&self.logs).push(Tracked { name, log: file.shared() });
    }

    pub(super) fn open_logs(&self) -> Vec<LogName> {
        lock(&self.logs).iter().map(|tracked| tracked.name.clone()).collect()
    }

    /// Queues a sync of each log that has grown. Returns the logs that were closed and are synced.
    pub(super) fn start_round(&self) -> Vec<LogName> {
        if self.folder.begin_sync() {
            let folder = Arc::clone(&self.folder);
            self.pool.enqueue(move || folder.sync());
        }
        let (mut closed, mut lag, mut append_error) = (Vec::new(), Duration::ZERO, None);
        lock(&self.logs).retain(|Tracked { name, log }| {
            // Read first, since the writer may append just before it drops its handle.
            let is_open = Arc::strong_count(log) > 1;
            (lag, append_error) = (lag.max(log.sync_lag()), append_error.or(log.append_error()));
            if log.begin_sync() {
                self.enqueue(Arc::clone(log));
                return true;
            }
            closed.extend((!is_open).then(|| name.clone()));
            is_open
        });
        let mut stats = lock(&self.stats);
        stats.lag = std::mem::take(&mut stats.next_lag).max(lag);
        stats.append_error = append_error;
        closed
    }

    fn enqueue(&self, log: Arc<OpenLog>) {
        let stats = Arc::clone(&self.stats);
        self.pool.enqueue(move || {
            let result = log.sync();
            let mut stats = lock(&stats);
            match result {
                Ok(lag) => {
                    stats.succeeded += 1;
                    stats.next_lag = stats.next_lag.max(lag);
                }
                Err(_) => {
                    stats.failed += 1;
                    stats.failed_at = Some(Instant::now());
                }
            }
        });
    }

    /// Waits for the syncs under way, adding threads while some have not begun. False if
    /// `deadline` passes first.
    pub(super) fn finish_round(&self, deadline: Instant) -> bool {
        let left = || deadline.saturating_duration_since(Instant::now());
        while !self.pool.wait_until_idle(GROWTH_INTERVAL.min(left())) {
            if left().is_zero() {
                return false;
            }
            self.pool.grow();
        }
        true
    }

    pub(super) fn stats(&self) -> SyncStats {
        *lock(&self.stats)
    }
}
