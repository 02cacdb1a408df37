//! What a client tells its game about the connection.

use std::time::Duration;

use framelock_protocol::Malformed;
use framelock_protocol::limits::MAX_COMMAND;

use crate::session::MAX_QUEUED;
use crate::{EncodingError, EndReason, FrameNumber, Outcome, Refusal};

/// Where a client stands, in terms that a game can show.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Looking for the relay.
    Connecting,
    /// Seated, while other players arrive or load.
    WaitingForPlayers,
    /// The setup has come, and the game has yet to call [`ready`](crate::Client::ready).
    Loading,
    /// Frame 0 closes in this long.
    Starting(Duration),
    /// Playing.
    Live,
    /// The relay has been silent for 400 ms. The client is already trying a new connection.
    WeakSignal,
    /// The relay has been silent for over 2 s.
    Reconnecting,
    /// Fast-forwarding to the present.
    CatchingUp {
        /// The frames simulated so far.
        done: FrameNumber,
        /// The frames that the match has by now.
        total: FrameNumber,
    },
    /// Waiting for the relay to acknowledge a goodbye.
    Leaving,
    /// Nothing more will happen. The last view stays.
    Ended(Ending),
}

/// Why a client stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Ending {
    /// It left on purpose.
    #[error("left the match")]
    Left,
    /// The game reached its outcome.
    #[error("the game finished")]
    Finished(Outcome),
    /// The relay ended the match.
    #[error("the match is over: {0}")]
    MatchOver(EndReason),
    /// The relay would not let it in, or back in.
    #[error("refused: {0}")]
    Refused(Refusal),
    /// Another client with the same name took the seat.
    #[error("replaced: another client with this name took the seat")]
    Replaced,
    /// The relay was silent for this long.
    #[error("the relay did not answer for {0:?}")]
    Unreachable(Duration),
    /// The match runs faster than this machine or its link can follow.
    #[error("too slow to catch up: the match runs faster than this machine or its link")]
    TooSlow,
    /// One end broke the protocol, in the way that the text says.
    #[error("protocol error: {0}")]
    Protocol(String),
    /// The game's own types are at fault.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

impl From<Malformed> for Ending {
    fn from(malformed: Malformed) -> Self {
        Self::Protocol(malformed.0.into())
    }
}

/// Why a command was not queued.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// It encodes to this many bytes, which is too many.
    #[error("the command is {0} bytes long; the limit is {MAX_COMMAND}")]
    TooLarge(usize),
    /// Too many earlier ones have yet to land. Try again later.
    #[error("{MAX_QUEUED} commands are already waiting to land")]
    QueueFull,
    /// The client is leaving, or has ended.
    #[error("the client is no longer in the match")]
    NotPlaying,
    /// It cannot be encoded.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

/// Figures about a client's connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The best recent round trip to the relay.
    pub round_trip: Option<Duration>,
    /// How many times it got its seat back on a new connection.
    pub reconnects: u32,
    /// The longest wait between the arrivals of two frames, since it was first live.
    pub longest_stall: Duration,
    /// Commands that this client queued.
    pub commands_sent: u64,
    /// How many of them have come back in frames.
    pub commands_applied: u64,
}
