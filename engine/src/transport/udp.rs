//! UDP to one relay's name.

use std::io;

use super::{Endpoint, RelayAddress, Sockets, Time, Transport};

/// UDP to a relay known by `HOST:PORT`, with the system's clock and entropy. For several
/// addresses, or a WebSocket, use [`Sockets`].
pub struct Udp(Sockets);

impl Udp {
    /// Resolves `address`, which may block, and opens a socket. Later lookups do not block.
    pub fn new(address: &str) -> io::Result<Self> {
        Sockets::udp(address).map(Self)
    }
}

impl Transport for Udp {
    fn now(&self) -> Time {
        self.0.now()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.0.seed()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.0.receive(buffer)
    }

    fn send(&mut self, datagram: &[u8]) {
        self.0.send(datagram);
    }

    fn dial(&mut self, datagram: &[u8]) {
        self.0.dial(datagram);
    }

    fn connected(&mut self) {
        self.0.connected();
    }

    fn suspend(&mut self) {
        self.0.suspend();
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        self.0.endpoints()
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        self.0.receive_from(buffer)
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.0.send_to(to, datagram);
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.0.dial_to(to, datagram);
    }

    fn follows_fleets(&self) -> bool {
        self.0.follows_fleets()
    }

    fn endpoints_of(&mut self, relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        self.0.endpoints_of(relay)
    }
}
