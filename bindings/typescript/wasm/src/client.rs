//! A client, its instant replays, and whole matches at once. `client.ts` documents them.

use std::time::Duration;

use framelock::untyped::{Clip, UntypedClient};
use framelock::{
    Audience, CommandError, Ending, FrameNumber, Hash, MessageError, Rng, Seat, Status,
};
use framelock_foreign::{Action, JoinOptions, SelfTest};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::rules::{Adapter, JsRules, Kind, State, presence_name};
use crate::{error, update};

#[wasm_bindgen]
pub struct Client {
    inner: UntypedClient<JsRules>,
    rules: JsRules,
}

#[wasm_bindgen]
pub struct InstantReplay(Clip<JsRules>);

fn milliseconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.min(1e12) / 1e3).unwrap_or_default()
}

fn hash_json((frames, hash): (FrameNumber, Hash)) -> String {
    json!({ "frames": frames, "hash": hash.to_string() }).to_string()
}

#[wasm_bindgen]
impl Client {
    /// With no address it plays locally.
    pub fn join(game: Adapter, address: Option<String>, options: &str) -> Result<Self, JsError> {
        let rules = JsRules::new(game);
        let join =
            serde_json::from_str::<JoinOptions>(options)?.into_join(&rules).map_err(error)?;
        let inner = match address {
            Some(address) => UntypedClient::connect(&address, join, rules.clone())?,
            None => UntypedClient::local(join, rules.clone())?,
        };
        Ok(Self { inner, rules })
    }

    pub fn replay(game: Adapter, file: &[u8]) -> Result<Self, JsError> {
        let rules = JsRules::new(game);
        Ok(Self {
            inner: UntypedClient::replay(framelock_foreign::play(file, &rules).map_err(error)?),
            rules,
        })
    }

    pub fn update(&mut self, inputs: Vec<JsValue>) -> Vec<JsValue> {
        self.inner.update(&inputs);
        let it = &self.inner;
        update::to_js(
            (&it.status(), it.has_jumped()),
            it.scene(),
            [it.events().events(), it.cues()],
            it.messages(),
        )
    }

    pub fn command(&mut self, player: usize, command: &JsValue) -> Result<bool, JsError> {
        match self.inner.command(player, |out| self.rules.encode(Kind::Command, command, out)) {
            Err(CommandError::QueueFull | CommandError::NotPlaying | CommandError::NotAPlayer) => {
                Ok(false)
            }
            queued => Ok(queued.map(|()| true)?),
        }
    }

    pub fn say(
        &mut self,
        bytes: &[u8],
        is_for_team: bool,
        seat: Option<u8>,
    ) -> Result<bool, JsError> {
        let audience = seat
            .map_or(if is_for_team { Audience::Team } else { Audience::All }, |it| {
                Audience::Seat(Seat(it))
            });
        match self.inner.say(audience, bytes) {
            Err(cause @ MessageError::TooLarge(_)) => Err(cause.into()),
            said => Ok(said.is_ok()),
        }
    }

    pub fn ready(&mut self) {
        self.inner.ready();
    }

    pub fn set_paused(&mut self, is_paused: bool) -> bool {
        self.inner.set_paused(is_paused).is_ok()
    }

    pub fn set_suspended(&mut self, is_suspended: bool) {
        self.inner.set_suspended(is_suspended);
    }

    pub fn set_drawing(&mut self, predict: u8, dead_reckon: bool, interpolate: bool) {
        let drawing = self.inner.drawing_mut();
        (drawing.predict, drawing.dead_reckon, drawing.interpolate) =
            (predict, dead_reckon, interpolate);
    }

    pub fn leave(&mut self, at: Option<u32>) {
        match at {
            Some(frames) => self.inner.leave_at(FrameNumber(frames)),
            None => self.inner.leave(),
        }
    }

    pub fn seek(&mut self, frames: u32) -> Result<(), JsError> {
        Ok(self
            .inner
            .seek(FrameNumber(frames))
            .ok_or_else(|| error("the client does not show a replay"))??)
    }

    pub fn set_speed(&mut self, speed: f64) -> Result<(), JsError> {
        self.inner.set_speed(speed).ok_or_else(|| error("the client does not show a replay"))
    }

