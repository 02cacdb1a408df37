//! An encrypted connection. It is identified by its id, so it survives a change of address.
//!
//! A link carries live datagrams, which may be lost, and one reliable stream of messages.

mod arrivals;
mod cipher;
mod gate;
mod handshake;
mod noise;
mod stream;

use std::mem::offset_of;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use gate::{Gate, Hello, Screened};
pub use handshake::{Answer, Dial, PROTOCOL_VERSION};
pub use noise::public_key;

use crate::cache::prefetch_part;
use crate::limits::MAX_DATAGRAM;
use crate::message::Close;
use crate::{Malformed, Time, codec};
use arrivals::Arrivals;
use cipher::{Key, TAG};
use stream::{Side, Stream};

/// The bytes of the connection id and the packet number.
const HEAD: usize = 6;
/// The bytes that sealing (authenticated encryption) adds: the head and the cipher's tag.
pub const SEAL_OVERHEAD: usize = HEAD + TAG;
/// The size of a sealed [`Packet::Probe`].
pub const PROBE_SIZE: usize = SEAL_OVERHEAD + 5;
/// The silence after which the other end counts as unreachable.
pub const WEAK_SIGNAL: Duration = Duration::from_millis(400);
/// The offset of the route byte, which is the same in every kind of datagram.
pub const ROUTE_OFFSET: usize = 1;
const SHORT_DATAGRAM: usize = 256;
/// Bytes a second from which a stream counts as fast.
const FAST_RATE: usize = 500_000;

// The first byte of a plaintext gives its kind. Any lower value begins a live datagram.
const STREAM: u8 = 0x80;
const CLOSE: u8 = 0x81;
const PROBE: u8 = 0x82;
const PROBE_REPLY: u8 = 0x83;

/// The routing byte of every datagram for `room`. A relay gives it to worker `route % workers`.
pub fn route(room: &str) -> u8 {
    blake3::hash(room.as_bytes()).as_bytes()[0]
}

/// The first four bytes of a sealed datagram: a set bit, the route, and 23 random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId([u8; 4]);

impl ConnectionId {
    /// The id of a sealed datagram; `None` for a handshake or garbage.
    pub fn of(datagram: &[u8]) -> Option<Self> {
        datagram.first_chunk().filter(|id| id[0] >= 0x80).copied().map(Self)
    }

    /// The route that the client asked for.
    pub fn route(self) -> u8 {
        self.0[ROUTE_OFFSET]
    }
}

/// Why a datagram was ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejected {
    /// It is not in any of our formats.
    Malformed,
    /// It was not sealed with this link's key.
    Forged,
    /// It is a duplicate, or too old to tell.
    Duplicate,
}

impl From<Malformed> for Rejected {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// The contents of an authenticated datagram.
#[derive(Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    /// An [`Uplink`](crate::live::Uplink) or a [`Downlink`](crate::live::Downlink).
    Live(&'a [u8]),
    /// Stream data, which the link has buffered. Read it with [`Link::next_message`].
    Stream,
    /// The other end has closed this link.
    Close(Close),
    /// Path validation: the relay asks the client to echo this token from its new address.
    Probe([u8; 4]),
    /// The client's echo of a probe.
    ProbeReply([u8; 4]),
}

/// One end of a connection.
#[doc(alias = "Connection")]
// In this order: what only receiving needs, what both directions need, what only sending needs.
#[repr(C)]
pub struct Link {
    receiving_key: Key,
    arrivals: Arrivals,
    heard_at: Time,
    stream: Box<Stream>,
    /// Set while the stream has nothing to do, so that a frame need not look at it.
    is_stream_idle: bool,
    max_datagram: u16,
    sealer: Sealer,
}

impl Link {
    fn new(
        now: Time,
        id: ConnectionId,
        [key, receiving_key]: [Key; 2],
        max_datagram: usize,
        side: Side,
    ) -> Self {
        Self {
            sealer: Sealer { id, key, next_number: 0 },
            receiving_key,
            is_stream_idle: true,
            arrivals: Arrivals::new(now),
            stream: Box::new(Stream::new(now, side, max_datagram)),
            max_datagram: max_datagram as u16,
            heard_at: now,
        }
    }

