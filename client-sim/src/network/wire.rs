//! A client's socket and clock in virtual time.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use framelock::Rng;
use framelock::transport::{Time, Transport, Udp};

use super::path::{Conditions, Path};

/// Shared between a client, which sees a transport, and the world, which simulates the network.
#[derive(Clone)]
pub(crate) struct Wire(Arc<Mutex<WireState>>);

pub(crate) struct WireState {
    pub(crate) conditions: Conditions,
    pub(crate) up: Path,
    pub(crate) down: Path,
    /// Where the relay sees it. Changing it is what a NAT or a new network does.
    pub(crate) address: SocketAddr,
    /// The world's time.
    pub(crate) now: Time,
    /// How fast the client's clock runs: 1.01 is 1 % fast.
    pub(crate) clock_rate: f64,
    /// The time that passes at each reading of the clock. A client reads it once a step, so this
    /// simulates a slow machine.
    pub(crate) step_cost: Duration,
    /// Once set, the client is on a real socket, and its clock goes on from `now` in real time.
    pub(crate) real: Option<Udp>,
    rng: Rng,
}

impl Wire {
    pub(crate) fn new(now: Time, address: SocketAddr, conditions: Conditions, seed: u64) -> Self {
        let [up, down] = [0, 1].map(|stream| Path::new(Rng::new(seed, stream)));
        Self(Arc::new(Mutex::new(WireState {
            conditions,
            up,
            down,
            address,
            now,
            clock_rate: 1.0,
            step_cost: Duration::ZERO,
            real: None,
            rng: Rng::new(seed, 2),
        })))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, WireState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WireState {
    /// Loses everything in both directions until then.
    pub(crate) fn cut_until(&mut self, until: Time) {
        (self.up.cut_until, self.down.cut_until) = (until, until);
    }
}

impl Transport for Wire {
    fn now(&self) -> Time {
        let mut state = self.state();
        state.now = state.now + state.step_cost;
        let real = state.real.as_ref().map_or(Duration::ZERO, |udp| udp.now().since(Time::ZERO));
        Time::ZERO + state.now.since(Time::ZERO).mul_f64(state.clock_rate) + real
    }

    fn seed(&mut self) -> [u8; 32] {
        let mut state = self.state();
        std::array::from_fn(|_| state.rng.next_u32() as u8)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let WireState { real, down, now, .. } = &mut *self.state();
        match real {
            Some(udp) => udp.receive(buffer),
            None => down.receive_into(*now, buffer),
        }
    }

    fn send(&mut self, datagram: &[u8]) {
        let WireState { real, up, now, conditions, .. } = &mut *self.state();
        match real {
            Some(udp) => udp.send(datagram),
            None => up.send(*now, conditions, datagram),
        }
    }
}
