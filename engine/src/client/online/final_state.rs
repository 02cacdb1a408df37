//! A client holds still at its last state until the relay has checked it.
//!
//! A desync that can still be repaired must not make a player leave with a false outcome.

use std::time::Duration;

use framelock_protocol::Time;

use crate::{Ending, FrameNumber};

/// How long a last state waits to be cleared, and how long during a desync's recovery, in
/// addition to the time for its transfers.
const CLEARING_WAIT: Duration = Duration::from_secs(4);
const REPAIR_WAIT: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(super) struct FinalState {
    /// Since when the client has waited with the relay in reach, and how it will end.
    stopped: Option<(Time, Ending)>,
    /// `None` again on a new link or after a repair, when the relay must be told afresh.
    report: Option<Report>,
}

struct Report {
    frames: FrameNumber,
    is_cleared: bool,
}

impl FinalState {
    /// How the client will end, if it has stopped.
    pub(super) fn ending(&self) -> Option<&Ending> {
        self.stopped.as_ref().map(|(_, ending)| ending)
    }

    pub(super) fn is_reported(&self) -> bool {
        self.report.is_some()
    }

    pub(super) fn handle_reported(&mut self, frames: FrameNumber) {
        self.report = Some(Report { frames, is_cleared: false });
    }

    pub(super) fn handle_cleared(&mut self, frames: FrameNumber) {
        self.report.iter_mut().for_each(|report| report.is_cleared |= report.frames == frames);
    }

    pub(super) fn forget_report(&mut self) {
        self.report = None;
    }

    /// Stops, or stays stopped. With `is_wait_extended` the wait begins again now.
    pub(super) fn stop(&mut self, now: Time, ending: Ending, is_wait_extended: bool) {
        let since = self.stopped.as_ref().filter(|_| !is_wait_extended).map_or(now, |it| it.0);
        self.stopped = Some((since, ending));
    }

    /// Whether the relay has cleared the state, or has taken too long. `transfer_time` is `None`
    /// unless a desync is open.
    pub(super) fn may_leave(&self, now: Time, transfer_time: Option<Duration>) -> bool {
        let wait = transfer_time.map_or(CLEARING_WAIT, |transfers| REPAIR_WAIT + transfers);
        self.report.as_ref().is_some_and(|report| report.is_cleared)
            || self.stopped.as_ref().is_some_and(|&(since, _)| now >= since + wait)
    }
}
