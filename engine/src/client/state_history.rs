//! The confirmed timeline's last few seconds: its frames, and its states as they really were.
//!
//! Running the frames again would not repeat a transient fault, so the states are kept. They show
//! where a desync began, and they are what a client gives when it is asked for a snapshot. An
//! instant replay starts from one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::limits::MAX_INQUIRY;
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{Found, Wanted};

use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::{EncodingError, FrameNumber, Hash};

/// Long enough for a vote on a checkpoint to end, and for the messages of an inquiry after that.
const SECONDS: u32 = 8;
/// The longest instant replay, and the bytes of the checkpoints that are kept only for one. With
/// more, the oldest go, and it is shorter.
const MAX_REPLAY: Duration = Duration::from_secs(60);
const MAX_OLDER: usize = 64 << 20;
/// Bytes of frames that wait for a repair. With more, the client starts over instead.
const MAX_PINNED: usize = 16 << 20;
/// What a frame is charged beside its bytes.
const FRAME_OVERHEAD: usize = 32;

/// How much a history keeps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Retention {
    /// Bytes for the states between checkpoints. The checkpoints are kept whatever they take.
    pub(super) memory: usize,
    /// The longest instant replay that the game wants.
    pub(super) replay: Duration,
}

pub(super) struct StateHistory {
    hz: u32,
    memory: usize,
    /// The frames that are kept.
    length: u32,
    /// A power of two, so that two clients with different budgets have states in common.
    stride: u32,
    /// Oldest first.
    states: VecDeque<SavedState>,
    /// The checkpoints before those, for an instant replay.
    older: VecDeque<SavedState>,
    /// The number of `frames[0]`.
    first: FrameNumber,
    frames: VecDeque<Vec<u8>>,
    size: usize,
    /// The frames from this one on are kept, however old they get.
    pin: Option<FrameNumber>,
}

#[derive(Clone)]
pub(super) struct SavedState {
    pub(super) state: StateHash,
    pub(super) bytes: Arc<[u8]>,
}

impl StateHistory {
    pub(super) fn new(hz: u32, Retention { memory, replay }: Retention) -> Self {
        let (states, older, frames) = Default::default();
        // A replay starts at a checkpoint, which may be up to a second earlier.
        let seconds = replay.min(MAX_REPLAY).as_secs_f64().ceil() as u32 + 1;
        let length = SECONDS.max(seconds) * hz;
        Self {
            hz,
            memory,
            length,
            stride: 1,
            states,
            older,
            first: FrameNumber(0),
            frames,
            size: 0,
            pin: None,
        }
    }

    pub(super) fn set_pin(&mut self, pin: Option<FrameNumber>) {
        self.pin = pin;
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.pin.is_some()
    }

    /// Whether a state that is not a checkpoint fits the budget.
    pub(super) fn wants(&self, frames: FrameNumber) -> bool {
        self.stride < self.hz && frames.0.is_multiple_of(self.stride)
    }

    pub(super) fn add_frame(&mut self, number: FrameNumber, frame: &[u8]) {
        if number != self.end() {
            self.restart(number);
        }
        self.pin.take_if(|_| self.size > MAX_PINNED);
        let oldest = (number + 1).back(self.length);
        self.expire_states((number + 1).back(SECONDS * self.hz), oldest);
        let mut spare = Vec::new();
        while self.first < self.pin.map_or(oldest, |pin| pin.min(oldest))
            && let Some(old) = self.frames.pop_front()
        {
            (self.first, self.size) = (self.first + 1, self.size - old.len() - FRAME_OVERHEAD);
            spare = old;
        }
        frame.clone_into(&mut spare);
        self.size += frame.len() + FRAME_OVERHEAD;
        self.frames.push_back(spare);
    }

    /// Before `recent` only checkpoints stay, and before `oldest` nothing.
    fn expire_states(&mut self, recent: FrameNumber, oldest: FrameNumber) {
        while let Some(saved) = self.states.pop_front_if(|saved| saved.state.frames < recent) {
            if saved.state.frames >= oldest && saved.state.frames.0.is_multiple_of(self.hz) {
                self.older.push_back(saved);
                while self.older.iter().map(|saved| saved.bytes.len()).sum::<usize>() > MAX_OLDER {
                    self.older.pop_front();
                }
            }
        }
        while self.older.pop_front_if(|saved| saved.state.frames < oldest).is_some() {}
    }

