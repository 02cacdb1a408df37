//! Arithmetic in the plane that stays precise across the whole world.

use std::ops::Neg;

use framelock::math::{Fixed, Vec2};

/// The largest coordinate or size that the toolkit works with. One that is beyond it counts as the
/// limit, and a negative size counts as 0.
pub const LIMIT: Fixed = Fixed::from_int(1_000_000);

#[inline]
pub(crate) fn limit_coordinate(coordinate: Fixed) -> Fixed {
    coordinate.clamp(-LIMIT, LIMIT)
}

#[inline]
pub(crate) fn limit_point(point: Vec2) -> Vec2 {
    Vec2::new(limit_coordinate(point.x), limit_coordinate(point.y))
}

#[inline]
pub(crate) fn limit_size(size: Fixed) -> Fixed {
    size.clamp(Fixed::ZERO, LIMIT)
}

/// `to - from`, for points that are too near to need saturation.
#[inline]
pub(crate) fn offset(from: Vec2, to: Vec2) -> Vec2 {
    let axis = |from: Fixed, to: Fixed| Fixed::from_bits(to.to_bits().wrapping_sub(from.to_bits()));
    Vec2::new(axis(from.x, to.x), axis(from.y, to.y))
}

/// `point + by`, likewise.
#[inline]
pub(crate) fn shifted(point: Vec2, by: Vec2) -> Vec2 {
    let axis = |a: Fixed, b: Fixed| Fixed::from_bits(a.to_bits().wrapping_add(b.to_bits()));
    Vec2::new(axis(point.x, by.x), axis(point.y, by.y))
}

/// The exact product, with 64 fractional bits.
#[inline]
pub(crate) fn product(a: Fixed, b: Fixed) -> i128 {
    i128::from(a.to_bits()) * i128::from(b.to_bits())
}

/// The exact dot product.
#[inline]
pub(crate) fn dot(a: Vec2, b: Vec2) -> i128 {
    product(a.x, b.x).wrapping_add(product(a.y, b.y))
}

/// The exact cross product: positive if `b` points to the left of `a`.
#[inline]
pub(crate) fn cross(a: Vec2, b: Vec2) -> i128 {
    product(a.x, b.y).wrapping_sub(product(a.y, b.x))
}

/// The square root of such a product; 0 for a negative one.
#[inline]
pub(crate) fn root(square: i128) -> Fixed {
    Root::of(square).map_or(Fixed::ZERO, |root| root.value())
}

/// The length of a vector, to the nearest step and in a fraction of `Vec2::length`'s time.
#[inline]
pub(crate) fn length(vector: Vec2) -> Fixed {
    root(dot(vector, vector))
}

/// A square root by Newton's method on its reciprocal, which needs no division.
#[derive(Clone, Copy)]
struct Root {
    /// The square, scaled by a power of 4 to between 1/4 and 1, with 64 fractional bits.
    scaled: u64,
    /// That power.
    power: u32,
    /// One over the root of `scaled`, with 62 fractional bits.
    reciprocal: u64,
}

impl Root {
    /// Reciprocal roots with 30 fractional bits, at each 256th from 1/4 to 1.
    const TABLE: [u32; 257] = {
        let (mut table, mut index) = ([0; 257], 64);
        while index <= 256 {
            table[index] = ((1 << 68) / index as u128).isqrt() as u32;
            index += 1;
        }
        table
    };

