//! A link, the address that it has proved, and its share of the relay.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::cache::prefetch;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Link, PROBE_SIZE, Packet};
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::{Features, Malformed, Time};

use super::address::Via;
use super::context::NetContext;
use super::limits::Permit;
use super::meter::Meter;
use super::outbox::Outbox;
use super::window_budget::WindowShare;

const PROBE_INTERVAL: Duration = Duration::from_millis(50);
/// Messages that may stand between a join and its tail. One more is a violation.
const MAX_KEPT: usize = 16;

pub(super) struct Connection {
    link: Link,
    meter: Meter,
    address: SocketAddr,
    probe: Option<Box<Probe>>,
    handshake: Handshake,
    /// `None` once it is closed.
    permit: Option<Permit>,
    window: WindowShare,
    /// Those that the client has named.
    features: Features,
    /// Whether the client has a link to the relay that its room is moving to.
    is_ready_to_move: bool,
    /// Messages for its room that were read while it waited for that.
    kept: VecDeque<ToRelay>,
}

/// What is kept of how a connection began.
#[derive(Clone, Copy)]
pub(super) struct Handshake {
    /// Rises with each handshake, so that a delayed join cannot displace a newer one.
    pub(super) serial: u64,
    /// Whether the client made sure of the relay's key, so that a token is safe on this link.
    pub(super) is_keyed: bool,
}

/// A new address that has spoken with the right key, and has yet to show that it listens.
struct Probe {
    address: SocketAddr,
    token: [u8; 4],
    next_at: Time,
}

impl Connection {
    pub(super) fn new(
        link: Link,
        address: SocketAddr,
        handshake: Handshake,
        (permit, window): (Permit, WindowShare),
    ) -> Self {
        let (meter, permit) = (Meter::new(), Some(permit));
        Self {
            link,
            meter,
            address,
            probe: None,
            handshake,
            permit,
            window,
            features: Features::default(),
            is_ready_to_move: false,
            kept: VecDeque::new(),
        }
    }

    pub(super) fn link(&self) -> &Link {
        &self.link
    }

    /// For its stream. What seals a datagram is a method here, since it needs the address.
    pub(super) fn link_mut(&mut self) -> &mut Link {
        &mut self.link
    }

    pub(super) fn handshake(&self) -> Handshake {
        self.handshake
    }

    /// As an operator would write it: with no scope, and IPv4 as IPv4.
    pub(super) fn address(&self) -> SocketAddr {
        SocketAddr::new(self.address.ip().to_canonical(), self.address.port())
    }

    /// Whether it comes over a WebSocket.
    pub(super) fn is_reliable(&self) -> bool {
        matches!(Via::of(self.address), Via::Tunnel(_))
    }

    /// Whether its stream, and the relay, have room for more bulk data.
    pub(super) fn wants_bulk(&self) -> bool {
        self.link.wants_bulk() && self.window.allows_more(self.link.backlog())
    }

    pub(super) fn prefetch_for_receiving(&self) {
        self.link.prefetch_for_receiving();
        prefetch(&self.meter);
        prefetch(&self.address);
    }

    pub(super) fn prefetch_for_sending(&self) {
        self.link.prefetch_for_sending();
        prefetch(&self.address);
    }

    pub(super) fn set_players(&mut self, players: usize) {
        self.meter.set_players(players as u32);
    }

    pub(super) fn set_features(&mut self, features: Features) {
        self.features = features;
    }

    pub(super) fn features(&self) -> Features {
        self.features
    }

    pub(super) fn is_ready_to_move(&self) -> bool {
        self.is_ready_to_move
    }

    pub(super) fn tell(&mut self, message: &ToClient) {
        self.is_ready_to_move &= !matches!(message, ToClient::Moving(_));
        self.link.send_message(message);
    }

    pub(super) fn keep_for_room(&mut self, message: ToRelay) -> Result<(), Malformed> {
        if self.kept.len() == MAX_KEPT {
            return Err(Malformed("too many messages came before the welcome"));
        }
        self.kept.push_back(message);
        Ok(())
    }

    /// The next message for its room.
    pub(super) fn next_message(&mut self) -> Result<Option<ToRelay>, Malformed> {
        let message =
            self.kept.pop_front().map_or_else(|| self.link.next_message(), |it| Ok(Some(it)))?;
        self.is_ready_to_move |= matches!(message, Some(ToRelay::ReadyToMove));
        Ok(message)
    }

    pub(super) fn expect_upload(&mut self, is_expected: bool) {
        self.meter.expect_snapshot(is_expected);
    }

    /// Opens a datagram, counting it if it is bad, and follows the client to a new address.
    pub(super) fn receive<'a>(
        &mut self,
        cx: &mut NetContext,
        (from, datagram): (SocketAddr, &[u8]),
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Option<Packet<'a>> {
        if !self.meter.is_open(cx.now) {
            cx.env.counters.over_rate += 1;
            return None;
        }
        let packet = self.link.open(cx.now, datagram, plaintext);
        let packet = packet.inspect_err(|&reason| cx.env.counters.reject(reason)).ok()?;
        self.meter.charge(cx.now, datagram.len());
        if from != self.address {
            self.validate_path(cx, from, &packet, datagram.len());
        }
        Some(packet)
    }

    fn validate_path(
        &mut self,
        cx: &mut NetContext,
        from: SocketAddr,
        packet: &Packet<'_>,
        size: usize,
    ) {
        let probe = match &mut self.probe {
            Some(probe) if probe.address == from => probe,
            other => {
                let token = cx.env.entropy.bytes();
                other.insert(Box::new(Probe { address: from, token, next_at: cx.now }))
            }
        };
        if *packet == Packet::ProbeReply(probe.token) {
            (self.address, self.probe) = (from, None);
        } else if cx.now >= probe.next_at && size >= PROBE_SIZE {
            probe.next_at = cx.now + PROBE_INTERVAL;
            self.link.send_probe(probe.token, |sealed| cx.outbox.push(from, sealed));
        }
    }

    pub(super) fn send_live(&mut self, outbox: &mut Outbox, plaintext: &[u8]) {
        self.link.send_live(plaintext, |sealed| outbox.push(self.address, sealed));
    }

    /// From now on it does not count against any limit.
    pub(super) fn send_close(&mut self, outbox: &mut Outbox, reason: &Close) {
        self.permit = None;
        let reason = match reason {
            Close::Moved(to) => &Close::moved(to.clone(), self.features),
            reason => reason,
        };
        self.link.send_close(reason, |sealed| outbox.push(self.address, sealed));
    }

    pub(super) fn flush(&mut self, now: Time, outbox: &mut Outbox) {
        if self.link.is_idle() {
            return;
        }
        self.link.flush(now, |sealed| {
            self.meter.credit_for(sealed.len());
            outbox.push(self.address, sealed);
        });
        self.window.set_backlog(self.link.backlog());
    }
}
