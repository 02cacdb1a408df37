//! Seeking in a replay that is being watched, and changing its speed.

use super::offline::Offline;
use crate::typed_rules::TypedRules;
use crate::{FrameNumber, Game, ReplayError};

const MAX_SPEED: f64 = 64.0;

/// A value that is not a number counts as 0.
pub(super) fn limit_speed(speed: f64) -> f64 {
    if speed > 0.0 { speed.min(MAX_SPEED) } else { 0.0 }
}

/// The position and speed of a [replay](crate::Client::replay) client.
pub struct ReplayControls<'a, G: Game>(&'a mut Offline<TypedRules<G>>);

impl<'a, G: Game> ReplayControls<'a, G> {
    pub(super) fn new(offline: &'a mut Offline<TypedRules<G>>) -> Self {
        Self(offline)
    }

    /// Goes forward or back to the state at `frames`, or to the nearest that the match has, through
    /// its keyframes. A replay that has ended plays on from there.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        self.0.seek(frames)
    }

    /// The playback speed. At 1 the match runs as fast as it was played.
    pub fn speed(&self) -> f64 {
        self.0.speed()
    }

    /// Sets the playback speed, from 0 to 64. Any other value counts as the nearer limit.
    pub fn set_speed(&mut self, speed: f64) {
        self.0.set_speed(limit_speed(speed));
    }
}
