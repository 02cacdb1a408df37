//! Two ends of a link, joined in virtual time by a path with faults.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Answer, Dial, Gate, Link, Screened};
use framelock_protocol::{Entropy, Time};

/// How often each end reads and flushes.
const TICK: Duration = Duration::from_millis(10);
/// How often each end sends a live datagram, as an idle session does.
const HEARTBEAT: Duration = Duration::from_millis(100);
pub(crate) const ROUTE: u8 = 7;

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn at(millis: u64) -> Time {
    Time::ZERO + ms(millis)
}

pub(crate) fn entropy(seed: u8) -> Entropy {
    Entropy::new([seed; 32])
}

/// Only ever compared: no test opens a socket.
pub(crate) fn address() -> SocketAddr {
    ([192, 0, 2, 1], 5000).into()
}

/// The gate's reply to a hello that it does not accept.
pub(crate) fn reply(gate: &Gate, now: Time, hello: &[u8]) -> Vec<u8> {
    match gate.screen(now, address(), hello) {
        Ok(Screened::Reply(reply)) => reply,
        _ => panic!("the hello got no reply"),
    }
}

/// Runs a handshake until the accept is sent, and returns that with the relay's link.
pub(crate) fn until_accept(dial: &mut Dial, gate: &mut Gate) -> (Link, Vec<u8>) {
    let challenge = reply(gate, Time::ZERO, dial.hello());
    assert!(matches!(dial.handle(Time::ZERO, &challenge), Ok(Answer::Challenged)));
    let Ok(Screened::Proven(hello)) = gate.screen(Time::ZERO, address(), dial.hello()) else {
        panic!("the cookie was not taken");
    };
    gate.accept(Time::ZERO, &hello, None, |_| true).unwrap()
}

/// A client's link and the relay's.
pub(crate) fn connect(seed: u8, small: bool) -> (Link, Link) {
    let mut entropy = entropy(seed);
    let mut dial = Dial::new(ROUTE, small, None, &mut entropy);
    let (relay, accept) = until_accept(&mut dial, &mut Gate::new(entropy));
    let Ok(Answer::Accepted(client)) = dial.handle(Time::ZERO, &accept) else {
        panic!("the accept was not taken");
    };
    (*client, relay)
}

/// Seals any plaintext, as a peer that holds the key can.
pub(crate) fn seal(link: &mut Link, plaintext: &[u8]) -> Vec<u8> {
    let mut datagram = Vec::new();
    link.send_live(plaintext, |sealed| datagram.extend(sealed));
    datagram
}

/// What happens to datagrams, alike in each direction.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub(crate) round_trip: Duration,
    /// The most that is added to one datagram's delay, which reorders them.
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    pub(crate) duplication: f64,
    pub(crate) largest: usize,
    pub(crate) bytes_per_second: u32,
    /// Bytes that may wait for their turn at that rate. More are dropped.
    pub(crate) queue: u32,
}

impl Path {
    pub(crate) const CLEAN: Self = Self {
        round_trip: Duration::from_millis(100),
        jitter: Duration::ZERO,
        loss: 0.0,
        duplication: 0.0,
        largest: MAX_DATAGRAM,
        bytes_per_second: 100_000_000,
        queue: 1_000_000,
    };
}

/// One direction of a path.
struct Wire {
    dice: Entropy,
    free_at: Time,
    /// By arrival, and then by order of sending.
    under_way: BTreeMap<(Time, usize), Vec<u8>>,
    bytes_offered: usize,
}

impl Wire {
    fn roll(&mut self) -> f64 {
        f64::from(u16::from_le_bytes(self.dice.bytes())) / 65_536.0
    }

    fn carry(&mut self, now: Time, path: &Path, datagram: &[u8]) {
        self.bytes_offered += datagram.len();
        let time_for = |bytes| Duration::from_secs(bytes) / path.bytes_per_second;
        let leaves_at = self.free_at.max(now) + time_for(datagram.len() as u64);
        if datagram.len() > path.largest || leaves_at.since(now) > time_for(path.queue.into()) {
            return;
        }
        self.free_at = leaves_at;
        for copy in 0..1 + usize::from(self.roll() < path.duplication) {
            if self.roll() >= path.loss {
                let arrival = leaves_at + path.round_trip / 2 + path.jitter.mul_f64(self.roll());
                self.under_way.insert((arrival, self.bytes_offered + copy), datagram.into());
            }
        }
    }

    fn deliver(&mut self, now: Time) -> Option<Vec<u8>> {
        self.under_way.first_entry().filter(|next| next.key().0 <= now).map(|next| next.remove())
    }
}

pub(crate) struct End {
    pub(crate) link: Link,
    pub(crate) received: Vec<Vec<u8>>,
    pub(crate) is_reading: bool,
    pub(crate) has_stalled: bool,
    outgoing: Wire,
}

impl End {
    fn new(link: Link, dice: Entropy) -> Self {
        let outgoing =
            Wire { dice, free_at: Time::ZERO, under_way: BTreeMap::new(), bytes_offered: 0 };
        Self { link, received: Vec::new(), is_reading: true, has_stalled: false, outgoing }
    }

    pub(crate) fn bytes_sent(&self) -> usize {
        self.outgoing.bytes_offered
    }

    fn tick(&mut self, now: Time, path: &Path, incoming: &mut Wire) {
        while let Some(datagram) = incoming.deliver(now) {
            // A rejected datagram is one more loss.
            let _ = self.link.open(now, &datagram, &mut [0; MAX_DATAGRAM]);
        }
        while self.is_reading
            && let Some(message) = self.link.next_message().unwrap()
        {
            self.received.push(message);
        }
        self.link.flush(now, |sealed| self.outgoing.carry(now, path, sealed));
        if now.as_micros().is_multiple_of(HEARTBEAT.as_micros() as u64) {
            self.link.send_live(&[0], |sealed| self.outgoing.carry(now, path, sealed));
        }
        self.has_stalled |= self.link.is_stalled();
    }
}

pub(crate) struct Network {
    pub(crate) client: End,
    pub(crate) relay: End,
    pub(crate) path: Path,
    now: Time,
}

impl Network {
    pub(crate) fn new(seed: u8, path: Path) -> Self {
        Self::between(connect(seed, false), seed, path)
    }

    pub(crate) fn between((client, relay): (Link, Link), seed: u8, path: Path) -> Self {
        let mut dice = entropy(seed);
        let (client, relay) = (End::new(client, dice.fork()), End::new(relay, dice.fork()));
        Self { client, relay, path, now: Time::ZERO }
    }

    pub(crate) fn run_for(&mut self, duration: Duration) {
        self.run_until(duration, |_| false);
    }

    /// Ticks until `is_done`, and returns the time taken; `None` if `limit` came first.
    pub(crate) fn run_until(
        &mut self,
        limit: Duration,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> Option<Duration> {
        let start = self.now;
        while !is_done(self) {
            if self.now.since(start) >= limit {
                return None;
            }
            self.now = self.now + TICK;
            self.client.tick(self.now, &self.path, &mut self.relay.outgoing);
            self.relay.tick(self.now, &self.path, &mut self.client.outgoing);
        }
        Some(self.now.since(start))
    }

    pub(crate) fn has_stalled(&self) -> bool {
        self.client.has_stalled || self.relay.has_stalled
    }
}
