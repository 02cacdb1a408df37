//! Live datagrams that have been opened, and wait for their room's next call.
//!
//! Most uplinks change nothing until the next frame. A room that takes them all then has its state
//! loaded into the CPU's cache once for a frame, and not once for each datagram.

use framelock_protocol::Time;
use framelock_protocol::cache::prefetch;

use crate::room::Place;

/// At either limit the room takes what is waiting at once.
const MAX_UPLINKS: usize = 256;
const MAX_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Inbox {
    /// Each with the time at which it came, and its size.
    uplinks: Vec<(Time, Place, u16)>,
    bytes: Vec<u8>,
}

impl Inbox {
    /// False if it is full.
    pub(super) fn push(&mut self, now: Time, place: Place, bytes: &[u8]) -> bool {
        let fits = self.uplinks.len() < MAX_UPLINKS && self.bytes.len() + bytes.len() <= MAX_BYTES;
        if fits {
            self.uplinks.push((now, place, bytes.len() as u16));
            self.bytes.extend_from_slice(bytes);
        }
        fits
    }

    pub(super) fn is_empty(&self) -> bool {
        self.uplinks.is_empty()
    }

    pub(super) fn prefetch(&self) {
        prefetch(&self.uplinks[..]);
        prefetch(&self.bytes[..]);
    }

    /// Hands over each uplink, oldest first.
    pub(super) fn drain(&mut self, mut handle: impl FnMut(Time, Place, &[u8])) {
        let mut rest = &self.bytes[..];
        for (arrived_at, place, size) in self.uplinks.drain(..) {
            let (bytes, after) = rest.split_at(size.into());
            handle(arrived_at, place, bytes);
            rest = after;
        }
        self.bytes.clear();
    }
}
