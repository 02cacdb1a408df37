//! The store's periodic work. Each kind has a thread, so that none waits for another's disk call.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Parts;
use super::device::is_full;
use crate::store::{Pool, lock};

const INTERVAL: Duration = Duration::from_secs(1);
/// After the index has failed, it is left alone for this long.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// How long a flush waits for a disk that hangs.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

/// Dropping it syncs every log, and gives up the folder.
pub(super) struct Background {
    parts: Arc<Parts>,
    /// Each of its jobs is a loop that lasts as long as the store.
    threads: Pool,
    stop: Arc<StopSignal>,
    /// Whether the last flush timed out. The drop then does not wait a second time.
    has_timed_out: AtomicBool,
}

#[derive(Default)]
struct StopSignal {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Background {
    pub(super) fn start(parts: Arc<Parts>) -> Self {
        let (stop, has_timed_out) = Default::default();
        let background = Self { parts, threads: Pool::new("disk", 3), stop, has_timed_out };
        background.repeat(INTERVAL, |parts, _| {
            let next = Instant::now() + INTERVAL;
            parts.syncer.start_round().into_iter().for_each(|it| parts.archive.handle_closed(it));
            parts.archive.retry(Instant::now());
            parts.syncer.finish_round(next);
            next
        });
        background
    }

    /// Keeps the index and the markers up to date. The folder must have been claimed.
    pub(super) fn start_indexing(&self) {
        let mut retry_at = Instant::now();
        self.repeat(Duration::ZERO, move |parts, stop| {
            parts.folder.lock_file().inspect(|it| it.check());
            // When space comes free, the logs that wait for it go first.
            if parts.syncer.stats().append_error.is_some_and(|kind| is_full(&kind.into())) {
                return Instant::now() + INTERVAL;
            }
            if Instant::now() >= retry_at
                && let Err(error) = parts.catalog.update(&|| stop.is_set())
                && !stop.is_set()
            {
                tracing::error!(%error, "cannot update the index of ended matches");
                retry_at = Instant::now() + RETRY_INTERVAL;
            }
            parts.archive.remove_old_markers();
            Instant::now() + INTERVAL
        });
    }

    #[cfg(feature = "http")]
    pub(super) fn start_probing(&self) {
        self.repeat(Duration::ZERO, |parts, _| {
            parts.probe.run(&parts.folder);
            Instant::now() + INTERVAL
        });
    }

    pub(super) fn flush(&self) -> io::Result<()> {
        let Parts { syncer, archive, reports, .. } = &*self.parts;
        let (deadline, failed) = (Instant::now() + FLUSH_TIMEOUT, syncer.stats().failed);
        let left = || deadline.saturating_duration_since(Instant::now());
        // A round passes over a log whose last sync is still under way, so one is not enough.
        let is_synced = (0..2).all(|_| {
            syncer.start_round().into_iter().for_each(|name| archive.handle_closed(name));
            syncer.finish_round(deadline)
        });
        // A room keeps its log open for a while after the end.
        syncer.open_logs().into_iter().for_each(|name| archive.handle_closed(name));
        let is_done =
            is_synced && archive.wait_until_idle(left()) && reports.wait_until_idle(left());
        self.has_timed_out.store(!is_done, Ordering::Relaxed);
        match is_done {
            false => Err(io::Error::new(io::ErrorKind::TimedOut, "the disk does not answer")),
            true if syncer.stats().failed > failed => Err(io::Error::other("a sync has failed")),
            true => Ok(()),
        }
    }

    /// Runs `work` after `delay`, and again at each time that it returns.
    fn repeat(
        &self,
        delay: Duration,
        mut work: impl FnMut(&Parts, &StopSignal) -> Instant + Send + 'static,
    ) {
        let (parts, stop) = (Arc::clone(&self.parts), Arc::clone(&self.stop));
        self.threads.spawn(move || {
            let mut next = Instant::now() + delay;
            while !stop.wait_until(next) {
                next = work(&parts, &stop);
            }
        });
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        *lock(&self.stop.is_set) = true;
        self.stop.changed.notify_all();
        if !*self.has_timed_out.get_mut()
            && let Err(error) = self.flush()
        {
            tracing::error!(%error, "the last frames may not be on the disk");
        }
        // A thread that hangs keeps the lock, since it may yet write.
        if !*self.has_timed_out.get_mut() && self.threads.wait_until_idle(FLUSH_TIMEOUT) {
            self.parts.folder.release();
        }
    }
}

impl StopSignal {
    fn is_set(&self) -> bool {
        *lock(&self.is_set)
    }

    /// Returns whether it is set.
    fn wait_until(&self, time: Instant) -> bool {
        let timeout = time.saturating_duration_since(Instant::now());
        let waited = self.changed.wait_timeout_while(lock(&self.is_set), timeout, |it| !*it);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