    #[inline]
    fn of(square: i128) -> Option<Self> {
        if square <= 0 {
            return None;
        }
        let power = square.leading_zeros() / 2;
        let scaled = ((square as u128) << (2 * power) >> 64) as u64;
        let high = |a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> 64) as u64;
        let [before, after] =
            [0, 1].map(|next| u64::from(Self::TABLE[(scaled >> 56) as usize + next]));
        let mut reciprocal = (before << 32) - (before - after) * (scaled << 8 >> 32);
        // That has 15 good bits, and each round doubles them.
        for _ in 0..2 {
            let nearly_one = high(high(scaled, reciprocal), reciprocal);
            reciprocal = high(reciprocal, (3 << 60) - nearly_one) << 3;
        }
        Some(Self { scaled, power, reciprocal })
    }

    /// The root of `scaled`, with 63 fractional bits.
    #[inline]
    fn of_scaled(self) -> u64 {
        (((u128::from(self.scaled) * u128::from(self.reciprocal)) >> 64) as u64) << 1
    }

    #[inline]
    fn value(self) -> Fixed {
        // Keep one bit more than the result has, to round with.
        let doubled = self.of_scaled() >> self.power.saturating_sub(2);
        Fixed::from_bits((doubled.div_ceil(2)) as i64)
    }

    /// `component` over the root, with 62 fractional bits.
    #[inline]
    fn divide(self, component: Fixed) -> i64 {
        let scaled = component.to_bits() << self.power.saturating_sub(1);
        ((i128::from(scaled) * i128::from(self.reciprocal)) >> 63) as i64
    }
}

/// A unit vector with 62 fractional bits. A `Vec2` would be off by 0.001 at the world's far end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Direction {
    x: i64,
    y: i64,
}

impl Direction {
    pub(crate) const X: Self = Self { x: 1 << 62, y: 0 };

    /// A vector's direction and length. The zero vector points along +X.
    #[inline]
    pub(crate) fn and_length(vector: Vec2) -> (Self, Fixed) {
        match Root::of(dot(vector, vector)) {
            Some(root) => {
                (Self { x: root.divide(vector.x), y: root.divide(vector.y) }, root.value())
            }
            None => (Self::X, Fixed::ZERO),
        }
    }

    #[inline]
    pub(crate) fn of(vector: Vec2) -> Self {
        Self::and_length(vector).0
    }

    /// The direction and the X of the vector that has this `length` and this `y`, on the side of +X.
    #[inline(always)]
    pub(crate) fn and_x(length: Fixed, y: Fixed) -> (Self, Fixed) {
        let Some(root) = Root::of(product(length, length) - product(y, y)) else {
            let along_y = Self { x: 0, y: y.to_bits().signum() << 62 };
            return (if y == Fixed::ZERO { Self::X } else { along_y }, Fixed::ZERO);
        };
        // The division does not wait for the root, as normalizing the vector would.
        let shift = length.to_bits().leading_zeros();
        let reciprocal = ((1 << 125) / u128::from((length.to_bits() as u64) << shift)) as i64;
        let over_length =
            |scaled: i64| ((i128::from(scaled) * i128::from(reciprocal)) >> 61) as i64;
        let direction = Self {
            x: over_length((root.of_scaled() >> 1 >> (root.power - shift)) as i64),
            y: over_length((y.to_bits() << (shift - 1)) >> 1),
        };
        (direction, root.value())
    }

    /// A quarter turn counterclockwise.
    #[inline]
    pub(crate) fn left(self) -> Self {
        Self { x: -self.y, y: self.x }
    }

    /// This direction, turned as far as `by` is from +X.
    #[inline]
    pub(crate) fn turned(self, by: Self) -> Self {
        let mirrored = Self { x: self.x, y: -self.y }.bits();
        Self {
            x: (dot(mirrored, by.bits()) >> 62) as i64,
            y: (cross(mirrored, by.bits()) >> 62) as i64,
        }
    }

    /// The components with 16 fractional bits, for work that need not be precise.
    #[inline]
    pub(crate) fn coarse(self) -> [i32; 2] {
        [self.x, self.y].map(|axis| ((axis + (1 << 45)) >> 46) as i32)
    }

    /// How far `vector` reaches in this direction.
    #[inline]
    pub(crate) fn along(self, vector: Vec2) -> Fixed {
        Self::round(dot(self.bits(), vector))
    }

    /// How far `vector` reaches to the left of this direction.
    #[inline]
    pub(crate) fn across(self, vector: Vec2) -> Fixed {
        Self::round(self.across_exactly(vector))
    }

    /// The same before it is [rounded](Self::round).
    #[inline]
    pub(crate) fn across_exactly(self, vector: Vec2) -> i128 {
        cross(self.bits(), vector)
    }

    /// The vector of this direction and `length`.
    #[inline]
    pub(crate) fn times(self, length: Fixed) -> Vec2 {
        let Vec2 { x, y } = self.bits();
        Vec2::new(Self::round(product(x, length)), Self::round(product(y, length)))
    }