    /// The last state at `from` or before, or else the oldest; and each checkpoint after it.
    pub(super) fn checkpoints(&self, from: FrameNumber) -> Vec<SavedState> {
        let all = self.older.iter().chain(&self.states);
        let earlier = all.clone().take_while(|saved| saved.state.frames <= from).count();
        let mut kept = all.skip(earlier.saturating_sub(1));
        let first = kept.next();
        let later = kept.filter(|saved| saved.state.frames.0.is_multiple_of(self.hz));
        first.into_iter().chain(later).cloned().collect()
    }

    /// Takes the newest state.
    pub(super) fn add_state<R: Rules>(
        &mut self,
        current: &MatchState<R>,
    ) -> Result<StateHash, EncodingError> {
        if current.frames() != self.end() {
            self.restart(current.frames());
        }
        if let Some(saved) =
            self.states.back().filter(|saved| saved.state.frames == current.frames())
        {
            return Ok(saved.state);
        }
        let bytes: Arc<[u8]> = current.save()?.into();
        let all = bytes.len().saturating_mul((SECONDS * self.hz) as usize);
        let stride = all.div_ceil(self.memory.max(1)).min(self.hz as usize);
        self.stride = stride.next_power_of_two() as u32;
        let state = StateHash { frames: current.frames(), hash: Hash::of_bytes(&bytes) };
        self.states.push_back(SavedState { state, bytes });
        Ok(state)
    }

    /// The bytes in the newest state.
    pub(super) fn state_size(&self) -> usize {
        self.states.back().map_or(0, |saved| saved.bytes.len())
    }

    pub(super) fn forget_states(&mut self) {
        self.states.clear();
        self.older.clear();
    }

    fn restart(&mut self, first: FrameNumber) {
        self.forget_states();
        self.frames.clear();
        (self.first, self.size) = (first, 0);
    }

    fn end(&self) -> FrameNumber {
        self.first + self.frames.len() as u32
    }

    pub(super) fn frame(&self, number: FrameNumber) -> Option<&[u8]> {
        self.frames.get(number.0.checked_sub(self.first.0)? as usize).map(Vec::as_slice)
    }

    pub(super) fn state(&self, frames: FrameNumber) -> Option<&SavedState> {
        let index = self.states.binary_search_by_key(&frames, |saved| saved.state.frames);
        self.states.get(index.ok()?)
    }

    /// The last state at `frames` or before, or else the oldest.
    pub(super) fn near(&self, frames: FrameNumber) -> Option<&SavedState> {
        self.states.get(self.states.partition_point(|it| it.state.frames <= frames).max(1) - 1)
    }

    /// The states from `since` to `at`, thinned to fit an inquiry.
    pub(super) fn between(&self, since: FrameNumber, at: FrameNumber) -> Vec<SavedState> {
        let states = self.states.iter().filter(|it| (since..=at).contains(&it.state.frames));
        let mut states: Vec<_> = states.cloned().collect();
        for stride in (1..32).map(|power| 1 << power) {
            if states.len() > MAX_INQUIRY {
                states
                    .retain(|it| it.state.frames == at || it.state.frames.0.is_multiple_of(stride));
            }
        }
        states
    }

    pub(super) fn find(&self, wanted: &Wanted) -> Option<(Found, Arc<[u8]>)> {
        let (saved, same) = match wanted {
            Wanted::State(state) => {
                (self.state(state.frames).filter(|it| it.state == *state)?, None)
            }
            Wanted::FirstDifferent(theirs) => {
                let shared = theirs.iter().filter_map(|it| Some((it, self.state(it.frames)?)));
                let same = shared.clone().take_while(|(theirs, ours)| ours.state == **theirs);
                let (_, saved) = shared.clone().find(|(theirs, ours)| ours.state != **theirs)?;
                (saved, same.last().map(|(theirs, _)| theirs.frames))
            }
        };
        Some((Found { state: saved.state, same }, Arc::clone(&saved.bytes)))
    }
}
