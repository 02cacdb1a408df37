//! Which relays of a fleet a client dials: its room's owner, and later those that may adopt it.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::fleet::{RelayAddress, Route};

use crate::transport::{Endpoint, Transport};

/// How long only the owner is dialled. No other relay would adopt the room any sooner.
const OWNER_ONLY: Duration = Duration::from_millis(600);

#[derive(Default)]
pub(super) struct FleetRoute {
    /// `None` on a relay that is in no fleet.
    route: Option<Route>,
    /// On the awake clock: when the client was last sent to another relay.
    redirected_at: Time,
    unseated_since: Option<Time>,
}

impl FleetRoute {
    pub(super) fn handle_route(&mut self, route: Route) {
        self.route = Some(route);
    }

    pub(super) fn handle_redirect(&mut self, awake: Time, owner: RelayAddress) {
        let fallbacks = self.route.take().map(|route| route.fallbacks).unwrap_or_default();
        (self.route, self.redirected_at) = (Some(Route { owner, fallbacks }), awake);
        self.unseated_since.get_or_insert(awake);
    }

    /// A fallback that cannot place the client closes its link after a while.
    pub(super) fn handle_timeout(&mut self, awake: Time) {
        if self.route.is_some() {
            self.unseated_since.get_or_insert(awake);
        }
    }

    pub(super) fn handle_admission(&mut self) {
        self.unseated_since = None;
    }

    /// Since when relays have only sent it on or away. Their answers must not put the timeout off.
    pub(super) fn unseated_since(&self) -> Option<Time> {
        self.unseated_since
    }

    /// The endpoints to dial at `awake`, in an outage that began at `since`.
    pub(super) fn endpoints(
        &self,
        transport: &mut dyn Transport,
        (awake, since): (Time, Time),
    ) -> Vec<Endpoint> {
        let Some(Route { owner, fallbacks }) = &self.route else { return transport.endpoints() };
        let mut endpoints = transport.endpoints_of(owner).unwrap_or_default();
        if awake >= since.max(self.redirected_at) + OWNER_ONLY {
            endpoints.extend(fallbacks.iter().flat_map(|it| transport.endpoints_of(it)).flatten());
            endpoints.extend(transport.endpoints());
        }
        endpoints
    }
}
