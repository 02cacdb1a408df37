//! The one step function behind live play, catching up and replays.

use std::sync::Arc;

use framelock_protocol::frame::{Command, FrameWriter};
use framelock_protocol::limits::{COMMAND_OVERHEAD, FRAME_COMMAND_BUDGET};
use framelock_protocol::{InputBytes, Malformed, codec};
use serde::Serialize;

use crate::roster::{News, Roster, Seating};
use crate::{
    Events, Frame, FrameNumber, Game, Hash, Header, Player, Presence, Rng, Seat, Setup, TickRate,
};

/// The generator's stream. It is part of every replay, so it never changes.
const RNG_STREAM: u64 = 0;

/// A game's state, assets, input or command that the engine cannot encode or decode.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EncodingError(pub(crate) String);

impl EncodingError {
    pub(crate) fn about(what: &str) -> impl FnOnce(codec::CodecError) -> Self {
        move |error| Self(format!("{what}: {error}"))
    }
}

/// The hash that a match's header holds for these assets.
pub(crate) fn hash_assets<G: Game>(assets: &G::Assets) -> Result<Hash, EncodingError> {
    Hash::of(assets).map_err(EncodingError::about("the assets do not encode"))
}

/// A match at one frame: the game's state, and the generator and seats that go with it.
pub struct Simulation<G: Game> {
    frames: FrameNumber,
    rng: Rng,
    roster: Roster<G>,
    game: G,
    tick_rate: TickRate,
    assets: Arc<G::Assets>,
    news: News<G>,
}

// Deriving it would ask the same of the assets.
impl<G: Game> Clone for Simulation<G> {
    fn clone(&self) -> Self {
        Self {
            rng: self.rng.clone(),
            roster: self.roster.clone(),
            game: self.game.clone(),
            assets: Arc::clone(&self.assets),
            news: News::new(),
            ..*self
        }
    }

    // A rollback begins with this, so it lets the game reuse its memory.
    fn clone_from(&mut self, source: &Self) {
        (self.frames, self.tick_rate) = (source.frames, source.tick_rate);
        self.rng.clone_from(&source.rng);
        self.roster.clone_from(&source.roster);
        self.game.clone_from(&source.game);
        self.assets.clone_from(&source.assets);
    }
}

impl<G: Game> Simulation<G> {
    /// The state at frame 0.
    pub(crate) fn new(header: &Header, assets: Arc<G::Assets>) -> Self {
        let Header { settings, players, seed, .. } = header;
        let tick_rate = settings.tick_rate;
        let mut rng = Rng::new(*seed, RNG_STREAM);
        let setup = Setup { assets: &*assets, tick_rate, options: &settings.options, players };
        let game = G::new(&setup, &mut rng);
        let roster = Roster::new(Seating::new(players));
        Self { frames: FrameNumber(0), rng, roster, game, tick_rate, assets, news: News::new() }
    }

    /// The match's state in a snapshot, which may be its origin.
    pub(crate) fn load(
        header: &Header,
        assets: Arc<G::Assets>,
        (frames, saved): (FrameNumber, &[u8]),
    ) -> Result<Self, EncodingError> {
        let (stated, rng, mut seating, game) = decode(saved, header.settings.seats)?;
        if stated != frames {
            return Err(EncodingError(format!("the state at frame {frames} is of frame {stated}")));
        }
        if header.origin.is_some_and(|origin| origin.state.frames == frames) {
            seating.hand_over(&header.players);
        }
        let (roster, tick_rate) = (Roster::new(seating), header.settings.tick_rate);
        Ok(Self { frames, rng, roster, game, tick_rate, assets, news: News::new() })
    }

    /// Runs the next frame. After an error the simulation is of no more use.
    pub(crate) fn step(&mut self, frame: &[u8], events: &mut Events<G>) -> Result<(), Malformed> {
        let number = self.frames;
        self.roster.apply(number, frame, &mut self.news)?;
        let Self { tick_rate, assets, roster, news, .. } = self;
        events.frame = number;
        let frame = Frame { number, tick_rate: *tick_rate, assets: &**assets, roster, news };
        self.game.step(&frame, &mut self.rng, events);
        self.news.clear();
        self.frames = number + 1;
        Ok(())
    }

