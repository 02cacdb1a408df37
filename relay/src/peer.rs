//! A link, and the address that it has proved.

use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Link, PROBE_SIZE, Packet};
use framelock_protocol::live::Downlink;
use framelock_protocol::message::Close;

use crate::census::Permit;
use crate::context::Context;
use crate::meter::Meter;

const PROBE_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Peer {
    pub(crate) link: Link,
    /// Rises with each handshake, so that a delayed join cannot displace a newer one.
    pub(crate) serial: u64,
    /// Whether the client made sure of the relay's key, so that a token is safe on this link.
    pub(crate) is_keyed: bool,
    pub(crate) meter: Meter,
    /// `None` once it is closed.
    pub(crate) permit: Option<Permit>,
    address: SocketAddr,
    probe: Option<Probe>,
}

/// A new address that has spoken with the right key, and has yet to show that it listens.
struct Probe {
    address: SocketAddr,
    token: [u8; 4],
    next_at: Time,
}

impl Peer {
    pub(crate) fn new(link: Link, address: SocketAddr, serial: u64, permit: Permit) -> Self {
        let (meter, permit) = (Meter::new(), Some(permit));
        Self { link, serial, is_keyed: false, meter, permit, address, probe: None }
    }

    /// As an operator would write it: with no scope, and IPv4 as IPv4.
    pub(crate) fn address(&self) -> SocketAddr {
        SocketAddr::new(self.address.ip().to_canonical(), self.address.port())
    }

    /// Opens a datagram, counting it if it is bad, and follows the client to a new address.
    pub(crate) fn receive<'a>(
        &mut self,
        cx: &mut Context,
        from: SocketAddr,
        datagram: &[u8],
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Option<Packet<'a>> {
        if !self.meter.is_open(cx.now) {
            cx.counters.over_rate += 1;
            return None;
        }
        let packet = self.link.open(cx.now, datagram, plaintext);
        let packet = packet.inspect_err(|&reason| cx.counters.reject(reason)).ok()?;
        self.meter.charge(cx.now, datagram.len());
        if from != self.address {
            let probe = match &mut self.probe {
                Some(probe) if probe.address == from => probe,
                other => other.insert(Probe {
                    address: from,
                    token: cx.entropy.bytes(),
                    next_at: cx.now,
                }),
            };
            if packet == Packet::ProbeReply(probe.token) {
                (self.address, self.probe) = (from, None);
            } else if cx.now >= probe.next_at && datagram.len() >= PROBE_SIZE {
                probe.next_at = cx.now + PROBE_INTERVAL;
                self.link.send_probe(probe.token, |sealed| cx.outbox.push(from, sealed));
            }
        }
        Some(packet)
    }

    pub(crate) fn send_live(&mut self, cx: &mut Context, downlink: &Downlink<'_>) {
        downlink.encode(&mut cx.scratch);
        self.link.send_live(&cx.scratch, |sealed| cx.outbox.push(self.address, sealed));
    }

    pub(crate) fn send_close(&mut self, cx: &mut Context, reason: &Close) {
        self.link.send_close(reason, |sealed| cx.outbox.push(self.address, sealed));
    }

    pub(crate) fn flush(&mut self, cx: &mut Context) {
        self.link.flush(cx.now, |sealed| {
            self.meter.credit_for(sealed.len());
            cx.outbox.push(self.address, sealed);
        });
    }
}
