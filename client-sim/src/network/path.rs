//! One direction of a bad link.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use framelock::Rng;
use framelock::transport::Time;

/// Datagrams under way. More are lost, as at a full router.
const MAX_IN_FLIGHT: usize = 8192;
/// The most by which a reordered or duplicated datagram is held back.
const MAX_EXTRA_DELAY: Duration = Duration::from_millis(150);
const USUAL_QUEUE: Duration = Duration::from_millis(500);
/// The bytes of IPv4 and UDP, which a slow link carries too.
pub(crate) const HEADERS: usize = 28;
/// TCP resends a lost packet after a round trip and this much more.
const RESEND_WAIT: Duration = Duration::from_millis(50);

/// What a link does to datagrams. Percentages apply to each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    pub round_trip: Duration,
    /// The round trip varies by up to this much either way.
    pub jitter: Duration,
    pub loss: f64,
    /// Losses come in runs of this many on average. Without it each is independent.
    pub loss_burst: Option<f64>,
    pub duplication: f64,
    pub reordering: f64,
    /// Longer datagrams are lost.
    pub max_datagram: Option<usize>,
    pub bytes_per_second: Option<u32>,
    /// What would wait longer than this for a slow link is lost. Default 500 ms.
    pub queue: Option<Duration>,
    pub blocks_udp: bool,
    /// In virtual time: whether the client also has the relay's WebSocket.
    pub has_websocket: bool,
}

impl Conditions {
    pub fn new(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> Self {
        let [round_trip, jitter] = [round_trip_ms, jitter_ms].map(Duration::from_millis);
        Self { round_trip, jitter, loss, ..Self::default() }
    }
}

pub struct Path {
    /// Nothing gets through before this.
    pub cut_until: Time,
    /// The UDP payload that was sent, whether or not it arrived.
    pub bytes: u64,
    /// If set, it gets each datagram that is sent.
    pub capture: Option<Vec<Vec<u8>>>,
    rng: Rng,
    /// By arrival, and then in the order of sending.
    in_flight: BinaryHeap<Reverse<(Time, u64, Vec<u8>)>>,
    busy_until: Time,
    is_in_burst: bool,
    /// Set on a TCP connection: when all that was sent so far will have arrived.
    in_order_after: Option<Time>,
}

impl Path {
    pub fn new(rng: Rng) -> Self {
        Self {
            cut_until: Time::ZERO,
            bytes: 0,
            capture: None,
            rng,
            in_flight: BinaryHeap::new(),
            busy_until: Time::ZERO,
            is_in_burst: false,
            in_order_after: None,
        }
    }

    /// As TCP: a loss or an outage delays a datagram and all behind it.
    pub fn reliable(rng: Rng) -> Self {
        Self { in_order_after: Some(Time::ZERO), ..Self::new(rng) }
    }

    /// How long a datagram would wait for a slow link.
    pub fn queued(&self, now: Time) -> Duration {
        self.busy_until.since(now)
    }

    pub fn send(&mut self, now: Time, link: &Conditions, datagram: &[u8]) {
        self.capture.iter_mut().for_each(|capture| capture.push(datagram.to_vec()));
        self.bytes += datagram.len() as u64;
        if self.queued(now) > link.queue.unwrap_or(USUAL_QUEUE)
            || self.in_flight.len() >= MAX_IN_FLIGHT
        {
            return;
        }
        if let Some(after) = self.in_order_after {
            let resend =
                if self.loses(link) { link.round_trip + RESEND_WAIT } else { Duration::ZERO };
            let arrival = self.transmit(now, link, datagram).max(self.cut_until + link.round_trip);
            let arrival = *self.in_order_after.insert(after.max(arrival + resend));
            return self.in_flight.push(Reverse((arrival, self.bytes, datagram.to_vec())));
        }
        let is_too_long = link.max_datagram.is_some_and(|limit| datagram.len() > limit);
        if now < self.cut_until || link.blocks_udp || is_too_long || self.loses(link) {
            return;
        }
        let mut arrival = self.transmit(now, link, datagram);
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
    pub fn receive_into(&mut self, now: Time, buffer: &mut [u8]) -> Option<usize> {
        let datagram = self.receive(now)?;
        let size = datagram.len().min(buffer.len());
        buffer[..size].copy_from_slice(&datagram[..size]);
        Some(size)
    }

    /// Takes the link's time for a datagram, and returns when that arrives.
    fn transmit(&mut self, now: Time, link: &Conditions, datagram: &[u8]) -> Time {
        let size = Duration::from_secs((datagram.len() + HEADERS) as u64);
        let sending = link.bytes_per_second.map_or(Duration::ZERO, |rate| size / rate);
        self.busy_until = self.busy_until.max(now) + sending;
        let round_trip =
            (link.round_trip + self.up_to(2 * link.jitter)).saturating_sub(link.jitter);
        self.busy_until + round_trip / 2
    }

    /// Bursts follow Gilbert's model of two states.
    fn loses(&mut self, link: &Conditions) -> bool {
        let percent = match link.loss_burst.filter(|_| link.loss < 100.0) {
            None => link.loss,
            Some(length) if self.is_in_burst => 100.0 - 100.0 / length,
            Some(length) => (100.0 * link.loss / (100.0 - link.loss) / length).min(100.0),
        };
        self.is_in_burst = self.happens(percent);
        self.is_in_burst
    }

    fn happens(&mut self, percent: f64) -> bool {
        self.rng.chance((percent * 10_000.0) as u32, 1_000_000)
    }

    fn up_to(&mut self, limit: Duration) -> Duration {
        Duration::from_micros(self.rng.below(limit.as_micros() as u32 + 1).into())
    }
}
