//! The edge of a client: its socket, clock and entropy.

#[cfg(not(target_family = "wasm"))]
mod udp;
#[cfg(target_family = "wasm")]
mod websocket;

pub use framelock_protocol::Time;
#[cfg(not(target_family = "wasm"))]
pub use udp::Udp;
#[cfg(not(target_family = "wasm"))]
pub(crate) use udp::Udp as DefaultTransport;
#[cfg(target_family = "wasm")]
pub use websocket::WebSocket;
#[cfg(target_family = "wasm")]
pub(crate) use websocket::WebSocket as DefaultTransport;

/// A client's socket, clock and entropy. No method may block.
///
/// The real one is `Udp`, or in a browser `WebSocket`. Write another to run in virtual time, or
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
}

pub(crate) fn system_seed() -> std::io::Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(std::io::Error::other)?;
    Ok(seed)
}
