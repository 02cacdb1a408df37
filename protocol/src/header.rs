//! A match's header, which is fixed before its first frame, and its outcome.

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_LOADOUT, MAX_MATCH_LENGTH, MAX_NAME, MAX_OUTCOME_DETAILS, MAX_SEATS};
use crate::message::StateHash;
use crate::{FrameNumber, Hash, MatchId, RoomSettings, Seat};

/// A name or setting outside its limits. The text says which, and what the limit is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(pub(crate) String);

/// Checks the name of a player, room or game. The error message begins with `what`.
///
/// Control characters are refused so that a name is safe to print on a line of its own.
pub fn check_name(what: &str, name: &str) -> Result<(), InvalidValue> {
    if name.is_empty() {
        return Err(InvalidValue(format!("{what} is empty")));
    }
    check_size(what, name.len(), MAX_NAME)?;
    match name.chars().any(char::is_control) {
        true => Err(InvalidValue(format!("{what} holds a control character"))),
        false => Ok(()),
    }
}

pub(crate) fn check_size(what: &str, size: usize, limit: usize) -> Result<(), InvalidValue> {
    match size <= limit {
        true => Ok(()),
        false => Err(InvalidValue(format!("{what} is {size} bytes long; the limit is {limit}"))),
    }
}

/// The player in a seat.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Player {
    /// Unique in the room. A client that joins with the same name gets the same seat back.
    pub name: String,
    /// The game decides what a team means.
    pub team: u8,
    /// Bytes for the game: a hero, a deck, a skin.
    pub loadout: Vec<u8>,
}

impl Player {
    /// Checks each field against its limit.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_name("the player's name", &self.name)?;
        check_size("the loadout", self.loadout.len(), MAX_LOADOUT)
    }
}

/// A match's setup: its identity, and everything that its first state depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// The match's unique id.
    pub match_id: MatchId,
    /// The room that it was played in.
    pub room: String,
    /// The game's name and rules version.
    pub game: String,
    /// The hash of the game's assets.
    pub assets: Hash,
    /// The room's settings.
    pub settings: RoomSettings,
    /// The seed of the simulation's random generator.
    pub seed: u64,
    /// One item for each seat; `None` where nobody had arrived when loading began.
    pub players: Vec<Option<Player>>,
    /// When loading began, in milliseconds since 1970 UTC.
    pub started_unix_ms: u64,
    /// The recorded state that this match continues from, if any.
    pub origin: Option<Origin>,
}

/// The state of an earlier match that a new one continues from, as with a saved game. The new match
/// keeps counting frames from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias("StartingState", "saved game"))]
pub struct Origin {
    /// The earlier match.
    pub match_id: MatchId,
    /// The frame and hash of the state.
    pub state: StateHash,
}

impl Origin {
    /// The `Origin` of the HTTP API.
    #[doc(hidden)]
    pub fn to_json(self) -> serde_json::Value {
        serde_json::json!({ "match_id": self.match_id.to_string(), "frame": self.state.frames })
    }

    pub(crate) fn check(&self, settings: &RoomSettings) -> Result<(), InvalidValue> {
        match self.state.frames.0 < settings.tick_rate.frames_in(MAX_MATCH_LENGTH) {
            true => Ok(()),
            false => Err(InvalidValue("the match to go on from has reached the time limit".into())),
        }
    }
}

impl Header {
    /// A header with every seat open, no origin and no start time.
    #[doc(hidden)]
    pub fn new(
        match_id: MatchId,
        room: String,
        game: String,
        assets: Hash,
        settings: RoomSettings,
        seed: u64,
    ) -> Self {
        let players = vec![None; settings.seats.into()];
        Self {
            match_id,
            room,
            game,
            assets,
            settings,
            seed,
            players,
            started_unix_ms: 0,
            origin: None,
        }
    }

    /// The number of the match's first frame: 0, unless it has an origin.
    pub fn first_frame(&self) -> FrameNumber {
        self.origin.map(|origin| origin.state.frames).unwrap_or_default()
    }

    /// Checks a header that came from a network or a file.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        self.settings.check()?;
        self.origin.iter().try_for_each(|origin| origin.check(&self.settings))?;
        if self.players.len() != usize::from(self.settings.seats) {
            return Err(InvalidValue("the list of players does not match the seats".into()));
        }
        self.players.iter().flatten().try_for_each(Player::check)
    }
}

/// A match's result, in a form that a backend can read without the game's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Who won; empty for a draw.
    pub winners: Vec<Seat>,
    /// A score for each seat, in seat order; empty if the game keeps none.
    pub scores: Vec<i64>,
    /// Anything else, such as JSON for a results page.
    pub details: String,
}

impl Outcome {
    /// Checks each field against its limit.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        if self.winners.len().max(self.scores.len()) > usize::from(MAX_SEATS) {
            return Err(InvalidValue(format!("the outcome lists over {MAX_SEATS} seats")));
        }
        check_size("the outcome's details field", self.details.len(), MAX_OUTCOME_DETAILS)
    }
}
