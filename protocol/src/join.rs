//! A client's request to join a room, and the relay's answer.

use serde::{Deserialize, Serialize};

use crate::message::StateHash;
use crate::token::Token;
use crate::{
    FrameNumber, Hash, InvalidValue, MatchId, Origin, Player, RoomSettings, Seat, check_name,
};

/// A request to join a room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinRequest {
    /// The room's name.
    pub room: String,
    /// Who is asking.
    pub player: Player,
    /// Whether it wants to play, watch or referee.
    pub role: Role,
    /// The client's game and rules version.
    pub game: String,
    /// The hash of the client's assets.
    pub assets: Hash,
    /// The settings with which to create the room, if it does not exist.
    pub settings: RoomSettings,
    /// The new room's seed; `None` lets the relay choose.
    pub seed: Option<u64>,
    /// A recorded state for the new room to continue from, and the name that had each seat in it.
    pub origin: Option<(Origin, Vec<Option<String>>)>,
    /// A random id that is the same on all of one client's connections. It distinguishes a client
    /// that reconnects from another that takes its place.
    pub instance: [u8; 8],
    /// Set when the client is reconnecting to a match.
    pub resume: Option<Resume>,
    /// What it costs the client to catch up by running frames; `None` if it wants no snapshot.
    pub pace: Option<Pace>,
    /// A snapshot whose download was interrupted, and how many of its bytes the client has.
    pub partial: Option<(StateHash, u32)>,
    /// Required by a relay that has keys. It is sent only on a link to the key that it names.
    pub token: Option<Token>,
}

/// A client's role in a room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// Has a seat and plays.
    #[default]
    Player,
    /// Only watches.
    Spectator,
    /// Has no seat, and runs the game as the authority on states and on the outcome.
    Referee,
}

/// Identifies one run of a relay over one match: 0 for the first, and random after each restart.
///
/// Within an epoch a frame never changes, so an epoch and a count identify a client's frames
/// exactly. After a power cut has shortened the log, the relay can thus tell which clients saw
/// frames that were lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch(pub u64);

/// What a reconnecting client already has of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// Which match.
    pub match_id: MatchId,
    /// Its seat, if it is a player.
    pub seat: Option<Seat>,
    /// The epoch in its last [`Welcome`].
    pub epoch: Epoch,
    /// It needs no frame before this one; `None` if it has no state to apply frames to.
    pub received: Option<FrameNumber>,
}

/// What the relay needs to choose how a client catches up: by frames or by a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "CatchUpCost")]
pub struct Pace {
    /// The frame of the client's current state.
    pub simulated: FrameNumber,
    /// How many microseconds a step takes on the client.
    pub step_micros: u32,
    /// The client has no use for a state later than this.
    pub until: FrameNumber,
}

/// The answer to a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// The client's seat, if it is a player.
    pub seat: Option<Seat>,
    /// The sequence number of the next command that the relay will accept from that seat.
    pub next_command: u32,
    /// How many frames are available to the client so far.
    pub closed: FrameNumber,
    /// The current epoch.
    pub epoch: Epoch,
    /// Whether the client saw frames that the log has lost. It must then discard its state, and the
    /// relay treats it as having no frames.
    pub is_forked: bool,
}

impl JoinRequest {
    /// Checks each field against its limit.
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        self.player.check()?;
        self.settings.check()?;
        let Some((origin, names)) = &self.origin else { return Ok(()) };
        if names.len() != usize::from(self.settings.seats) {
            return Err(InvalidValue("the origin's list of names does not match the seats".into()));
        }
        names.iter().flatten().try_for_each(|name| check_name("a name in the origin", name))?;
        origin.check(&self.settings)
    }
}
