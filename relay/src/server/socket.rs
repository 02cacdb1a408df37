//! A worker's UDP socket. iOS takes it back from a host in the background, and it is then bound
//! again.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use framelock_protocol::Time;

use super::bind_one;
use super::local_addresses::LocalAddresses;
use super::platform::Batch;
use super::poller::Poller;

/// Batches received between two looks at the frame timer, so that a flood cannot starve it.
const BATCHES_AT_ONCE: usize = 4;
const REBIND_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Socket {
    /// Or when to try to bind it again.
    udp: Result<UdpSocket, Time>,
    address: SocketAddr,
    locals: LocalAddresses,
    /// Datagrams that it would not take.
    refused: u64,
}

impl Socket {
    pub(super) fn new(udp: UdpSocket, address: SocketAddr) -> Self {
        Self { udp: Ok(udp), address, locals: LocalAddresses::new(address.ip()), refused: 0 }
    }

    pub(super) fn refused(&self) -> u64 {
        self.refused
    }

    pub(super) fn deadline(&self) -> Time {
        self.udp.as_ref().err().copied().unwrap_or(Time::NEVER)
    }

    /// The buffers for its calls, which belong to one thread. `None` while it is not bound.
    pub(super) fn batch(&self) -> io::Result<Option<Batch>> {
        self.udp.as_ref().ok().map(|udp| Batch::new(udp, &self.locals)).transpose()
    }

    /// True if it has emptied the socket.
    pub(super) fn receive(
        &mut self,
        now: Time,
        (batch, poller): (&mut Option<Batch>, &mut Poller),
        mut handle: impl FnMut(&[(SocketAddr, &[u8])]),
    ) -> bool {
        if now >= self.deadline() {
            *batch = self.rebind(now, poller);
        }
        let (Ok(udp), Some(batch)) = (&self.udp, batch) else { return true };
        let mut failures = Vec::new();
        for _ in 0..BATCHES_AT_ONCE {
            use io::ErrorKind::*;
            match poller.try_io(|| batch.receive((udp, &mut self.locals), &mut handle)) {
                Ok(()) => {}
                Err(error) if error.kind() == WouldBlock => return true,
                // Windows reports here that an earlier datagram found nobody listening.
                Err(error)
                    if matches!(
                        error.kind(),
                        ConnectionReset | ConnectionRefused | Interrupted
                    ) => {}
                Err(error) => failures.push(error),
            }
        }
        // Which error a socket gives once it has been taken back is not specified.
        let Some(error) = failures.get(BATCHES_AT_ONCE - 1) else { return false };
        tracing::warn!(%error, "the socket keeps failing; binding it again");
        poller.forget_socket();
        self.udp = Err(now + REBIND_INTERVAL);
        true
    }

    pub(super) fn send(
        &mut self,
        batch: &mut Option<Batch>,
        datagrams: &mut dyn Iterator<Item = (SocketAddr, &[u8])>,
    ) {
        self.refused += match (&self.udp, batch) {
            (Ok(udp), Some(batch)) => batch.send((udp, &self.locals), datagrams),
            _ => datagrams.count() as u64,
        };
    }

    fn rebind(&mut self, now: Time, poller: &mut Poller) -> Option<Batch> {
        let bound = bind_one(self.address, |_| Ok(())).and_then(|udp| {
            let batch = Batch::new(&udp, &self.locals)?;
            poller.watch(&udp).map(|()| (udp, batch))
        });
        let (udp, batch) =
            bound.inspect_err(|error| tracing::debug!(%error, "cannot bind")).ok().unzip();
        self.udp = udp.ok_or(now + REBIND_INTERVAL);
        batch
    }
}
