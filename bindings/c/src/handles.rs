//! Objects by number, so that a stale or wrong handle is an error and never a crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use crate::error::{Error, Result, fl_result};

/// One count for all kinds, and no number is used twice.
static NEXT: AtomicU64 = AtomicU64::new(1);

/// Its lock is never held while a game's code runs.
pub(crate) struct Handles<T> {
    kind: &'static str,
    all: Mutex<BTreeMap<u64, Arc<T>>>,
}

impl<T> Handles<T> {
    pub(crate) const fn new(kind: &'static str) -> Self {
        Self { kind, all: Mutex::new(BTreeMap::new()) }
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<T>>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unknown(&self, handle: u64) -> Error {
        Error(
            fl_result::FL_ERROR_HANDLE,
            format!("{handle} is not the handle of {}, or it was freed", self.kind),
        )
    }

    pub(crate) fn insert(&self, value: T) -> u64 {
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.all().insert(handle, Arc::new(value));
        handle
    }

    pub(crate) fn get(&self, handle: u64) -> Result<Arc<T>> {
        self.all().get(&handle).cloned().ok_or_else(|| self.unknown(handle))
    }

    /// As with `free`, 0 is no error.
    pub(crate) fn free(&self, handle: u64) -> Result {
        let removed = self.all().remove(&handle);
        if removed.is_some() || handle == 0 { Ok(()) } else { Err(self.unknown(handle)) }
    }
}

/// For objects that change. It never waits, since the user of one may be this very thread.
impl<T> Handles<Mutex<T>> {
    pub(crate) fn with<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        match self.get(handle)?.try_lock() {
            Ok(mut value) => work(&mut value),
            Err(TryLockError::WouldBlock) => Err(Error(
                fl_result::FL_ERROR_BUSY,
                format!(
                    "{} cannot be used from inside its own callback, or by two threads at once",
                    self.kind
                ),
            )),
            Err(TryLockError::Poisoned(_)) => Err(Error(
                fl_result::FL_ERROR_INTERNAL,
                "an earlier call on this handle panicked".into(),
            )),
        }
    }

    pub(crate) fn free_unless_busy(&self, handle: u64) -> Result {
        match self.with(handle, |_| Ok(())) {
            Err(busy @ Error(fl_result::FL_ERROR_BUSY, _)) => Err(busy),
            _ => self.free(handle),
        }
    }
}
