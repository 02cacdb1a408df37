//! The confirmed timeline: a jitter buffer that plays unevenly arriving frames at an even pace.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::message::{StateHash, ToRelay};

use super::slew::{Slew, SlewStep};
use crate::client::context::UpdateContext;
use crate::client::scene::{Blend, state_for};
use crate::client::state_history::{Retention, StateHistory};
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::{Session, Targets};
use crate::{Drawing, EncodingError, Ending, FrameNumber};

/// Further behind than this, a client fast-forwards instead of running a little fast.
const CATCH_UP_BEHIND: Duration = Duration::from_millis(250);
const CATCH_UP_BEHIND_FRAMES: u32 = 3;
/// A catch-up that gains nothing on the match for this long never will.
const TOO_SLOW_AFTER: Duration = Duration::from_secs(10);
/// The same for one that waits for its link. A stream may stand still for over 10 s before it
/// is found to be stalled, and replaced.
const STARVED_AFTER: Duration = Duration::from_secs(30);
/// Neither applies to a client that is nearer than this: a lossy stream keeps up, but a second or
/// two behind.
const WITHIN_REACH: Duration = Duration::from_secs(4);
/// An update that comes later than this was a pause, which says nothing about speed.
const PAUSE: Duration = Duration::from_secs(1);
/// Seconds after which the relay no longer wants a checkpoint's hash.
const HASH_SECONDS: u32 = 3;
/// A catch-up saves every state only within this many seconds of the present, since saving slows
/// it. A client's first catch-up saves only the checkpoints.
const DETAIL_SECONDS: u32 = 2;
/// A catch-up that would take longer than this asks for a snapshot.
const WORTH_A_SNAPSHOT: Duration = Duration::from_millis(500);

pub(super) struct Playout<R: Rules> {
    state: MatchState<R>,
    previous: R::State,
    /// The drawn time in frames. The state is at the next whole frame.
    position: f64,
    history: StateHistory,
    /// Whether this catch-up has asked for a snapshot since it last got one.
    has_asked: bool,
    has_been_live: bool,
    slew: Slew,
    /// The frames that were closed and not yet due to be drawn, when the room last ticked.
    buffer: f64,
    catch_up: Option<CatchUp>,
}

/// How much of the match a catch-up has simulated, against the time that it had.
#[derive(Default)]
struct CatchUp {
    time: Duration,
    frames: u32,
}

/// What one update may do.
#[derive(Clone, Copy)]
pub(super) struct UpdateBudget {
    pub(super) now: Time,
    pub(super) elapsed: Duration,
    /// No step begins after this, except the first.
    pub(super) deadline: Time,
    /// The state stops at this frame.
    pub(super) last: FrameNumber,
}

impl<R: Rules> Playout<R> {
    pub(super) fn new(state: MatchState<R>, retention: Retention) -> Result<Self, EncodingError> {
        let mut history = StateHistory::new(state.tick_rate().hz(), retention);
        history.add_state(&state)?;
        Ok(Self {
            previous: state.game().clone(),
            position: state.frames().0.into(),
            state,
            history,
            has_asked: false,
            has_been_live: false,
            slew: Slew::default(),
            buffer: 0.0,
            catch_up: None,
        })
    }

    /// Takes another state. The drawn time stays as it is if that is at the same frame.
    pub(super) fn replace(
        &mut self,
        state: MatchState<R>,
        previous: Option<R::State>,
    ) -> Result<(), EncodingError> {
        if state.frames() != self.state.frames() {
            self.position = state.frames().0.into();
            self.catch_up = self.catch_up.take().map(|_| CatchUp::default());
        }
        self.previous = previous.unwrap_or_else(|| state.game().clone());
        (self.state, self.has_asked) = (state, false);
        self.history.forget_states();
        self.save_state().map(drop)
    }

    /// The confirmed state.
    pub(super) fn state(&self) -> &MatchState<R> {
        &self.state
    }

    /// The game one step before that.
    pub(super) fn previous(&self) -> &R::State {
        &self.previous
    }

    pub(super) fn position(&self) -> f64 {
        self.position
    }

    pub(super) fn history(&self) -> &StateHistory {
        &self.history
    }

    /// Keeps the frames from `pin` on, however old they get.
    pub(super) fn pin_history(&mut self, pin: Option<FrameNumber>) {
        self.history.set_pin(pin);
    }

    /// Adds the confirmed state to the history.
    pub(super) fn save_state(&mut self) -> Result<StateHash, EncodingError> {
        self.history.add_state(&self.state)
    }

    pub(super) fn is_catching_up(&self) -> bool {
        self.catch_up.is_some()
    }

    pub(super) fn slew_step(&self, elapsed: Duration) -> SlewStep {
        let rate = self.state.tick_rate();
        SlewStep {
            elapsed: elapsed.as_secs_f64() * f64::from(rate.hz()),
            slack: rate.frames_in(CATCH_UP_BEHIND).max(CATCH_UP_BEHIND_FRAMES).into(),
        }
    }

