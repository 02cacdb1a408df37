//! Running ahead of the confirmed timeline on guessed frames, and rolling back wrong guesses.
//!
//! The guess is that nobody else does anything new. It is written as the relay would write that
//! frame, so it was right exactly when the real frame has the same bytes. That proves nothing
//! for a game that does less in a predicted frame, whose copy is also rebuilt at an interval.

use std::collections::VecDeque;

use super::playout::Playout;
use crate::client::cues::Cues;
use crate::client::scene::{Blend, state_for};
use crate::event_log::EventLog;
use crate::match_state::{MatchState, StepError};
use crate::roster::Prediction;
use crate::rules::Rules;
use crate::session::Session;
use crate::{Correction, Drawing, FrameNumber, Seat};

pub(super) struct Predictor<R: Rules> {
    state: MatchState<R>,
    previous: R::State,
    /// The drawn time in frames. The state is at the next whole frame.
    position: f64,
    /// The state's last frames, as far as they have not arrived.
    guesses: VecDeque<Vec<u8>>,
    is_wrong: bool,
    prediction: Prediction,
    /// The confirmed state that it was last copied from.
    built_from: FrameNumber,
    /// The state that the last rollback replaced. Its memory serves the next one.
    discarded: MatchState<R>,
    /// If this update rolled back: where the new state at the discarded one's frame is.
    corrected: Option<Corrected<R::State>>,
    events: EventLog<R::Event>,
}

enum Corrected<S> {
    Current,
    Previous,
    Earlier(S),
}

impl<R: Rules> Predictor<R> {
    pub(super) fn new(playout: &Playout<R>, seats: &[Seat]) -> Self {
        Self {
            state: playout.state().clone(),
            previous: playout.previous().clone(),
            position: playout.position(),
            guesses: VecDeque::new(),
            is_wrong: false,
            prediction: Prediction::new(seats.to_vec()),
            built_from: playout.state().frames(),
            discarded: playout.state().clone(),
            corrected: None,
            events: EventLog::new(),
        }
    }

    pub(super) fn blend(&self, drawing: Drawing) -> Blend<'_, R> {
        let correction = self.corrected.as_ref().map(|place| Correction {
            before: self.discarded.game(),
            after: match place {
                Corrected::Current => self.state.game(),
                Corrected::Previous => &self.previous,
                Corrected::Earlier(state) => state,
            },
        });
        Blend { correction, ..Blend::new(&self.previous, &self.state, self.position, drawing) }
    }

    pub(super) fn position(&self) -> f64 {
        self.position
    }

    /// The confirmed state was replaced, so whatever was built on it is wrong.
    pub(super) fn invalidate(&mut self) {
        self.is_wrong = true;
    }

    pub(super) fn forget_correction(&mut self) {
        self.corrected = None;
    }

    /// Compares the guesses with the frames that have arrived, before the confirmed timeline,
    /// which is at `confirmed`, takes them.
    pub(super) fn check(&mut self, confirmed: FrameNumber, session: &Session) {
        let first_guess = self.state.frames().back(self.guesses.len() as u32);
        for frame in session.frames().waiting().skip(first_guess.since(confirmed) as usize) {
            let Some(guess) = self.guesses.pop_front() else { break };
            self.is_wrong |= guess != frame;
        }
    }

    /// Goes on to `position`. Returns how many frames it ran again, if a guess was wrong.
    pub(super) fn advance(
        &mut self,
        position: f64,
        playout: &Playout<R>,
        session: &Session,
        cues: &mut Cues<R>,
    ) -> Result<Option<u32>, StepError> {
        let (confirmed, reached) = (playout.state().frames(), self.state.frames());
        self.position = position.max(self.position).max(playout.position());
        let goal = state_for(self.position);
        let was_wrong = std::mem::take(&mut self.is_wrong);
        let interval = self.state.rules().prediction_rebuild_frames().max(1);
        let is_stale = self.prediction.is_partial() && confirmed.since(self.built_from) >= interval;
        let is_replaced = was_wrong || is_stale;
        if is_replaced || reached < confirmed {
            self.built_from = confirmed;
            std::mem::swap(&mut self.state, &mut self.discarded);
            self.state.clone_from(playout.state());
            if goal == confirmed {
                self.previous.clone_from(playout.previous());
            }
            self.guesses.clear();
            cues.roll_back();
        }

        let ahead = self.state.frames().since(confirmed);
        let mut arrived = session.frames().waiting().skip(ahead as usize);
        loop {
            let frames = self.state.frames();
            let is_over = self.state.outcome().is_some();
            if is_replaced && frames == reached {
                self.corrected = Some(match goal.since(frames) {
                    0 => Corrected::Current,
                    1 if !is_over => Corrected::Previous,
                    _ => Corrected::Earlier(self.state.game().clone()),
                });
            }
            if frames >= goal {
                break;
            }
            if is_over || frames + 1 == goal {
                self.previous.clone_from(self.state.game());
            }
            if is_over {
                self.position = frames.0.into();
                break;
            }
            self.step(arrived.next(), session)?;
            self.events.take_events().for_each(|event| cues.predict(event));
        }
        Ok(was_wrong.then_some(reached.since(confirmed)))
    }

    fn step(&mut self, frame: Option<&[u8]>, session: &Session) -> Result<(), StepError> {
        let state = &mut self.state;
        if let Some(frame) = frame {
            return state.predict(frame, &self.prediction, &mut self.events);
        }
        let seats = session.seats().in_order().map(|(seat, local)| {
            let (input, commands) = local.given(state.frames(), state.roster().commands(seat));
            (seat, input, commands)
        });
        let mut guess = Vec::new();
        // Whoever predicts has caught up, though no frame may have said so yet.
        state.write_frame(seats, &mut guess);
        state.predict(&guess, &self.prediction, &mut self.events)?;
        self.guesses.push_back(guess);
        Ok(())
    }
}
