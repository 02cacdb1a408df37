//! The recent poses of one target.

use std::array;
use std::collections::VecDeque;

use super::pose::{PackedPose, Pose};
use crate::math::{Fixed, OrientedBox, Vec3};
use crate::{FrameNumber, ViewTime};

/// How many frames [`History::new`] keeps.
pub const DEFAULT_FRAMES: u32 = 64;
/// The most frames that a history can keep.
pub const MAX_FRAMES: u32 = 1024;

/// Where the `BOXES` hit boxes of one target were in each recent frame of its present life.
///
/// Keep it in the game's state, and [`record`](Self::record) into it once a frame. Equal
/// histories serialize to equal bytes, and a clone is one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History<const BOXES: usize> {
    pub(super) half_extents: [Vec3; BOXES],
    /// The distance from each box's middle to its corners.
    pub(super) radii: [Fixed; BOXES],
    pub(super) capacity: u32,
    /// The frame of the first sample; 0 while there is none.
    pub(super) oldest: FrameNumber,
    /// One for each frame from `oldest` on.
    pub(super) samples: VecDeque<Sample<BOXES>>,
}

/// The target in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sample<const BOXES: usize> {
    pub(super) poses: [PackedPose; BOXES],
    /// The target left these poses by a teleport, so they hold until the next frame.
    pub(super) teleports: bool,
}

impl<const BOXES: usize> History<BOXES> {
    /// An empty history of [`DEFAULT_FRAMES`] frames, for boxes of these half sizes.
    pub fn new(half_extents: [Vec3; BOXES]) -> Self {
        Self::with_frames(half_extents, DEFAULT_FRAMES)
    }

    /// An empty history of `frames` frames, which reaches `frames - 1` into the past.
    ///
    /// `frames` is kept within 1 and [`MAX_FRAMES`].
    pub fn with_frames(half_extents: [Vec3; BOXES], frames: u32) -> Self {
        const { assert!(BOXES >= 1 && BOXES <= 256, "a target has 1 to 256 boxes") };
        Self {
            half_extents,
            radii: half_extents.map(Vec3::length),
            capacity: frames.clamp(1, MAX_FRAMES),
            oldest: FrameNumber(0),
            samples: VecDeque::new(),
        }
    }

    /// Records the poses of the state at `frame`, and forgets the oldest frame if full.
    ///
    /// Repeating a frame replaces it and drops any after it. Skipping a frame forgets all
    /// before the gap, as [`clear`](Self::clear) does.
    #[inline]
    pub fn record(&mut self, frame: FrameNumber, poses: [Pose; BOXES]) {
        if self.index_of(frame) != Some(self.samples.len()) {
            self.resume_at(frame);
        }
        if self.samples.len() == self.capacity as usize {
            self.samples.pop_front();
            self.oldest = self.oldest + 1;
        }
        let poses = array::from_fn(|index| PackedPose::new(&poses[index]));
        self.samples.push_back(Sample { poses, teleports: false });
    }

    /// Says that the target jumps to the poses that are recorded next.
    ///
    /// If those are frame N + 1's, the poses of frame N hold for every view time before N + 1.
    /// Earlier times can still be hit.
    pub fn teleport(&mut self) {
        if let Some(newest) = self.samples.back_mut() {
            newest.teleports = true;
        }
    }

    /// Ends the target's life: it has no boxes at any time so far.
    ///
    /// The next [`record`](Self::record) begins a new life, which can be hit from that frame on.
    pub fn clear(&mut self) {
        self.samples.clear();
        self.oldest = FrameNumber(0);
    }

    /// The poses at `time`; `None` before the oldest recorded frame or after the newest.
    pub fn poses_at(&self, time: ViewTime) -> Option<[Pose; BOXES]> {
        let (from, to) = self.around(time)?;
        Some(array::from_fn(|index| from[index].blend(&to[index], time.fraction())))
    }

    /// The boxes that a shot at `time` is judged against; `None` as for [`Self::poses_at`].
    pub fn boxes_at(&self, time: ViewTime) -> Option<[OrientedBox; BOXES]> {
        self.poses_at(time).map(|poses| self.boxes(poses))
    }

    /// The boxes of every recorded frame, oldest first, for a debug view.
    pub fn recorded(&self) -> impl Iterator<Item = (FrameNumber, [OrientedBox; BOXES])> {
        self.samples.iter().zip(0..).map(|(sample, index)| {
            (self.oldest + index, self.boxes(sample.poses.map(|pose| pose.blend(&pose, 0))))
        })
    }

    /// The two sets of poses to blend for `time`; the same set twice where nothing is blended.
    #[inline]
    pub(super) fn around(
        &self,
        time: ViewTime,
    ) -> Option<(&[PackedPose; BOXES], &[PackedPose; BOXES])> {
        let index = self.index_of(time.frame())?;
        let from = self.samples.get(index)?;
        let to = if time.fraction() == 0 { from } else { self.samples.get(index + 1)? };
        Some((&from.poses, if from.teleports { &from.poses } else { &to.poses }))
    }

    #[inline]
    fn index_of(&self, frame: FrameNumber) -> Option<usize> {
        frame.0.checked_sub(self.oldest.0).map(|index| index as usize)
    }

    fn boxes(&self, poses: [Pose; BOXES]) -> [OrientedBox; BOXES] {
        array::from_fn(|index| poses[index].with_size(self.half_extents[index]))
    }

    /// Drops what is in the way of `frame` being the next sample.
    #[cold]
    fn resume_at(&mut self, frame: FrameNumber) {
        match self.index_of(frame) {
            Some(index) if index < self.samples.len() => {
                // The new poses may be past a teleport that a dropped frame was marked with.
                if self.samples.drain(index..).any(|sample| sample.teleports) {
                    self.teleport();
                }
            }
            _ => {
                self.samples.clear();
                self.oldest = frame;
            }
        }
    }
}
