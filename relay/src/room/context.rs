//! All that a room has of the world outside it. It has no socket, clock or disk of its own.

use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::live::Downlink;
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::{Entropy, Malformed, Time, TokenBucket};

use crate::authority::Authority;
use crate::config::Config;
use crate::counters::Counters;
use crate::store::Storage;

/// Catch-up and download bytes a second, for all of a worker's connections together.
const BULK_RATE: u32 = 32 << 20;
/// The most of them between two looks at the frame timer: about half a millisecond of sending.
const BULK_BURST: u32 = 128 << 10;
/// Bytes of commands a second that one seat may land, so that it delays only its own.
const COMMAND_RATE: u32 = 16 * 1024;
const COMMAND_BURST: u32 = 256;

slotmap::new_key_type! {
    /// Names one client's connection. A client that reconnects has a new one.
    pub(crate) struct LinkId;
}

/// What a room is lent for the length of one call.
pub(crate) struct Context<'a> {
    pub(crate) now: Time,
    pub(crate) env: &'a mut Environment,
    pub(crate) links: &'a mut dyn Links,
    /// Has this room advanced. The store wakes it when a call has returned.
    pub(crate) waker: &'a Waker,
}

/// What all the rooms of one worker share.
pub(crate) struct Environment {
    pub(crate) config: Config,
    /// `None` on an open relay.
    pub(crate) authority: Option<Arc<dyn Authority>>,
    /// Rises whenever the keys change, and every client is then given a new ticket.
    pub(crate) key_generation: u32,
    /// In a fleet: the secret for the tags of frames.
    pub(crate) fleet_secret: Option<[u8; 32]>,
    /// In a fleet: the relay's advertised addresses.
    pub(crate) address: Option<RelayAddress>,
    pub(crate) storage: Storage,
    pub(crate) entropy: Entropy,
    pub(crate) counters: Counters,
    pub(crate) bulk: TokenBucket,
    /// The limit on commands that each seat begins with.
    pub(crate) command_limit: TokenBucket,
    /// For encoding one frame at a time.
    pub(crate) scratch: Vec<u8>,
    /// Once set, every match ends and no other begins.
    pub(crate) has_host_left: bool,
    pub(crate) unix_time_at_zero: Duration,
    /// The time in which the process was frozen, and the relay's clock stood still.
    pub(crate) frozen: Duration,
}

/// The connections of a room's clients: over a network, or inside one process.
pub(crate) trait Links {
    fn status(&self, link: LinkId) -> LinkStatus;

    /// Hints to the CPU's cache, of what the room is about to do with a link.
    fn prefetch_status(&self, _link: LinkId) {}
    fn prefetch_for_sending(&self, _link: LinkId) {}

    fn quality(&self, link: LinkId) -> LinkQuality;

    /// The longest plaintext that fits one of its datagrams.
    fn capacity(&self, link: LinkId) -> usize;

    /// Whether its stream has room for more bulk data.
    fn wants_bulk(&self, link: LinkId) -> bool;

    /// Whether it is carried by a stream that loses nothing, so that it needs no redundancy.
    fn is_reliable(&self, link: LinkId) -> bool;

    /// Whether its stream is so far behind that a message which can be left out should be.
    fn is_congested(&self, link: LinkId) -> bool;

    fn next_message(&mut self, link: LinkId) -> Result<Option<ToRelay>, Malformed>;

    /// Queues a message on its stream, for the next [`flush`](Self::flush).
    fn send_message(&mut self, link: LinkId, message: &ToClient);

    fn send_live(&mut self, link: LinkId, downlink: &Downlink<'_>);

    fn flush(&mut self, link: LinkId);

    /// Raises its upload limit for a snapshot, or lowers it again.
    fn expect_upload(&mut self, link: LinkId, is_expected: bool);

    /// The room must not use `link` after this.
    fn close(&mut self, link: LinkId, reason: Close);
}

/// What a room checks of a link in every frame.
#[derive(Clone, Copy)]
pub(crate) struct LinkStatus {
    /// When its last authentic datagram came.
    pub(crate) heard_at: Time,
    /// Whether its stream has data that is not yet acknowledged.
    pub(crate) is_streaming: bool,
    /// Whether bulk data flows so fast that its stream should be moved along between frames.
    pub(crate) is_fast: bool,
    /// Whether its stream is stuck although the client is heard.
    pub(crate) is_stalled: bool,
}

/// What has been measured of a link.
#[derive(Clone, Copy)]
pub(crate) struct LinkQuality {
    pub(crate) address: SocketAddr,
    /// In how many datagrams the client should repeat its input changes.
    pub(crate) copies_wanted: u8,
    /// The share of the client's datagrams that were lost, in 256ths.
    pub(crate) loss: u8,
    pub(crate) round_trip_ms: Option<u32>,
}

impl Environment {
    pub(crate) fn new(
        config: Config,
        storage: Storage,
        entropy: Entropy,
        unix_time_at_zero: Duration,
    ) -> Self {
        Self {
            #[cfg(feature = "keys")]
            authority: config.keys.clone().map(|keys| Arc::new(keys) as _),
            #[cfg(not(feature = "keys"))]
            authority: None,
            key_generation: 1,
            fleet_secret: None,
            address: None,
            config,
            storage,
            entropy,
            counters: Counters::default(),
            bulk: TokenBucket::new(BULK_RATE, BULK_BURST),
            command_limit: TokenBucket::new(COMMAND_RATE, COMMAND_BURST),
            scratch: Vec::new(),
            has_host_left: false,
            unix_time_at_zero,
            frozen: Duration::ZERO,
        }
    }

    /// Whether this is the name of the player whose process runs the relay.
    pub(crate) fn is_host(&self, name: &str) -> bool {
        self.config.host.as_ref().is_some_and(|(_, host)| host == name)
    }

    pub(crate) fn unix_time(&self, now: Time) -> Duration {
        self.unix_time_at_zero + now.since(Time::ZERO)
    }

    pub(crate) fn unix_ms(&self, now: Time) -> u64 {
        self.unix_time(now).as_millis() as u64
    }
}
