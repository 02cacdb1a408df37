//! The accumulator loop: turning frames that arrive unevenly into time that flows evenly.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::message::ToRelay;

use super::follower::{Follower, Pace};
use super::trail::Trail;
use crate::client::screen::Screen;
use crate::client::view::state_for;
use crate::session::{Session, Targets};
use crate::{Drawing, EncodingError, Ending, FrameNumber, Game, Simulation, Timeline};

/// Further behind than this, a client fast-forwards instead of running a little fast.
const CATCH_UP_BEHIND: Duration = Duration::from_millis(250);
const CATCH_UP_BEHIND_FRAMES: u32 = 3;
/// A catch-up that gains nothing on the match for this long never will.
const TOO_SLOW_AFTER: Duration = Duration::from_secs(10);
/// The same for one that waits for its link. A stream may stand still for over 10 s before it
/// is found to be stalled, and replaced.
const STARVED_AFTER: Duration = Duration::from_secs(30);
/// Unless it is nearer than this: a lossy stream keeps pace, but a second or two behind.
const WITHIN_REACH: Duration = Duration::from_secs(4);
/// An update that comes later than this was a pause, which says nothing about speed.
const PAUSE: Duration = Duration::from_secs(1);
/// Seconds after which the relay no longer wants a checkpoint's hash.
const HASH_SECONDS: u32 = 3;
/// Seconds behind the match from which a catch-up saves every state, which slows it. The one
/// with which a client joins saves only the checkpoints.
const DETAIL_SECONDS: u32 = 2;
/// A catch-up that would take longer than this asks for a snapshot.
const WORTH_A_SNAPSHOT: Duration = Duration::from_millis(500);

pub(super) struct Playout<G: Game> {
    pub(super) simulation: Simulation<G>,
    pub(super) previous: G,
    /// The drawn time in frames. The simulation is at the next whole frame.
    pub(super) position: f64,
    pub(super) trail: Trail,
    /// Whether this catch-up has asked for a snapshot since it last got one.
    has_asked: bool,
    has_been_live: bool,
    follower: Follower,
    /// The frames that were closed and not yet due to be drawn, when the room last ticked.
    buffer: f64,
    catch_up: Option<Race>,
}

/// How much of the match a catch-up has simulated, against the time that it had.
#[derive(Default)]
struct Race {
    time: Duration,
    frames: u32,
}

/// What one update may do.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) now: Time,
    pub(super) elapsed: Duration,
    /// No step begins after this, except the first.
    pub(super) deadline: Time,
    /// The simulation stops at this frame.
    pub(super) last: FrameNumber,
}

impl<G: Game> Playout<G> {
    pub(super) fn new(simulation: Simulation<G>, memory: usize) -> Result<Self, EncodingError> {
        let mut trail = Trail::new(simulation.tick_rate().hz(), memory);
        trail.add_state(&simulation)?;
        Ok(Self {
            previous: simulation.game().clone(),
            position: simulation.frames().0.into(),
            simulation,
            trail,
            has_asked: false,
            has_been_live: false,
            follower: Follower::default(),
            buffer: 0.0,
            catch_up: None,
        })
    }

    /// Takes another state. The drawn time stays as it is if that is at the same frame.
    pub(super) fn replace(
        &mut self,
        simulation: Simulation<G>,
        previous: Option<G>,
    ) -> Result<(), EncodingError> {
        if simulation.frames() != self.simulation.frames() {
            self.position = simulation.frames().0.into();
            self.catch_up = self.catch_up.take().map(|_| Race::default());
        }
        self.previous = previous.unwrap_or_else(|| simulation.game().clone());
        (self.simulation, self.has_asked) = (simulation, false);
        self.trail.forget_states();
        self.trail.add_state(&self.simulation).map(drop)
    }

    pub(super) fn is_catching_up(&self) -> bool {
        self.catch_up.is_some()
    }

    pub(super) fn pace(&self, elapsed: Duration) -> Pace {
        let rate = self.simulation.tick_rate();
        Pace {
            elapsed: elapsed.as_secs_f64() * f64::from(rate.hz()),
            slack: rate.frames_in(CATCH_UP_BEHIND).max(CATCH_UP_BEHIND_FRAMES).into(),
        }
    }

