//! A log on the disk, and how far its syncs have got.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::device::Handle;
use crate::store::{LogFile, lock};

/// A sync that has not returned this long after it was due makes its match undurable.
pub(super) const MAX_SYNC_LAG: Duration = Duration::from_secs(2);

pub(super) struct DiskFile {
    log: Arc<OpenLog>,
    size: u64,
    /// Whether the last append failed. It may have left bytes after `size`.
    has_failed: bool,
}

/// What a log's writer, its readers and the sync threads share.
pub(super) struct OpenLog {
    handle: Handle,
    is_dirty: AtomicBool,
    /// When the sync that is queued or running was due.
    sync_due_at: Mutex<Option<Instant>>,
    /// It stays set. The system may drop the pages that it failed to write, so a later sync that
    /// succeeds says nothing about them.
    has_failed_a_sync: AtomicBool,
    append_error: Mutex<Option<io::ErrorKind>>,
}

impl DiskFile {
    pub(super) fn new(handle: Handle, size: u64, is_dirty: bool) -> Self {
        let (sync_due_at, has_failed_a_sync, append_error) = Default::default();
        let is_dirty = is_dirty.into();
        let log = OpenLog { handle, is_dirty, sync_due_at, has_failed_a_sync, append_error };
        Self { log: Arc::new(log), size, has_failed: false }
    }

    /// A file as it is now.
    pub(super) fn existing(handle: Handle) -> io::Result<Self> {
        let size = handle.metadata()?.len();
        Ok(Self::new(handle, size, false))
    }

    pub(super) fn shared(&self) -> Arc<OpenLog> {
        Arc::clone(&self.log)
    }
}

impl LogFile for DiskFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let handle = &self.log.handle;
        if self.has_failed {
            handle.truncate(self.size)?;
        }
        if let Err(error) = handle.write_all_at(self.size, bytes) {
            // If this fails too, what was written is a torn tail until the next append.
            let _ = handle.truncate(self.size);
            (self.has_failed, *lock(&self.log.append_error)) = (true, Some(error.kind()));
            return Err(error);
        }
        if std::mem::take(&mut self.has_failed) {
            *lock(&self.log.append_error) = None;
        }
        self.size += bytes.len() as u64;
        self.log.is_dirty.store(true, Ordering::Release);
        Ok(())
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.log.handle.truncate(size).map(|()| self.size = size)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.log.handle.reader(offset).read_exact(buffer)
    }

    fn reader(&self) -> Option<Box<dyn LogFile>> {
        Some(Box::new(Self { log: self.shared(), size: self.size, has_failed: false }))
    }

    fn is_syncing(&self) -> bool {
        !self.log.has_failed_a_sync.load(Ordering::Relaxed) && self.log.sync_lag() < MAX_SYNC_LAG
    }
}

impl OpenLog {
    /// True if there are appends to sync and no sync is under way. The caller must then
    /// [`sync`](Self::sync).
    pub(super) fn begin_sync(&self) -> bool {
        let mut due_at = lock(&self.sync_due_at);
        let is_due = due_at.is_none() && self.is_dirty.load(Ordering::Acquire);
        if is_due {
            *due_at = Some(Instant::now());
        }
        is_due
    }

    /// Returns how long after it was due the sync ended.
    pub(super) fn sync(&self) -> io::Result<Duration> {
        self.is_dirty.swap(false, Ordering::AcqRel);
        let result = self.handle.sync();
        if let Err(error) = &result
            && !self.has_failed_a_sync.swap(true, Ordering::Relaxed)
        {
            let path = self.handle.path().to_str();
            tracing::error!(path, %error, "cannot sync a match to the disk");
        }
        let due_at = lock(&self.sync_due_at).take();
        result.map(|()| due_at.map_or(Duration::ZERO, |it| it.elapsed()))
    }

    /// Why the last append failed, if it did.
    pub(super) fn append_error(&self) -> Option<io::ErrorKind> {
        *lock(&self.append_error)
    }

    /// How long the sync that is under way has been due; zero if there is none.
    pub(super) fn sync_lag(&self) -> Duration {
        lock(&self.sync_due_at).map_or(Duration::ZERO, |due_at| due_at.elapsed())
    }
}
