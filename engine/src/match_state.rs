//! A match at one frame, with the one step function behind live play, catching up and replays.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use framelock_protocol::frame::{Command, FrameWriter};
use framelock_protocol::limits::{COMMAND_OVERHEAD, FRAME_COMMAND_BUDGET};
use framelock_protocol::message::StateHash;
use framelock_protocol::{InputBytes, Malformed, codec};
use serde::Serialize;

use crate::desync::{Description, Node, with_fields};
use crate::event_log::EventLog;
use crate::roster::{FrameChanges, FrameData, Prediction, Roster, Seating};
use crate::rules::Rules;
use crate::{
    EncodingError, Field, Finding, FrameNumber, Hash, Header, Outcome, Presence, Rng, Seat,
    StepPanic, TickRate,
};

/// The generator's stream. It is part of every replay, so it never changes.
const RNG_STREAM: u64 = 0;

/// Why a frame could not be run.
#[derive(Debug)]
pub enum StepError {
    Malformed(Malformed),
    Panicked(StepPanic),
}

/// The game's state, and the generator and seats that are saved and hashed with it.
pub struct MatchState<R: Rules> {
    rules: R,
    tick_rate: TickRate,
    frames: FrameNumber,
    rng: Rng,
    roster: Roster<R::Input>,
    game: R::State,
    /// Empty between steps. It is kept to reuse its memory.
    changes: FrameChanges<R::Command>,
    /// Whether a step panicked halfway, so that the parts no longer belong together.
    has_panicked: bool,
}

impl<R: Rules> Clone for MatchState<R> {
    fn clone(&self) -> Self {
        Self {
            rules: self.rules.clone(),
            rng: self.rng.clone(),
            roster: self.roster.clone(),
            game: self.game.clone(),
            changes: FrameChanges::new(),
            ..*self
        }
    }

    // A rollback begins with this, so it lets the game reuse its memory.
    fn clone_from(&mut self, source: &Self) {
        (self.frames, self.tick_rate) = (source.frames, source.tick_rate);
        self.has_panicked = source.has_panicked;
        self.rules.clone_from(&source.rules);
        self.rng.clone_from(&source.rng);
        self.roster.clone_from(&source.roster);
        self.game.clone_from(&source.game);
    }
}

impl<R: Rules> MatchState<R> {
    /// The state at frame 0.
    pub fn new(rules: &R, header: &Header) -> Self {
        let mut rng = Rng::new(header.seed, RNG_STREAM);
        let game = rules.create(header, &mut rng);
        let parts = (FrameNumber(0), rng, Seating::new(&header.players), game);
        Self::from_parts(rules, header.settings.tick_rate, parts)
    }

    /// The state at `frames` from a snapshot, which may be the match's origin.
    pub(crate) fn load(
        rules: &R,
        header: &Header,
        frames: FrameNumber,
        saved: &[u8],
    ) -> Result<Self, EncodingError> {
        let (stated, rng, mut seating, game) = decode(rules, saved, header.settings.seats)?;
        if stated != frames {
            return Err(EncodingError(format!("the state at frame {frames} is of frame {stated}")));
        }
        if header.origin.is_some_and(|origin| origin.state.frames == frames) {
            seating.hand_over(&header.players);
        }
        Ok(Self::from_parts(rules, header.settings.tick_rate, (frames, rng, seating, game)))
    }

    /// Another state of the same match, from its saved bytes.
    pub fn restored(&self, saved: &[u8]) -> Result<Self, EncodingError> {
        let parts = decode(&self.rules, saved, self.roster.seats())?;
        Ok(Self::from_parts(&self.rules, self.tick_rate, parts))
    }

    fn from_parts(rules: &R, tick_rate: TickRate, parts: Parts<R>) -> Self {
        let (frames, rng, seating, game) = parts;
        let roster = Roster::new(rules, seating);
        let (rules, changes) = (rules.clone(), FrameChanges::new());
        Self { rules, tick_rate, frames, rng, roster, game, changes, has_panicked: false }
    }

    /// Runs the next frame. After an error the state is of no more use.
    pub fn step(&mut self, frame: &[u8], events: &mut EventLog<R::Event>) -> Result<(), StepError> {
        self.run(frame, None, events)
    }

    /// The same on a copy that is only drawn.
    pub(crate) fn predict(
        &mut self,
        frame: &[u8],
        prediction: &Prediction,
        events: &mut EventLog<R::Event>,
    ) -> Result<(), StepError> {
        self.run(frame, Some(prediction), events)
    }

