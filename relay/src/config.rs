//! The operator's settings.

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
    /// Rooms on one worker. One more is refused.
    pub max_rooms: usize,
    /// Bytes of one match's log that are kept in memory while the disk refuses them. Past that
    /// the match goes on unrecorded.
    pub log_buffer: usize,
    /// For a relay inside a player's process: the room and that player's name. Nobody else can
    /// then create a room.
    pub host: Option<(String, String)>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            ready_timeout: Duration::from_secs(30),
            silence_timeout: Duration::from_millis(500),
            heartbeat_timeout: Duration::from_secs(10),
            abandon_timeout: Duration::from_secs(600),
            max_rooms: 4096,
            log_buffer: 32 << 20,
            host: None,
        }
    }
}
