//! A position in frames that runs with the clock and leans toward a target.

/// The most that it runs fast or slow. A few percent do not show.
const MAX_CORRECTION: f64 = 0.05;
/// The correction for each frame of distance from the target.
const GAIN: f64 = 0.04;

/// Where a timeline at `position` is after `elapsed` frames' worth of time, if it should be at
/// `target` by then. It never goes back.
pub(super) fn follow(position: f64, elapsed: f64, target: f64) -> f64 {
    let error = target - (position + elapsed);
    let correction = (error * GAIN).clamp(-MAX_CORRECTION, MAX_CORRECTION) * elapsed;
    position + elapsed + correction.clamp(-error.abs(), error.abs())
}