    #[inline]
    pub(crate) fn to_vec2(self) -> Vec2 {
        let axis = |bits: i64| Fixed::from_bits((bits + (1 << 29)) >> 30);
        Vec2::new(axis(self.x), axis(self.y))
    }

    #[inline]
    fn bits(self) -> Vec2 {
        Vec2::new(Fixed::from_bits(self.x), Fixed::from_bits(self.y))
    }

    /// A product of a direction and a length, as a length.
    #[inline]
    pub(crate) fn round(product: i128) -> Fixed {
        Fixed::from_bits(((product + (1 << 61)) >> 62) as i64)
    }
}

impl Neg for Direction {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { x: -self.x, y: -self.y }
    }
}

/// A box whose edges follow the axes. It includes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub(crate) min: Vec2,
    pub(crate) max: Vec2,
}

impl Bounds {
    #[inline]
    pub(crate) fn at(point: Vec2) -> Self {
        Self { min: point, max: point }
    }

    /// The smallest that holds `first` and all of the `others`.
    #[inline]
    pub(crate) fn of(first: Vec2, others: impl IntoIterator<Item = Vec2>) -> Self {
        others.into_iter().fold(Self::at(first), |Self { min, max }, point| Self {
            min: Vec2::new(min.x.min(point.x), min.y.min(point.y)),
            max: Vec2::new(max.x.max(point.x), max.y.max(point.y)),
        })
    }

    #[inline]
    pub(crate) fn grown(self, by: Fixed) -> Self {
        let by = Vec2::new(by, by);
        Self { min: offset(by, self.min), max: shifted(self.max, by) }
    }

    #[inline]
    pub(crate) fn moved(self, by: Vec2) -> Self {
        Self { min: shifted(self.min, by), max: shifted(self.max, by) }
    }

    #[inline]
    pub(crate) fn overlaps(self, other: Self) -> bool {
        (self.min.x <= other.max.x)
            & (other.min.x <= self.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.y <= self.max.y)
    }

    /// Whether the segment from the origin to `end` has a point in the box.
    #[inline]
    pub(crate) fn is_crossed_by(self, end: Vec2) -> bool {
        let [middle, size] = [shifted(self.min, self.max), offset(self.min, self.max)];
        let across = product(end.x.abs(), size.y) + product(end.y.abs(), size.x);
        Self::of(Vec2::ZERO, [end]).overlaps(self) && cross(end, middle).abs() <= across
    }

    #[inline]
    pub(crate) fn center(self) -> Vec2 {
        (self.min + self.max) / 2
    }

    /// The vector from the nearest point of the box to `point`.
    #[inline]
    pub(crate) fn offset_to(self, point: Vec2) -> Vec2 {
        offset(point.clamp(self.min, self.max), point)
    }
}

#[cfg(test)]
mod tests {
    use framelock::Rng;

    use super::*;

    #[test]
    fn lengths_are_within_a_step_and_directions_lead_back_to_their_vectors() {
        let mut rng = Rng::new(1, 1);
        for _ in 0..200_000 {
            let shift = rng.below(56);
            let mut axis = || Fixed::from_bits(rng.fixed(-LIMIT * 8..LIMIT * 8).to_bits() >> shift);
            let vector = Vec2::new(axis(), axis());
            let (direction, length) = Direction::and_length(vector);
            assert!((length - vector.length()).abs() <= Fixed::EPSILON, "{vector:?}");
            assert!((direction.times(length) - vector).is_within(Fixed::EPSILON * 2), "{vector:?}");
            let (direction, x) = Direction::and_x(length, vector.y);
            let made = Vec2::new(x, vector.y);
            assert!((direction.times(length) - made).is_within(Fixed::EPSILON * 2), "{vector:?}");
            assert!((direction.to_vec2().length() - Fixed::ONE).abs() <= Fixed::EPSILON * 2);
        }
        assert_eq!(length(Vec2::from_ints(300_000, -400_000)), Fixed::from_int(500_000));
        assert_eq!(Direction::of(Vec2::from_ints(0, -7)).to_vec2(), -Vec2::Y);
    }
}
