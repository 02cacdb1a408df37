//! Reliable, ordered messages.
//!
//! The wire format is KCP's, so the other end may be any KCP. The sender is our own, because KCP
//! resends all that is overdue at once, whatever the link can carry.

mod congestion;
mod delay;
mod loss;
mod receiver;
mod round_trip;
mod segment;
mod sender;

use std::iter;
use std::time::Duration;

use arrayvec::ArrayVec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{SEAL_OVERHEAD, STREAM};
use crate::bytes::Reader;
use crate::limits::{
    MAX_DATAGRAM, MAX_MESSAGE_TO_CLIENT, MAX_MESSAGE_TO_RELAY, SMALL_DATAGRAM, SNAPSHOT_RATE,
};
use crate::{Malformed, Time, codec};
use receiver::Receiver;
use segment::{HEAD, Kind, Segment};
use sender::Sender;

/// The most bytes of bulk data that are queued or in flight.
const MAX_WINDOW: usize = 2 << 20;
/// KCP's window in segments. A relay keeps to it, since any client may fill it.
const MIN_WINDOW: u16 = 128;
/// The most bytes that may wait to be sent. Beyond it the stream fails. Bulk data is held back
/// well below it.
const MAX_QUEUE: usize = 1200 << 10;
/// A client has no bulk data that comes faster than a snapshot does.
const MAX_UPLOAD_RATE: u32 = SNAPSHOT_RATE * 5 / 4;
/// The buffer capacity kept between messages, so that one snapshot does not hold memory for ever.
const USUAL_MESSAGE: usize = 64;
/// The bytes of a stream datagram that are not segments.
const DATAGRAM_OVERHEAD: usize = SEAL_OVERHEAD + 1;
/// The bounds of the handshake's round trip as a first guess. A lost datagram lengthens it.
const MIN_GUESS: Duration = Duration::from_millis(20);
const MAX_GUESS: Duration = Duration::from_secs(3);

/// Which end of a link this is.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Client,
    Relay,
}

pub(super) struct Stream {
    sender: Sender,
    receiver: Receiver,
    has_overflowed: bool,
    /// The message being received: its length, then as much of it as has arrived.
    partial: Vec<u8>,
    max_message: usize,
}

impl Stream {
    pub(super) fn new(now: Time, side: Side, max_datagram: usize) -> Self {
        let (window, max_message, max_rate) = match side {
            Side::Client => {
                let segment = MAX_DATAGRAM - DATAGRAM_OVERHEAD - HEAD;
                ((MAX_WINDOW / segment) as u16, MAX_MESSAGE_TO_CLIENT, MAX_UPLOAD_RATE)
            }
            Side::Relay => (MIN_WINDOW, MAX_MESSAGE_TO_RELAY, u32::MAX),
        };
        Self {
            sender: Sender::new(now, max_datagram, max_rate),
            receiver: Receiver::new(window),
            has_overflowed: false,
            partial: Vec::new(),
            max_message,
        }
    }

    /// Takes the time that the handshake's last step took.
    pub(super) fn guess_round_trip(&mut self, now: Time, round_trip: Duration) {
        if self.sender.backlog() == self.sender.queued() && self.round_trip().is_none() {
            self.sender.guess_round_trip(now, round_trip.clamp(MIN_GUESS, MAX_GUESS));
        }
    }

    pub(super) fn send(&mut self, message: &impl Serialize) {
        if self.sender.queued() >= MAX_QUEUE {
            return self.has_overflowed = true;
        }
        let mut bytes = vec![0; 4];
        codec::put(&mut bytes, message);
        let length = (bytes.len() - 4) as u32;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        self.sender.push(&bytes);
    }

    /// A packet with any flaw changes nothing.
    pub(super) fn input(&mut self, now: Time, packet: &[u8]) -> Result<(), Malformed> {
        if packet.is_empty() {
            return Err(Malformed("a stream packet is empty"));
        }
        let segments = || {
            let mut reader = Reader::new(packet);
            iter::from_fn(move || (!reader.is_empty()).then(|| Segment::read(&mut reader)))
        };
        segments().try_for_each(|segment| segment.map(drop))?;
        // Acknowledgements first, so that a receipt does not settle a segment without its sample.
        for segment in segments().flatten().filter(|it| it.kind == Kind::Acknowledgement) {
            self.sender.handle_acknowledgement(now, &segment);
        }
        for segment in segments().flatten() {
            self.sender.handle_receipt(now, segment.receipt);
            match segment.kind {
                Kind::Data => self.receiver.handle_data(&segment),
                Kind::WindowRequest => self.receiver.handle_window_request(),
                Kind::Acknowledgement | Kind::WindowSize => {}
            }
        }
        Ok(())
    }

    pub(super) fn next_message<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Malformed> {
        if self.has_overflowed {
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
            let Some(data) = self.receiver.pop() else { return Ok(None) };
            self.partial.extend(data);
        }
    }

    /// Hands over plaintexts. Without `is_heard`, the other end is out of reach.
    pub(super) fn flush(&mut self, now: Time, is_heard: bool, mut send: impl FnMut(&[u8])) {
        let mut packet = ArrayVec::<u8, MAX_DATAGRAM>::new();
        packet.push(STREAM);
        // Segments share a datagram only while it stays small enough for any path.
        let mut add = |segment: Segment<'_>| {
            let size = SEAL_OVERHEAD + packet.len() + HEAD + segment.data.len();
            if packet.len() > 1 && size > SMALL_DATAGRAM {
                send(&packet);
                packet.truncate(1);
            }
            segment.write(&mut packet);
        };
        self.receiver.flush(&mut add);
        self.sender.flush(now, (self.receiver.receipt(), is_heard), &mut add);
        if packet.len() > 1 {
            send(&packet);
        }
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.sender.round_trip()
    }

    pub(super) fn wants_bulk(&self) -> bool {
        self.sender.wants_bulk()
    }

    pub(super) fn is_congested(&self) -> bool {
        self.sender.queued() >= MAX_QUEUE / 3
    }

    pub(super) fn backlog(&self) -> usize {
        self.sender.backlog()
    }

    pub(super) fn bytes_in(&self, time: Duration) -> usize {
        self.sender.bytes_in(time)
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.sender.is_stalled()
    }
}
