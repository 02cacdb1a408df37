//! A worker's clock. It leaves out the time in which the process was frozen, so that such time
//! counts against no timeout.

use std::time::{Duration, Instant};

use framelock_protocol::Time;

/// A turn that comes later than this was frozen, and only this much of its lateness counts.
const MAX_LATENESS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// The moment at which it would have read `began`, had it never stood still.
    zero: Instant,
    began: Time,
    /// When the next turn is due.
    due_at: Time,
}

impl Clock {
    pub(super) fn new(began: Time) -> Self {
        Self { zero: Instant::now(), began, due_at: Time::NEVER }
    }

    /// The time, and how long the process was frozen since the last call.
    pub(super) fn read(&mut self) -> (Time, Duration) {
        let (now, latest) = (self.began + self.zero.elapsed(), self.due_at + MAX_LATENESS);
        if now > latest {
            (self.zero, self.due_at) = (self.zero + now.since(latest), latest);
        }
        (now.min(latest), now.since(latest))
    }

    /// Returns that moment on the system's clock.
    pub(super) fn expect_turn_at(&mut self, time: Time) -> Instant {
        self.due_at = time;
        self.instant(time)
    }

    pub(super) fn instant(self, time: Time) -> Instant {
        self.zero + time.since(self.began)
    }
}
