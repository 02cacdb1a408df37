//! Real sockets behind a simulated bad link.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use framelock::Rng;
use framelock::transport::{Endpoint, RelayAddress, Sockets, Time, Transport};
use framelock_protocol::link::ConnectionId;

use super::path::{Conditions, Path};

/// Datagrams taken from the sockets in one call.
const MAX_DRAINED: usize = 256;

/// A link's conditions, and how they change. Times count from the client's start.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Impairment {
    pub(crate) conditions: Conditions,
    /// From this time on, the round trip is this long.
    pub(crate) new_round_trip: Option<(Duration, Duration)>,
    pub(crate) udp_blocked: Range<Duration>,
}

/// Delayed datagrams leave when the client next polls, so the delays are as fine as its updates.
pub(crate) struct Impaired {
    sockets: Sockets,
    impairment: Impairment,
    rng: Rng,
    /// For each endpoint in use: up, and down.
    paths: Vec<(Endpoint, [Path; 2])>,
    cut_handle: CutHandle,
    cut_until: Option<Time>,
}

/// Cuts a link, once, from outside the client that owns it.
#[derive(Clone, Default)]
pub(crate) struct CutHandle(Arc<OnceLock<Duration>>);

impl CutHandle {
    pub(crate) fn cut_for(&self, length: Duration) {
        self.0.get_or_init(|| length);
    }
}

impl From<Conditions> for Impairment {
    fn from(conditions: Conditions) -> Self {
        Self { conditions, ..Self::default() }
    }
}

impl Impairment {
    fn at(&self, time: Duration) -> Conditions {
        let changed = self.new_round_trip.filter(|&(from, _)| time >= from);
        let round_trip = changed.map_or(self.conditions.round_trip, |(_, round_trip)| round_trip);
        Conditions { round_trip, blocks_udp: self.udp_blocked.contains(&time), ..self.conditions }
    }
}

impl Impaired {
    pub(crate) fn new(mut sockets: Sockets, impairment: Impairment) -> Self {
        let seed = sockets.seed().into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
        let (rng, cut_handle) = (Rng::new(seed, 0), CutHandle::default());
        Self { sockets, impairment, rng, paths: Vec::new(), cut_handle, cut_until: None }
    }

    pub(crate) fn cut_handle(&self) -> CutHandle {
        self.cut_handle.clone()
    }

    /// `direction` is 0 for up and 1 for down.
    fn hold(&mut self, (endpoint, direction): (Endpoint, usize), datagram: &[u8]) {
        let now = self.now();
        if let Some(&length) = self.cut_handle.0.get() {
            self.cut_until.get_or_insert(now + length);
        }
        let index = self.paths.iter().position(|it| it.0 == endpoint).unwrap_or_else(|| {
            let seed = self.rng.next_u32().into();
            let new = if endpoint.is_reliable() { Path::reliable } else { Path::new };
            self.paths.push((endpoint, [0, 1].map(|stream| new(Rng::new(seed, stream)))));
            self.paths.len() - 1
        });
        let path = &mut self.paths[index].1[direction];
        path.cut_until = self.cut_until.unwrap_or_default();
        path.send(now, &self.impairment.at(now.since(Time::ZERO)), datagram);
    }

    fn send_due(&mut self) {
        let now = self.now();
        for (to, [up, _]) in &mut self.paths {
            while let Some(datagram) = up.receive(now) {
                match ConnectionId::of(&datagram) {
                    Some(_) => self.sockets.send_to(*to, &datagram),
                    None => self.sockets.dial_to(*to, &datagram),
                }
            }
        }
    }
}

impl Transport for Impaired {
    fn now(&self) -> Time {
        self.sockets.now()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.sockets.seed()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.receive_from(buffer).map(|(size, _)| size)
    }

    fn send(&mut self, datagram: &[u8]) {
        self.endpoints().into_iter().for_each(|to| self.send_to(to, datagram));
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        self.sockets.endpoints()
    }

    fn follows_fleets(&self) -> bool {
        self.sockets.follows_fleets()
    }

    fn endpoints_of(&mut self, relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        self.sockets.endpoints_of(relay)
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        self.send_due();
        for _ in 0..MAX_DRAINED {
            let Some((size, from)) = self.sockets.receive_from(buffer) else { break };
            self.hold((from, 1), &buffer[..size]);
        }
        let now = self.now();
        let mut paths = self.paths.iter_mut();
        paths.find_map(|(from, [_, down])| Some((down.receive_into(now, buffer)?, *from)))
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.hold((to, 0), datagram);
        self.send_due();
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.send_to(to, datagram);
    }

    fn close_all_but(&mut self, kept: Endpoint) {
        self.paths.retain(|&(endpoint, _)| endpoint == kept || !endpoint.is_reliable());
        self.sockets.close_all_but(kept);
    }
}
