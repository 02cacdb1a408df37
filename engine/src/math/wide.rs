//! 128-bit intermediates, so that a formula rounds and saturates once, at its end.

use super::Fixed;

/// The exact product, with 64 fractional bits.
#[inline]
pub(super) const fn product(a: Fixed, b: Fixed) -> i128 {
    a.to_bits() as i128 * b.to_bits() as i128
}

/// Brings a product or a sum of products back to a `Fixed`, toward zero.
#[inline]
pub(super) const fn narrow(product: i128) -> Fixed {
    saturate(product / (1 << 32))
}

/// The `Fixed` with these bits, or the nearer end of the range.
#[inline]
pub(super) const fn saturate(bits: i128) -> Fixed {
    if bits as i64 as i128 == bits {
        Fixed::from_bits(bits as i64)
    } else if bits < 0 {
        Fixed::MIN
    } else {
        Fixed::MAX
    }
}

/// Drops `bits` low bits, rounding to the nearest and halves away from zero.
#[inline]
pub(super) const fn round_off(value: i128, bits: u32) -> i128 {
    (value + (1 << (bits - 1)) - (value < 0) as i128) >> bits
}

/// The exact squared length. Any three components fit, and four that are below 2⁶³.
#[inline]
pub(super) fn sum_of_squares<const N: usize>(components: [i64; N]) -> u128 {
    components.iter().map(|&c| (i128::from(c) * i128::from(c)) as u128).sum()
}

/// Scales `components` to length 1 with `fraction_bits` fractional bits; `None` if all are zero.
#[inline]
pub(super) fn unit<const N: usize>(components: [i64; N], fraction_bits: u32) -> Option<[i64; N]> {
    let magnitudes = components.iter().fold(0, |all, c| all | c.unsigned_abs());
    if magnitudes == 0 {
        return None;
    }
    // An integer square root is coarse for a short vector, so lengthen it first.
    let shift = magnitudes.leading_zeros().saturating_sub(2);
    let long = components.map(|c| c << shift);
    let reciprocal = ((1 << 126) / sum_of_squares(long).isqrt()) as i128;
    Some(long.map(|c| round_off(i128::from(c) * reciprocal, 126 - fraction_bits) as i64))
}
