//! `POST /v1/rooms`: a room, made before its players come.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use framelock_protocol::token::from_base64;
use framelock_protocol::{Entropy, MatchId, Pausers, Player, RoomSettings, Voting, check_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::Failure;
use super::{Api, matches, pending};
use crate::room::{Booking, OrderError};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRoom {
    room: String,
    game: String,
    match_id: Option<String>,
    assets: Option<String>,
    seed: Option<u64>,
    /// By default, as many as there are players.
    seats: Option<u8>,
    #[serde(default)]
    players: Vec<Option<Reserved>>,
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
    voting: Rule,
    spectators: Option<u16>,
    #[serde(default)]
    spectator_delay_ms: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Reserved {
    name: String,
    #[serde(default)]
    team: u8,
    #[serde(default)]
    loadout: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Rule {
    #[default]
    Majority,
    Teams,
    Referee,
}

pub(super) async fn create(
    State(api): State<Api>,
    Json(mut new): Json<NewRoom>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let may_repeat = new.match_id.is_some();
    if !may_repeat {
        new.match_id = Some(fresh_id()?.to_string());
    }
    let booking = new.check()?;
    // Those behind it wait here, where they hold no job's place.
    let turn = Arc::clone(&api.booking).lock_owned().await;
    api.run(move |api| {
        let _turn = turn;
        match may_repeat.then(|| matches::describe(api, booking.match_id)).transpose()?.flatten() {
            Some(known) if known["room"] == *booking.room => Ok((StatusCode::OK, Json(known))),
            Some(_) => Err(OrderError::Conflict("that match id is another room's").into()),
            None => {
                let path = pending::path(&api.folder, &booking.room, booking.match_id);
                pending::save(&path, &new)?;
                let worker = api.worker_of(&booking.room);
                let room = worker.with_relay(|relay, now| relay.book(now, booking));
                Ok((StatusCode::CREATED, Json(room.inspect_err(|_| pending::forget(&path))?)))
            }
        }
    })
    .await
}

fn fresh_id() -> io::Result<MatchId> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(io::Error::other)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(MatchId::new(now.as_millis() as u64, &mut Entropy::new(seed)))
}

impl NewRoom {
    pub(super) fn check(&self) -> Result<Booking, Failure> {
        check_name("the room's name", &self.room)?;
        check_name("the game's id", &self.game)?;
        let settings = self.settings()?;
        if self.players.len() > settings.seats.into() {
            return Err(Failure::invalid("there are more players than seats"));
        }
        let (mut players, mut names) = (vec![None; settings.seats.into()], BTreeSet::new());
        for (seat, reserved) in players.iter_mut().zip(&self.players) {
            let Some(Reserved { name, team, loadout }) = reserved else { continue };
            let player = Player {
                name: name.clone(),
                team: *team,
                loadout: from_base64("a loadout", loadout)?,
            };
            player.check()?;
            if !names.insert(player.name.clone()) {
                return Err(Failure::invalid(format!("{:?} has two seats", player.name)));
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

    fn settings(&self) -> Result<RoomSettings, Failure> {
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
            Rule::Majority => Voting::Majority,
            Rule::Teams => Voting::Teams,
            Rule::Referee => Voting::Referee,
        };
        settings.check()?;
        Ok(settings)
    }
}
