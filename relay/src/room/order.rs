//! What a backend can ask of a room.

use std::fmt;

use framelock_protocol::limits::MAX_COMMAND;
use framelock_protocol::log::{Memo, SavedGame};
use framelock_protocol::message::Refusal;
use framelock_protocol::{Hash, MatchId, Player, RoomSettings, Seat};

use super::roster::Roster;

/// A room that is made before any client comes. It has been checked.
pub(crate) struct Booking {
    pub(crate) room: String,
    pub(crate) match_id: MatchId,
    pub(crate) game: String,
    pub(crate) assets: Option<Hash>,
    pub(crate) settings: RoomSettings,
    /// If not, the first player's replaces that of the settings.
    pub(crate) has_tick_rate: bool,
    pub(crate) substitute_wait_ms: Option<u32>,
    pub(crate) origin: Option<SavedGame>,
    pub(crate) seed: Option<u64>,
    /// One item a seat; `None` for one that any token's holder may take.
    pub(crate) players: Vec<Option<Player>>,
}

pub(crate) enum Order {
    Kick(String),
    Mute(String, bool),
    /// Reserves a seat that was left. With the team, if that is not to be the seat's.
    Substitute(Seat, Player, Option<u8>),
    Hold(bool),
    End,
    /// With its number, if the backend counts them.
    Command(Option<u32>, Vec<u8>),
}

pub(crate) enum OrderError {
    NoSuchRoom,
    Conflict(&'static str),
    Unavailable(Refusal),
}

impl Order {
    pub(crate) fn command(number: Option<u32>, payload: Vec<u8>) -> Result<Self, String> {
        match payload.len() {
            ..=MAX_COMMAND => Ok(Self::Command(number, payload)),
            size => Err(format!("the command is {size} bytes long; the limit is {MAX_COMMAND}")),
        }
    }

    /// What it does, and to whom. A command's bytes may be secret.
    pub(super) fn summary(&self) -> (&'static str, Option<String>) {
        match self {
            Self::Kick(name) => ("kick", Some(name.clone())),
            Self::Mute(name, true) => ("mute", Some(name.clone())),
            Self::Mute(name, false) => ("unmute", Some(name.clone())),
            Self::Substitute(_, player, _) => ("substitute", Some(player.name.clone())),
            Self::Hold(true) => ("pause", None),
            Self::Hold(false) => ("resume", None),
            Self::End => ("end", None),
            Self::Command(..) => ("command", None),
        }
    }
}

/// Returns the memo of a kick or a mute, unless it would be one too many.
pub(super) fn check_sanction(roster: &Roster, memo: Memo) -> Result<Memo, OrderError> {
    match roster.sanctions().has_room_for(&memo) {
        true => Ok(memo),
        false => Err(OrderError::Conflict("too many names have been kicked or muted")),
    }
}

impl fmt::Display for OrderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchRoom => Refusal::NoSuchRoom.fmt(f),
            Self::Conflict(cause) => cause.fmt(f),
            Self::Unavailable(refusal) => refusal.fmt(f),
        }
    }
}
