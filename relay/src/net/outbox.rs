//! Datagrams that wait for the socket, and some of them first for their room's log.

use std::net::SocketAddr;
use std::ops::Range;

use framelock_protocol::Time;

use super::RoomKey;
use crate::counters::Counters;
use crate::room::{Clearance, Hold};

/// Bytes that may wait. More are dropped and counted, as a full socket buffer would drop them.
const MAX_OUTBOX: usize = 16 << 20;

/// One buffer that is reused, so that sending allocates nothing.
#[derive(Default)]
pub(super) struct Outbox {
    bytes: Vec<u8>,
    datagrams: Vec<Datagram>,
    /// Oldest first.
    held: Vec<Held>,
    dropped: u64,
}

struct Datagram {
    to: SocketAddr,
    bytes: Range<usize>,
    is_held: bool,
}

/// Datagrams that only a [`Clearance`] lets go.
struct Held {
    room: RoomKey,
    hold: Hold,
    datagrams: Range<usize>,
}

impl Outbox {
    pub(super) fn push(&mut self, to: SocketAddr, datagram: &[u8]) {
        let start = self.bytes.len();
        if start >= MAX_OUTBOX {
            self.dropped += 1;
            return;
        }
        self.bytes.extend_from_slice(datagram);
        self.datagrams.push(Datagram { to, bytes: start..self.bytes.len(), is_held: false });
    }

    /// How many datagrams it has.
    pub(super) fn len(&self) -> usize {
        self.datagrams.len()
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Holds back the datagrams from the `first` on, which `room` has made.
    pub(super) fn hold(&mut self, first: usize, room: RoomKey, hold: Hold) {
        self.datagrams[first..].iter_mut().for_each(|datagram| datagram.is_held = true);
        self.held.push(Held { room, hold, datagrams: first..self.datagrams.len() });
    }

    /// When the oldest hold ends at the latest.
    pub(super) fn deadline(&self) -> Time {
        self.held.first().map_or(Time::NEVER, |held| held.hold.deadline())
    }

    pub(super) fn release(&mut self, mut clear: impl FnMut(RoomKey, Hold) -> Option<Clearance>) {
        for held in self.held.extract_if(.., |held| clear(held.room, held.hold).is_some()) {
            self.datagrams[held.datagrams].iter_mut().for_each(|it| it.is_held = false);
        }
    }

    /// Hands over the datagrams that are not held, counts them, and forgets them.
    pub(super) fn send<R>(
        &mut self,
        counters: &mut Counters,
        send: impl FnOnce(&mut dyn Iterator<Item = (SocketAddr, &[u8])>) -> R,
    ) -> R {
        let ready = self.datagrams.iter().filter(|datagram| !datagram.is_held);
        let result = send(&mut ready.map(|it| (it.to, &self.bytes[it.bytes.clone()])));
        let (datagrams, bytes) = (self.datagrams.len(), self.bytes.len());
        self.keep_only_held();
        counters.datagrams_out += (datagrams - self.datagrams.len()) as u64;
        counters.bytes_out += (bytes - self.bytes.len()) as u64;
        result
    }

    fn keep_only_held(&mut self) {
        self.datagrams.retain(|datagram| datagram.is_held);
        let mut end = 0;
        for Datagram { bytes, .. } in &mut self.datagrams {
            self.bytes.copy_within(bytes.clone(), end);
            *bytes = end..end + bytes.len();
            end = bytes.end;
        }
        self.bytes.truncate(end);
        let mut end = 0;
        for Held { datagrams, .. } in &mut self.held {
            *datagrams = end..end + datagrams.len();
            end = datagrams.end;
        }
    }
}
