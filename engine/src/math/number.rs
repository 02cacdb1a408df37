//! The fixed-point number.
//!
//! The arithmetic is ours, since replays depend on each bit of it. `fixed` only converts to floats
//! and to and from text.

use std::fmt;
use std::ops::Neg;

use fixed::types::I32F32;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::wide;

/// A number from −2³¹ to just under 2³¹, in steps of 2⁻³².
///
/// The rules are the same in every build, and no operation panics:
///
/// - A result that does not fit **saturates** to [`MIN`](Self::MIN) or [`MAX`](Self::MAX).
/// - **Dividing by zero** saturates by the sign of the dividend, and 0 / 0 is 0.
/// - Products and quotients round **toward zero**, so mirrored play gives mirrored results.
///
/// Binary formats store its bits. Text formats store a decimal string that reads back exactly.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fixed(i64);

impl Fixed {
    /// 0.
    pub const ZERO: Self = Self::from_int(0);
    /// 0.5.
    pub const HALF: Self = Self::from_ratio(1, 2);
    /// 1.
    pub const ONE: Self = Self::from_int(1);
    /// The step between neighbouring values, 2⁻³².
    pub const EPSILON: Self = Self::from_bits(1);
    /// The smallest value, −2³¹.
    pub const MIN: Self = Self(i64::MIN);
    /// The largest value, 2³¹ − 2⁻³².
    pub const MAX: Self = Self(i64::MAX);

    /// A whole number, exactly.
    #[inline]
    pub const fn from_int(value: i32) -> Self {
        Self::from_bits((value as i64) << 32)
    }

    /// `numerator / denominator`, by the rules of division.
    #[inline]
    pub const fn from_ratio(numerator: i32, denominator: i32) -> Self {
        Self::from_int(numerator).divided_by_int(denominator)
    }

    /// The number `bits / 2³²`.
    #[inline]
    pub const fn from_bits(bits: i64) -> Self {
        Self(bits)
    }

    /// This number times 2³².
    #[inline]
    pub const fn to_bits(self) -> i64 {
        self.0
    }

    /// The [`floor`](Self::floor) as an integer.
    #[inline]
    pub const fn to_int(self) -> i32 {
        (self.to_bits() >> 32) as i32
    }

    /// The nearest `f32`, for drawing.
    #[inline]
    pub fn to_f32(self) -> f32 {
        I32F32::from_bits(self.0).to_num()
    }

    /// The nearest `f64`, for drawing.
    #[inline]
    pub fn to_f64(self) -> f64 {
        I32F32::from_bits(self.0).to_num()
    }

    /// The largest whole number that is not above this one.
    #[inline]
    pub const fn floor(self) -> Self {
        Self::from_int(self.to_int())
    }

    /// The smallest whole number that is not below this one, or `MAX` if that does not fit.
    #[inline]
    pub const fn ceil(self) -> Self {
        wide::saturate((self.0 as i128 + (1 << 32) - 1) >> 32 << 32)
    }

    /// The nearest whole number, halves away from zero, or `MAX` if that does not fit.
    #[inline]
    pub const fn round(self) -> Self {
        wide::saturate(wide::round_off(self.0 as i128, 32) << 32)
    }

    /// The magnitude; `MAX` for `MIN`.
    #[inline]
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// −1, 0 or 1, by the sign.
    #[inline]
    pub const fn signum(self) -> Self {
        Self::from_int(self.to_bits().signum() as i32)
    }

    /// This number kept within `low..=high`; `high` if the bounds are crossed.
    // Shadows `Ord::clamp`, which panics on crossed bounds.
    #[inline]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    /// The square root, rounded down; 0 for a negative number.
    #[inline]
    pub const fn sqrt(self) -> Self {
        if self.to_bits() < 0 {
            return Self::ZERO;
        }
        Self::from_bits(((self.to_bits() as u128) << 32).isqrt() as i64)
    }

    /// The point `t` of the way to `to`: exactly `self` at 0 and `to` at 1, and beyond outside.
    #[inline]
    pub const fn lerp(self, to: Self, t: Self) -> Self {
        let from = self.to_bits() as i128;
        wide::saturate(from + (to.to_bits() as i128 - from) * t.to_bits() as i128 / (1 << 32))
    }

    #[inline]
    const fn divided_by_int(self, divisor: i32) -> Self {
        match divisor {
            0 => self.divided_by_zero(),
            _ => Self::from_bits(self.to_bits().saturating_div(divisor as i64)),
        }
    }

    const fn divided_by_zero(self) -> Self {
        match self.to_bits() {
            ..0 => Self::MIN,
            0 => Self::ZERO,
            1.. => Self::MAX,
        }
    }
}

impl From<i32> for Fixed {
    #[inline]
    fn from(value: i32) -> Self {
        Self::from_int(value)
    }
}

impl Neg for Fixed {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

operator!(Add::add, AddAssign::add_assign, |a: Fixed, b: Fixed| Fixed(a.0.saturating_add(b.0)));
operator!(Sub::sub, SubAssign::sub_assign, |a: Fixed, b: Fixed| Fixed(a.0.saturating_sub(b.0)));
operator!(Mul::mul, MulAssign::mul_assign, |a: Fixed, b: Fixed| wide::narrow(wide::product(a, b)));
operator!(Mul::mul, MulAssign::mul_assign, |a: Fixed, b: i32| Fixed(a.0.saturating_mul(b.into())));
operator!(Div::div, DivAssign::div_assign, |a: Fixed, b: Fixed| {
    match b.0 {
        0 => a.divided_by_zero(),
        divisor => wide::saturate((i128::from(a.0) << 32) / i128::from(divisor)),
    }
});
operator!(Div::div, DivAssign::div_assign, |a: Fixed, b: i32| a.divided_by_int(b));

impl fmt::Display for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&I32F32::from_bits(self.0), f)
    }
}

impl fmt::Debug for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Fixed {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_i64(self.to_bits())
        }
    }
}

impl<'de> Deserialize<'de> for Fixed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_string(Decimal)
        } else {
            i64::deserialize(deserializer).map(Self::from_bits)
        }
    }
}

/// Its `Value` tells a reader of data files that this string is a number.
struct Decimal;

impl de::Visitor<'_> for Decimal {
    type Value = Fixed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a decimal number as a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Fixed, E> {
        text.parse().map(|number: I32F32| Fixed(number.to_bits())).map_err(E::custom)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Fixed, E> {
        self.visit_str(str::from_utf8(bytes).map_err(E::custom)?)
    }
}
