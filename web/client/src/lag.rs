//! The bad network that the page's sliders make.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use framelock::Rng;
use framelock::transport::{Time, Transport, WebSocket};

/// Datagrams that are held back in each direction. More are lost.
const MAX_HELD: usize = 2048;

#[derive(Clone, Copy, Default)]
pub(crate) struct Conditions {
    pub(crate) lag_ms: u32,
    pub(crate) jitter_ms: u32,
    pub(crate) loss_percent: u32,
}

/// A held datagram goes on at the next update, so the delays are as fine as the screen's refresh.
pub(crate) struct Lagged {
    socket: WebSocket,
    conditions: Arc<Mutex<Conditions>>,
    rng: Rng,
    /// By when they are due, and then in the order that they came.
    held: [BTreeMap<(Time, u64), Vec<u8>>; 2],
    count: u64,
}

const UP: usize = 0;
const DOWN: usize = 1;

impl Lagged {
    pub(crate) fn new(socket: WebSocket, conditions: Arc<Mutex<Conditions>>) -> Self {
        Self { socket, conditions, rng: Rng::new(0, 0), held: Default::default(), count: 0 }
    }

    fn hold(&mut self, way: usize, datagram: &[u8]) {
        let link = self.conditions.lock().map(|it| *it).unwrap_or_default();
        if !self.rng.chance(link.loss_percent, 100) && self.held[way].len() < MAX_HELD {
            let jitter = Duration::from_millis(self.rng.below(link.jitter_ms + 1).into());
            let delay = Duration::from_millis(link.lag_ms.into()) / 2 + jitter;
            self.count += 1;
            self.held[way].insert((self.now() + delay, self.count), datagram.to_vec());
        }
    }

    fn release(&mut self, way: usize) -> Option<Vec<u8>> {
        let now = self.now();
        Some(self.held[way].first_entry().filter(|it| it.key().0 <= now)?.remove())
    }

    fn send_all(&mut self) {
        std::mem::take(&mut self.held[UP]).values().for_each(|it| self.socket.send(it));
    }

    fn send_due(&mut self) {
        while let Some(datagram) = self.release(UP) {
            self.socket.send(&datagram);
        }
    }
}

/// So that a goodbye goes out, whatever the lag.
impl Drop for Lagged {
    fn drop(&mut self) {
        self.send_all();
    }
}

impl Transport for Lagged {
    fn now(&self) -> Time {
        self.socket.now()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.socket.seed()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.send_due();
        while let Some(size) = self.socket.receive(buffer) {
            self.hold(DOWN, &buffer[..size]);
        }
        let datagram = self.release(DOWN)?;
        buffer.get_mut(..datagram.len())?.copy_from_slice(&datagram);
        Some(datagram.len())
    }

    fn send(&mut self, datagram: &[u8]) {
        self.hold(UP, datagram);
        self.send_due();
    }

    /// A hello is not held back, since it is also what replaces a socket that has failed.
    fn dial(&mut self, datagram: &[u8]) {
        self.socket.dial(datagram);
    }

    fn connected(&mut self) {
        self.socket.connected();
    }

    fn suspend(&mut self) {
        self.send_all();
        self.socket.suspend();
    }
}
