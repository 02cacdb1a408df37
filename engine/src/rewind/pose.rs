//! A box's place in the world, and the 20 bytes in which a history keeps it.

use std::array;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::math::{Fixed, OrientedBox, Rotation, Vec3};

/// A stored coordinate keeps 10 of a `Fixed`'s 32 fractional bits.
const DROPPED_BITS: u32 = 22;
const STORABLE_BITS: RangeInclusive<i64> =
    (i32::MIN as i64) << DROPPED_BITS..=(i32::MAX as i64) << DROPPED_BITS;
/// A view time's fraction counts 256ths.
const FRACTION_BITS: u32 = 8;

/// Where a box is and how it is turned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pose {
    /// The box's middle. A history rounds it to 1/1024 of a unit, and keeps it within ±2²¹.
    pub center: Vec3,
    /// The box's rotation. A history keeps it to within 0.01°.
    pub rotation: Rotation,
}

impl Pose {
    /// A pose from its parts.
    #[inline]
    pub const fn new(center: Vec3, rotation: Rotation) -> Self {
        Self { center, rotation }
    }

    /// The pose `fraction / 256` of the way to `next`, bit for bit as a history would give it
    /// after recording both.
    pub fn blend(self, next: Self, fraction: u8) -> Self {
        PackedPose::new(&self).blend(&PackedPose::new(&next), fraction)
    }

    /// A point given relative to the box, such as a muzzle, in the world.
    pub fn transform(self, local: Vec3) -> Vec3 {
        self.center + self.rotation.rotate(local)
    }

    pub(super) fn with_size(self, half_extents: Vec3) -> OrientedBox {
        OrientedBox { center: self.center, rotation: self.rotation, half_extents }
    }
}

/// A rounded pose. Every bit pattern is a valid one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PackedPose {
    pub(super) center: [i32; 3],
    pub(super) rotation: [i16; 4],
}

impl PackedPose {
    #[inline]
    pub(super) fn new(pose: &Pose) -> Self {
        let round = |bits: i64| {
            let kept = bits.clamp(*STORABLE_BITS.start(), *STORABLE_BITS.end());
            ((kept + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS) as i32
        };
        Self { center: pose.center.to_bits().map(round), rotation: pose.rotation.to_compact() }
    }

    /// The center of [`blend`](Self::blend), at a small part of its cost.
    #[inline]
    pub(super) fn blend_center(&self, next: &Self, fraction: u8) -> Vec3 {
        let along = |axis: usize| {
            let blended = mix(self.center[axis].into(), next.center[axis].into(), fraction);
            Fixed::from_bits(blended << (DROPPED_BITS - FRACTION_BITS))
        };
        Vec3::new(along(0), along(1), along(2))
    }

    /// Mixes the quaternions in a straight line. That is the path of a slerp at a fraction of
    /// its cost, and over the turn of one frame very nearly its pace.
    pub(super) fn blend(&self, next: &Self, fraction: u8) -> Pose {
        let (from, to) = (self.rotation.map(i64::from), next.rotation.map(i64::from));
        // A quaternion and its negation are one rotation, and the nearer is the shorter turn.
        let facing: i64 = from.iter().zip(to).map(|(from, to)| from * to).sum();
        let sign = if facing < 0 { -1 } else { 1 };
        let rotation =
            Rotation::from_scaled(array::from_fn(|i| mix(from[i], sign * to[i], fraction)));
        Pose { center: self.blend_center(next, fraction), rotation }
    }
}

/// The exact blend, times 256.
#[inline]
fn mix(from: i64, to: i64, fraction: u8) -> i64 {
    (from << FRACTION_BITS) + (to - from) * i64::from(fraction)
}
