//! A match at one frame, as a game reads it.

use ref_cast::{RefCastCustom, ref_cast_custom};

use crate::desync::{self, Node};
use crate::match_state::MatchState;
use crate::typed_rules::TypedRules;
use crate::{EncodingError, Field, FrameNumber, Game, Hash, Player, Presence, Seat, TickRate};

/// A match at one frame: the game's state, and the generator and seats that go with it.
#[derive(RefCastCustom)]
#[repr(transparent)]
pub struct Simulation<G: Game> {
    state: MatchState<TypedRules<G>>,
}

// A derived `clone_from` would not let the game reuse its memory.
impl<G: Game> Clone for Simulation<G> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.state.clone_from(&source.state);
    }
}

impl<G: Game> Simulation<G> {
    #[ref_cast_custom]
    pub(crate) fn from_state(state: &MatchState<TypedRules<G>>) -> &Self;

    /// How many steps have been taken.
    pub fn frames(&self) -> FrameNumber {
        self.state.frames()
    }

    /// The game's state.
    pub fn game(&self) -> &G {
        self.state.game()
    }

    /// The game's assets.
    pub fn assets(&self) -> &G::Assets {
        self.state.rules().assets()
    }

    /// Logic frames a second.
    pub fn tick_rate(&self) -> TickRate {
        self.state.tick_rate()
    }

    /// Each seat's owner; `None` for an open seat.
    pub fn players(&self) -> &[Option<Player>] {
        self.state.roster().players()
    }

    /// Whether a person is driving the seat.
    pub fn presence(&self, seat: Seat) -> Presence {
        self.state.roster().presence(seat)
    }

    /// How many commands the seat has given so far.
    pub fn commands(&self, seat: Seat) -> u32 {
        self.state.roster().commands(seat)
    }

    /// The BLAKE3 hash of the bytes that [`save`](Self::save) gives.
    pub fn hash(&self) -> Result<Hash, EncodingError> {
        self.state.hash()
    }

    /// The whole state, in bytes that are the same on every platform.
    pub fn save(&self) -> Result<Vec<u8>, EncodingError> {
        self.state.save()
    }

    // For the replay tools.

    /// What the seat held in the last step.
    #[doc(hidden)]
    pub fn input(&self, seat: Seat) -> &G::Input {
        self.state.roster().input(seat)
    }

    /// The game's state and the engine's, by name; `None` if the game has `most` values or more.
    #[doc(hidden)]
    pub fn trees(&self, most: usize) -> Option<[Node; 2]> {
        self.state.describe().into_trees(most)
    }

    /// Each field's `value` here, and as `expected` its value in `other`.
    #[doc(hidden)]
    pub fn changes_to(&self, other: &Self) -> Vec<Field> {
        desync::changes(&self.state.describe(), &other.state.describe())
    }
}
