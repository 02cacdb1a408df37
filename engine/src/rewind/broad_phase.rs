//! The broad phase: a quick test that rules out most boxes before the exact ray test.
//!
//! It compares a box's bounding sphere with the ray in coarse numbers, whose products fit in
//! 64 bits. It may pass a box that is then missed, but never rejects one that would be hit.

use crate::math::{Fixed, Ray, Vec3};

/// Lengths keep 8 fractional bits, and so need at most 41 bits.
const LENGTH_SHIFT: u32 = 24;
const DIRECTION_BITS: u32 = 20;

/// A ray in coarse numbers.
pub(super) struct BroadPhase {
    origin: [i64; 3],
    direction: [i64; 3],
}

impl BroadPhase {
    pub(super) fn new(ray: &Ray) -> Self {
        // A deserialized ray may have any direction, and the products must still fit.
        let unit = |bits: i64| bits.clamp(-1 << 32, 1 << 32) >> (32 - DIRECTION_BITS);
        Self {
            origin: ray.origin().to_bits().map(|bits| bits >> LENGTH_SHIFT),
            direction: ray.direction().to_bits().map(unit),
        }
    }

    /// False only if the ray cannot touch the sphere within `reach`.
    #[inline]
    pub(super) fn may_touch(&self, center: Vec3, radius: Fixed, reach: Fixed) -> bool {
        let coarse = |length: Fixed| length.to_bits() >> LENGTH_SHIFT;
        let [dx, dy, dz] = self.direction;
        let x = coarse(center.x) - self.origin[0];
        let y = coarse(center.y) - self.origin[1];
        let z = coarse(center.z) - self.origin[2];

        // Covers the bits dropped from each length, and the direction's error over the distance.
        let rounding = (4 << DIRECTION_BITS) + 2 * (x.abs() + y.abs() + z.abs() + coarse(radius));
        let margin = (coarse(radius) << DIRECTION_BITS) + rounding;

        // No component of the cross product exceeds the center's distance from the ray's line.
        (x * dy - y * dx).abs() <= margin
            && (y * dz - z * dy).abs() <= margin
            && (z * dx - x * dz).abs() <= margin
            && (-margin..=(coarse(reach) << DIRECTION_BITS) + margin)
                .contains(&(x * dx + y * dy + z * dz))
    }
}
