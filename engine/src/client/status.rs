//! What a client tells its game about the connection.

use std::time::Duration;

use framelock_protocol::Malformed;

use crate::match_state::StepError;
use crate::transport::TransportKind;
use crate::{EncodingError, EndReason, FrameNumber, Outcome, Refusal, Seat, StepPanic};

/// The state of a client, in terms that a game can show.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Looking for the relay.
    Connecting,
    /// Seated, while other players arrive or load.
    WaitingForPlayers,
    /// The setup has come, and the game has yet to call [`ready`](crate::Client::ready).
    Loading,
    /// The match starts, or goes on after a pause, in this long.
    Starting(Duration),
    /// Playing.
    Live,
    /// A player has stopped the match.
    Paused {
        /// Who.
        by: Seat,
        /// How much longer they may; `None` alone and in a replay.
        at_most: Option<Duration>,
    },
    /// The relay's operator has stopped the match until further notice.
    Held,
    /// A strict room is waiting for this seat's input.
    WaitingFor(Seat),
    /// The game has called [`suspend`](crate::Client::suspend).
    Suspended,
    /// The relay has been silent for 400 ms. The client is already trying a new connection.
    WeakSignal,
    /// The relay has been silent for over 2 s, or the client has yet to be seated on a new link.
    Reconnecting,
    /// Downloading a snapshot, to skip the frames before it.
    Downloading {
        /// The bytes that have come.
        done: u32,
        /// The snapshot's size.
        total: u32,
    },
    /// Fast-forwarding to the present.
    CatchingUp {
        /// The frames simulated so far.
        done: FrameNumber,
        /// The frames that the match has by now.
        total: FrameNumber,
    },
    /// Waiting for the relay to confirm its last state and its goodbye. If the game ended only on
    /// this client, because it had desynced, the client is repaired and returns to the match.
    Leaving,
    /// Nothing more will happen. The last view stays.
    Ended(Ending),
}

/// Why a client stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[doc(alias = "DisconnectReason")]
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
    /// The relay removed it, because its state kept differing from the agreed one.
    #[error(
        "removed: this client's state kept differing from the others', although it was repaired"
    )]
    KeptDiverging,
    /// The recording stops before the match's end.
    #[error("the recording stops before the match's end")]
    CutShort,
    /// The recording gave another state, at this frame, than its players had.
    #[error("the replay differs from what its players had at frame {0}")]
    Diverged(FrameNumber),
    /// One end broke the protocol, in the way that the text says.
    #[error("protocol error: {0}")]
    Protocol(String),
    /// The game's `step` panicked in a confirmed frame. The relay has been told. The last view is
    /// of an earlier game, and cannot be saved or hashed.
    #[error(transparent)]
    Panicked(StepPanic),
    /// The game's own types are at fault.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

impl From<Malformed> for Ending {
    fn from(malformed: Malformed) -> Self {
        Self::Protocol(malformed.0.into())
    }
}

impl From<StepError> for Ending {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Malformed(malformed) => malformed.into(),
            StepError::Panicked(panic) => Self::Panicked(panic),
        }
    }
}

/// Figures about a client's connection and prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The best recent round trip to the relay.
    pub round_trip: Option<Duration>,
    /// That of the last ping, of which there are two a second. It shows a change sooner.
    #[doc(alias = "ping")]
    pub last_round_trip: Option<Duration>,
    /// By how much the time that frames take to arrive has varied in the last second. Less than
    /// the time between two updates may not show.
    pub jitter: Duration,
    /// The share of recent datagrams that were lost, in the worse direction, from 0 to 1.
    pub loss: f32,
    /// From an input being taken until the predicted timeline shows it: the delay that is felt.
    /// It is 0 while the client catches up, when no input is taken.
    pub input_delay: Duration,
    /// The same for the confirmed timeline. Prediction hides all of it if it may run this far.
    pub confirm_delay: Duration,
    /// How many frames the last update ran again because a guess was wrong.
    pub rollback_depth: u32,
    /// How many updates did so.
    pub rollbacks: u64,
    /// How many frames have arrived, with those that are not yet drawn.
    pub frames_received: FrameNumber,
    /// How many times it got its seat back on a new connection.
    pub reconnects: u32,
    /// The longest wait between the arrivals of two frames, since it was first live.
    pub longest_stall: Duration,
    /// Commands that this client queued, for all its players.
    pub commands_sent: u64,
    /// How many of them have come back in frames.
    pub commands_applied: u64,
    /// The state from which it began to step: the match's first, or its last snapshot's.
    pub simulated_from: FrameNumber,
    /// Whether that snapshot came from a single player, with no other to confirm its hash.
    pub is_unverified: bool,
    /// What carries its present link; `None` while it has none.
    pub transport: Option<TransportKind>,
}