    pub(super) fn timeline(&self, drawing: Drawing) -> Timeline<'_, G> {
        Timeline::new(&self.previous, &self.simulation, self.position, drawing)
    }

    pub(super) fn advance(
        &mut self,
        turn: Turn,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let (pace, targets) = (self.pace(turn.elapsed), session.timing().targets(turn.now));
        let closed = f64::from(session.frames().closed().min(turn.last).0);
        let present = targets.map_or(closed, |targets| targets.playout.min(closed));
        // A room that stops leaves a buffer's worth of frames to be drawn at their own pace.
        let buffered = if targets.is_none() { self.buffer } else { 0.0 };
        if present - buffered - self.position > pace.slack {
            self.catch_up.get_or_insert_default();
        }
        let wanted = match targets {
            _ if self.is_catching_up() => present,
            Some(Targets { playout, schedule, .. }) => {
                self.buffer = closed - present;
                self.follower.follow(self.position, playout, schedule, pace)
            }
            None => self.position + pace.elapsed,
        };
        let available = f64::from(session.frames().received().min(turn.last).0);
        self.position = wanted.min(available).max(self.position);

        let before = self.simulation.frames();
        screen.events.is_past = self.is_catching_up();
        if !self.run(turn, session, screen)? {
            self.position = self.simulation.frames().0.into();
            self.previous.clone_from(self.simulation.game());
            self.weigh_snapshot(turn, self.simulation.frames().since(before), session);
        }
        if self.position >= present {
            (self.catch_up, self.has_asked) = (None, false);
        }
        let reach = f64::from(self.simulation.tick_rate().frames_in(WITHIN_REACH));
        let is_fair = turn.elapsed < PAUSE
            && session.outage(turn.now).is_none()
            && session.download().is_none()
            && targets.is_some()
            && present - self.position > reach;
        let limit = if self.position < available { TOO_SLOW_AFTER } else { STARVED_AFTER };
        self.race(is_fair.then_some(turn.elapsed), self.simulation.frames().since(before), limit)
    }

    /// Steps up to the drawn time. False if the budget or the game's end came first.
    fn run(
        &mut self,
        turn: Turn,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<bool, Ending> {
        let goal = state_for(self.position);
        let hz = self.simulation.tick_rate().hz();
        self.has_been_live |= !self.is_catching_up() && goal > self.simulation.frames();
        while self.simulation.frames() < goal && self.simulation.game().outcome().is_none() {
            let frames = self.simulation.frames() + 1;
            if frames == goal {
                self.previous.clone_from(self.simulation.game());
            }
            let seconds_behind = session.frames().closed().since(frames) / hz;
            let frame = session.take_frame().expect("the drawn time is within the received frames");
            if seconds_behind <= HASH_SECONDS || self.trail.pin.is_some() {
                self.trail.add_frame(frames.back(1), frame);
            }
            self.simulation.step(frame, &mut screen.events)?;
            if let Some((_, change)) = screen.fault.take_if(|(frame, _)| *frame + 1 == frames) {
                change(self.simulation.game_mut());
            }
            if frames.0.is_multiple_of(hz) && seconds_behind <= HASH_SECONDS {
                let state = self.trail.add_state(&self.simulation)?;
                if seconds_behind < HASH_SECONDS {
                    session.send_once(&ToRelay::Hash(state));
                }
            } else if self.has_been_live
                && seconds_behind < DETAIL_SECONDS
                && self.trail.wants(frames)
            {
                self.trail.add_state(&self.simulation)?;
            }
            if session.now() >= turn.deadline {
                break;
            }
        }
        Ok(self.simulation.frames() >= goal)
    }

    /// Times the `steps` that used up an update's budget, and asks for a snapshot if the rest
    /// would take long. None would help a machine that is slower than the match.
    fn weigh_snapshot(&mut self, turn: Turn, steps: u32, session: &mut Session) {
        let step = session.now().since(turn.now) / steps.max(1);
        if steps == 0 || step >= self.simulation.tick_rate().duration_of(1) {
            return;
        }
        session.set_step_cost(step.as_micros() as u32);
        let left = step.saturating_mul(session.frames().closed().since(self.simulation.frames()));
        if left > WORTH_A_SNAPSHOT
            && session.download().is_none()
            && !std::mem::replace(&mut self.has_asked, true)
        {
            session.ask_for_snapshot();
        }
    }

    /// `elapsed` is `None` after a hitch or an outage, within reach, or while the match stands
    /// still. That starts the race afresh.
    fn race(
        &mut self,
        elapsed: Option<Duration>,
        frames: u32,
        limit: Duration,
    ) -> Result<(), Ending> {
        let Some(race) = &mut self.catch_up else { return Ok(()) };
        *race = match elapsed {
            Some(elapsed) => Race { time: race.time + elapsed, frames: race.frames + frames },
            None => Race::default(),
        };
        if race.time >= limit {
            let Race { time, frames } = std::mem::take(race);
            if frames <= self.simulation.tick_rate().frames_in(time) {
                return Err(Ending::TooSlow);
            }
        }
        Ok(())
    }
}
