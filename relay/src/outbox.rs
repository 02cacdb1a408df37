//! Datagrams waiting for the socket.

use std::net::SocketAddr;
use std::ops::Range;

/// Bytes that may wait. More are dropped and counted, as a full socket buffer would drop them.
const MAX_OUTBOX: usize = 16 << 20;

/// One buffer that is reused, so that sending allocates nothing.
#[derive(Default)]
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    datagrams: Vec<(SocketAddr, Range<usize>)>,
    pub(crate) dropped: u64,
}

impl Outbox {
    pub(crate) fn push(&mut self, to: SocketAddr, datagram: &[u8]) {
        let start = self.bytes.len();
        if start >= MAX_OUTBOX {
            self.dropped += 1;
            return;
        }
        self.bytes.extend_from_slice(datagram);
        self.datagrams.push((to, start..self.bytes.len()));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (SocketAddr, &[u8])> {
        self.datagrams.iter().map(|(to, range)| (*to, &self.bytes[range.clone()]))
    }

    /// How many datagrams wait, and their bytes.
    pub(crate) fn size(&self) -> (u64, u64) {
        (self.datagrams.len() as u64, self.bytes.len() as u64)
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.datagrams.clear();
    }
}
