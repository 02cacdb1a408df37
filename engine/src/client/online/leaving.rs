//! How a client stops: it has its last state judged, and then says goodbye.

use std::time::Duration;

use framelock_protocol::message::{StateHash, ToRelay};
use framelock_protocol::{InputBytes, Time};

use super::playout::Turn;
use super::states::Conclusion;
use super::{Online, Phase};
use crate::{EndReason, Ending, FrameNumber, Game};

/// How long a last state waits to be cleared, and how long if a desync is being looked into.
const CLEARING_WAIT: Duration = Duration::from_secs(4);
const REPAIR_WAIT: Duration = Duration::from_secs(8);
/// How long a leave waits for commands that are under way, beside a few round trips.
const LANDING_WAIT: Duration = Duration::from_secs(2);
/// How long it then waits for the relay's answer.
pub(super) const GOODBYE_WAIT: Duration = Duration::from_secs(5);

impl<G: Game> Online<G> {
    pub(in crate::client) fn leave(&mut self) {
        self.set_suspended(false);
        match self.phase {
            Phase::Playing if self.session.has_connected() => self.say_goodbye(Ending::Left),
            Phase::Playing => self.phase = Phase::Ended(Ending::Left),
            _ => {}
        }
    }

    pub(in crate::client) fn leave_at(&mut self, frames: FrameNumber) {
        self.last_frame = frames;
        self.session.leave_at(frames);
    }

    /// Holds still at the last state until the relay has cleared it. A desync must not make a
    /// player leave with a false outcome, or a wrong last state, when it can still be repaired.
    pub(super) fn conclude(&mut self, turn: Turn, ending: Ending) -> Result<(), Ending> {
        let Some(timelines) = &mut self.states.timelines else { return Ok(()) };
        timelines.stop_predicting();
        timelines.take_input(turn, &mut self.session, &InputBytes::default());
        if self.states.conclusion.is_none() && self.session.is_seated() {
            let state = timelines.playout.trail.add_state(&timelines.playout.simulation)?;
            let outcome = timelines.playout.simulation.game().outcome();
            self.session.send_once(&ToRelay::Conclude { state, outcome });
            self.states.conclusion = Some(Conclusion { frames: state.frames, is_cleared: false });
        }
        let wait = if self.states.doctor.has_case() { REPAIR_WAIT } else { CLEARING_WAIT };
        let is_waiting_for_relay = self.is_worth_waiting(turn.now);
        let (since, _) = self.concluding.insert(match self.concluding {
            Some((since, _)) if !is_waiting_for_relay => (since, ending.clone()),
            _ => (turn.now, ending.clone()),
        });
        let since = *since;
        if self.states.conclusion.is_some_and(|it| it.is_cleared) || turn.now >= since + wait {
            self.say_goodbye(ending);
        }
        Ok(())
    }

    /// Whether the relay is out of reach, and may come back for the end of the match.
    pub(super) fn is_worth_waiting(&self, now: Time) -> bool {
        self.concluding.is_some()
            && self.session.outage(now).is_some()
            && !matches!(self.session.frames().end(), Some((_, EndReason::HostLeft)))
    }

    pub(super) fn say_goodbye(&mut self, ending: Ending) {
        let state = self.states.timelines.as_mut().and_then(|timelines| {
            timelines.stop_predicting();
            let simulation = &timelines.playout.simulation;
            Some(StateHash { frames: simulation.frames(), hash: simulation.hash().ok()? })
        });
        let round_trip = self.session.stats().round_trip.unwrap_or_default();
        let (outcome, wait) = match &ending {
            Ending::Finished(outcome) => (Some(outcome.clone()), Duration::ZERO),
            Ending::Left => (None, LANDING_WAIT + 3 * round_trip),
            _ => (None, Duration::ZERO),
        };
        // A strict room need not wait for us meanwhile.
        if self.session.holder().is_player() {
            self.session.hold_input(&InputBytes::default(), FrameNumber(u32::MAX >> 8));
        }
        let latest = self.session.now() + wait;
        self.session.say_goodbye(state, outcome, latest);
        self.phase = Phase::Leaving(ending, latest + GOODBYE_WAIT);
    }
}

impl<G: Game> Drop for Online<G> {
    fn drop(&mut self) {
        // A game that crashes has not left on purpose, and may want its match back.
        if !std::thread::panicking() {
            self.session.hang_up();
        }
    }
}
