//! The binary angle.

use std::fmt;
use std::ops::Neg;

use serde::{Deserialize, Serialize};

use super::{Fixed, trig, wide};

/// An angle in 2³² steps to the turn. It wraps, so 359° + 2° is 1°.
///
/// Angles compare by their value from 0° up to 360°. Where a sign matters, as in scaling or in
/// taking the shorter way round, an angle counts as above −180° and at most +180°.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Angle(u32);

impl Angle {
    /// 0°, the direction of +X.
    pub const ZERO: Self = Self(0);
    /// 90°, the direction of +Y.
    pub const QUARTER_TURN: Self = Self(1 << 30);
    /// 180°.
    pub const HALF_TURN: Self = Self(1 << 31);

    /// The angle nearest to a whole number of degrees.
    #[inline]
    pub const fn from_degrees(degrees: i32) -> Self {
        Self::from_fixed_degrees(Fixed::from_int(degrees))
    }

    /// The angle nearest to any number of degrees.
    #[inline]
    pub const fn from_fixed_degrees(degrees: Fixed) -> Self {
        Self(wide::round_off((degrees.to_bits() / 180) as i128, 1) as u32)
    }

    /// An angle in radians.
    #[inline]
    pub const fn from_radians(radians: Fixed) -> Self {
        let turns = radians.to_bits() as i128 * trig::TURNS_PER_RADIAN as i128;
        Self(wide::round_off(turns, trig::FRACTION_BITS) as u32)
    }

    /// The angle `bits / 2³²` of a turn.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// This angle in 2³²nds of a turn.
    #[inline]
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The angle `compact / 65536` of a turn. [`to_u16`](Self::to_u16) gives `compact` back.
    #[inline]
    pub const fn from_u16(compact: u16) -> Self {
        Self((compact as u32) << 16)
    }

    /// The nearest 65,536th of a turn (within 0.003°), to send in an input.
    #[inline]
    pub const fn to_u16(self) -> u16 {
        (self.0.wrapping_add(1 << 15) >> 16) as u16
    }

    /// Degrees, from 0 up to 360.
    #[inline]
    pub const fn to_degrees(self) -> Fixed {
        Fixed::from_bits(self.0 as i64 * 360)
    }

    /// Degrees, above −180 and at most 180.
    #[inline]
    pub const fn to_signed_degrees(self) -> Fixed {
        Fixed::from_bits(self.signed_bits() * 360)
    }

    /// Radians from 0 to 2π, for drawing.
    #[inline]
    pub fn to_radians_f32(self) -> f32 {
        self.to_degrees().to_f32().to_radians()
    }

    /// The sine and the cosine, exact at multiples of 90°.
    #[inline]
    pub fn sin_cos(self) -> (Fixed, Fixed) {
        let (sin, cos) = trig::sin_cos(self.0);
        (Fixed::from_bits(trig::round_to(sin, 32)), Fixed::from_bits(trig::round_to(cos, 32)))
    }

    /// The sine.
    #[inline]
    pub fn sin(self) -> Fixed {
        self.sin_cos().0
    }

    /// The cosine.
    #[inline]
    pub fn cos(self) -> Fixed {
        self.sin_cos().1
    }

    /// The tangent: `Fixed::MAX` at 90° and `Fixed::MIN` at 270°.
    pub fn tan(self) -> Fixed {
        // The scale cancels, so the quotient keeps the series' extra bits.
        let (sin, cos) = trig::sin_cos(self.0);
        Fixed::from_bits(sin) / Fixed::from_bits(cos)
    }

    /// The direction of the point (`x`, `y`); 0° for (0, 0).
    #[inline]
    pub fn atan2(y: Fixed, x: Fixed) -> Self {
        Self(trig::atan2(y.to_bits(), x.to_bits()))
    }

    /// The angle from −90° to 90° with this sine. A value beyond ±1 counts as ±1.
    pub fn asin(sine: Fixed) -> Self {
        let sine = sine.clamp(-Fixed::ONE, Fixed::ONE).to_bits() << (trig::FRACTION_BITS - 32);
        let cosine = ((1 << (2 * trig::FRACTION_BITS)) - wide::sum_of_squares([sine])).isqrt();
        Self(trig::atan2(sine, cosine as i64))
    }

    /// The angle from 0° to 180° with this cosine. A value beyond ±1 counts as ±1.
    pub fn acos(cosine: Fixed) -> Self {
        Self::QUARTER_TURN - Self::asin(cosine)
    }

    /// The size of the shorter turn between two angles, from 0° to 180°.
    #[inline]
    pub fn distance(self, other: Self) -> Self {
        (other - self).min(self - other)
    }

    /// The angle `t` of the way to `to` by the shorter turn; counterclockwise if they tie.
    #[inline]
    pub fn lerp(self, to: Self, t: Fixed) -> Self {
        self + (to - self) * t
    }

    /// Turns toward `target` the shorter way, by at most `max_turn`, and never past it.
    #[inline]
    pub fn turn_toward(self, target: Self, max_turn: Self) -> Self {
        let limit = i64::from(max_turn.0);
        self + Self((target - self).signed_bits().clamp(-limit, limit) as u32)
    }

    #[inline]
    const fn signed_bits(self) -> i64 {
        // Negating twice makes the half turn positive.
        -(self.0.wrapping_neg() as i32 as i64)
    }
}

impl Neg for Angle {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

operator!(Add::add, AddAssign::add_assign, |a: Angle, b: Angle| Angle(a.0.wrapping_add(b.0)));
operator!(Sub::sub, SubAssign::sub_assign, |a: Angle, b: Angle| Angle(a.0.wrapping_sub(b.0)));
operator!(Mul::mul, MulAssign::mul_assign, |a: Angle, b: i32| Angle(a.0.wrapping_mul(b as u32)));
operator!(Mul::mul, MulAssign::mul_assign, |a: Angle, b: Fixed| {
    Angle(wide::round_off(i128::from(a.signed_bits()) * i128::from(b.to_bits()), 32) as u32)
});

impl fmt::Display for Angle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_degrees(), f)?;
        f.write_str("°")
    }
}

impl fmt::Debug for Angle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
