//! Where matches are kept.

mod disk;
mod memory;

use std::io;
use std::sync::mpsc::Receiver;

use framelock_protocol::{Header, MatchId};

pub use disk::DiskStore;
pub use memory::MemoryStore;

/// The answer to [`Store::find`], which may arrive later. If the sender is dropped with no
/// answer, the client is told that the relay is full.
pub type Lookup = Receiver<io::Result<Option<Box<dyn LogFile>>>>;

/// A place for match files. Its methods run between frames, so they must be quick.
pub trait Store: Send {
    /// Creates the file of a new match, holding the bytes `start`.
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>>;

    /// Looks for a match of `room`: the one with this id, or else the latest.
    fn find(&mut self, room: &str, match_id: Option<MatchId>) -> Lookup;
}

/// One match's file.
pub trait LogFile: Send {
    /// Its size when it was opened, plus what was appended through this handle.
    fn size(&self) -> u64;

    /// Appends all of `bytes`. After an error, the next call starts from the same place.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Fills `buffer` from `offset` on.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}
