//! The three positions of a match on a relay: inputs ahead, the confirmed picture behind, and
//! the predicted one as near to the inputs as the player allows.

use std::time::Duration;

use framelock_protocol::InputBytes;

use super::playout::{Playout, UpdateBudget};
use super::predictor::Predictor;
use super::slew::Slew;
use crate::client::context::UpdateContext;
use crate::client::cues::Cues;
use crate::client::scene::{Scene, state_for};
use crate::client::state_history::Retention;
use crate::match_state::{MatchState, StepError};
use crate::rules::Rules;
use crate::session::Session;
use crate::{Drawing, EncodingError, Ending, FrameNumber, Seat, Stats};

/// How long after its confirmed frame a cue may still turn up late, and count as fired.
const CUE_GRACE: Duration = Duration::from_millis(250);

pub(super) struct Timelines<R: Rules> {
    /// Empty for a spectator or a referee.
    seats: Vec<Seat>,
    playout: Playout<R>,
    predictor: Option<Predictor<R>>,
    /// After a panic in a predicted frame, there is no prediction before this confirmed one.
    predict_from: FrameNumber,
    /// The position, in frames, up to which inputs have been taken.
    input_position: f64,
    input_slew: Slew,
    rollbacks: u64,
    rollback_depth: u32,
    expiry: Expiry,
}

/// Once the confirmed timeline is `at` this frame, the cues from `before` that one were wrong.
#[derive(Default)]
struct Expiry {
    at: FrameNumber,
    before: FrameNumber,
}

impl<R: Rules> Timelines<R> {
    pub(super) fn new(
        seats: &[Seat],
        state: MatchState<R>,
        retention: Retention,
    ) -> Result<Self, EncodingError> {
        Ok(Self {
            seats: seats.to_vec(),
            predict_from: FrameNumber(0),
            playout: Playout::new(state, retention)?,
            predictor: None,
            input_position: 0.0,
            input_slew: Slew::jumping(),
            rollbacks: 0,
            rollback_depth: 0,
            expiry: Expiry::default(),
        })
    }

    /// Gives the confirmed timeline another state, with the game one step before it if known.
    pub(super) fn replace(
        &mut self,
        state: MatchState<R>,
        previous: Option<R::State>,
    ) -> Result<(), EncodingError> {
        match &mut self.predictor {
            Some(it) if state.frames() == self.playout.state().frames() => it.invalidate(),
            predictor => *predictor = None,
        }
        self.playout.replace(state, previous)
    }

    pub(super) fn playout(&self) -> &Playout<R> {
        &self.playout
    }

    pub(super) fn playout_mut(&mut self) -> &mut Playout<R> {
        &mut self.playout
    }

    pub(super) fn scene(&self, drawing: Drawing) -> Scene<'_, R> {
        let confirmed = || self.playout.blend(drawing);
        Scene {
            seats: &self.seats,
            confirmed: confirmed(),
            predicted: self.predictor().map_or_else(confirmed, |it| it.blend(drawing)),
            dead_reckon: drawing.dead_reckon,
        }
    }

    /// The predictor, unless a fast-forward has passed it.
    fn predictor(&self) -> Option<&Predictor<R>> {
        self.predictor.as_ref().filter(|predictor| predictor.position() >= self.playout.position())
    }

    pub(super) fn add_stats(&self, stats: &mut Stats) {
        let hz = f64::from(self.playout.state().tick_rate().hz());
        let time = |frames: f64| Duration::try_from_secs_f64(frames / hz).unwrap_or_default();
        let own = self.predictor().map_or(self.playout.position(), Predictor::position);
        if !self.playout.is_catching_up() {
            stats.input_delay = time(self.input_position - own);
            stats.confirm_delay = time(self.input_position - self.playout.position());
        }
        (stats.rollbacks, stats.rollback_depth) = (self.rollbacks, self.rollback_depth);
    }

    pub(super) fn begin_update(&mut self) {
        self.rollback_depth = 0;
        self.predictor.iter_mut().for_each(Predictor::forget_correction);
    }

    /// Runs the confirmed frames that are due.
    pub(super) fn confirm(
        &mut self,
        budget: UpdateBudget,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        if let Some(predictor) = &mut self.predictor {
            predictor.check(self.playout.state().frames(), session);
        }
        self.playout.advance(budget, session, cx)?;
        cx.cue_events();
        Ok(())
    }

    /// Gives `inputs` to the frames whose time to be sent has come.
    pub(super) fn take_input(
        &mut self,
        budget: UpdateBudget,
        session: &mut Session,
        inputs: &[InputBytes],
    ) {
        let Some(targets) = self.seats.first().and(session.timing().targets(budget.now)) else {
            return;
        };
        let (step, position) = (self.playout.slew_step(budget.elapsed), self.input_position);
        let slewed = self.input_slew.advance(position, targets.input, targets.input_schedule, step);
        // A relay that sends no frames may have stopped, and inputs cannot be taken back.
        let limit =
            f64::from(session.frames().closed().0) + targets.input - targets.playout + step.slack;
        self.input_position = slewed.min(limit).max(position);
        session.hold_inputs(inputs, state_for(self.input_position));
    }

    /// Runs the predicted frames that are due, after rolling back any wrong guess.
    pub(super) fn predict(
        &mut self,
        budget: UpdateBudget,
        session: &Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let playout = &self.playout;
        if self.seats.is_empty() {
            return Ok(());
        }
        if cx.drawing.predict == 0 || playout.state().frames() < self.predict_from {
            self.predictor = None;
        } else if !playout.is_catching_up() {
            let window = playout.position() + f64::from(cx.drawing.predict);
            let position = self.input_position.min(window).min(budget.last.0.into());
            let predictor = self.predictor.get_or_insert_with(|| {
                cx.cues.roll_back();
                Predictor::new(playout, &self.seats)
            });
            let depth = match predictor.advance(position, playout, session, &mut cx.cues) {
                // The guess may never come true, so only a confirmed frame ends the client.
                Err(StepError::Panicked(panic)) => {
                    tracing::warn!(%panic, "a predicted frame panicked; prediction pauses");
                    self.predict_from = panic.frame + playout.state().tick_rate().hz();
                    self.predictor = None;
                    None
                }
                advanced => advanced?,
            };
            self.rollbacks += u64::from(depth.is_some());
            self.rollback_depth = depth.unwrap_or(0);
        }
        self.expire_cues(session, &mut cx.cues);
        Ok(())
    }

    /// A cue stays while its command may land, and until the frames that may hold it have run.
    fn expire_cues(&mut self, session: &Session, cues: &mut Cues<R>) {
        let (state, received) = (self.playout.state(), session.frames().received());
        if state.frames() >= self.expiry.at && !self.playout.is_catching_up() {
            cues.forget_before(self.expiry.before);
            let before = received.back(state.tick_rate().frames_in(CUE_GRACE));
            let before = session.seats().oldest_command().map_or(before, |frame| frame.min(before));
            self.expiry = Expiry { at: received, before };
        }
    }

    /// From here on the confirmed timeline is the only one, so that the last picture is true.
    pub(super) fn stop_predicting(&mut self) {
        self.predictor = None;
    }
}
