//! A client's socket and clock in virtual time.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use framelock::Rng;
use framelock::transport::{Endpoint, Sockets, Time, Transport};
use framelock_relay::tunnel_address;

use super::path::{Conditions, Path};

/// Shared between a client, which sees a transport, and the world, which simulates the network.
#[derive(Clone)]
pub struct Wire(Arc<Mutex<WireState>>);

pub struct WireState {
    pub conditions: Conditions,
    pub up: Path,
    pub down: Path,
    /// Set while the client has one open, or opening.
    pub websocket: Option<WebSocket>,
    /// Where the relay sees it. Changing it is what a NAT or a new network does.
    pub address: SocketAddr,
    /// The world's time.
    pub now: Time,
    /// How fast the client's clock runs: 1.01 is 1 % fast.
    pub clock_rate: f64,
    /// The time that passes at each reading of the clock. A client reads it once a step, so this
    /// simulates a slow machine.
    pub step_cost: Duration,
    /// Once set, the client is on a real socket, and its clock goes on from `now` in real time.
    pub real: Option<Sockets>,
    rng: Rng,
}

pub struct WebSocket {
    pub up: Path,
    pub down: Path,
    /// Where the relay sees it.
    address: SocketAddr,
}

const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// TCP, TLS and the HTTP upgrade take one each.
const OPENING_ROUND_TRIPS: u32 = 3;

impl Wire {
    pub const UDP: Endpoint = Endpoint::udp(RELAY);
    const WEBSOCKET: Endpoint = Endpoint::websocket(RELAY, 0);

    pub fn new(now: Time, address: SocketAddr, conditions: Conditions, seed: u64) -> Self {
        let [up, down] = [0, 1].map(|stream| Path::new(Rng::new(seed, stream)));
        Self(Arc::new(Mutex::new(WireState {
            conditions,
            up,
            down,
            websocket: None,
            address,
            now,
            clock_rate: 1.0,
            step_cost: Duration::ZERO,
            real: None,
            rng: Rng::new(seed, 2),
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, WireState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WireState {
    /// Loses everything in both directions until then.
    pub fn cut_until(&mut self, until: Time) {
        (self.up.cut_until, self.down.cut_until) = (until, until);
        if let Some(WebSocket { up, down, .. }) = &mut self.websocket {
            (up.cut_until, down.cut_until) = (until, until);
        }
    }

    /// When a datagram next reaches the relay.
    pub fn next_arrival(&self) -> Time {
        self.websocket.iter().map(|it| it.up.next_arrival()).fold(self.up.next_arrival(), Time::min)
    }

    /// The next datagram that has reached the relay, and where that sees it come from.
    pub fn arrive(&mut self, now: Time) -> Option<(SocketAddr, Vec<u8>)> {
        let by_udp = self.up.receive(now).map(|datagram| (self.address, datagram));
        by_udp.or_else(|| {
            self.websocket.as_mut().and_then(|it| Some((it.address, it.up.receive(now)?)))
        })
    }

    /// The addresses at which the relay reaches this client.
    pub fn addresses(&self) -> [Option<SocketAddr>; 2] {
        [Some(self.address), self.websocket.as_ref().map(|it| it.address)]
    }

    /// Takes a datagram from the relay.
    pub fn deliver(&mut self, now: Time, to: SocketAddr, datagram: &[u8]) {
        match &mut self.websocket {
            Some(socket) if socket.address == to => {
                socket.down.send(now, &self.conditions, datagram)
            }
            _ => self.down.send(now, &self.conditions, datagram),
        }
    }

    fn open_websocket(&mut self) {
        let seed = self.rng.next_u32();
        let [mut up, down] = [0, 1].map(|stream| Path::reliable(Rng::new(seed.into(), stream)));
        // A cut path delivers a whole round trip after its end, and not half of one.
        let opening = self.conditions.round_trip * (2 * OPENING_ROUND_TRIPS - 1) / 2;
        up.cut_until = self.now.max(self.up.cut_until.min(self.down.cut_until)) + opening;
        self.websocket = Some(WebSocket { up, down, address: tunnel_address(self.address, seed) });
    }
}

impl Transport for Wire {
    fn now(&self) -> Time {
        let mut state = self.state();
        state.now = state.now + state.step_cost;
        let real = state.real.as_ref().map_or(Duration::ZERO, |real| real.now().since(Time::ZERO));
        Time::ZERO + state.now.since(Time::ZERO).mul_f64(state.clock_rate) + real
    }

    fn seed(&mut self) -> [u8; 32] {
        let mut state = self.state();
        std::array::from_fn(|_| state.rng.next_u32() as u8)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.receive_from(buffer).map(|(size, _)| size)
    }

    fn send(&mut self, datagram: &[u8]) {
        self.send_to(Self::UDP, datagram);
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        let websocket = self.state().conditions.has_websocket.then_some(Self::WEBSOCKET);
        [Self::UDP].into_iter().chain(websocket).collect()
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        let WireState { real, down, websocket, now, .. } = &mut *self.state();
        let by_udp = match real {
            Some(real) => real.receive(buffer),
            None => down.receive_into(*now, buffer),
        };
        match by_udp {
            Some(size) => Some((size, Self::UDP)),
            None => Some((websocket.as_mut()?.down.receive_into(*now, buffer)?, Self::WEBSOCKET)),
        }
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        let WireState { real, up, websocket, now, conditions, .. } = &mut *self.state();
        match (to.is_reliable(), real) {
            (true, _) => websocket.iter_mut().for_each(|it| it.up.send(*now, conditions, datagram)),
            (false, Some(real)) => real.send(datagram),
            (false, None) => up.send(*now, conditions, datagram),
        }
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        if to.is_reliable() && self.state().websocket.is_none() {
            self.state().open_websocket();
        }
        self.send_to(to, datagram);
    }

    fn close_all_but(&mut self, kept: Endpoint) {
        self.state().websocket.take_if(|_| !kept.is_reliable());
    }
}
