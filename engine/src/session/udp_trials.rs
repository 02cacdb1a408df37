//! When a client on a WebSocket tries UDP again.
//!
//! A trial is one sealed datagram. If it arrives, the relay validates that address and moves the
//! link there, as for any change of address. The link lives on, so nothing is lost.

use std::time::Duration;

use framelock_protocol::Time;

use crate::transport::Endpoint;

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INTERVAL: Duration = Duration::from_secs(64);
/// UDP that fails again within this time is tried a quarter as often. Some firewalls let the first
/// datagrams of a flow through.
const TRUSTED_AFTER: Duration = Duration::from_secs(20);
/// Asking for the endpoints looks their names up.
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct UdpTrials {
    interval: Duration,
    next_at: Time,
    /// When the link last moved to UDP.
    returned_at: Option<Time>,
    endpoints: Vec<Endpoint>,
    refresh_at: Time,
}

impl UdpTrials {
    pub(super) fn new() -> Self {
        Self {
            interval: MIN_INTERVAL,
            next_at: Time::ZERO,
            returned_at: None,
            endpoints: Vec::new(),
            refresh_at: Time::ZERO,
        }
    }

    pub(super) fn handle_fallback(&mut self, now: Time) {
        self.interval = match self.returned_at.take() {
            Some(at) if now.since(at) < TRUSTED_AFTER => (4 * self.interval).min(MAX_INTERVAL),
            Some(_) => MIN_INTERVAL,
            None => self.interval,
        };
        (self.next_at, self.refresh_at) = (now + self.interval, now);
    }

    pub(super) fn handle_return(&mut self, now: Time) {
        self.returned_at = Some(now);
    }

    /// The endpoints to try now, of `all` that the transport has.
    pub(super) fn poll(&mut self, now: Time, all: impl FnOnce() -> Vec<Endpoint>) -> &[Endpoint] {
        if now < self.next_at {
            return &[];
        }
        self.next_at = now + self.interval;
        if now >= self.refresh_at {
            self.refresh_at = now + REFRESH_INTERVAL;
            self.endpoints = all().into_iter().filter(|it| !it.is_reliable()).collect();
        }
        &self.endpoints
    }
}
