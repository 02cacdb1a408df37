//! Why a join or a download is refused.
//!
//! A variant's position is its tag on the wire, so add new ones at the end.

use serde::{Deserialize, Serialize};

use crate::{Features, Hash};

/// Why the relay refused a client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The client and the relay have no protocol version in common.
    #[error("this client speaks protocol version {client}, and the relay {}", range(*.oldest, *.newest))]
    OtherProtocol {
        /// The client's version.
        client: u16,
        /// The oldest version that the relay supports.
        oldest: u16,
        /// The newest version that the relay supports.
        newest: u16,
    },
    /// The room plays another game, or another version of its rules.
    #[error("the room plays {room:?}, and this client plays {client:?}")]
    OtherGame {
        /// The room's game id.
        room: String,
        /// The client's game id.
        client: String,
    },
    /// The room uses different assets.
    #[error("the room's assets hash to {room}, and this client's to {client}")]
    OtherAssets {
        /// The hash of the room's assets.
        room: Hash,
        /// The hash of the client's assets.
        client: Hash,
    },
    /// Every seat belongs to someone else.
    #[error("the room is full: all {seats} seats are taken")]
    RoomFull {
        /// How many seats it has.
        seats: u8,
    },
    /// The match to resume or download is not on this relay.
    #[error("the relay does not have that match")]
    NoSuchMatch,
    /// A name or setting is outside its limits. The text says which.
    #[error("{}", .0.replace(char::is_control, " "))]
    Invalid(String),
    /// The relay has as many rooms or connections as it is allowed.
    #[error("the relay is full")]
    RelayFull,
    /// The relay could not create or read the match's file.
    #[error("the relay cannot use its data folder")]
    Storage,
    /// The room has no match, and this client may not create one.
    #[error("no match is being played in that room, and none is booked")]
    NoSuchRoom,
    /// The room has as many spectators as it allows.
    #[error("the room allows {0} spectators, and has that many")]
    NoMoreSpectators(u16),
    /// The room already has a referee, or is run by a host and so allows none.
    #[error("the room has a referee already, or is run by its host")]
    NoMoreReferees,
    /// The match has a spectator delay, which a download would bypass.
    #[error("that match keeps its spectators behind, so it cannot be downloaded until it ends")]
    Delayed,
    /// The room was to continue a recorded match, and nobody in it has that state any more.
    #[error("the room was to go on from a recorded match, and whoever had it has left")]
    NoOrigin,
    /// The relay has keys, and the client sent no token.
    #[error("this relay demands a token")]
    TokenRequired,
    /// The token names a key that the relay does not hold: it is for another relay, or too old.
    #[error("the token is not for this relay: it names a key that the relay does not hold")]
    UnknownKey,
    /// The token was altered, or not signed with the relay's key.
    #[error("the token's signature is wrong")]
    BadSignature,
    /// The token has expired.
    #[error("the token has expired")]
    TokenExpired,
    /// The token is not valid yet.
    #[error("the token is not valid yet")]
    TokenNotYetValid,
    /// The token is for another room.
    #[error("the token is for another room, {0:?}")]
    OtherRoom(String),
    /// The token is for another role.
    #[error("the token is for another role")]
    OtherRole,
    /// The token or ticket is for a match that is over, or not in this room.
    #[error("the token is for another match, which may be over or not yet booked")]
    OtherMatch,
    /// The operator has kicked this name from the match.
    #[error("kicked from this match")]
    Kicked,
    /// The client's address has as many connections as it is allowed.
    #[error("too many connections from this address")]
    TooManyConnections,
    /// The client's address has created as many rooms as it is allowed.
    #[error("too many rooms were created from this address")]
    TooManyRooms,
    /// The relay is shutting down, and starts no new match.
    #[error("the relay is shutting down, and takes no new rooms")]
    Draining,
    /// The client came back to a seat that a substitute has been given.
    #[error("the seat has gone to a substitute")]
    SeatTaken,
    /// The client asked to go on from a saved game, and the room has another match.
    #[error(
        "the room does not go on from this saved game: it was booked or created without it; \
         book the room with the save, or be the first to join a new one"
    )]
    OtherOrigin,
    /// The relay is one of a fleet, and cannot reach the database that says where the room is.
    #[error("the relay cannot reach its fleet's database; try again shortly")]
    FleetUnavailable,
}

impl Refusal {
    /// The form in which a client with these features can read it.
    #[doc(hidden)]
    pub fn for_client(self, features: Features) -> Self {
        let needed = match self {
            Self::SeatTaken => Features::SUBSTITUTES,
            Self::OtherOrigin => Features::ORIGIN_CHECK,
            Self::FleetUnavailable => Features::FLEET,
            _ => Features::default(),
        };
        if features.has(needed) { self } else { Self::Invalid(self.to_string()) }
    }
}

fn range(oldest: u16, newest: u16) -> String {
    match oldest == newest {
        true => format!("version {newest}"),
        false => format!("versions {oldest} to {newest}"),
    }
}