    pub fn plant_desync(&mut self, frame: u32) {
        self.inner.plant_desync(FrameNumber(frame), State::corrupt);
    }

    pub fn instant_replay(&self, length: f64) -> Option<InstantReplay> {
        self.inner.instant_replay(milliseconds(length)).map(InstantReplay)
    }

    pub fn ticket(&self, player: usize) -> Option<String> {
        self.inner.ticket(player).map(str::to_owned)
    }

    pub fn match_id(&self) -> Option<String> {
        self.inner.header().map(|it| it.match_id.to_string())
    }

    pub fn recording(&mut self) -> Option<Vec<u8>> {
        self.inner.recording().map(|it| it.bytes().to_vec())
    }

    pub fn hash(&self) -> Result<String, JsError> {
        let state =
            self.inner.scene().ok_or_else(|| error("the match has not begun"))?.confirmed.current;
        Ok(hash_json((state.frames(), state.hash()?)))
    }

    pub fn seats(&self) -> String {
        let roster = self.inner.scene().map(|it| it.confirmed.current.roster());
        let seats = roster.into_iter().flat_map(|roster| {
            let presence = |seat| presence_name(roster.presence(Seat(seat)));
            (0..)
                .zip(roster.players())
                .map(move |(seat, player)| json!({ "player": player, "presence": presence(seat) }))
        });
        Value::from_iter(seats).to_string()
    }

    pub fn desyncs(&self) -> String {
        let all = self.inner.desyncs().iter().map(|it| {
            let fields = Vec::from_iter(it.finding.fields.iter().map(ToString::to_string));
            json!({ "frame": it.finding.frame, "lastFrame": it.finding.last_frame, "fields": fields, "isRepaired": it.is_repaired })
        });
        Value::from_iter(all).to_string()
    }

    pub fn stats(&self) -> String {
        let (it, ms) = (self.inner.stats(None), |time: Duration| time.as_secs_f64() * 1e3);
        let stats = json!({
            "roundTripMs": it.round_trip.map(ms),
            "loss": it.loss,
            "inputDelayMs": ms(it.input_delay),
            "confirmDelayMs": ms(it.confirm_delay),
            "longestStallMs": ms(it.longest_stall),
            "rollbackDepth": it.rollback_depth,
            "rollbacks": it.rollbacks,
            "framesReceived": it.frames_received,
            "reconnects": it.reconnects,
            "commandsSent": it.commands_sent,
            "commandsApplied": it.commands_applied,
            "simulatedFrom": it.simulated_from,
            "isUnverified": it.is_unverified,
        });
        stats.to_string()
    }
}

#[wasm_bindgen]
impl InstantReplay {
    pub fn update(&mut self, elapsed: f64) -> Vec<JsValue> {
        self.0.advance(milliseconds(elapsed));
        let status = if self.0.is_over() { Status::Ended(Ending::CutShort) } else { Status::Live };
        update::to_js((&status, false), Some(self.0.scene()), [self.0.events().events(); 2], &[])
    }

    pub fn set_seat(&mut self, seat: u8) {
        self.0.set_seat(Seat(seat));
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.0.set_speed(speed);
    }

    pub fn seek(&mut self, frames: u32) {
        self.0.seek(FrameNumber(frames));
    }
}

#[wasm_bindgen]
pub fn verify(game: Adapter, file: &[u8]) -> Result<String, JsError> {
    let runner = framelock_foreign::verify(file, &JsRules::new(game)).map_err(error)?;
    Ok(hash_json((runner.state().frames(), runner.state().hash()?)))
}

#[wasm_bindgen]
pub fn self_test(game: Adapter, seats: u8, frames: u32, seed: u64) -> Result<String, JsError> {
    let rules = JsRules::new(game);
    let encode = |command| {
        let mut bytes = Vec::new();
        rules
            .encode(Kind::Command, &command, &mut bytes)
            .map(|()| bytes)
            .map_err(|it| it.to_string())
    };
    let act = |state: &State, seat, rng: &mut Rng| {
        let mut values = rules.run_bot(state, seat, rng)?.into_iter();
        Ok(Action {
            input: values.next().unwrap_or_default(),
            commands: values.map(encode).collect::<Result<_, _>>()?,
        })
    };
    SelfTest { seats, frames, seed }.run(&rules, act).map(hash_json).map_err(error)
}
