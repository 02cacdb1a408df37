//! A clock that moves only when its thread says so.

use std::cell::Cell;
use std::ops::Add;
pub use std::time::Duration;

thread_local!(static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) });

/// A moment of virtual time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    /// What was last [set](Self::set) on this thread.
    pub fn now() -> Self {
        Self(NOW.get())
    }

    /// Moves this thread's clock.
    pub fn set(now: Duration) {
        NOW.set(now);
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}
