//! A client's request to join a room, and the relay's answer.

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_LOCAL_PLAYERS, MAX_MESSAGE_TO_RELAY};
use crate::message::StateHash;
use crate::token::Token;
use crate::{
    Features, FrameNumber, Hash, InvalidValue, MatchId, Origin, Player, RoomSettings, Seat,
    check_name, codec,
};

/// The most that a reconnect adds to a join, if its tickets are no longer than its tokens.
const RECONNECT_BYTES: usize = 128;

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
    /// What the first release did not send.
    #[serde(deserialize_with = "codec::trailing", skip_serializing_if = "codec::is_default")]
    pub extension: JoinExtension,
}

/// The bytes after a join, which a relay of the first release ignores.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinExtension {
    /// What the client can do.
    pub features: Features,
    /// The players who share the link with the first.
    pub extra_players: Vec<ExtraPlayer>,
    /// For a new room that takes substitutes: the milliseconds of play for which it keeps the seat
    /// of a player who has not left on purpose.
    pub substitute_wait_ms: Option<u32>,
}

/// A further player on a link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtraPlayer {
    /// Who.
    pub player: Player,
    /// Their own token, for a relay that has keys.
    pub token: Option<Token>,
    /// Their seat, when the client is reconnecting.
    pub seat: Option<Seat>,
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// For a client that named any feature.
    #[serde(deserialize_with = "codec::trailing", skip_serializing_if = "codec::is_default")]
    pub extension: WelcomeExtension,
}

/// The bytes after a welcome.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WelcomeExtension {
    /// What the relay can do.
    pub features: Features,
    /// For each extra player: their seat, and the number of its next command.
    pub extra_seats: Vec<(Seat, u32)>,
}

impl JoinRequest {
    /// Everyone on the link, the first player first.
    pub fn players(&self) -> impl Iterator<Item = &Player> + Clone {
        let extras = self.extension.extra_players.iter().map(|extra| &extra.player);
        std::iter::once(&self.player).chain(extras)
    }

    /// Whether a match is the one that it asks to go on from, if it asks for any. The hashes may
    /// differ, since loading a state hands its seats over.
    pub fn accepts_origin(&self, origin: Option<Origin>) -> bool {
        let place = |it: Origin| (it.match_id, it.state.frames);
        self.origin.as_ref().is_none_or(|(own, _)| origin.map(place) == Some(place(*own)))
    }

    /// Checks each field against its limit.
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        self.check_players()?;
        self.settings.check()?;
        let Some((origin, names)) = &self.origin else { return Ok(()) };
        if names.len() != usize::from(self.settings.seats) {
            return Err(InvalidValue("the origin's list of names does not match the seats".into()));
        }
        names.iter().flatten().try_for_each(|name| check_name("a name in the origin", name))?;
        origin.check(&self.settings)
    }

    /// Checks that a room which it creates has a seat for each of its players.
    pub fn check_seats(&self) -> Result<(), InvalidValue> {
        let (players, seats) = (self.players().count(), self.settings.seats);
        match players <= seats.into() {
            true => Ok(()),
            false => Err(InvalidValue(format!("{players} local players do not fit {seats} seats"))),
        }
    }

    /// Checks that it fits one message, with room for what a reconnect adds.
    pub fn check_size(&self) -> Result<(), InvalidValue> {
        let size = codec::encode(self).map_or(0, |bytes| bytes.len());
        let what = "the join, with its tokens, loadouts and options,";
        crate::header::check_size(what, size, MAX_MESSAGE_TO_RELAY - RECONNECT_BYTES)
    }

    fn check_players(&self) -> Result<(), InvalidValue> {
        let count = self.players().count();
        if count > MAX_LOCAL_PLAYERS {
            let cause = format!("a client has at most {MAX_LOCAL_PLAYERS} players, not {count}");
            return Err(InvalidValue(cause));
        }
        if count > 1 && self.role != Role::Player {
            return Err(InvalidValue("a spectator or a referee has no local players".into()));
        }
        for (index, player) in self.players().enumerate() {
            player.check()?;
            if self.players().take(index).any(|earlier| earlier.name == player.name) {
                return Err(InvalidValue(format!("two local players are named {:?}", player.name)));
            }
        }
        Ok(())
    }
}