    /// The id that begins each of its datagrams.
    pub fn id(&self) -> ConnectionId {
        self.sealer.id
    }

    /// The longest plaintext that [`Link::send_live`] accepts.
    pub fn capacity(&self) -> usize {
        usize::from(self.max_datagram) - SEAL_OVERHEAD
    }

    /// The time since the last authenticated datagram, or since the handshake.
    pub fn silence(&self, now: Time) -> Duration {
        now.since(self.heard_at)
    }

    /// When the last authenticated datagram came, or the handshake ended.
    pub fn heard_at(&self) -> Time {
        self.heard_at
    }

    /// The redundancy that recent losses call for: how many datagrams should carry each input
    /// change or frame from the other end.
    pub fn copies_wanted(&self) -> u8 {
        self.arrivals.copies_wanted()
    }

    /// The loss rate of the other end's recent datagrams, in 256ths. Outages are not counted.
    pub fn loss(&self) -> u8 {
        self.arrivals.loss()
    }

    /// The shortest round trip that the stream has seen, in milliseconds.
    pub fn round_trip_ms(&self) -> Option<u32> {
        self.stream.round_trip().map(|it| it.as_millis() as u32)
    }

    /// Gives the stream a first guess of the round trip, for its pacing and its timeouts.
    pub fn guess_round_trip(&mut self, now: Time, round_trip: Duration) {
        self.stream.guess_round_trip(now, round_trip);
    }

    /// Authenticates a datagram and decrypts it into `plaintext`.
    pub fn open<'a>(
        &mut self,
        now: Time,
        datagram: &[u8],
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Result<Packet<'a>, Rejected> {
        if !(SEAL_OVERHEAD + 1..=MAX_DATAGRAM).contains(&datagram.len()) {
            return Err(Rejected::Malformed);
        }
        // The head needs no authentication of its own: a different id means a different key, and
        // the packet number is the nonce.
        if ConnectionId::of(datagram) != Some(self.id()) {
            return Err(Rejected::Forged);
        }
        let number = self.arrivals.expand(u16::from_le_bytes([datagram[4], datagram[5]]));
        let plaintext = &mut plaintext[..datagram.len() - SEAL_OVERHEAD];
        if !self.receiving_key.open(number, &datagram[HEAD..], plaintext) {
            return Err(Rejected::Forged);
        }
        let is_first = self.arrivals.is_empty();
        if !self.arrivals.admit(now, number) {
            return Err(Rejected::Duplicate);
        }
        if is_first {
            // For a relay, this is the answer to its accept.
            self.stream.guess_round_trip(now, now.since(self.heard_at));
        }
        self.heard_at = now;

        let body = &plaintext[1..];
        let token = || body.try_into().map_err(|_| Rejected::Malformed);
        match plaintext[0] {
            ..STREAM => Ok(Packet::Live(plaintext)),
            STREAM => {
                self.is_stream_idle = false;
                Ok(self.stream.input(now, body).map(|()| Packet::Stream)?)
            }
            CLOSE => Ok(Packet::Close(codec::decode(body).map_err(|_| Rejected::Malformed)?.0)),
            PROBE => token().map(Packet::Probe),
            PROBE_REPLY => token().map(Packet::ProbeReply),
            _ => Err(Rejected::Malformed),
        }
    }

    /// Seals an encoded live datagram and hands it to `send`.
    pub fn send_live(&mut self, plaintext: &[u8], send: impl FnOnce(&[u8])) {
        assert!(plaintext.len() <= self.capacity(), "a live datagram is over the path's size");
        self.sealer.seal(plaintext, send);
    }

    /// Seals a [`Packet::Close`]. It may be lost, so the sender repeats it for as long as datagrams
    /// keep arriving.
    pub fn send_close(&mut self, reason: &Close, send: impl FnOnce(&[u8])) {
        let mut plaintext = vec![CLOSE];
        codec::put(&mut plaintext, reason);
        self.sealer.seal(&plaintext, send);
    }

    /// Seals a [`Packet::Probe`].
    pub fn send_probe(&mut self, [a, b, c, d]: [u8; 4], send: impl FnOnce(&[u8])) {
        self.sealer.seal(&[PROBE, a, b, c, d], send);
    }

