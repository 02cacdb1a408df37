//! Running a match's frames by hand, for the tools that test and time a game.

use std::sync::Arc;

use crate::event_log::EventLog;
use crate::match_state::MatchState;
use crate::roster::Prediction;
use crate::typed_rules::TypedRules;
use crate::{EncodingError, Ending, Field, Game, Header, Seat, Simulation};

/// A state, and each thing that a client does with one. It is for `framelock-sim`, and no part of
/// the API.
pub struct Stepper<G: Game> {
    state: MatchState<TypedRules<G>>,
    events: EventLog<G::Event>,
}

impl<G: Game> Clone for Stepper<G> {
    fn clone(&self) -> Self {
        Self::of(self.state.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.state.clone_from(&source.state);
    }
}

impl<G: Game> Stepper<G> {
    /// The first state of a match with no origin.
    pub fn new(header: &Header, assets: Arc<G::Assets>) -> Self {
        Self::of(MatchState::new(&TypedRules::new(assets), header))
    }

    fn of(state: MatchState<TypedRules<G>>) -> Self {
        Self { state, events: EventLog::new() }
    }

    /// The state.
    pub fn simulation(&self) -> &Simulation<G> {
        Simulation::from_state(&self.state)
    }

    /// Runs a confirmed frame.
    pub fn step(&mut self, frame: &[u8]) -> Result<(), Ending> {
        self.events.clear();
        Ok(self.state.step(frame, &mut self.events)?)
    }

    /// Runs a frame as the prediction of the player in `seat`.
    pub fn predict(&mut self, frame: &[u8], seat: Seat) -> Result<(), Ending> {
        let prediction = Prediction::new(vec![seat]);
        self.events.clear();
        Ok(self.state.predict(frame, &prediction, &mut self.events)?)
    }

    /// Another state of the same match, from the bytes of [`Simulation::save`].
    pub fn restored(&self, saved: &[u8]) -> Result<Self, EncodingError> {
        self.state.restored(saved).map(Self::of)
    }

    /// The first few fields in which it differs from `other`.
    pub fn differences(&self, other: &Self) -> Vec<Field> {
        self.state.differences(&other.state)
    }
}
