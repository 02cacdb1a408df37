//! What one worker's connections share.

use std::sync::Arc;
use std::task::Waker;

use framelock_protocol::Time;

use super::events::Events;
use super::limits::ConnectionLimits;
use super::outbox::Outbox;
use super::routes::Routes;
use crate::room::Environment;

pub(super) struct NetContext {
    pub(super) now: Time,
    pub(super) env: Environment,
    pub(super) limits: ConnectionLimits,
    pub(super) outbox: Outbox,
    pub(super) events: Arc<Events>,
    pub(super) fleet: Option<FleetContext>,
}

pub(super) struct FleetContext {
    pub(super) routes: Routes,
    /// Woken when a connection begins to wait for a lookup.
    pub(super) waker: Waker,
}
