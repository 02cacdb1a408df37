//! A backend's request for a room, and the checks on it.

mod origin;
pub(crate) mod record;

use std::collections::BTreeSet;
use std::io;

use framelock_protocol::log::SavedGame;
use framelock_protocol::token::from_base64;
use framelock_protocol::{
    InvalidValue, MatchId, Pausers, Player, RoomSettings, Voting, check_name,
};
use serde::{Deserialize, Serialize};

use crate::room::Booking;
use crate::store::LogFile;
use origin::OriginRequest;

/// Its JSON is both the body of `POST /v1/rooms` and the first line of a booking's file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BookingRequest {
    room: String,
    game: String,
    match_id: Option<String>,
    assets: Option<String>,
    seed: Option<u64>,
    /// By default, as many as there are players.
    seats: Option<u8>,
    #[serde(default)]
    players: Vec<Option<ReservedSeat>>,
    tick_rate: Option<u16>,
    send_interval: Option<u8>,
    strict_ms: Option<u32>,
    #[serde(default)]
    countdown_ms: u32,
    #[serde(default)]
    pause_ms: u32,
    #[serde(default)]
    options: String,
    #[serde(default)]
    voting: VotingRule,
    spectators: Option<u16>,
    #[serde(default)]
    spectator_delay_ms: u32,
    // Left out of the file when unset, so that an older relay can still read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    substitute_wait_ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<OriginRequest>,
    /// Only a fleet looks at it, and only to place the room.
    #[serde(skip_serializing)]
    region: Option<String>,
}

#[derive(Debug)]
pub(crate) enum BookingError {
    Invalid(String),
    NoSuchOrigin,
    Storage(io::Error),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ReservedSeat {
    name: String,
    #[serde(default)]
    team: u8,
    #[serde(default)]
    loadout: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum VotingRule {
    #[default]
    Majority,
    Teams,
    Referee,
}

impl BookingRequest {
    pub(crate) fn has_id(&self) -> bool {
        self.match_id.is_some()
    }

    pub(crate) fn region(&self) -> Option<&str> {
        self.region.as_deref()
    }

    /// Its room's name, if that is well formed.
    pub(crate) fn room(&self) -> Option<&str> {
        check_name("", &self.room).ok().map(|()| &*self.room)
    }

    /// Its match id, if it has one that is well formed.
    pub(crate) fn given_id(&self) -> Option<MatchId> {
        self.id().ok()
    }

    /// Gives it this match id unless it has one.
    pub(crate) fn default_id(&mut self, id: MatchId) {
        self.match_id.get_or_insert_with(|| id.to_string());
    }

    /// Checks what can be without its origin, which may need the disk. Returns its room and match.
    pub(crate) fn precheck(&self) -> Result<(String, MatchId), BookingError> {
        if self.origin.is_none() {
            self.check(None)?;
        }
        check_name("the room's name", &self.room)?;
        Ok((self.room.clone(), self.id()?))
    }

    /// Checks it, and reads its origin if it has one.
    pub(crate) fn load(
        &mut self,
        open_log: impl FnOnce(MatchId) -> io::Result<Option<Box<dyn LogFile>>>,
    ) -> Result<Booking, BookingError> {
        let origin = self.origin.as_mut().map(|origin| origin.load(open_log)).transpose()?;
        self.check(origin)
    }

    fn id(&self) -> Result<MatchId, InvalidValue> {
        self.match_id.as_deref().unwrap_or_default().parse()
    }

    fn check(&self, origin: Option<SavedGame>) -> Result<Booking, BookingError> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        let settings = self.settings(origin.as_ref())?;
        if self.players.len() > settings.seats.into() {
            return Err(BookingError::invalid("there are more players than seats"));
        }
        let (mut players, mut names) = (vec![None; settings.seats.into()], BTreeSet::new());
        for (seat, reserved) in players.iter_mut().zip(&self.players) {
            let Some(ReservedSeat { name, team, loadout }) = reserved else { continue };
            let player = checked_player(name, *team, loadout)?;
            if !names.insert(player.name.clone()) {
                return Err(BookingError::invalid(format!("{:?} has two seats", player.name)));
            }
            *seat = Some(player);
        }
        let assets = self.assets.as_deref().map(str::parse).transpose()?;
        Ok(Booking {
            match_id: self.id()?,
            assets: assets.or(origin.as_ref().map(|saved| saved.header().assets)),
            has_tick_rate: self.tick_rate.is_some() || origin.is_some(),
            substitute_wait_ms: self.substitute_wait_ms,
            origin,
            room: self.room.clone(),
            game: self.game.clone(),
            seed: self.seed,
            settings,
            players,
        })
    }

    fn settings(&self, origin: Option<&SavedGame>) -> Result<RoomSettings, BookingError> {
        let mut settings = RoomSettings::default();
        let listed = u8::try_from(self.players.len()).unwrap_or(u8::MAX);
        settings.seats = self.seats.unwrap_or(if listed > 0 { listed } else { settings.seats });
        settings.tick_rate = self.tick_rate.map_or(Ok(settings.tick_rate), TryInto::try_into)?;
        settings.send_interval = self.send_interval.unwrap_or(settings.send_interval);
        settings.spectators = self.spectators.unwrap_or(settings.spectators);
        (settings.strict_ms, settings.countdown_ms) = (self.strict_ms, self.countdown_ms);
        (settings.pause_ms, settings.spectator_delay_ms) = (self.pause_ms, self.spectator_delay_ms);
        settings.pausers = if self.pause_ms > 0 { Pausers::Anyone } else { Pausers::Nobody };
        settings.options = from_base64("the options field", &self.options)?;
        settings.voting = match self.voting {
            VotingRule::Majority => Voting::Majority,
            VotingRule::Teams => Voting::Teams,
            VotingRule::Referee => Voting::Referee,
        };
        if let Some(saved) = origin.map(SavedGame::header) {
            let RoomSettings { seats, tick_rate, options, .. } = &saved.settings;
            let conflicts = [
                ("game", self.game != saved.game),
                ("number of seats", self.seats.is_some_and(|it| it != *seats)),
                ("tick rate", self.tick_rate.is_some() && settings.tick_rate != *tick_rate),
                ("options field", !self.options.is_empty() && settings.options != *options),
            ];
            if let Some((what, _)) = conflicts.iter().find(|(_, differs)| *differs) {
                return Err(BookingError::invalid(format!(
                    "the {what} is not the origin's, which plays {:?} with {seats} seats at \
                     {tick_rate}",
                    saved.game
                )));
            }
            (settings.seats, settings.tick_rate) = (*seats, *tick_rate);
            settings.options.clone_from(options);
        }
        settings.check()?;
        Ok(settings)
    }
}

/// A player as a backend gives one, with the loadout in base64.
pub(crate) fn checked_player(name: &str, team: u8, loadout: &str) -> Result<Player, InvalidValue> {
    let player =
        Player { name: name.to_owned(), team, loadout: from_base64("a loadout", loadout)? };
    player.check().map(|()| player)
}

impl BookingError {
    fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }
}

impl std::fmt::Display for BookingError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Invalid(cause) => cause.fmt(f),
            Self::NoSuchOrigin => f.write_str("the relay does not have the origin's match"),
            Self::Storage(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for BookingError {}

impl From<InvalidValue> for BookingError {
    fn from(cause: InvalidValue) -> Self {
        Self::Invalid(cause.to_string())
    }
}

impl From<io::Error> for BookingError {
    fn from(error: io::Error) -> Self {
        Self::Storage(error)
    }
}
