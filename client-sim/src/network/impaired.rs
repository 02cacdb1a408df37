//! A real socket behind a simulated bad link.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use framelock::Rng;
use framelock::transport::{Time, Transport, Udp};
use framelock_protocol::link::ConnectionId;

use super::path::{Conditions, Path};

/// Datagrams taken from the socket in one call.
const MAX_DRAINED: usize = 256;

/// Delayed datagrams leave when the client next polls, so the delays are as fine as its updates.
pub(crate) struct Impaired {
    udp: Udp,
    conditions: Conditions,
    up: Path,
    down: Path,
    cut_handle: CutHandle,
}

/// Cuts a link, once, from outside the client that owns it.
#[derive(Clone, Default)]
pub(crate) struct CutHandle(Arc<OnceLock<Duration>>);

impl CutHandle {
    pub(crate) fn cut_for(&self, length: Duration) {
        self.0.get_or_init(|| length);
    }
}

impl Impaired {
    pub(crate) fn new(mut udp: Udp, conditions: Conditions) -> Self {
        let seed = udp.seed().into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
        let [up, down] = [0, 1].map(|stream| Path::new(Rng::new(seed, stream)));
        Self { udp, conditions, up, down, cut_handle: CutHandle::default() }
    }

    pub(crate) fn cut_handle(&self) -> CutHandle {
        self.cut_handle.clone()
    }

    fn apply_cut(&mut self, now: Time) {
        if let Some(&length) = self.cut_handle.0.get()
            && self.up.cut_until == Time::ZERO
        {
            (self.up.cut_until, self.down.cut_until) = (now + length, now + length);
        }
    }

    fn send_due(&mut self, now: Time) {
        while let Some(datagram) = self.up.receive(now) {
            match ConnectionId::of(&datagram) {
                Some(_) => self.udp.send(&datagram),
                None => self.udp.dial(&datagram),
            }
        }
    }
}

impl Transport for Impaired {
    fn now(&self) -> Time {
        self.udp.now()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.udp.seed()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let now = self.now();
        self.apply_cut(now);
        self.send_due(now);
        for _ in 0..MAX_DRAINED {
            let Some(size) = self.udp.receive(buffer) else { break };
            self.down.send(now, &self.conditions, &buffer[..size]);
        }
        self.down.receive_into(now, buffer)
    }

    fn send(&mut self, datagram: &[u8]) {
        let now = self.now();
        self.apply_cut(now);
        self.up.send(now, &self.conditions, datagram);
        self.send_due(now);
    }

    fn connected(&mut self) {
        self.udp.connected();
    }
}
