//! Reliable, ordered messages over KCP.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use kcp::Kcp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::pacing::{MAX_WINDOW, Pacing};
use super::reminder::{KCP_ACK, Reminder};
use crate::bytes::Reader;
use crate::limits::MAX_DATAGRAM;
use crate::{Malformed, Time, codec};

/// The most segments that may be queued or in flight. Beyond it the stream fails. Bulk data is held
/// back far below it.
const MAX_BACKLOG: usize = 1024;
/// Packets that KCP may write between two flushes. More are dropped, and KCP resends them.
const MAX_OUTPUT: usize = 2 * MAX_WINDOW as usize;
/// KCP refuses 128 segments in one call.
const SEND_CHUNK: usize = 16 * 1024;
/// The buffer capacity kept between messages, so that one snapshot does not hold memory for ever.
const USUAL_MESSAGE: usize = 64;
/// KCP subtracts its numbers as `i32`, which can overflow from this value on.
const NUMBER_LIMIT: u32 = 1 << 30;
/// KCP's round-trip average overflows on an absurd sample.
const MAX_ROUND_TRIP_MS: u32 = 60_000;

/// KCP's clock. It starts at zero and stops while the other end is unreachable, so that an outage
/// does not back the retransmission timer off by seconds.
pub(super) struct StreamClock {
    elapsed: Duration,
    read_at: Time,
}

impl StreamClock {
    pub(super) fn new(now: Time) -> Self {
        Self { elapsed: Duration::ZERO, read_at: now }
    }

    /// Leaves out the time after `in_reach_until`.
    pub(super) fn advance(&mut self, now: Time, in_reach_until: Time) {
        self.elapsed += now.min(in_reach_until).since(self.read_at);
        self.read_at = now;
    }

    pub(super) fn millis(&self) -> u32 {
        self.elapsed.as_millis().min(u128::from(NUMBER_LIMIT - 1)) as u32
    }
}

/// Each `now` is from a [`StreamClock`].
pub(super) struct Stream {
    kcp: Kcp<Output>,
    output: Output,
    pacing: Pacing,
    reminder: Reminder,
    must_flush: bool,
    overflowed: bool,
    /// The message being received: its length, then as much of it as has arrived.
    partial: Vec<u8>,
    max_message: usize,
}

impl Stream {
    pub(super) fn new(packet_size: usize, max_message: usize) -> Self {
        let output = Output::default();
        let mut kcp = Kcp::new_stream(0, output.clone());
        kcp.set_mtu(packet_size).expect("the handshake checked the size");
        kcp.set_nodelay(true, 10, 2, true);
        Self {
            kcp,
            output,
            pacing: Pacing::new(),
            reminder: Reminder::default(),
            must_flush: false,
            overflowed: false,
            partial: Vec::new(),
            max_message,
        }
    }

    pub(super) fn send(&mut self, now: u32, message: &impl Serialize) {
        match self.kcp.wait_snd() {
            0 => self.pacing.left_idle(now),
            MAX_BACKLOG.. => return self.overflowed = true,
            _ => {}
        }
        let mut bytes = vec![0; 4];
        codec::put(&mut bytes, message);
        let length = (bytes.len() - 4) as u32;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        for chunk in bytes.chunks(SEND_CHUNK) {
            self.kcp.send(chunk).expect("a chunk is under 128 segments");
        }
    }

    pub(super) fn input(&mut self, now: u32, packet: &[u8]) -> Result<(), Malformed> {
        vet(packet, now)?;
        self.update(now);
        let backlog = self.kcp.wait_snd();
        let taken = self.kcp.input(packet);
        self.must_flush = true;
        if let delivered @ 1.. = backlog - self.kcp.wait_snd() {
            self.pacing.acknowledged(now, delivered as u32);
        }
        // Even a packet that KCP rejects halfway may have acknowledged something.
        self.reminder.heard(packet);
        taken.map(drop).map_err(|_| Malformed("a stream segment is not KCP"))
    }

