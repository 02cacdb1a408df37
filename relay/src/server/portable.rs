//! Socket calls for every system: one datagram at a time, on one socket.

use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};

use quinn_udp::{RecvMeta, Transmit, UdpSocketState};

use super::bind_one;
use super::local_addresses::LocalAddresses;

const BATCH: usize = 64;

pub(super) fn bind(address: SocketAddr, _workers: usize) -> io::Result<Vec<UdpSocket>> {
    Ok(vec![bind_one(address, |_| Ok(()))?])
}

/// Only Linux tells.
#[cfg(not(target_os = "linux"))]
pub(super) fn dropped_by_system(_: &UdpSocket) -> impl Fn() -> u64 + use<> {
    || 0
}

pub(super) struct Batch {
    /// Room for any datagram, since Windows fails the call for one that does not fit.
    buffer: Vec<u8>,
    /// It knows how each system tells and takes a datagram's local address. A socket with only one
    /// address has no use for it.
    addressing: Option<UdpSocketState>,
}

impl Batch {
    pub(super) fn new(socket: &UdpSocket, locals: &LocalAddresses) -> io::Result<Self> {
        let addressing = locals.is_wildcard().then(|| UdpSocketState::new(socket.into()));
        // Wine lacks some of its options, and a host must still run there.
        let addressing = addressing.transpose().unwrap_or_else(|error| {
            tracing::warn!(%error, "answers may leave from another address than was called");
            None
        });
        Ok(Self { buffer: vec![0; u16::MAX.into()], addressing })
    }

    /// Receives one batch. `WouldBlock` means that it emptied the socket.
    pub(super) fn receive(
        &mut self,
        (socket, locals): (&UdpSocket, &mut LocalAddresses),
        mut handle: impl FnMut(&[(SocketAddr, &[u8])]),
    ) -> io::Result<()> {
        for _ in 0..BATCH {
            let Some(addressing) = &self.addressing else {
                let (size, from) = socket.recv_from(&mut self.buffer)?;
                handle(&[(from, &self.buffer[..size])]);
                continue;
            };
            let mut meta = [RecvMeta::default()];
            addressing.recv(socket.into(), &mut [IoSliceMut::new(&mut self.buffer)], &mut meta)?;
            let [RecvMeta { addr, len, stride, dst_ip, .. }] = meta;
            let from = locals.mark(addr, dst_ip);
            // The system may have joined several datagrams of one size.
            self.buffer[..len].chunks(stride.max(1)).for_each(|it| handle(&[(from, it)]));
        }
        Ok(())
    }

    /// Sends the datagrams, and returns how many the socket refused.
    pub(super) fn send(
        &mut self,
        (socket, locals): (&UdpSocket, &LocalAddresses),
        datagrams: &mut dyn Iterator<Item = (SocketAddr, &[u8])>,
    ) -> u64 {
        let is_refused = |&(to, contents): &(SocketAddr, &[u8])| {
            let (destination, src_ip) = locals.resolve(to);
            let transmit =
                Transmit { destination, ecn: None, contents, segment_size: None, src_ip };
            match &self.addressing {
                Some(addressing) => addressing.try_send(socket.into(), &transmit).is_err(),
                None => socket.send_to(contents, destination).is_err(),
            }
        };
        datagrams.filter(is_refused).count() as u64
    }
}
