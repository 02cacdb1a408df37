//! Vectors in the plane and in space.

use std::ops::Neg;

use serde::{Deserialize, Serialize};

use super::{Angle, Fixed, wide};

/// A point or a direction on the ground plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vec2 {
    /// Along the direction 0°.
    pub x: Fixed,
    /// Along the direction 90°.
    pub y: Fixed,
}

/// A point or a direction in space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vec3 {
    /// Along the direction 0°.
    pub x: Fixed,
    /// Along the direction 90°.
    pub y: Fixed,
    /// Up.
    pub z: Fixed,
}

/// Everything that reads the same in two dimensions and in three.
macro_rules! vector {
    ($Vector:ident, $dimensions:literal, $($axis:ident),+) => {
        impl $Vector {
            /// The origin.
            pub const ZERO: Self = Self { $($axis: Fixed::ZERO),+ };

            /// A vector from its components.
            #[inline]
            pub const fn new($($axis: Fixed),+) -> Self {
                Self { $($axis),+ }
            }

            /// A vector with whole components.
            #[inline]
            pub const fn from_ints($($axis: i32),+) -> Self {
                Self { $($axis: Fixed::from_int($axis)),+ }
            }

            /// The components as floats, for drawing.
            #[inline]
            pub fn to_f32(self) -> [f32; $dimensions] {
                [$(self.$axis.to_f32()),+]
            }

            /// The dot product, rounded once.
            #[inline]
            pub fn dot(self, other: Self) -> Fixed {
                wide::narrow(0_i128 $(.saturating_add(wide::product(self.$axis, other.$axis)))+)
            }

            /// The squared length. It saturates for a length above 46,340.
            #[inline]
            pub fn length_squared(self) -> Fixed {
                self.dot(self)
            }

            /// The length, rounded down. It saturates only if the length itself does not fit.
            #[inline]
            pub fn length(self) -> Fixed {
                wide::saturate(wide::sum_of_squares(self.to_bits()).isqrt() as i128)
            }

            /// The distance to another point.
            #[inline]
            pub fn distance(self, other: Self) -> Fixed {
                (other - self).length()
            }

            /// The same direction with length 1; zero for the zero vector.
            #[inline]
            pub fn normalize(self) -> Self {
                wide::unit(self.to_bits(), 32)
                    .map_or(Self::ZERO, |[$($axis),+]| Self::new($(Fixed::from_bits($axis)),+))
            }

            /// This vector, shortened to `max` if it is longer. A negative `max` counts as 0.
            #[inline]
            pub fn clamp_length(self, max: Fixed) -> Self {
                let max = max.max(Fixed::ZERO);
                if self.is_within(max) { self } else { self.normalize() * max }
            }

            /// Whether the length is at most `radius`: exact at any size, with no square root.
            #[inline]
            pub fn is_within(self, radius: Fixed) -> bool {
                radius >= Fixed::ZERO
                    && wide::sum_of_squares(self.to_bits()) <= wide::product(radius, radius) as u128
            }

            /// The point `t` of the way to `to`, as [`Fixed::lerp`] on each axis.
            #[inline]
            pub fn lerp(self, to: Self, t: Fixed) -> Self {
                Self { $($axis: self.$axis.lerp(to.$axis, t)),+ }
            }

            /// The nearest point of the box from `low` to `high`, as [`Fixed::clamp`] on each axis.
            #[inline]
            pub fn clamp(self, low: Self, high: Self) -> Self {
                Self { $($axis: self.$axis.clamp(low.$axis, high.$axis)),+ }
            }

            #[inline]
            pub(crate) fn to_bits(self) -> [i64; $dimensions] {
                [$(self.$axis.to_bits()),+]
            }
        }

        impl Neg for $Vector {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self { $($axis: -self.$axis),+ }
            }
        }

        operator!(Add::add, AddAssign::add_assign, |a: $Vector, b: $Vector| {
            $Vector { $($axis: a.$axis + b.$axis),+ }
        });
        operator!(Sub::sub, SubAssign::sub_assign, |a: $Vector, b: $Vector| {
            $Vector { $($axis: a.$axis - b.$axis),+ }
        });
        operator!(Mul::mul, MulAssign::mul_assign, |a: $Vector, b: Fixed| {
            $Vector { $($axis: a.$axis * b),+ }
        });
        operator!(Mul::mul, MulAssign::mul_assign, |a: $Vector, b: i32| {
            $Vector { $($axis: a.$axis * b),+ }
        });
        operator!(Div::div, DivAssign::div_assign, |a: $Vector, b: Fixed| {
            $Vector { $($axis: a.$axis / b),+ }
        });
        operator!(Div::div, DivAssign::div_assign, |a: $Vector, b: i32| {
            $Vector { $($axis: a.$axis / b),+ }
        });
    };
}

vector!(Vec2, 2, x, y);
vector!(Vec3, 3, x, y, z);

impl Vec2 {
    /// Length 1, at 0°.
    pub const X: Self = Self::from_ints(1, 0);
    /// Length 1, at 90°.
    pub const Y: Self = Self::from_ints(0, 1);

    /// The vector of length 1 that points at `angle`.
    #[inline]
    pub fn from_angle(angle: Angle) -> Self {
        let (y, x) = angle.sin_cos();
        Self { x, y }
    }

    /// Where this vector points; 0° for the zero vector.
    #[inline]
    pub fn angle(self) -> Angle {
        Angle::atan2(self.y, self.x)
    }

    /// This vector turned counterclockwise.
    #[inline]
    pub fn rotate(self, angle: Angle) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::new(self.dot(Self::new(cos, -sin)), self.dot(Self::new(sin, cos)))
    }

    /// The Z of the cross product: positive if `other` points to the left of this vector.
    #[inline]
    pub fn cross(self, other: Self) -> Fixed {
        wide::narrow(wide::product(self.x, other.y) - wide::product(self.y, other.x))
    }

    /// This point at height `z`.
    #[inline]
    pub const fn with_z(self, z: Fixed) -> Vec3 {
        Vec3::new(self.x, self.y, z)
    }
}

impl Vec3 {
    /// Length 1, forward for something that is not rotated.
    pub const X: Self = Self::from_ints(1, 0, 0);
    /// Length 1, to the left for something that is not rotated.
    pub const Y: Self = Self::from_ints(0, 1, 0);
    /// Length 1, up.
    pub const Z: Self = Self::from_ints(0, 0, 1);

    /// The cross product, each component rounded once.
    #[inline]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: Vec2::new(self.y, self.z).cross(Vec2::new(other.y, other.z)),
            y: Vec2::new(self.z, self.x).cross(Vec2::new(other.z, other.x)),
            z: self.xy().cross(other.xy()),
        }
    }

    /// This point seen from above.
    #[inline]
    pub const fn xy(self) -> Vec2 {
        Vec2::new(self.x, self.y)
    }
}
