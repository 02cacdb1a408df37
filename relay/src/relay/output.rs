//! What leaves a relay: first its logs' new bytes, and then its datagrams.

use std::net::SocketAddr;

use super::{Relay, RoomKey, Timed};
use crate::room::Write;

/// Appends that are out of their rooms' hands, so that making them needs no relay.
#[derive(Default)]
pub(crate) struct Writes(Vec<(RoomKey, Write)>);

impl Writes {
    /// Blocks for as long as the disk takes.
    pub(crate) fn run(&mut self) {
        self.0.iter_mut().for_each(|(_, write)| write.run());
    }
}

impl Relay {
    /// Writes what is new to the logs. Then it hands over the datagrams to send, each with its
    /// address, and forgets them. So no client sees a frame that the store has not been given.
    pub fn send<R>(
        &mut self,
        send: impl FnOnce(&mut dyn Iterator<Item = (SocketAddr, &[u8])>) -> R,
    ) -> R {
        let mut writes = self.take_writes();
        writes.run();
        self.finish_writes(writes);
        self.send_unwritten(send)
    }

    #[cfg(feature = "server")]
    pub(crate) fn has_writes(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub(crate) fn take_writes(&mut self) -> Writes {
        let mut writes = std::mem::take(&mut self.writes);
        for key in self.unwritten.drain(..) {
            if let Some(timed) = self.rooms.get_mut(key) {
                timed.is_unwritten = false;
                writes.0.extend(timed.room.take_write(self.cx.now).map(|write| (key, write)));
            }
        }
        writes
    }

    pub(crate) fn finish_writes(&mut self, mut writes: Writes) {
        for (key, write) in writes.0.drain(..) {
            self.cx.counters.failed_writes += u64::from(write.has_failed());
            if let Some(Timed { room, .. }) = self.rooms.get_mut(key) {
                room.finish_write(self.cx.now, write);
                // Its end record may be all that it was waiting for.
                if room.is_sealed() {
                    room.advance(&mut self.cx);
                }
                self.tidy(key);
            }
        }
        self.writes = writes;
    }

    /// As [`send`](Self::send), without the logs.
    pub(crate) fn send_unwritten<R>(
        &mut self,
        send: impl FnOnce(&mut dyn Iterator<Item = (SocketAddr, &[u8])>) -> R,
    ) -> R {
        let result = send(&mut self.cx.outbox.iter());
        let (datagrams, bytes) = self.cx.outbox.size();
        self.cx.counters.datagrams_out += datagrams;
        self.cx.counters.bytes_out += bytes;
        self.cx.outbox.clear();
        result
    }
}