    fn run(
        &mut self,
        frame: &[u8],
        prediction: Option<&Prediction>,
        events: &mut EventLog<R::Event>,
    ) -> Result<(), StepError> {
        let Self { rules, tick_rate, frames, rng, roster, game, changes, has_panicked } = self;
        roster.apply(rules, *frames, frame, changes).map_err(StepError::Malformed)?;
        events.begin_frame(*frames);
        let frame =
            FrameData { number: *frames, tick_rate: *tick_rate, roster, changes, prediction };
        // Nobody steps the half-changed state again.
        let step = AssertUnwindSafe(|| rules.step(game, frame, rng, events));
        if let Err(cause) = panic::catch_unwind(step).unwrap_or_else(|it| Err(message_of(&*it))) {
            events.forget_frame();
            *has_panicked = true;
            let panic = StepPanic::new(*frames, cause, rules.describe_frame(frame));
            return Err(StepError::Panicked(panic));
        }
        changes.clear();
        *frames = *frames + 1;
        Ok(())
    }

    /// Writes the next frame as the relay would if these seats were live, and the only ones to do
    /// anything. They come in rising order, each with its input and its commands.
    pub fn write_frame<'a>(
        &self,
        seats: impl Iterator<Item = (Seat, Option<&'a InputBytes>, impl Iterator<Item = Command<'a>>)>,
        out: &mut Vec<u8>,
    ) {
        let (mut frame, mut spent) = (FrameWriter::new(self.frames, out), 0);
        for (seat, input, mut commands) in seats {
            let mut held = self.roster.input_bytes(seat).clone();
            if self.roster.presence(seat) != Presence::Live {
                frame.presence(seat, Presence::Live);
                held = InputBytes::default();
            }
            if let Some(input) = input.filter(|&input| *input != held) {
                frame.input(seat, &held, input);
            }
            while spent < FRAME_COMMAND_BUDGET
                && let Some(command) = commands.next()
            {
                spent += command.payload.len() + COMMAND_OVERHEAD;
                frame.command(seat, command);
            }
        }
    }

    pub fn rules(&self) -> &R {
        &self.rules
    }

    /// How many steps have been taken.
    pub fn frames(&self) -> FrameNumber {
        self.frames
    }

    pub fn tick_rate(&self) -> TickRate {
        self.tick_rate
    }

    pub fn roster(&self) -> &Roster<R::Input> {
        &self.roster
    }

    pub fn game(&self) -> &R::State {
        &self.game
    }

    pub(crate) fn game_mut(&mut self) -> &mut R::State {
        &mut self.game
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.rules.outcome(&self.game)
    }

    /// The outcome, or an error if it is one that no relay would take.
    pub(crate) fn checked_outcome(&self) -> Result<Option<Outcome>, EncodingError> {
        let Some(outcome) = self.outcome() else { return Ok(None) };
        outcome.check().map_err(|invalid| EncodingError(invalid.to_string()))?;
        Ok(Some(outcome))
    }

    /// The engine's part of the state, and then the game's.
    pub fn save(&self) -> Result<Vec<u8>, EncodingError> {
        if self.has_panicked {
            return Err(EncodingError(format!(
                "there is no state to save: the game panicked in frame {}",
                self.frames
            )));
        }
        let mut bytes = codec::encode(&(self.frames, &self.rng, self.roster.seating()))
            .map_err(EncodingError::about("the state does not encode"))?;
        self.rules.save(&self.game, &mut bytes)?;
        Ok(bytes)
    }

    pub fn hash(&self) -> Result<Hash, EncodingError> {
        Ok(Hash::of_bytes(&self.save()?))
    }

    pub(crate) fn state_hash(&self) -> Result<StateHash, EncodingError> {
        Ok(StateHash { frames: self.frames, hash: self.hash()? })
    }

    /// The first few fields in which it differs from `other`.
    pub fn differences(&self, other: &Self) -> Vec<Field> {
        let finding = Finding::between(self.frames.back(1), self.frames);
        with_fields(finding, &self.describe(), &other.describe()).fields
    }

    /// All that is saved, by name.
    pub(crate) fn describe(&self) -> Description<'_> {
        #[derive(Serialize)]
        struct Engine<'a> {
            rng: &'a Rng,
            seating: &'a Seating,
        }
        Description {
            frames: self.frames,
            game: Box::new(|window| self.rules.describe(&self.game, window)),
            engine: Node::of(&Engine { rng: &self.rng, seating: self.roster.seating() }),
        }
    }
}

fn message_of(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().copied();
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    literal.or(formatted).unwrap_or("a value that is not text").to_owned()
}

/// What a saved state holds, in order.
type Parts<R> = (FrameNumber, Rng, Seating, <R as Rules>::State);

fn decode<R: Rules>(rules: &R, saved: &[u8], seats: u8) -> Result<Parts<R>, EncodingError> {
    let ((frames, rng, seating), rest): ((_, _, Seating), _) =
        codec::decode_state(saved).map_err(EncodingError::about("the state does not decode"))?;
    let (game, rest) = rules.load(rest)?;
    match rest.is_empty() && seating.has_seats(seats) {
        true => Ok((frames, rng, seating, game)),
        false => Err(EncodingError("the state does not decode to one of this match".into())),
    }
}
