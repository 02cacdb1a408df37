//! Rays, and where they enter solids.

use serde::{Deserialize, Serialize};

use super::{Aabb, Fixed, OrientedBox, Sphere, Vec3, wide};

/// A half-line from an origin.
///
/// Each test gives the distance at which the ray first touches the solid, which is 0 if it
/// starts inside. A ray with no direction hits nothing, and nothing is hit at `Fixed::MAX` or
/// beyond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ray {
    origin: Vec3,
    direction: Vec3,
}

impl Ray {
    /// A ray along `direction`, which may have any length.
    #[inline]
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction: direction.normalize() }
    }

    /// Where the ray starts.
    #[inline]
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// Where it points, with length 1; zero if it was given no direction.
    #[inline]
    pub fn direction(&self) -> Vec3 {
        self.direction
    }

    /// The point at `distance` from the origin.
    #[inline]
    pub fn at(&self, distance: Fixed) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// The distance to an axis-aligned box.
    pub fn hit_aabb(&self, aabb: &Aabb) -> Option<Fixed> {
        if self.direction == Vec3::ZERO {
            return None;
        }
        let axes = [
            (self.origin.x, self.direction.x, aabb.min.x, aabb.max.x),
            (self.origin.y, self.direction.y, aabb.min.y, aabb.max.y),
            (self.origin.z, self.direction.z, aabb.min.z, aabb.max.z),
        ];
        // The ray is in the box while it is between the two faces of every axis at once.
        let (mut enters, mut leaves) = (Fixed::ZERO, Fixed::MAX);
        for (start, rate, low, high) in axes {
            if rate == Fixed::ZERO {
                if start < low || start > high {
                    return None;
                }
                continue;
            }
            let (near, far) = if rate > Fixed::ZERO { (low, high) } else { (high, low) };
            enters = enters.max((near - start) / rate);
            leaves = leaves.min((far - start) / rate);
            if enters > leaves {
                return None;
            }
        }
        (enters < Fixed::MAX).then_some(enters)
    }

    /// The distance to an oriented box.
    pub fn hit_box(&self, solid: &OrientedBox) -> Option<Fixed> {
        let into_box = solid.rotation.inverse();
        let local = Self {
            origin: into_box.rotate(self.offset_from(solid.center)?),
            direction: into_box.rotate(self.direction),
        };
        local.hit_aabb(&Aabb::around(Vec3::ZERO, solid.half_extents))
    }

    /// The distance to a sphere.
    pub fn hit_sphere(&self, sphere: &Sphere) -> Option<Fixed> {
        if self.direction == Vec3::ZERO {
            return None;
        }
        let to_center = -self.offset_from(sphere.center)?;
        if to_center.is_within(sphere.radius) {
            return Some(Fixed::ZERO);
        }
        // Going by the closest point avoids subtracting two large squares, as the quadratic would.
        let along = to_center.dot(self.direction);
        let aside = to_center - self.direction * along;
        if along < Fixed::ZERO || !aside.is_within(sphere.radius) {
            return None;
        }
        let radius_squared = wide::sum_of_squares([sphere.radius.to_bits()]);
        let half_chord = (radius_squared - wide::sum_of_squares(aside.to_bits())).isqrt();
        Some((along - wide::saturate(half_chord as i128)).max(Fixed::ZERO))
    }

    /// The origin relative to `center`, unless they are too far apart for that to be exact.
    #[inline]
    fn offset_from(&self, center: Vec3) -> Option<Vec3> {
        let offset = self.origin - center;
        offset.is_within(Fixed::MAX - Fixed::ONE).then_some(offset)
    }
}
