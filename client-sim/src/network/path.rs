//! One direction of a bad link.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use framelock::Rng;
use framelock::transport::Time;

/// Datagrams under way. More are lost, as at a full router.
const MAX_IN_FLIGHT: usize = 4096;
/// The most by which a reordered or duplicated datagram is held back.
const MAX_EXTRA_DELAY: Duration = Duration::from_millis(150);
/// The queue in front of a slow link. What would wait longer is lost.
const MAX_QUEUEING: Duration = Duration::from_millis(500);

/// What a link does to datagrams. Percentages apply to each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    pub(crate) round_trip: Duration,
    /// The round trip varies by up to this much either way.
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    pub(crate) duplication: f64,
    pub(crate) reordering: f64,
    /// Longer datagrams are lost.
    pub(crate) max_datagram: Option<usize>,
    pub(crate) bytes_per_second: Option<u32>,
}

impl Conditions {
    pub fn new(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> Self {
        let [round_trip, jitter] = [round_trip_ms, jitter_ms].map(Duration::from_millis);
        Self { round_trip, jitter, loss, ..Self::default() }
    }
}

pub struct Path {
    /// Nothing gets through before this.
    pub(crate) cut_until: Time,
    /// The UDP payload that was sent, whether or not it arrived.
    pub bytes: u64,
    /// If set, it gets each datagram that is sent.
    #[cfg(test)]
    pub(crate) capture: Option<Vec<Vec<u8>>>,
    rng: Rng,
    /// By arrival, and then in the order of sending.
    in_flight: BinaryHeap<Reverse<(Time, u64, Vec<u8>)>>,
    busy_until: Time,
}

impl Path {
    pub fn new(rng: Rng) -> Self {
        Self {
            cut_until: Time::ZERO,
            bytes: 0,
            #[cfg(test)]
            capture: None,
            rng,
            in_flight: BinaryHeap::new(),
            busy_until: Time::ZERO,
        }
    }

    pub fn send(&mut self, now: Time, link: &Conditions, datagram: &[u8]) {
        #[cfg(test)]
        self.capture.iter_mut().for_each(|capture| capture.push(datagram.to_vec()));
        self.bytes += datagram.len() as u64;
        let is_blocked = now < self.cut_until
            || link.max_datagram.is_some_and(|limit| datagram.len() > limit)
            || self.busy_until.since(now) > MAX_QUEUEING
            || self.in_flight.len() >= MAX_IN_FLIGHT;
        if is_blocked || self.happens(link.loss) {
            return;
        }
        let size = Duration::from_secs(datagram.len() as u64);
        let sending = link.bytes_per_second.map_or(Duration::ZERO, |rate| size / rate);
        self.busy_until = self.busy_until.max(now) + sending;
        let delay = (link.round_trip + self.up_to(2 * link.jitter)).saturating_sub(link.jitter) / 2;
        let mut arrival = self.busy_until + delay;
        if self.happens(link.reordering) {
            arrival = arrival + self.up_to(MAX_EXTRA_DELAY);
        }
        self.in_flight.push(Reverse((arrival, self.bytes, datagram.to_vec())));
        if self.happens(link.duplication) {
            let again = arrival + self.up_to(MAX_EXTRA_DELAY);
            self.in_flight.push(Reverse((again, self.bytes, datagram.to_vec())));
        }
    }

    pub fn next_arrival(&self) -> Time {
        self.in_flight.peek().map_or(Time::NEVER, |next| next.0.0)
    }

    pub fn receive(&mut self, now: Time) -> Option<Vec<u8>> {
        if self.next_arrival() > now {
            return None;
        }
        self.in_flight.pop().map(|next| next.0.2)
    }

    /// As [`Transport::receive`](framelock::transport::Transport::receive) does it.
    pub(crate) fn receive_into(&mut self, now: Time, buffer: &mut [u8]) -> Option<usize> {
        let datagram = self.receive(now)?;
        let size = datagram.len().min(buffer.len());
        buffer[..size].copy_from_slice(&datagram[..size]);
        Some(size)
    }

    fn happens(&mut self, percent: f64) -> bool {
        self.rng.chance((percent * 10_000.0) as u32, 1_000_000)
    }

    fn up_to(&mut self, limit: Duration) -> Duration {
        Duration::from_micros(self.rng.below(limit.as_micros() as u32 + 1).into())
    }
}