    /// Writes the next frame as the relay would if `seat` were live, and the only one to do
    /// anything. Returns how many of `commands` fit in it.
    pub(crate) fn write_frame<'a>(
        &self,
        seat: Seat,
        input: Option<&InputBytes>,
        commands: impl Iterator<Item = Command<'a>>,
        out: &mut Vec<u8>,
    ) -> usize {
        let mut frame = FrameWriter::new(self.frames, out);
        let mut held = self.roster.input_bytes(seat).clone();
        if self.presence(seat) != Presence::Live {
            frame.presence(seat, Presence::Live);
            held = InputBytes::default();
        }
        if let Some(input) = input.filter(|&input| *input != held) {
            frame.input(seat, &held, input);
        }
        let mut spent = 0;
        let fitting = commands.take_while(|command| {
            let has_room = spent < FRAME_COMMAND_BUDGET;
            spent += command.payload.len() + COMMAND_OVERHEAD;
            has_room
        });
        fitting.map(|command| frame.command(seat, command)).count()
    }

    /// How many steps have been taken.
    pub fn frames(&self) -> FrameNumber {
        self.frames
    }

    /// The game's state.
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The game's assets.
    pub fn assets(&self) -> &G::Assets {
        &self.assets
    }

    /// Logic frames a second.
    pub fn tick_rate(&self) -> TickRate {
        self.tick_rate
    }

    /// Each seat's owner; `None` for an open seat.
    pub fn players(&self) -> &[Option<Player>] {
        self.roster.players()
    }

    /// Whether a person is driving the seat.
    pub fn presence(&self, seat: Seat) -> Presence {
        self.roster.presence(seat)
    }

    /// How many commands the seat has given so far.
    pub fn commands(&self, seat: Seat) -> u32 {
        self.roster.commands(seat)
    }

    /// The BLAKE3 hash of the bytes that [`save`](Self::save) gives.
    pub fn hash(&self) -> Result<Hash, EncodingError> {
        Hash::of(&self.state()).map_err(EncodingError::about("the state does not encode"))
    }

    /// The whole state, in bytes that are the same on every platform.
    pub fn save(&self) -> Result<Vec<u8>, EncodingError> {
        codec::encode(&self.state()).map_err(EncodingError::about("the state does not encode"))
    }

    fn state(&self) -> (FrameNumber, &Rng, &Seating, &G) {
        (self.frames, &self.rng, &self.roster.seating, &self.game)
    }

    /// What is saved beside the game, with names.
    pub(crate) fn engine_state(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Engine<'a> {
            rng: &'a Rng,
            seating: &'a Seating,
        }
        Engine { rng: &self.rng, seating: &self.roster.seating }
    }

    /// Another state of the same match, from its saved bytes.
    pub(crate) fn restored(&self, saved: &[u8]) -> Result<Self, EncodingError> {
        let (frames, rng, seating, game) = decode(saved, self.roster.seats())?;
        let (roster, assets) = (Roster::new(seating), Arc::clone(&self.assets));
        Ok(Self { frames, rng, roster, game, tick_rate: self.tick_rate, assets, news: News::new() })
    }

    pub(crate) fn game_mut(&mut self) -> &mut G {
        &mut self.game
    }
}

fn decode<G: Game>(
    saved: &[u8],
    seats: u8,
) -> Result<(FrameNumber, Rng, Seating, G), EncodingError> {
    let (state, rest): ((_, _, Seating, _), _) =
        codec::decode_state(saved).map_err(EncodingError::about("the state does not decode"))?;
    match rest.is_empty() && state.2.has_seats(seats) {
        true => Ok(state),
        false => Err(EncodingError("the state does not decode to one of this match".into())),
    }
}
