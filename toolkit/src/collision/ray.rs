//! The ray in the plane.

use framelock::math::{Fixed, Vec2};

use crate::plane::{self, Direction, limit_point, limit_size};

/// A ray in the plane, with a length. One with no direction or no length is only its origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ray2 {
    pub(crate) origin: Vec2,
    pub(crate) direction: Direction,
    pub(crate) length: Fixed,
}

impl Ray2 {
    /// A ray of `length` along `direction`, which may itself have any length.
    #[inline]
    pub fn new(origin: Vec2, direction: Vec2, length: Fixed) -> Self {
        let length = if direction == Vec2::ZERO { Fixed::ZERO } else { limit_size(length) };
        Self { length, ..Self::along(origin, direction) }
    }

    /// The ray that begins at `from` and ends at `to`.
    #[inline]
    pub fn between(from: Vec2, to: Vec2) -> Self {
        Self::along(from, plane::offset(limit_point(from), limit_point(to)))
    }

    /// The ray that `motion` follows from `origin`. However long that is, it keeps its direction.
    #[inline]
    pub(crate) fn along(origin: Vec2, motion: Vec2) -> Self {
        /// No two points of the world are further apart on an axis.
        const LONGEST: Fixed = Fixed::from_int(8_000_000);
        let is_short = motion.x.abs().max(motion.y.abs()) <= LONGEST;
        let motion = if is_short { motion } else { motion.normalize() * LONGEST };
        let (direction, length) = Direction::and_length(motion);
        Self { origin: limit_point(origin), direction, length }
    }

    /// The point at `distance` from the origin, which is kept between 0 and the ray's length.
    #[inline]
    pub fn at(&self, distance: Fixed) -> Vec2 {
        plane::shifted(
            self.origin,
            self.direction.times(distance.max(Fixed::ZERO).min(self.length)),
        )
    }

    /// How far it reaches.
    #[inline]
    pub fn length(&self) -> Fixed {
        self.length
    }

    /// Where it ends.
    #[inline]
    pub fn end(&self) -> Vec2 {
        self.at(self.length)
    }
}