    pub(super) fn next_message<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Malformed> {
        if self.overflowed {
            return Err(Malformed("the other end does not acknowledge the stream"));
        }
        loop {
            if let Some((length, body)) = self.partial.split_first_chunk() {
                let length = u32::from_le_bytes(*length) as usize;
                if length > self.max_message {
                    return Err(Malformed("a message is over the size limit"));
                }
                if let Some(body) = body.get(..length) {
                    let decoded = codec::decode(body).map(|(message, _)| Some(message));
                    self.partial.drain(..4 + length);
                    if self.partial.is_empty() {
                        self.partial.shrink_to(USUAL_MESSAGE);
                    }
                    return decoded.map_err(|_| Malformed("a message does not decode"));
                }
            }
            let Ok(size) = self.kcp.peeksize() else { return Ok(None) };
            let start = self.partial.len();
            self.partial.resize(start + size, 0);
            self.kcp.recv(&mut self.partial[start..]).expect("there is room for the segment");
            // Reading may reopen a full window, and the other end must be told.
            self.must_flush = true;
        }
    }

    pub(super) fn flush(&mut self, now: u32, mut send: impl FnMut(&[u8])) {
        if !std::mem::take(&mut self.must_flush) && self.kcp.wait_snd() == 0 {
            return;
        }
        self.pacing.update(now, self.kcp.wait_snd() as u32);
        self.update(now);
        // `update` flushes only every 10 ms.
        self.kcp.flush().expect("the output never fails");
        for plaintext in self.output.take() {
            self.reminder.sent(now, &plaintext[1..]);
            send(&plaintext);
        }
        if let Some(plaintext) = self.reminder.poll(now, self.pacing.round_trip()) {
            send(&plaintext);
        }
    }

    fn update(&mut self, now: u32) {
        self.kcp.set_wndsize(self.pacing.window() as u16, MAX_WINDOW as u16);
        self.kcp.update(now).expect("the output never fails");
    }

    pub(super) fn round_trip(&self) -> Option<u32> {
        self.pacing.round_trip()
    }

    pub(super) fn wants_bulk(&self) -> bool {
        self.kcp.wait_snd() <= self.pacing.window() as usize
    }

    pub(super) fn is_congested(&self) -> bool {
        self.kcp.wait_snd() >= MAX_BACKLOG / 2
    }

    pub(super) fn is_busy(&self) -> bool {
        self.kcp.wait_snd() > 0
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.is_busy() && self.reminder.is_stalled()
    }
}

/// Rejects the values that make `kcp` 0.6 overflow, and so panic in a debug build.
fn vet(packet: &[u8], now: u32) -> Result<(), Malformed> {
    let mut reader = Reader::new(packet);
    while !reader.is_empty() {
        let [_, _, _, _, command, fragment, _, _] = reader.array()?;
        let mut number = || reader.array().map(u32::from_le_bytes);
        let [time, sequence, acknowledged, length] = [number()?, number()?, number()?, number()?];
        reader.take(length as usize)?;
        let plausible = fragment == 0
            && time.max(sequence).max(acknowledged) < NUMBER_LIMIT
            && (command != KCP_ACK || now.saturating_sub(time) <= MAX_ROUND_TRIP_MS);
        if !plausible {
            return Err(Malformed("a stream segment's numbers are out of range"));
        }
    }
    Ok(())
}

/// Where KCP writes its packets. It is shared because KCP never gives its writer back.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<Vec<u8>>>>);

impl Output {
    fn take(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Write for Output {
    fn write(&mut self, packet: &[u8]) -> io::Result<usize> {
        debug_assert!(packet.len() < MAX_DATAGRAM);
        let mut packets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if packets.len() < MAX_OUTPUT {
            packets.push([&[super::STREAM], packet].concat());
        }
        Ok(packet.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
