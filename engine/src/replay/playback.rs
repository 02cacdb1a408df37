//! A recorded match being run, as a game reads it.

use framelock_protocol::log::SavedGame;
use framelock_protocol::snapshot::Packer;

use super::{Replay, ReplayError, ReplayRunner};
use crate::rewind::Review;
use crate::typed_rules::TypedRules;
use crate::{EncodingError, Event, FrameNumber, Game, Simulation};

/// A recorded match being run. Each recorded hash is checked as its frame goes by.
///
/// [`step`](Self::step) trusts nothing but the frames. [`seek`](Self::seek) trusts the keyframes.
#[derive(Clone)]
pub struct Playback<G: Game> {
    runner: ReplayRunner<TypedRules<G>>,
}

impl<G: Game> Playback<G> {
    pub(super) fn new(runner: ReplayRunner<TypedRules<G>>) -> Self {
        Self { runner }
    }

    pub(crate) fn into_runner(self) -> ReplayRunner<TypedRules<G>> {
        self.runner
    }

    /// The recording.
    pub fn replay(&self) -> &Replay {
        self.runner.replay()
    }

    /// The match as it stands.
    pub fn simulation(&self) -> &Simulation<G> {
        Simulation::from_state(self.runner.state())
    }

    /// The events of the last step.
    pub fn events(&self) -> &[Event<G::Event>] {
        self.runner.events().events()
    }

    /// Whether the next steps give [`reviews`](Self::reviews). At first they do not.
    pub fn review_shots(&mut self, is_on: bool) {
        self.runner.review_shots(is_on);
    }

    /// The shots of the last step.
    pub fn reviews(&self) -> &[Review] {
        self.runner.events().reviews()
    }

    /// The state from which it has stepped to where it is: the match's first, or a keyframe's.
    pub fn simulated_from(&self) -> FrameNumber {
        self.runner.simulated_from()
    }

    /// How many recorded hashes have been found right since then.
    pub fn hashes_checked(&self) -> usize {
        self.runner.hashes_checked()
    }

    /// Runs the next frame. False if there is none, or the game has finished.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.runner.step()
    }

    /// Goes forward or back to the state at `frames`, or to the nearest that the match has. It
    /// starts from the last keyframe before it, unless it is nearer already.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        self.runner.seek(frames)
    }

    /// The state as it stands, as a saved game: a replay with no frames, which goes on from this
    /// one. A backend can book a room with its bytes, and [`Join::continuing`](crate::Join) takes
    /// its playback.
    pub fn saved_game(&self) -> Result<Replay, ReplayError> {
        let (simulation, (state, saved)) = (self.simulation(), self.runner.save()?);
        let snapshot = Packer::new(saved).into_iter().flatten().flatten().collect();
        let players = simulation.players().to_vec();
        Replay::from_bytes(
            SavedGame::new(self.replay().header(), players, (state, snapshot)).to_file(),
        )
    }

    /// Saves the state and goes on from the saved bytes, as a client that joins from a snapshot
    /// would. For a sound game this changes nothing.
    #[doc(hidden)]
    pub fn reload(&mut self) -> Result<(), EncodingError> {
        self.runner.reload()
    }

    pub(crate) fn runner(&self) -> &ReplayRunner<TypedRules<G>> {
        &self.runner
    }
}
