//! A copy of a client's last seconds, which runs by itself.

use std::ops::Range;
use std::time::Duration;

use super::drawing::Drawing;
use super::replay_controls::limit_speed;
use super::scene::{Blend, Scene, state_for};
use super::state_history::{SavedState, StateHistory};
use crate::event_log::EventLog;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::{FrameNumber, Seat};

pub struct Clip<R: Rules> {
    /// Its first state, and one for each second after that.
    states: Vec<SavedState>,
    first: FrameNumber,
    frames: Vec<Vec<u8>>,
    state: MatchState<R>,
    previous: R::State,
    /// The drawn time in frames. The state is at the next whole frame.
    position: f64,
    events: EventLog<R::Event>,
    seat: Seat,
    drawing: Drawing,
    speed: f64,
}

impl<R: Rules> Clip<R> {
    /// About the last `length` frames up to `present`; `None` if the history has none of them.
    pub(super) fn new(
        history: &StateHistory,
        present: &MatchState<R>,
        length: u32,
        (seat, drawing): (Seat, Drawing),
    ) -> Option<Self> {
        let states = history.checkpoints(present.frames().back(length));
        let (first, state) =
            (states.first()?.state.frames, present.restored(&states[0].bytes).ok()?);
        let frame = |number| history.frame(FrameNumber(number)).map(<[u8]>::to_vec);
        let frames: Vec<Vec<u8>> =
            (first.0..present.frames().0).map(frame).collect::<Option<_>>()?;
        let (previous, mut events) = (state.game().clone(), EventLog::new());
        events.set_wants_reviews(drawing.review_shots);
        let (position, speed) = (first.0.into(), 1.0);
        let clip =
            Self { states, first, frames, state, previous, position, events, seat, drawing, speed };
        (!clip.frames.is_empty()).then_some(clip)
    }

    pub fn range(&self) -> Range<FrameNumber> {
        self.first..self.first + self.frames.len() as u32
    }

    pub fn is_over(&self) -> bool {
        self.position >= f64::from(self.range().end.0)
    }

    pub fn events(&self) -> &EventLog<R::Event> {
        &self.events
    }

    /// Both of its timelines are the one that is replayed.
    pub fn scene(&self) -> Scene<'_, R> {
        let blend = || Blend::new(&self.previous, &self.state, self.position, self.drawing);
        let seats = std::slice::from_ref(&self.seat);
        Scene { seats, confirmed: blend(), predicted: blend(), dead_reckon: false }
    }

    pub fn set_seat(&mut self, seat: Seat) {
        self.seat = seat;
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.speed = limit_speed(speed);
    }

    /// Moves on by `elapsed` at its speed, and keeps the events of those frames.
    pub fn advance(&mut self, elapsed: Duration) {
        let hz = f64::from(self.state.tick_rate().hz());
        self.events.clear();
        self.run_to(self.position + elapsed.as_secs_f64() * self.speed * hz);
    }

    pub fn seek(&mut self, frames: FrameNumber) {
        let frames = frames.clamp(self.first, self.range().end);
        let before = self.states.iter().rev().find(|saved| saved.state.frames <= frames);
        // The first state was loaded before, and the others are of the same game.
        if let Some(state) = before.and_then(|saved| self.state.restored(&saved.bytes).ok()) {
            self.previous.clone_from(state.game());
            self.state = state;
            self.run_to(frames.0.into());
        }
        self.events.clear();
    }

    fn run_to(&mut self, position: f64) {
        self.position = position.min(self.range().end.0.into());
        let goal = state_for(self.position);
        while self.state.frames() < goal {
            let (number, index) = (self.state.frames(), self.state.frames().since(self.first));
            if number + 1 == goal {
                self.previous.clone_from(self.state.game());
            }
            // These frames have run before, so only a game that is not deterministic fails here.
            if self.state.step(&self.frames[index as usize], &mut self.events).is_err() {
                self.state.game_mut().clone_from(&self.previous);
                self.frames.truncate(index as usize);
                return self.position = number.0.into();
            }
        }
    }
}
