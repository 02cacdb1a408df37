//! What one worker's connections share.

use std::sync::Arc;

use framelock_protocol::Time;

use super::events::Events;
use super::limits::ConnectionLimits;
use super::outbox::Outbox;
use crate::room::Environment;

pub(super) struct NetContext {
    pub(super) now: Time,
    pub(super) env: Environment,
    pub(super) limits: ConnectionLimits,
    pub(super) outbox: Outbox,
    pub(super) events: Arc<Events>,
}
