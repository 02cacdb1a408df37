//! Detects an MTU black hole, and tells it apart from ordinary packet loss.
//!
//! KCP's timeout grows by half with each retransmission, so on a long path it tries only five or
//! six times in as many seconds, and ordinary loss often takes them all. This module resends the
//! big packet that blocks the stream at a steady rate, and counts the tries.

use std::iter;

use super::{SEAL_OVERHEAD, STREAM};
use crate::limits::SMALL_DATAGRAM;

/// The wait before the first try, so that a path that is only slow gets no extra load.
const PATIENCE_MS: u32 = 1000;
const MIN_INTERVAL_MS: u32 = 200;
/// With 30 % loss each way, this many tries in a row fail only once in 700,000 times.
const STALL_TRIES: u32 = 20;

const KCP_HEAD: usize = 24;
const KCP_PUSH: u8 = 81;
pub(super) const KCP_ACK: u8 = 82;
// Where the fields of a segment's head begin.
const COMMAND: usize = 4;
const WINDOW: usize = 6;
const TIME: usize = 8;
const NUMBER: usize = 12;
const LACKING: usize = 16;
const LENGTH: usize = 20;

/// All times are milliseconds of the stream's clock.
#[derive(Default)]
pub(super) struct Reminder {
    /// The first segment that the other end lacks. Only this one is tracked, because later small
    /// ones get through even on a path that drops big datagrams.
    awaited: u32,
    /// The data segments of the big packet that carried `awaited`; empty if there was none.
    data: Vec<u8>,
    /// Our receive window, as KCP last advertised it.
    window: [u8; 2],
    due: u32,
    tries: u32,
}

impl Reminder {
    /// Records a packet that KCP sent.
    pub(super) fn sent(&mut self, now: u32, packet: &[u8]) {
        self.window = [packet[WINDOW], packet[WINDOW + 1]];
        let data = || segments(packet).filter(|segment| segment[COMMAND] == KCP_PUSH);
        if self.data.is_empty()
            && SEAL_OVERHEAD + 1 + data().map(<[u8]>::len).sum::<usize>() > SMALL_DATAGRAM
            && data().any(|segment| field(segment, NUMBER) == self.awaited)
        {
            self.data = data().flatten().copied().collect();
            self.due = now + PATIENCE_MS;
        }
    }

    /// Records a packet that KCP received.
    pub(super) fn heard(&mut self, packet: &[u8]) {
        for segment in segments(packet) {
            let lacking = field(segment, LACKING);
            // A receiver that has stopped reading acknowledges a segment without advancing `una`.
            let arrived = segment[COMMAND] == KCP_ACK && field(segment, NUMBER) == self.awaited;
            if arrived || lacking > self.awaited {
                (self.awaited, self.data, self.tries) = (lacking.max(self.awaited), Vec::new(), 0);
            }
        }
    }

    /// A plaintext to send, if one is due.
    pub(super) fn poll(&mut self, now: u32, round_trip: Option<u32>) -> Option<Vec<u8>> {
        if self.data.is_empty() || now < self.due {
            return None;
        }
        self.due = now + MIN_INTERVAL_MS.max(round_trip.unwrap_or(0) / 2);
        self.tries += 1;
        let mut plaintext = vec![STREAM];
        for segment in segments(&self.data) {
            // Refresh both fields: a stale window could stop the other end from sending, and a
            // stale timestamp would look like a long round trip.
            plaintext.extend(&segment[..WINDOW]);
            plaintext.extend(self.window);
            plaintext.extend(now.to_le_bytes());
            plaintext.extend(&segment[TIME + 4..]);
        }
        Some(plaintext)
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.tries > STALL_TRIES
    }
}

/// Each whole segment of a packet, with its head.
fn segments(mut packet: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let length = field(packet.get(..KCP_HEAD)?, LENGTH) as usize;
        packet.split_off(..KCP_HEAD.saturating_add(length))
    })
}

fn field(head: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([head[at], head[at + 1], head[at + 2], head[at + 3]])
}
