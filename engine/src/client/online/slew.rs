//! Clock slewing: a position in frames runs slightly fast or slow until it meets its target.

/// The most that it runs fast or slow. A few percent do not show.
const MAX_CORRECTION: f64 = 0.05;
/// The correction for each frame of distance from the target.
const GAIN: f64 = 0.04;

#[derive(Default)]
pub(super) struct Slew {
    /// Whether it jumps forward where slewing would take long. Inputs must, or they are late.
    may_jump: bool,
    schedule: u32,
    /// Whether it stands still until the target comes by.
    is_waiting: bool,
}

/// One update's time, in frames.
#[derive(Clone, Copy)]
pub(super) struct SlewStep {
    pub(super) elapsed: f64,
    /// How far from its target a timeline may be before slewing is too slow.
    pub(super) slack: f64,
}

impl Slew {
    pub(super) fn jumping() -> Self {
        Self { may_jump: true, ..Self::default() }
    }

    /// The next position of a timeline that should be at `target` by now. It never goes back.
    ///
    /// When the relay's `schedule` changes, the match stood still, and so the timeline does.
    pub(super) fn advance(
        &mut self,
        position: f64,
        target: f64,
        schedule: u32,
        step: SlewStep,
    ) -> f64 {
        let SlewStep { elapsed, slack } = step;
        let has_moved = std::mem::replace(&mut self.schedule, schedule) != schedule;
        let is_far =
            position - target > slack || (self.may_jump && target - position > slack + elapsed);
        if has_moved || is_far || self.is_waiting {
            self.is_waiting = target < position;
            let furthest = if self.may_jump { f64::INFINITY } else { position + elapsed };
            return target.clamp(position, furthest);
        }
        let error = target - (position + elapsed);
        let correction = (error * GAIN).clamp(-MAX_CORRECTION, MAX_CORRECTION) * elapsed;
        position + elapsed + correction.clamp(-error.abs(), error.abs())
    }
}
