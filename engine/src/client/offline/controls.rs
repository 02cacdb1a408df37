//! Moving about in a replay that is being watched.

use super::{Offline, Source};
use crate::{FrameNumber, Game, ReplayError};

const MAX_SPEED: f64 = 64.0;

/// The position and speed of a [replay](crate::Client::replay) client.
pub struct ReplayControls<'a, G: Game>(&'a mut Offline<G>);

impl<G: Game> Offline<G> {
    pub(in crate::client) fn controls(&mut self) -> Option<ReplayControls<'_, G>> {
        matches!(self.source, Source::Recorded(_)).then_some(ReplayControls(self))
    }
}

impl<G: Game> ReplayControls<'_, G> {
    /// Goes forward or back to the state at `frames`, or to the nearest that the match has, through
    /// its keyframes. A replay that has ended plays on from there.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        let offline = &mut *self.0;
        let Source::Recorded(playback) = &mut offline.source else { return Ok(()) };
        let sought = playback.seek(frames);
        offline.previous.clone_from(playback.simulation().game());
        offline.position = playback.simulation().frames().0.into();
        (offline.ending, offline.is_leaving, offline.has_jumped) = (None, false, true);
        // The time that the seek took is no time of the match.
        offline.updated_at = None;
        sought
    }

    /// How many times faster than it was played it runs.
    pub fn speed(&self) -> f64 {
        self.0.speed
    }

    /// Sets that, from 0 to 64. Anything else counts as the nearest of those.
    pub fn set_speed(&mut self, speed: f64) {
        self.0.speed = if speed > 0.0 { speed.min(MAX_SPEED) } else { 0.0 };
    }
}
