//! Tracing a ray through the past.

use serde::{Deserialize, Serialize};

use super::History;
use super::broad_phase::BroadPhase;
use crate::math::{Fixed, OrientedBox, Ray, Vec3};
use crate::{FrameNumber, ViewTime};

/// A ray to judge against the targets as they were at a view time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shot {
    pub(super) ray: Ray,
    pub(super) time: ViewTime,
    pub(super) now: FrameNumber,
    pub(super) max_distance: Fixed,
    pub(super) wall: Option<Fixed>,
    max_rewind: u32,
}

/// The verdict on a [`Shot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trace<K> {
    /// The ray that was traced.
    pub ray: Ray,
    /// The nearest hit, or why there was none.
    pub result: Result<Hit<K>, Miss>,
}

/// Where a shot met a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit<K> {
    /// The key that came with the target's history.
    pub key: K,
    /// Which of the target's boxes was hit.
    pub box_index: u8,
    /// The distance along the ray; 0 if it started inside the box.
    pub distance: Fixed,
    /// The point at that distance.
    pub point: Vec3,
    /// The box as it was at the view time.
    pub rewound: OrientedBox,
}

/// Why a shot hit nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Miss {
    /// The ray met no box within its distance.
    NothingInPath,
    /// The view time is later than the current state.
    Future,
    /// The view time is older than the shot's cap, or than any of the histories can keep.
    TooOld,
}

impl Shot {
    /// A shot by someone who saw the targets at `time`, judged during the step of frame `now`.
    pub fn new(ray: Ray, time: ViewTime, now: FrameNumber) -> Self {
        Self { ray, time, now, max_distance: Fixed::MAX, wall: None, max_rewind: u32::MAX }
    }

    /// Ignores boxes farther than `distance`, such as a weapon's range.
    #[must_use]
    pub fn max_distance(self, distance: Fixed) -> Self {
        Self { max_distance: distance, ..self }
    }

    /// Also ignores boxes behind the nearest wall; `None` if the ray meets no wall. It acts as a
    /// [`max_distance`](Self::max_distance), and lets a debug view say which of them ended the shot.
    #[must_use]
    pub fn wall_at(self, distance: Option<Fixed>) -> Self {
        Self { wall: Some(distance.unwrap_or(Fixed::MAX)), ..self }
    }

    /// Makes the shot a miss if its view time is more than `frames` before the current state.
    #[must_use]
    pub fn max_rewind(self, frames: u32) -> Self {
        Self { max_rewind: frames, ..self }
    }

    /// Finds the nearest box in the ray's path. Leave the shooter out of `targets`.
    ///
    /// At equal distances the earlier target wins, and then its earlier box.
    pub fn trace<'a, K, const BOXES: usize>(
        &self,
        targets: impl IntoIterator<Item = (K, &'a History<BOXES>)>,
    ) -> Trace<K> {
        Trace { ray: self.ray, result: self.check_time().and_then(|()| self.nearest(targets)) }
    }

    /// Each target's boxes as [`trace`](Self::trace) sees them, for a debug view.
    pub fn rewound<'a, K, const BOXES: usize>(
        self,
        targets: impl IntoIterator<Item = (K, &'a History<BOXES>)>,
    ) -> impl Iterator<Item = (K, [OrientedBox; BOXES])> {
        let time = self.check_time().ok().map(|()| self.time);
        targets.into_iter().filter_map(move |(key, history)| Some((key, history.boxes_at(time?)?)))
    }

    /// How far the ray goes: the nearer of its range and its wall.
    pub fn reach(&self) -> Fixed {
        self.wall.map_or(self.max_distance, |wall| wall.min(self.max_distance))
    }

    /// How far back the older of the two blended states is.
    fn age(&self) -> u32 {
        self.now.since(self.time.frame())
    }

    fn check_time(&self) -> Result<(), Miss> {
        if self.time > ViewTime::new(self.now, 0) {
            Err(Miss::Future)
        } else if self.age() > self.max_rewind {
            Err(Miss::TooOld)
        } else {
            Ok(())
        }
    }

    fn nearest<'a, K, const BOXES: usize>(
        &self,
        targets: impl IntoIterator<Item = (K, &'a History<BOXES>)>,
    ) -> Result<Hit<K>, Miss> {
        let broad_phase = BroadPhase::new(&self.ray);
        let mut nearest = None;
        let mut reach = self.reach();
        let mut longest_history = None;
        for (key, history) in targets {
            longest_history = longest_history.max(Some(history.capacity));
            if let Some((box_index, distance, rewound)) =
                self.nearest_box(history, &broad_phase, reach)
            {
                let point = self.ray.at(distance);
                nearest = Some(Hit { key, box_index, distance, point, rewound });
                reach = distance - Fixed::EPSILON;
            }
        }
        nearest.ok_or(match longest_history {
            Some(frames) if self.age() >= frames => Miss::TooOld,
            _ => Miss::NothingInPath,
        })
    }

    #[inline]
    fn nearest_box<const BOXES: usize>(
        &self,
        history: &History<BOXES>,
        broad_phase: &BroadPhase,
        mut reach: Fixed,
    ) -> Option<(u8, Fixed, OrientedBox)> {
        let (from, to) = history.around(self.time)?;
        let fraction = self.time.fraction();
        let mut nearest = None;
        for (index, (from, to)) in from.iter().zip(to).enumerate() {
            if !broad_phase.may_touch(from.blend_center(to, fraction), history.radii[index], reach)
            {
                continue;
            }
            let rewound = from.blend(to, fraction).with_size(history.half_extents[index]);
            if let Some(distance) = self.ray.hit_box(&rewound).filter(|&d| d <= reach) {
                nearest = Some((index as u8, distance, rewound));
                reach = distance - Fixed::EPSILON;
            }
        }
        nearest
    }
}
