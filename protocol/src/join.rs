//! A client's request for a place in a room, and the relay's answer.

use serde::{Deserialize, Serialize};

use crate::message::StateHash;
use crate::token::Token;
use crate::{
    FrameNumber, Hash, InvalidValue, MatchId, Origin, Player, RoomSettings, Seat, check_name,
};

/// A request for a place in a room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinRequest {
    /// The room's name.
    pub room: String,
    /// Who is asking.
    pub player: Player,
    /// What as.
    pub role: Role,
    /// The client's game and rules version.
    pub game: String,
    /// The hash of the client's assets.
    pub assets: Hash,
    /// The room to create if there is none.
    pub settings: RoomSettings,
    /// That room's seed; `None` lets the relay choose.
    pub seed: Option<u64>,
    /// A state that the client has, for that room to go on from, and who had each seat in it.
    pub origin: Option<(Origin, Vec<Option<String>>)>,
    /// Random, and the same on all of one client's connections. It tells a client that comes
    /// back from one that takes its place.
    pub instance: [u8; 8],
    /// For a client that was in a match.
    pub resume: Option<Resume>,
    /// What catching up by frames costs the client; `None` if it wants no snapshot.
    pub pace: Option<Pace>,
    /// A snapshot whose download was interrupted, and the bytes of it that the client has.
    pub partial: Option<(StateHash, u32)>,
    /// For a relay that has keys. It travels only on a link to the key that it names.
    pub token: Option<Token>,
}

/// What a client is in a room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// It has a seat.
    #[default]
    Player,
    /// It only watches.
    Spectator,
    /// It has no seat, and its state and outcome are the true ones.
    Referee,
}

/// One run of a relay over one match: 0 for the first, and random for each after a restart.
///
/// Within an epoch a frame never changes. So an epoch and a count name a client's frames
/// exactly, and a log that a power cut shortened can tell which clients saw more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch(pub u64);

/// What a client has of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// Which match.
    pub match_id: MatchId,
    /// Its seat, if it is a player.
    pub seat: Option<Seat>,
    /// That of its last welcome.
    pub epoch: Epoch,
    /// It needs no frame before this one; `None` if it has no state to apply frames to.
    pub received: Option<FrameNumber>,
}

/// What the relay needs to know to choose between frames and a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    /// The client's state.
    pub simulated: FrameNumber,
    /// The microseconds that a step takes it.
    pub step_micros: u32,
    /// It has no use for a state after this one.
    pub until: FrameNumber,
}

/// The answer to a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// The client's seat, if it is a player.
    pub seat: Option<Seat>,
    /// The sequence number of the next command that the relay will take from that seat.
    pub next_command: u32,
    /// How many frames the client may have by now.
    pub closed: FrameNumber,
    /// The present epoch.
    pub epoch: Epoch,
    /// Whether the client saw frames that the log has lost. It must then forget its state, and
    /// is served as if it had no frames.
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