    /// Seals a [`Packet::ProbeReply`].
    pub fn send_probe_reply(&mut self, [a, b, c, d]: [u8; 4], send: impl FnOnce(&[u8])) {
        self.sealer.seal(&[PROBE_REPLY, a, b, c, d], send);
    }

    /// Queues a message of [`crate::message`] for [`Link::flush`].
    ///
    /// If the other end lets the queue overflow, [`Link::next_message`] reports an error.
    pub fn send_message(&mut self, message: &impl Serialize) {
        self.is_stream_idle = false;
        self.stream.send(message);
    }

    /// The next complete message. After an error the link must be closed.
    pub fn next_message<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Malformed> {
        self.is_stream_idle = false;
        self.stream.next_message()
    }

    /// Sends the stream's pending output: new data, acknowledgements and retransmissions.
    pub fn flush(&mut self, now: Time, mut send: impl FnMut(&[u8])) {
        if !self.is_stream_idle {
            let is_heard = self.silence(now) < WEAK_SIGNAL;
            self.stream.flush(now, is_heard, |it| self.sealer.seal(it, &mut send));
            self.is_stream_idle = self.stream.backlog() == 0;
        }
    }

    /// Whether bulk data flows so fast that [`Link::flush`] is wanted every few milliseconds, to
    /// keep each burst short.
    pub fn is_fast(&self) -> bool {
        self.backlog() > MAX_DATAGRAM && self.stream.bytes_in(Duration::from_secs(1)) > FAST_RATE
    }

    /// Whether [`Link::flush`] has nothing to do.
    pub fn is_idle(&self) -> bool {
        self.is_stream_idle
    }

    /// The bytes of the stream that are not yet acknowledged.
    pub fn backlog(&self) -> usize {
        if self.is_stream_idle { 0 } else { self.stream.backlog() }
    }

    /// Whether the stream has room for more bulk data. Senders of bulk data wait until it has.
    pub fn wants_bulk(&self) -> bool {
        self.stream.wants_bulk()
    }

    /// Whether the stream is so far behind that optional messages should be dropped.
    pub fn is_congested(&self) -> bool {
        self.stream.is_congested()
    }

    /// Whether the stream has data that is not yet acknowledged.
    pub fn is_streaming(&self) -> bool {
        self.backlog() > 0
    }

    /// Whether the stream has been stuck for seconds behind a big datagram, although the other end
    /// is still heard. That points to an MTU black hole: a path that drops big datagrams.
    pub fn is_stalled(&self) -> bool {
        !self.is_stream_idle && self.stream.is_stalled()
    }

    /// Starts loading what [`Link::open`] needs into the CPU's cache.
    pub fn prefetch_for_receiving(&self) {
        prefetch_part(self, 0..offset_of!(Self, sealer) + offset_of!(Sealer, key));
    }

    /// The same for [`Link::heard_at`], [`Link::is_streaming`] and [`Link::is_stalled`].
    pub fn prefetch_status(&self) {
        prefetch_part(self, offset_of!(Self, heard_at)..offset_of!(Self, sealer));
    }

    /// The same for [`Link::send_live`].
    pub fn prefetch_for_sending(&self) {
        prefetch_part(self, offset_of!(Self, heard_at)..size_of::<Self>());
    }
}

#[repr(C)]
struct Sealer {
    id: ConnectionId,
    next_number: u64,
    key: Key,
}

impl Sealer {
    fn seal(&mut self, plaintext: &[u8], send: impl FnOnce(&[u8])) {
        // Most are short, and clearing the long buffer would be wasted on them.
        let datagram: &mut [u8] = match plaintext.len() + SEAL_OVERHEAD {
            ..=SHORT_DATAGRAM => &mut [0; SHORT_DATAGRAM],
            _ => &mut [0; MAX_DATAGRAM],
        };
        datagram[..4].copy_from_slice(&self.id.0);
        datagram[4..HEAD].copy_from_slice(&(self.next_number as u16).to_le_bytes());
        let datagram = &mut datagram[..plaintext.len() + SEAL_OVERHEAD];
        self.key.seal(self.next_number, plaintext, &mut datagram[HEAD..]);
        self.next_number += 1;
        send(datagram);
    }
}

#[cfg(test)]
mod tests;
