//! The edge of a client: its socket, clock and entropy.

#[cfg(target_family = "wasm")]
mod browser;
mod endpoint;
mod learned;
#[cfg(not(target_family = "wasm"))]
mod name;
#[cfg(not(target_family = "wasm"))]
mod sockets;
#[cfg(not(target_family = "wasm"))]
mod udp;
#[cfg(not(target_family = "wasm"))]
mod udp_sockets;
#[cfg(not(target_family = "wasm"))]
#[cfg_attr(not(feature = "websocket"), path = "no_websockets.rs")]
mod websockets;

#[cfg(target_family = "wasm")]
pub use browser::WebSocket;
pub use endpoint::{Endpoint, TransportKind};
pub use framelock_protocol::Time;
#[doc(hidden)]
pub use framelock_protocol::fleet::RelayAddress;
#[cfg(not(target_family = "wasm"))]
pub use sockets::Sockets;
#[cfg(not(target_family = "wasm"))]
pub use udp::Udp;

/// A client's socket, clock and entropy. No method may block.
///
/// The real one is `Sockets`, or in a browser `WebSocket`. Write another to run in virtual time, or
/// over a console's sockets.
pub trait Transport: Send {
    /// A monotonic clock.
    fn now(&self) -> Time;

    /// Secret random bytes, from which the client makes its keys.
    fn seed(&mut self) -> [u8; 32];

    /// Copies the next datagram into `buffer` and returns its size; `None` if none is waiting.
    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize>;

    /// Sends a datagram to the relay. It may be lost.
    fn send(&mut self, datagram: &[u8]);

    /// Sends a handshake to wherever the relay may be by now.
    fn dial(&mut self, datagram: &[u8]) {
        self.send(datagram);
    }

    /// Says that the datagram last received completed a handshake: its sender is the relay.
    fn connected(&mut self) {}

    /// Says that the process may be put to sleep, which a phone's sockets do not survive.
    fn suspend(&mut self) {}

    // A client calls the methods below. They lead to those above, unless a transport has several
    // endpoints and lets the client choose among them.

    /// Where the relay may be by now.
    #[doc(hidden)]
    fn endpoints(&mut self) -> Vec<Endpoint> {
        vec![Endpoint::CUSTOM]
    }

    #[doc(hidden)]
    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        Some((self.receive(buffer)?, Endpoint::CUSTOM))
    }

    #[doc(hidden)]
    fn send_to(&mut self, _to: Endpoint, datagram: &[u8]) {
        self.send(datagram);
    }

    #[doc(hidden)]
    fn dial_to(&mut self, _to: Endpoint, datagram: &[u8]) {
        self.dial(datagram);
    }

    /// Says that connections to other endpoints are no longer needed.
    #[doc(hidden)]
    fn close_all_but(&mut self, _kept: Endpoint) {}

    /// Whether it can reach relays that it was not given.
    #[doc(hidden)]
    fn follows_fleets(&self) -> bool {
        false
    }

    /// Where another relay of a fleet is. The list is empty while a name is being looked up, and
    /// `None` if this transport can use none of its addresses.
    #[doc(hidden)]
    fn endpoints_of(&mut self, _relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        None
    }
}

pub(crate) fn system_seed() -> std::io::Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(std::io::Error::other)?;
    Ok(seed)
}
