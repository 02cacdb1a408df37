//! Where matches are kept.

mod disk;
mod memory;
mod pool;
mod read_ahead;
pub(crate) mod scan;
mod shared_file;
mod task;
#[cfg(feature = "fleet")]
mod temporary;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use framelock_protocol::desync::Report;
use framelock_protocol::{Header, MatchId};

pub use disk::DiskStore;
#[cfg(all(test, feature = "http"))]
pub(crate) use disk::test_disk;
#[cfg(feature = "http")]
pub(crate) use disk::{
    BackendStore, DesyncReports, DiskFault, StoreStatus, StoredBooking, summarize,
};
#[cfg(feature = "webhook")]
pub(crate) use disk::{LogName, WebhookCursors};
pub use memory::MemoryStore;
pub(crate) use pool::Pool;
pub(crate) use read_ahead::ReadAhead;
pub(crate) use shared_file::{Append, SharedFile};
pub use task::{Executor, Job};
pub(crate) use task::{Storage, Task};
#[cfg(feature = "fleet")]
pub(crate) use temporary::TemporaryLog;

/// How long an ended match still serves its frames to a client that has not said goodbye.
pub(crate) const LINGER: Duration = Duration::from_secs(60);

/// Takes the result of [`Store::find`], now or later. If it is dropped uncalled, the client is
/// told that the relay is full.
pub type Answer = Box<dyn FnOnce(io::Result<Option<Box<dyn LogFile>>>) + Send>;

/// A place for match files. Its methods run between frames, so they must be quick.
pub trait Store: Send {
    /// Creates the file of a new match, holding the bytes `start`.
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>>;

    /// Looks for a match of `room`: the one with this id, or else the latest.
    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer);

    /// Claims the store for one relay, and opens the matches that it should
    /// [take up](crate::Relay::reopen): at least those with no end record. It may take its time.
    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>>;

    /// Keeps a desync report apart from its match's log, which has it too.
    fn save_report(&mut self, _header: &Header, _report: &Report) {}

    /// A server restores the bookings of a [`DiskStore`].
    #[doc(hidden)]
    fn as_disk(&self) -> Option<&DiskStore> {
        None
    }
}

/// One match's file.
pub trait LogFile: Send {
    /// Its size when it was opened, plus what was appended through this handle.
    fn size(&self) -> u64;

    /// Appends all of `bytes`. After an error, the next call starts from the same place.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Cuts it to `size` bytes.
    fn truncate(&mut self, size: u64) -> io::Result<()>;

    /// Fills `buffer` from `offset` on.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// A second handle, whose [`read_at`](Self::read_at) sees every append and runs beside the
    /// next one. Making it must not wait for a disk. Without it, a room's frames wait while a
    /// latecomer reads its log.
    fn reader(&self) -> Option<Box<dyn LogFile>> {
        None
    }

    /// False while what was appended is not reaching the disk, because `fsync` fails or is
    /// overdue. The match then counts as undurable. It must not wait for a disk.
    fn is_syncing(&self) -> bool {
        true
    }
}

pub(crate) fn read_all(file: &mut dyn LogFile) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.size() as usize];
    file.read_at(0, &mut bytes).map(|()| bytes)
}

/// A thread that panicked has been reported, and must not take the others with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
