//! Why a client would not do what it was asked.

use std::io;
use std::path::PathBuf;

use framelock_protocol::limits::{MAX_COMMAND, MAX_SIDE_MESSAGE};

use crate::session::MAX_QUEUED;
use crate::{EncodingError, InvalidValue, Seat};

/// Why a client could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The address does not resolve, or no socket could be opened.
    #[error("cannot use the address {address:?}: {cause}")]
    Address {
        /// The address as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The folder for recordings cannot be written.
    #[error("cannot record in {}: {cause}", folder.display())]
    Folder {
        /// The folder as it was given.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The system has no random numbers to give.
    #[error("the system has no random numbers: {0}")]
    System(io::Error),
    /// A name or setting is outside its limits.
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
    /// The token is not one that any relay could take.
    #[error(transparent)]
    Token(InvalidValue),
    /// The assets cannot be hashed.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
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
    /// The client has ended, is leaving, or will have left before it could land.
    #[error("the client is no longer in the match")]
    NotPlaying,
    /// The client is a spectator or a referee.
    #[error("only a player can give commands")]
    NotAPlayer,
    /// The client has no player with this number.
    #[error("the client has no player number {0}")]
    NoSuchPlayer(usize),
    /// It cannot be encoded, or would not arrive as it was given.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

/// Why a side message was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// It has this many bytes, which is too many.
    #[error("the message is {0} bytes long; the limit is {MAX_SIDE_MESSAGE}")]
    TooLarge(usize),
    /// The player has said too much lately. Try again in a moment.
    #[error("too many messages; wait a moment")]
    TooFast,
    /// The client has no seat yet, has lost its link, or has left.
    #[error("the client is not connected")]
    NotConnected,
    /// The client is a spectator or a referee.
    #[error("only a player can send side messages")]
    NotAPlayer,
}

/// Why a pause was not asked for, or not ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PauseError {
    /// The room's rule leaves this player out.
    #[error("this player may not pause this match")]
    NotAllowed,
    /// This player has used up their time for pauses.
    #[error("this player has no time left for pauses")]
    NoTimeLeft,
    /// Another player has paused, and only they can end it.
    #[error("the player in seat {0} has paused the match")]
    PausedBy(Seat),
    /// The match is not running, or the client is not connected to it.
    #[error("the client is not in a running match")]
    NotPlaying,
}
