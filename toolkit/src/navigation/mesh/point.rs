//! A mesh's coordinates. They are whole numbers, so which side of a line a point is on is exact.

use std::ops::{Add, Sub};

use framelock::math::{Fixed, Vec2};

use crate::plane;

/// A step is 1/1024 of a unit.
const SHIFT: u32 = 22;

/// A point or a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub(super) x: i64,
    pub(super) y: i64,
}

impl Point {
    /// Positive if `other` points to the left of this vector.
    #[inline]
    pub(super) fn cross(self, other: Self) -> i64 {
        self.x * other.y - self.y * other.x
    }

    #[inline]
    pub(super) fn dot(self, other: Self) -> i64 {
        self.x * other.x + self.y * other.y
    }

    #[inline]
    pub(super) fn length(self) -> i64 {
        plane::root(self.dot(self).into()).to_bits()
    }

    /// This vector times `part / whole`, where the part is from 0 to the whole.
    #[inline]
    pub(super) fn scaled(self, part: i64, whole: i64) -> Self {
        let shift = 31_u32.saturating_sub(whole.leading_zeros());
        let share = ((part >> shift) << 30) / (whole >> shift).max(1);
        let axis = |value: i64| (value * share + (1 << 29)) >> 30;
        Self { x: axis(self.x), y: axis(self.y) }
    }
}

impl Add for Point {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub for Point {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl From<Vec2> for Point {
    #[inline]
    fn from(point: Vec2) -> Self {
        let nearest = |axis: Fixed| ((axis.to_bits() >> (SHIFT - 1)) + 1) >> 1;
        Self { x: nearest(point.x), y: nearest(point.y) }
    }
}

impl From<Point> for Vec2 {
    #[inline]
    fn from(point: Point) -> Self {
        Self::new(Fixed::from_bits(point.x << SHIFT), Fixed::from_bits(point.y << SHIFT))
    }
}
