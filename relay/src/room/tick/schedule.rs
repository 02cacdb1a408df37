//! When each frame closes.

use std::time::Duration;

use framelock_protocol::{FrameNumber, TickRate, Time};

/// Lateness that the relay makes up. After a longer stall it slips the schedule, since a burst
/// of frames would be time that no player could act in.
const MAX_LATENESS: Duration = Duration::from_millis(50);

/// Every time is computed from one anchor, so rounding never adds up to drift.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::room) struct Schedule {
    rate: TickRate,
    frame: FrameNumber,
    closes_at: Time,
}

impl Schedule {
    pub(in crate::room) fn new(rate: TickRate, frame: FrameNumber, closes_at: Time) -> Self {
        Self { rate, frame, closes_at }
    }

    /// When `frame`, the anchor's or a later one, closes.
    pub(in crate::room) fn closing(&self, frame: FrameNumber) -> Time {
        self.closes_at + self.rate.duration_of(frame.0).saturating_sub(self.anchor())
    }

    /// Moves the schedule so that `next` closes now, if it is too late to make up.
    pub(in crate::room) fn slip(&mut self, now: Time, next: FrameNumber) -> bool {
        let stalled = now.since(self.closing(next)) > MAX_LATENESS;
        if stalled {
            *self = Self::new(self.rate, next, now);
        }
        stalled
    }

    /// Microseconds since frame 0 would have closed on this schedule.
    pub(in crate::room) fn match_time(&self, now: Time) -> i64 {
        self.anchor().as_micros() as i64 + now.as_micros() as i64
            - self.closes_at.as_micros() as i64
    }

    /// Microseconds from now until `frame` closes; negative if it has.
    pub(in crate::room) fn time_left(&self, now: Time, frame: FrameNumber) -> i64 {
        self.rate.duration_of(frame.0).as_micros() as i64 - self.match_time(now)
    }

    fn anchor(&self) -> Duration {
        self.rate.duration_of(self.frame.0)
    }
}