    pub(super) fn blend(&self, drawing: Drawing) -> Blend<'_, R> {
        Blend::new(&self.previous, &self.state, self.position, drawing)
    }

    pub(super) fn advance(
        &mut self,
        budget: UpdateBudget,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let (step, targets) =
            (self.slew_step(budget.elapsed), session.timing().targets(budget.now));
        let closed = f64::from(session.frames().closed().min(budget.last).0);
        let present = targets.map_or(closed, |targets| targets.playout.min(closed));
        // A room that stops leaves a buffer's worth of frames to be drawn at their own pace.
        let buffered = if targets.is_none() { self.buffer } else { 0.0 };
        if present - buffered - self.position > step.slack {
            self.catch_up.get_or_insert_default();
        }
        let wanted = match targets {
            _ if self.is_catching_up() => present,
            Some(Targets { playout, schedule, .. }) => {
                self.buffer = closed - present;
                self.slew.advance(self.position, playout, schedule, step)
            }
            None => self.position + step.elapsed,
        };
        let available = f64::from(session.frames().received().min(budget.last).0);
        self.position = wanted.min(available).max(self.position);

        let before = self.state.frames();
        cx.events.set_past(self.is_catching_up());
        if !self.run(budget, session, cx)? {
            self.position = self.state.frames().0.into();
            self.previous.clone_from(self.state.game());
            self.consider_snapshot(budget, self.state.frames().since(before), session);
        }
        if self.position >= present {
            (self.catch_up, self.has_asked) = (None, false);
        }
        let reach = f64::from(self.state.tick_rate().frames_in(WITHIN_REACH));
        let is_measurable = budget.elapsed < PAUSE
            && session.outage().is_none()
            && session.download().is_none()
            && targets.is_some()
            && present - self.position > reach;
        let limit = if self.position < available { TOO_SLOW_AFTER } else { STARVED_AFTER };
        self.check_progress(
            is_measurable.then_some(budget.elapsed),
            self.state.frames().since(before),
            limit,
        )
    }

    /// Steps up to the drawn time. False if the budget or the game's end came first.
    fn run(
        &mut self,
        budget: UpdateBudget,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<bool, Ending> {
        let goal = state_for(self.position);
        let hz = self.state.tick_rate().hz();
        self.has_been_live |= !self.is_catching_up() && goal > self.state.frames();
        while self.state.frames() < goal && self.state.outcome().is_none() {
            let frames = self.state.frames() + 1;
            if frames == goal {
                self.previous.clone_from(self.state.game());
            }
            let seconds_behind = session.frames().closed().since(frames) / hz;
            let frame = session.take_frame().expect("the drawn time is within the received frames");
            if seconds_behind <= HASH_SECONDS || self.history.is_pinned() {
                self.history.add_frame(frames.back(1), frame);
            }
            // A half-stepped game must not be drawn.
            let stepped = self.state.step(frame, &mut cx.events);
            stepped.inspect_err(|_| self.state.game_mut().clone_from(&self.previous))?;
            if let Some((_, change)) = cx.fault.take_if(|(frame, _)| *frame + 1 == frames) {
                change(self.state.game_mut());
            }
            if frames.0.is_multiple_of(hz) && seconds_behind <= HASH_SECONDS {
                let hash = self.save_state()?;
                if seconds_behind < HASH_SECONDS {
                    session.send_once(&ToRelay::Hash(hash));
                }
            } else if self.has_been_live
                && seconds_behind < DETAIL_SECONDS
                && self.history.wants(frames)
            {
                self.save_state()?;
            }
            if session.now() >= budget.deadline {
                break;
            }
        }
        Ok(self.state.frames() >= goal)
    }

    /// Times the `steps` that used up an update's budget, and asks for a snapshot if the rest
    /// would take long. None would help a machine that is slower than the match.
    fn consider_snapshot(&mut self, budget: UpdateBudget, steps: u32, session: &mut Session) {
        let step = session.now().since(budget.now) / steps.max(1);
        if steps == 0 || step >= self.state.tick_rate().duration_of(1) {
            return;
        }
        session.set_step_cost(step.as_micros() as u32);
        let left = step.saturating_mul(session.frames().closed().since(self.state.frames()));
        if left > WORTH_A_SNAPSHOT
            && session.download().is_none()
            && !std::mem::replace(&mut self.has_asked, true)
        {
            session.ask_for_snapshot();
        }
    }

    /// `elapsed` is `None` after a hitch or an outage, within reach, or while the match stands
    /// still. That starts the measurement afresh.
    fn check_progress(
        &mut self,
        elapsed: Option<Duration>,
        frames: u32,
        limit: Duration,
    ) -> Result<(), Ending> {
        let Some(catch_up) = &mut self.catch_up else { return Ok(()) };
        *catch_up = match elapsed {
            Some(elapsed) => {
                CatchUp { time: catch_up.time + elapsed, frames: catch_up.frames + frames }
            }
            None => CatchUp::default(),
        };
        if catch_up.time >= limit {
            let CatchUp { time, frames } = std::mem::take(catch_up);
            if frames <= self.state.tick_rate().frames_in(time) {
                return Err(Ending::TooSlow);
            }
        }
        Ok(())
    }
}
