//! A second link, opened to the relay that the room is moving to while the first still plays.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::link::{Dial, Link};
use framelock_protocol::live::MIN_COPIES;

use super::dialer::{Dialer, Outcome};
use crate::transport::{Endpoint, Transport};

/// The old relay waits far less than this. The new one drops an unused link a little later.
const LIFETIME: Duration = Duration::from_secs(8);

pub(super) struct Standby {
    relay: RelayAddress,
    until: Time,
    dialer: Dialer,
    open: Option<OpenLink>,
}

/// A link whose handshake is done.
pub(super) struct OpenLink {
    pub(super) link: Link,
    /// What was dialled, and where the answer came from.
    pub(super) dialled: Endpoint,
    pub(super) from: Endpoint,
    /// How long its first answer may take.
    pub(super) grace: Duration,
}

impl Standby {
    pub(super) fn new(now: Time, relay: RelayAddress) -> Self {
        Self { relay, until: now + LIFETIME, dialer: Dialer::default(), open: None }
    }

    pub(super) fn has_expired(&self, now: Time) -> bool {
        now >= self.until
    }

    /// Dials until it has a link. The kind of transport that works now is tried first.
    pub(super) fn advance(
        &mut self,
        now: Time,
        (transport, present): (&mut dyn Transport, Endpoint),
        new_dial: impl FnOnce() -> Dial,
    ) {
        if self.open.is_none() {
            let mut endpoints = transport.endpoints_of(&self.relay).unwrap_or_default();
            endpoints.sort_by_key(|it| it.kind != present.kind);
            self.dialer.advance(now, &endpoints, new_dial, |to, it| transport.dial_to(to, it));
        }
    }

    /// True if this handshake datagram has opened its link.
    pub(super) fn handle_answer(
        &mut self,
        now: Time,
        transport: &mut dyn Transport,
        (from, datagram): (Endpoint, &[u8]),
    ) -> bool {
        let Some(Outcome::Accepted(dialled, mut link, grace)) =
            self.dialer.handle_answer(now, datagram)
        else {
            return false;
        };
        // A relay times the round trip by a link's first datagram. This one has no other effect.
        for _ in 0..MIN_COPIES {
            link.send_probe_reply([0; 4], |sealed| transport.send_to(from, sealed));
        }
        (self.open, self.dialer) =
            (Some(OpenLink { link: *link, dialled, from, grace }), Dialer::default());
        true
    }

    /// Its link, if it has one to this relay.
    pub(super) fn into_link(self, relay: &RelayAddress) -> Option<OpenLink> {
        self.open.filter(|_| self.relay == *relay)
    }
}
