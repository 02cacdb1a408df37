//! Socket calls that every system has: one datagram at a time, on one socket.

use std::io;
use std::net::{SocketAddr, UdpSocket};

use super::bind_one;

const BATCH: usize = 64;

pub(super) fn bind(address: SocketAddr, _workers: usize) -> io::Result<Vec<UdpSocket>> {
    Ok(vec![bind_one(address, |_| Ok(()))?])
}

/// Room for any datagram, since Windows fails the call for one that does not fit.
pub(super) struct Batch(Vec<u8>);

impl Batch {
    pub(super) fn new() -> Self {
        Self(vec![0; usize::from(u16::MAX)])
    }

    /// Receives one batch. `WouldBlock` means that it emptied the socket.
    pub(super) fn receive(
        &mut self,
        socket: &UdpSocket,
        mut handle: impl FnMut(&[(SocketAddr, &[u8])]),
    ) -> io::Result<()> {
        for _ in 0..BATCH {
            let (size, from) = socket.recv_from(&mut self.0)?;
            handle(&[(from, &self.0[..size])]);
        }
        Ok(())
    }

    /// Sends the datagrams, and returns how many the socket refused.
    pub(super) fn send(
        &mut self,
        socket: &UdpSocket,
        datagrams: &mut dyn Iterator<Item = (SocketAddr, &[u8])>,
    ) -> u64 {
        datagrams.filter(|&(to, bytes)| socket.send_to(bytes, to).is_err()).count() as u64
    }
}
