//! Error smoothing: hiding the jump that a rollback causes.

use std::array;
use std::time::Duration;

use crate::{Game, Timeline, ViewTime};

/// Gives the place at which to draw one body. When a rollback moves the body, it is drawn where
/// it was and glides to where it is. A teleport is shown at once.
///
/// Keep one for each body that is drawn from the predicted timeline, and ask it after every
/// update. It works on any coordinates; for a heading, pass a direction vector.
#[derive(Clone, Debug)]
pub struct Smoother<const N: usize> {
    half_life: Duration,
    teleport: f32,
    /// What is still added to the true place.
    offset: [f32; N],
    /// The true place at the last call, and when.
    last: Option<([f32; N], ViewTime)>,
}

impl<const N: usize> Smoother<N> {
    /// A correction halves in each `half_life` of game time. A move of more than `teleport` in
    /// one frame, or in one correction, is not smoothed.
    pub fn new(half_life: Duration, teleport: f32) -> Self {
        Self { half_life, teleport, offset: [0.0; N], last: None }
    }

    /// Where to draw the body that `locate` finds in a state; `None` while it is not there.
    pub fn place<G: Game>(
        &mut self,
        timeline: Timeline<'_, G>,
        locate: impl Fn(&G) -> Option<[f32; N]>,
    ) -> Option<[f32; N]> {
        let last = self.last.take();
        let place = self.blend(locate(timeline.previous), locate(timeline.current)?, &timeline);
        self.last = Some((place, timeline.time));
        self.offset = match last {
            // Asked twice about one update.
            Some(last) if Some(last) == self.last => self.offset,
            Some((from, then)) => {
                let frames = timeline.time.to_f64() - then.to_f64();
                let jump = timeline.correction.and_then(|correction| {
                    Some(difference(locate(correction.before)?, locate(correction.after)?))
                });
                self.fade(difference(place, from), jump.unwrap_or([0.0; N]), frames, &timeline)
            }
            None => [0.0; N],
        };
        Some(array::from_fn(|axis| place[axis] + self.offset[axis]))
    }

    /// As hit rewind does, it holds the old place until a teleport's frame is whole.
    fn blend<G: Game>(
        &self,
        from: Option<[f32; N]>,
        to: [f32; N],
        timeline: &Timeline<'_, G>,
    ) -> [f32; N] {
        let (from, alpha) = (from.unwrap_or(to), timeline.alpha.to_f32());
        let step = difference(to, from);
        match length(step) > self.teleport {
            _ if alpha >= 1.0 => to,
            true => from,
            false => array::from_fn(|axis| from[axis] + step[axis] * alpha),
        }
    }

    /// The offset after `frames` frames in which the body `moved`, and a correction took `jump`.
    fn fade<G: Game>(
        &self,
        moved: [f32; N],
        jump: [f32; N],
        frames: f64,
        timeline: &Timeline<'_, G>,
    ) -> [f32; N] {
        let offset: [f32; N] = array::from_fn(|axis| self.offset[axis] + jump[axis]);
        if length(offset) > self.teleport || length(moved) > self.teleport * frames.max(1.0) as f32
        {
            return [0.0; N];
        }
        let seconds = frames.max(0.0) / f64::from(timeline.simulation.tick_rate().hz());
        let kept = match self.half_life.is_zero() {
            true => 0.0,
            false => 0.5_f64.powf(seconds / self.half_life.as_secs_f64()) as f32,
        };
        offset.map(|axis| axis * kept)
    }
}

fn difference<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    array::from_fn(|axis| a[axis] - b[axis])
}

fn length<const N: usize>(vector: [f32; N]) -> f32 {
    vector.iter().map(|axis| axis * axis).sum::<f32>().sqrt()
}
