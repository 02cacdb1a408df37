//! What every rule needs to know of the present frame.

use framelock::math::Fixed;
use framelock::{FrameNumber, TickRate};
use framelock_toolkit::time::{self, Timer};

use crate::Content;

#[derive(Clone, Copy)]
pub(crate) struct Tick<'a> {
    pub(crate) now: FrameNumber,
    pub(crate) rate: TickRate,
    pub(crate) content: &'a Content,
}

impl Tick<'_> {
    pub(crate) fn frames(self, seconds: Fixed) -> u32 {
        time::frames(seconds, self.rate)
    }

    pub(crate) fn timer(self, seconds: Fixed) -> Timer {
        Timer::start(self.now, self.frames(seconds))
    }

    /// One frame's part of an amount for each second.
    pub(crate) fn part_of(self, per_second: Fixed) -> Fixed {
        per_second / self.rate.hz().cast_signed()
    }

    /// The seconds since the match began.
    pub(crate) fn seconds(self) -> u32 {
        self.now.0 / self.rate.hz()
    }

    /// True once in `period` frames for each `number`, so that many share out their work.
    pub(crate) fn is_turn_of(self, number: u64, period: u64) -> bool {
        (number + u64::from(self.now.0)).is_multiple_of(period)
    }
}
