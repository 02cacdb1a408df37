//! What a worker lends to the room or guest that it is serving.

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::message::Close;
use framelock_protocol::{Allowance, Entropy, Time};

use crate::authority::Authority;
use crate::census::Census;
use crate::outbox::Outbox;
use crate::peer::Peer;
use crate::{Config, Counters, Store};

/// Catch-up and download bytes a second, for all of a worker's connections together.
const BULK_RATE: u32 = 32 << 20;
/// The most of them between two looks at the frame timer: about half a millisecond of sending.
const BULK_BURST: u32 = 128 << 10;

pub(crate) struct Context {
    pub(crate) now: Time,
    pub(crate) config: Config,
    /// `None` on an open relay.
    pub(crate) authority: Option<Arc<dyn Authority>>,
    /// Rises whenever the keys change, and every client is then given a new ticket.
    pub(crate) key_generation: u32,
    pub(crate) census: Census,
    /// Once set, no client can create a room.
    pub(crate) is_draining: bool,
    pub(crate) store: Box<dyn Store>,
    pub(crate) entropy: Entropy,
    pub(crate) outbox: Outbox,
    pub(crate) counters: Counters,
    pub(crate) bulk: Allowance,
    /// For encoding one datagram or frame at a time.
    pub(crate) scratch: Vec<u8>,
    /// Connections that a room is done with. The lobby takes them before the call returns.
    pub(crate) dismissed: Vec<(Peer, Close)>,
    /// Once set, every match ends and no other begins.
    pub(crate) has_host_left: bool,
    pub(crate) unix_time_at_zero: Duration,
}

impl Context {
    pub(crate) fn new(
        config: Config,
        census: Census,
        store: Box<dyn Store>,
        entropy: Entropy,
        unix_time_at_zero: Duration,
    ) -> Self {
        Self {
            now: Time::ZERO,
            #[cfg(feature = "keys")]
            authority: config.keys.clone().map(|keys| Arc::new(keys) as _),
            #[cfg(not(feature = "keys"))]
            authority: None,
            key_generation: 1,
            census,
            is_draining: false,
            config,
            store,
            entropy,
            outbox: Outbox::default(),
            counters: Counters::default(),
            bulk: Allowance::new(BULK_RATE, BULK_BURST),
            scratch: Vec::new(),
            dismissed: Vec::new(),
            has_host_left: false,
            unix_time_at_zero,
        }
    }

    /// Whether this is the name of the player whose process runs the relay.
    pub(crate) fn is_host(&self, name: &str) -> bool {
        self.config.host.as_ref().is_some_and(|(_, host)| host == name)
    }

    pub(crate) fn unix_time(&self) -> Duration {
        self.unix_time_at_zero + self.now.since(Time::ZERO)
    }

    pub(crate) fn unix_ms(&self) -> u64 {
        self.unix_time().as_millis() as u64
    }
}
