//! Running a recorded match again, and seeking in it.

use std::sync::Arc;

use framelock_protocol::log::{LogReader, Position, Record};
use framelock_protocol::snapshot::{self, Label};

use super::{Contents, Keyframe, Replay, ReplayError, STRIDE};
use crate::rewind::Review;
use crate::{EncodingError, Event, Events, FrameNumber, Game, Simulation};

/// A recorded match being run. Each recorded hash is checked as its frame goes by.
///
/// [`step`](Self::step) trusts nothing but the frames. [`seek`](Self::seek) trusts the keyframes.
pub struct Playback<G: Game> {
    replay: Replay,
    assets: Arc<G::Assets>,
    simulation: Simulation<G>,
    position: Position,
    simulated_from: FrameNumber,
    /// The index of the first recorded hash that has not gone by.
    next_hash: usize,
    hashes_checked: usize,
    events: Events<G>,
}

// Deriving it would ask the same of the assets.
impl<G: Game> Clone for Playback<G> {
    fn clone(&self) -> Self {
        Self {
            replay: self.replay.clone(),
            assets: Arc::clone(&self.assets),
            simulation: self.simulation.clone(),
            events: self.events.clone(),
            ..*self
        }
    }
}

impl<G: Game> Playback<G> {
    pub(super) fn start(replay: Replay, assets: Arc<G::Assets>) -> Result<Self, ReplayError> {
        let simulation = match replay.header().origin {
            None => Simulation::new(replay.header(), Arc::clone(&assets)),
            Some(origin) => {
                let keyframe = replay.0.keyframes.iter().find(|it| it.label.state == origin.state);
                load(&replay, &assets, keyframe.ok_or(ReplayError::NoOrigin(origin.state.frames))?)?
            }
        };
        Self::at(replay, assets, simulation)
    }

    fn at(
        replay: Replay,
        assets: Arc<G::Assets>,
        simulation: Simulation<G>,
    ) -> Result<Self, ReplayError> {
        let (Contents { header, places, hashes, bytes, .. }, frames) =
            (&*replay.0, simulation.frames());
        let near = places[(frames.since(header.first_frame()) / STRIDE) as usize];
        let mut reader = LogReader::new(near, &bytes[near.offset as usize..]);
        while reader.position().frames < frames && reader.next().is_some() {}
        let mut playback = Self {
            position: reader.position(),
            simulated_from: frames,
            next_hash: hashes.partition_point(|state| state.frames < frames),
            hashes_checked: 0,
            events: Events::new(),
            replay,
            assets,
            simulation,
        };
        playback.check().map(|()| playback)
    }

    /// The recording.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// The match as it stands.
    pub fn simulation(&self) -> &Simulation<G> {
        &self.simulation
    }

    /// The events of the last step.
    pub fn events(&self) -> &[Event<G::Event>] {
        &self.events.list
    }

    /// Whether the next steps give [`reviews`](Self::reviews). At first they do not.
    pub fn review_shots(&mut self, is_on: bool) {
        self.events.wants_reviews = is_on;
    }

    /// The shots of the last step.
    pub fn reviews(&self) -> &[Review] {
        &self.events.reviews
    }

    /// The state from which it has stepped to where it is: the match's first, or a keyframe's.
    pub fn simulated_from(&self) -> FrameNumber {
        self.simulated_from
    }

    /// How many recorded hashes have been found right since then.
    pub fn hashes_checked(&self) -> usize {
        self.hashes_checked
    }

    /// Runs the next frame. False if there is none, or the game has finished.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.events.clear();
        if self.simulation.game().outcome().is_some() {
            // Frames go on until the relay hears of the result, but no later hash can be true.
            return match self.replay.0.hashes.get(self.next_hash) {
                Some(_) => Err(ReplayError::OtherOutcome(self.simulation.frames())),
                None => Ok(false),
            };
        }
        let rest = &self.replay.bytes()[self.position.offset as usize..];
        let mut reader = LogReader::new(self.position, rest);
        let Some(frame) = reader.find_map(|record| match record {
            Ok(Record::Frame(frame)) => Some(frame),
            _ => None,
        }) else {
            return Ok(false);
        };
        self.position = reader.position();
        self.simulation.step(frame, &mut self.events).expect("checked when the replay was read");
        self.check().map(|()| true)
    }

    /// Goes forward or back to the state at `frames`, or to the nearest that the match has. It
    /// starts from the last keyframe before it, unless it is nearer already.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        let (replay, assets) = (self.replay.clone(), Arc::clone(&self.assets));
        let wanted_reviews = std::mem::take(&mut self.events.wants_reviews);
        let is_ahead = frames >= self.simulation.frames();
        let nearest =
            if is_ahead { self.simulation.frames() } else { replay.header().first_frame() };
        let keyframes = replay.0.keyframes.iter().rev();
        let useful = keyframes
            .filter(|it| it.label.state.frames > nearest && it.label.state.frames <= frames);
        // One that does not load is passed over: the frames say all that it does.
        match useful.filter_map(|keyframe| load(&replay, &assets, keyframe).ok()).next() {
            Some(simulation) => *self = Self::at(replay, assets, simulation)?,
            None if is_ahead => {}
            None => *self = Self::start(replay, assets)?,
        }
        while self.simulation.frames() < frames && self.step()? {}
        self.events.clear();
        self.review_shots(wanted_reviews);
        Ok(())
    }

    /// Saves the state and goes on from the saved bytes, as a client that joins from a snapshot
    /// would. For a sound game this changes nothing.
    #[doc(hidden)]
    pub fn reload(&mut self) -> Result<(), EncodingError> {
        self.simulation = self.simulation.restored(&self.simulation.save()?)?;
        Ok(())
    }

    fn check(&mut self) -> Result<(), ReplayError> {
        let Contents { hashes, end, .. } = &*self.replay.0;
        let frames = self.simulation.frames();
        while let Some(state) = hashes.get(self.next_hash).filter(|it| it.frames == frames) {
            let ours = self.simulation.hash()?;
            if ours != state.hash {
                return Err(ReplayError::Diverged { frames, recorded: state.hash, ours });
            }
            self.next_hash += 1;
            self.hashes_checked += 1;
        }
        match end.as_ref().and_then(|end| end.outcome.as_ref()) {
            Some((state, outcome))
                if state.frames == frames
                    && self.simulation.game().outcome().as_ref() != Some(outcome) =>
            {
                Err(ReplayError::OtherOutcome(frames))
            }
            _ => Ok(()),
        }
    }
}

fn load<G: Game>(
    replay: &Replay,
    assets: &Arc<G::Assets>,
    Keyframe { label: Label { state, .. }, snapshot }: &Keyframe,
) -> Result<Simulation<G>, EncodingError> {
    let saved = snapshot::unpack(&replay.bytes()[snapshot.clone()], state.hash)
        .map_err(|malformed| EncodingError(malformed.0.into()))?;
    Simulation::load(replay.header(), Arc::clone(assets), (state.frames, &saved))
}
