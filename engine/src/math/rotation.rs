//! Rotations in space.

use std::{array, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Angle, Fixed, Vec3, trig, wide};

const FRACTION_BITS: u32 = 30;
/// 1 as a product of two components.
const ONE_SQUARED: i64 = 1 << (2 * FRACTION_BITS);
/// How far the squared length may be from 1. Rounding the components uses about half of this.
const MAX_DRIFT: u128 = 4 << FRACTION_BITS;

/// A rotation in space: a unit quaternion with 30 fractional bits.
///
/// `a * b` applies `b` first and then `a`. The length stays 1 however many are multiplied.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Rotation(
    /// W, X, Y, Z. The first that is not zero is positive, so that a rotation has one form.
    [i32; 4],
);

impl Rotation {
    /// No rotation.
    pub const IDENTITY: Self = Self([1 << FRACTION_BITS, 0, 0, 0]);

    /// A turn about the vertical axis, which takes +X to the direction `yaw`.
    #[inline]
    pub fn from_yaw(yaw: Angle) -> Self {
        let (sin, cos) = half_sin_cos(yaw);
        let [w, z] = [trig::round_to(cos, FRACTION_BITS), trig::round_to(sin, FRACTION_BITS)];
        // The sine of half a yaw is never negative, so the cosine alone decides the form.
        Self([w.abs() as i32, 0, 0, if w < 0 { -z } else { z } as i32])
    }

    /// Takes +X to the direction `yaw`, raised by `pitch` above the ground plane, with no roll.
    pub fn from_yaw_pitch(yaw: Angle, pitch: Angle) -> Self {
        Self::from_yaw(yaw) * Self::from_axis_angle(-Vec3::Y, pitch)
    }

    /// A right-handed turn about an axis of any length; no rotation for the zero axis.
    pub fn from_axis_angle(axis: Vec3, angle: Angle) -> Self {
        let Some(axis) = wide::unit(axis.to_bits(), trig::FRACTION_BITS) else {
            return Self::IDENTITY;
        };
        let (sin, cos) = half_sin_cos(angle);
        let [x, y, z] = axis.map(|c| (i128::from(c) * i128::from(sin)) >> trig::FRACTION_BITS);
        Self::from_scaled([cos, x as i64, y as i64, z as i64])
    }

    /// The rotation that undoes this one.
    #[inline]
    pub fn inverse(self) -> Self {
        let [w, x, y, z] = self.components();
        Self::from_unit([w, -x, -y, -z])
    }

    /// `vector`, rotated.
    #[inline]
    pub fn rotate(self, vector: Vec3) -> Vec3 {
        let [w, x, y, z] = self.components();
        let matrix = [
            [ONE_SQUARED - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), ONE_SQUARED - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), ONE_SQUARED - 2 * (x * x + y * y)],
        ];
        let vector = vector.to_bits();
        let [x, y, z] = matrix.map(|row| {
            let sum = row.into_iter().zip(vector).map(|(m, v)| i128::from(m) * i128::from(v)).sum();
            wide::saturate(wide::round_off(sum, 2 * FRACTION_BITS))
        });
        Vec3::new(x, y, z)
    }

    /// Where +X points after this rotation, seen from above.
    pub fn yaw(self) -> Angle {
        self.rotate(Vec3::X).xy().angle()
    }

    /// The rotation `t` of the way to `to`, by the shortest turn and at an even rate.
    ///
    /// `t` is kept within 0 and 1, where the result is exactly `self` and `to`.
    pub fn slerp(self, to: Self, t: Fixed) -> Self {
        if t <= Fixed::ZERO || self == to {
            return self;
        }
        if t >= Fixed::ONE {
            return to;
        }
        let (a, b) = (self.components(), to.components());
        // `b` and its negation are one rotation, and the nearer is the shorter turn.
        let facing: i64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
        let b = if facing < 0 { b.map(|c| -c) } else { b };

        let arc = arc_between(a, b);
        if arc == Angle::ZERO {
            return self;
        }
        let done = arc * t;
        let weight = |arc: Angle| i128::from(trig::sin_cos(arc.to_bits()).0);
        let (weight_a, weight_b) = (weight(arc - done), weight(done));
        Self::from_scaled(array::from_fn(|i| {
            ((i128::from(a[i]) * weight_a + i128::from(b[i]) * weight_b) >> FRACTION_BITS) as i64
        }))
    }

    /// The quaternion as `[x, y, z, w]`, for drawing.
    pub fn to_f32(self) -> [f32; 4] {
        let [w, x, y, z] = self.to_fixed();
        [x, y, z, w].map(Fixed::to_f32)
    }

    /// W, X, Y and Z with 14 fractional bits, for storage.
    #[inline]
    pub(crate) fn to_compact(self) -> [i16; 4] {
        self.0.map(|c| ((c + (1 << 15)) >> 16) as i16)
    }

    /// The rotation whose W, X, Y and Z are in these proportions; none if all are zero.
    pub(crate) fn from_scaled(components: [i64; 4]) -> Self {
        wide::unit(components, FRACTION_BITS).map_or(Self::IDENTITY, Self::from_unit)
    }

    #[inline]
    fn from_unit(components: [i64; 4]) -> Self {
        let sign = components.into_iter().find(|&c| c != 0).map_or(1, i64::signum);
        Self(components.map(|c| (c * sign) as i32))
    }

    #[inline]
    fn components(self) -> [i64; 4] {
        self.0.map(i64::from)
    }

    fn to_fixed(self) -> [Fixed; 4] {
        self.components().map(|c| Fixed::from_bits(c << (32 - FRACTION_BITS)))
    }
}

#[inline]
fn half_sin_cos(angle: Angle) -> (i64, i64) {
    trig::sin_cos(angle.to_bits() / 2)
}

#[inline]
fn has_unit_length(components: [i64; 4]) -> bool {
    wide::sum_of_squares(components).abs_diff(ONE_SQUARED as u128) <= MAX_DRIFT
}

/// The angle between two unit quaternions. The arccosine of their dot product would lose half
/// the digits of a small one.
fn arc_between(a: [i64; 4], b: [i64; 4]) -> Angle {
    let length = |v: [i64; 4]| wide::sum_of_squares(v.map(|c| c << 8)).isqrt() as i64;
    let apart = length(array::from_fn(|i| a[i] - b[i]));
    let together = length(array::from_fn(|i| a[i] + b[i]));
    Angle::from_bits(trig::atan2(apart, together)) * 2
}

operator!(Mul::mul, MulAssign::mul_assign, |a: Rotation, b: Rotation| {
    let ([aw, ax, ay, az], [bw, bx, by, bz]) = (a.components(), b.components());
    let exact = [
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    ];
    let near = exact.map(|c| wide::round_off(c.into(), FRACTION_BITS) as i64);
    if has_unit_length(near) { Rotation::from_unit(near) } else { Rotation::from_scaled(exact) }
});

impl Default for Rotation {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl fmt::Debug for Rotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [w, x, y, z] = self.to_fixed();
        write!(f, "Rotation {{ w: {w}, x: {x}, y: {y}, z: {z} }}")
    }
}

impl<'de> Deserialize<'de> for Rotation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "Rotation")]
        struct Unchecked([i32; 4]);

        // The arithmetic above has room for unit quaternions only.
        let components = Unchecked::deserialize(deserializer)?.0.map(i64::from);
        if has_unit_length(components) {
            Ok(Self::from_unit(components))
        } else {
            Err(de::Error::custom("a rotation's quaternion does not have length 1"))
        }
    }
}
