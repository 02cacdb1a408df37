//! A backend's request for a room, and the checks on it.

use std::collections::BTreeSet;
use std::io;
use std::time::SystemTime;

use framelock_protocol::token::from_base64;
use framelock_protocol::{Entropy, MatchId, Pausers, Player, RoomSettings, Voting, check_name};
use serde::{Deserialize, Serialize};

use super::error::ControlError;
use crate::room::Booking;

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
    /// Gives it a new match id unless it has one, and returns whether it did.
    pub(super) fn assign_id(&mut self) -> io::Result<bool> {
        if self.match_id.is_some() {
            return Ok(false);
        }
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(io::Error::other)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let id = MatchId::new(now.as_millis() as u64, &mut Entropy::new(seed));
        self.match_id = Some(id.to_string());
        Ok(true)
    }

    pub(super) fn check(&self) -> Result<Booking, ControlError> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        let settings = self.settings()?;
        if self.players.len() > settings.seats.into() {
            return Err(ControlError::invalid("there are more players than seats"));
        }
        let (mut players, mut names) = (vec![None; settings.seats.into()], BTreeSet::new());
        for (seat, reserved) in players.iter_mut().zip(&self.players) {
            let Some(ReservedSeat { name, team, loadout }) = reserved else { continue };
            let player = Player {
                name: name.clone(),
                team: *team,
                loadout: from_base64("a loadout", loadout)?,
            };
            player.check()?;
            if !names.insert(player.name.clone()) {
                return Err(ControlError::invalid(format!("{:?} has two seats", player.name)));
            }
            *seat = Some(player);
        }
        Ok(Booking {
            match_id: self.match_id.as_deref().unwrap_or_default().parse()?,
            assets: self.assets.as_deref().map(str::parse).transpose()?,
            room: self.room.clone(),
            game: self.game.clone(),
            seed: self.seed,
            settings,
            players,
        })
    }

    fn settings(&self) -> Result<RoomSettings, ControlError> {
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
        settings.check()?;
        Ok(settings)
    }
}
