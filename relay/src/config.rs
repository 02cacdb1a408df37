//! The operator's settings.

use std::num::NonZero;
use std::time::Duration;

/// A relay's timeouts and limits. Start from [`Config::default`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How long a room waits for its seats to fill, and then again for its players to load,
    /// before it goes on without the rest.
    pub ready_timeout: Duration,
    /// Silence after which a player's input turns neutral.
    pub silence_timeout: Duration,
    /// Silence after which a player's connection is closed. The seat stays theirs.
    pub heartbeat_timeout: Duration,
    /// How long a match that nobody plays is kept before it ends as abandoned.
    pub abandon_timeout: Duration,
    /// Rooms in all. One more is refused.
    pub max_rooms: usize,
    /// Connections in all. One more is refused.
    pub max_connections: usize,
    /// Handshakes a second in all. More are ignored, and their senders try again.
    pub handshake_rate: NonZero<u32>,
    /// The same for each IPv4 address and each IPv6 /64.
    pub per_address: AddressLimits,
    /// Whether only the backend may create rooms, and no token's holder.
    pub backend_rooms_only: bool,
    /// Whether only a proxy can reach the HTTP port, so that the last address in
    /// `X-Forwarded-For` is a WebSocket's client.
    pub behind_proxy: bool,
    /// The same for a chain of proxies: how many addresses they add to `X-Forwarded-For`. The
    /// first of those is the client's. At 0, `behind_proxy` decides.
    pub trusted_proxies: u8,
    /// How long an HTTP connection is kept open for its next request. It must be longer than a
    /// load balancer keeps one.
    pub http_idle_timeout: Duration,
    /// With keys, every client needs a token. Without, a name is an identity.
    #[cfg(feature = "keys")]
    pub keys: Option<crate::Keys>,
    /// If set, a token must have this among its `aud` claim. The relay's own tickets need none.
    pub audience: Option<String>,
    /// Bytes of one match's log that are kept in memory while the disk refuses them. Past that
    /// the match goes on unrecorded.
    pub log_buffer: usize,
    /// For a relay inside a player's process: the room and that player's name. Nobody else can
    /// then create a room.
    #[doc(hidden)]
    pub host: Option<(String, String)>,
}

/// What one address may have. A school or a mobile network puts many players behind one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressLimits {
    /// Rooms that it created, until they are dropped.
    pub rooms: usize,
    /// Connections that it opened.
    pub connections: usize,
    /// Handshakes a second.
    pub handshake_rate: NonZero<u32>,
    /// Whether the relay's own machine is exempt, as a load test needs.
    pub spares_loopback: bool,
}

impl Config {
    /// How many addresses at the end of `X-Forwarded-For` can be believed.
    pub(crate) fn proxies(&self) -> u8 {
        self.trusted_proxies.max(self.behind_proxy.into())
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            ready_timeout: Duration::from_secs(30),
            silence_timeout: Duration::from_millis(500),
            heartbeat_timeout: Duration::from_secs(10),
            abandon_timeout: Duration::from_secs(600),
            max_rooms: 16_384,
            max_connections: 65_536,
            handshake_rate: NonZero::new(1000).expect("it is not 0"),
            per_address: AddressLimits {
                rooms: 16,
                connections: 256,
                handshake_rate: NonZero::new(64).expect("it is not 0"),
                spares_loopback: true,
            },
            backend_rooms_only: false,
            behind_proxy: false,
            trusted_proxies: 0,
            // Google's load balancers keep a connection for 600 s, and most others for 60 s.
            http_idle_timeout: Duration::from_secs(620),
            #[cfg(feature = "keys")]
            keys: None,
            audience: None,
            log_buffer: 32 << 20,
            host: None,
        }
    }
}
