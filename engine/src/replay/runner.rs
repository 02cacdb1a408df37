//! Running a recorded match again, and seeking in it.

use framelock_protocol::limits::MAX_SNAPSHOT;
use framelock_protocol::log::{LogReader, Position, Record};
use framelock_protocol::snapshot::{self, Label};

use super::{Contents, Keyframe, Replay, ReplayError, STRIDE};
use crate::event_log::EventLog;
use crate::match_state::{MatchState, StepError};
use crate::rules::Rules;
use crate::{EncodingError, FrameNumber, Hash, StateHash, StepPanic};

/// A recorded match being run. Each recorded hash is checked as its frame goes by.
#[derive(Clone)]
pub struct ReplayRunner<R: Rules> {
    replay: Replay,
    state: MatchState<R>,
    position: Position,
    simulated_from: FrameNumber,
    /// The index of the first recorded hash that has not gone by.
    next_hash: usize,
    hashes_checked: usize,
    events: EventLog<R::Event>,
    /// Set once the next frame has panicked, so that it is not run again.
    panic: Option<StepPanic>,
}

impl<R: Rules> ReplayRunner<R> {
    /// The caller has checked the game's id.
    pub fn new(replay: Replay, rules: &R) -> Result<Self, ReplayError> {
        let (recorded, ours) = (replay.header().assets, rules.assets_hash()?);
        // The relay never learnt the assets of a booked match that nobody came to.
        let is_unplayed = recorded == Hash::of_bytes(&[]) && replay.frames() == FrameNumber(0);
        if recorded != ours && !is_unplayed {
            return Err(ReplayError::OtherAssets { recorded, ours });
        }
        Self::start(replay, rules)
    }

    fn start(replay: Replay, rules: &R) -> Result<Self, ReplayError> {
        let state = match replay.header().origin {
            None => MatchState::new(rules, replay.header()),
            Some(origin) => {
                let keyframe = replay.0.keyframes.iter().find(|it| it.label.state == origin.state);
                load(&replay, rules, keyframe.ok_or(ReplayError::NoOrigin(origin.state.frames))?)?
            }
        };
        Self::at(replay, state)
    }

    fn at(replay: Replay, state: MatchState<R>) -> Result<Self, ReplayError> {
        let (Contents { header, places, hashes, bytes, .. }, frames) = (&*replay.0, state.frames());
        let near = places[(frames.since(header.first_frame()) / STRIDE) as usize];
        let mut reader = LogReader::new(near, &bytes[near.offset as usize..]);
        while reader.position().frames < frames && reader.next().is_some() {}
        let mut runner = Self {
            position: reader.position(),
            simulated_from: frames,
            next_hash: hashes.partition_point(|state| state.frames < frames),
            hashes_checked: 0,
            events: EventLog::new(),
            panic: None,
            replay,
            state,
        };
        runner.check().map(|()| runner)
    }

    pub(crate) fn replay(&self) -> &Replay {
        &self.replay
    }

    pub fn state(&self) -> &MatchState<R> {
        &self.state
    }

    /// What the last step emitted.
    pub(crate) fn events(&self) -> &EventLog<R::Event> {
        &self.events
    }

    pub(crate) fn review_shots(&mut self, is_on: bool) {
        self.events.set_wants_reviews(is_on);
    }

    pub(crate) fn simulated_from(&self) -> FrameNumber {
        self.simulated_from
    }

    pub fn hashes_checked(&self) -> usize {
        self.hashes_checked
    }

    /// Runs the next frame. False if there is none, or the game has finished.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.events.clear();
        if let Some(panic) = &self.panic {
            return Err(ReplayError::Panicked(panic.clone()));
        }
        if self.state.outcome().is_some() {
            // Frames go on until the relay learns of the result, but no later hash can be true.
            return match self.replay.0.hashes.get(self.next_hash) {
                Some(_) => Err(ReplayError::OtherOutcome(self.state.frames())),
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
        match self.state.step(frame, &mut self.events) {
            Ok(()) => self.check().map(|()| true),
            Err(StepError::Panicked(it)) => {
                // The half-stepped state is replaced by the one before the frame.
                self.panic = Some(it.clone());
                self.seek(it.frame)?;
                Err(ReplayError::Panicked(self.panic.insert(it).clone()))
            }
            Err(StepError::Malformed(_)) => unreachable!("checked when the replay was read"),
        }
    }

    /// Goes forward or back to the state at `frames`, or to the nearest that the match has. It
    /// starts from the last keyframe before it, unless it is nearer already.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        let (replay, rules) = (self.replay.clone(), self.state.rules().clone());
        let wanted_reviews = self.events.wants_reviews();
        self.review_shots(false);
        let is_ahead = frames >= self.state.frames() && self.panic.is_none();
        let nearest = if is_ahead { self.state.frames() } else { replay.header().first_frame() };
        let keyframes = replay.0.keyframes.iter().rev();
        let useful = keyframes
            .filter(|it| it.label.state.frames > nearest && it.label.state.frames <= frames);
        // A keyframe that does not load is skipped: the frames give the same state.
        match useful.filter_map(|keyframe| load(&replay, &rules, keyframe).ok()).next() {
            Some(state) => *self = Self::at(replay, state)?,
            None if is_ahead => {}
            None => *self = Self::start(replay, &rules)?,
        }
        let mut stepped = Ok(true);
        while self.state.frames() < frames && matches!(stepped, Ok(true)) {
            stepped = self.step();
        }
        self.events.clear();
        self.review_shots(wanted_reviews);
        stepped.map(drop)
    }

    pub(crate) fn reload(&mut self) -> Result<(), EncodingError> {
        self.state = self.state.restored(&self.state.save()?)?;
        Ok(())
    }

    /// The state's bytes, if a match can go on from them.
    pub(crate) fn save(&self) -> Result<(StateHash, Vec<u8>), EncodingError> {
        let saved = self.state.save()?;
        match saved.len() {
            ..=MAX_SNAPSHOT => {
                Ok((StateHash { frames: self.state.frames(), hash: Hash::of_bytes(&saved) }, saved))
            }
            size => Err(EncodingError(format!(
                "the state is {size} bytes long; the limit is {MAX_SNAPSHOT}"
            ))),
        }
    }

    fn check(&mut self) -> Result<(), ReplayError> {
        let Contents { hashes, end, .. } = &*self.replay.0;
        let frames = self.state.frames();
        while let Some(state) = hashes.get(self.next_hash).filter(|it| it.frames == frames) {
            let ours = self.state.hash()?;
            if ours != state.hash {
                return Err(ReplayError::Diverged { frames, recorded: state.hash, ours });
            }
            self.next_hash += 1;
            self.hashes_checked += 1;
        }
        match end.as_ref().and_then(|end| end.outcome.as_ref()) {
            Some((state, outcome))
                if state.frames == frames && self.state.outcome().as_ref() != Some(outcome) =>
            {
                Err(ReplayError::OtherOutcome(frames))
            }
            _ => Ok(()),
        }
    }
}

fn load<R: Rules>(
    replay: &Replay,
    rules: &R,
    Keyframe { label: Label { state, .. }, snapshot }: &Keyframe,
) -> Result<MatchState<R>, EncodingError> {
    let saved = snapshot::unpack(&replay.bytes()[snapshot.clone()], state.hash)
        .map_err(|malformed| EncodingError(malformed.0.into()))?;
    MatchState::load(rules, replay.header(), state.frames, &saved)
}
