//! Random numbers that every client draws alike.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::math::{Angle, Fixed};

/// A seeded generator (PCG32) whose results are the same on every platform and in every release.
///
/// It is not for secrets: anyone who has the state can tell what comes next.
///
/// Drawing needs `&mut`, so code that can only look at the state cannot disturb it:
///
/// ```compile_fail,E0596
/// fn draw_sparks(rng: &framelock::Rng) -> u32 {
///     rng.below(10)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rng(Pcg32);

/// PCG32 (XSH RR). Its fields are in every saved state and hash, so no dependency may own them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
// Some formats store a struct's name, and this is the one that was first released.
#[serde(rename = "Lcg64Xsh32")]
struct Pcg32 {
    state: u64,
    increment: u64,
}

impl Pcg32 {
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

    fn new(seed: u64, stream: u64) -> Self {
        let increment = stream << 1 | 1;
        let mut generator = Self { state: seed.wrapping_add(increment), increment };
        generator.next_u32();
        generator
    }

    #[inline]
    fn next_u32(&mut self) -> u32 {
        let old = self.state;
        self.state = old.wrapping_mul(Self::MULTIPLIER).wrapping_add(self.increment);
        (((old >> 18 ^ old) >> 27) as u32).rotate_right((old >> 59) as u32)
    }
}

impl Rng {
    /// A generator for `seed`. Each `stream` below 2⁶³ gives that seed another sequence.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(Pcg32::new(seed, stream))
    }

    /// Its state and its increment, for a generator in another language to go on from.
    #[doc(hidden)]
    #[inline]
    pub fn to_parts(&self) -> [u64; 2] {
        [self.0.state, self.0.increment]
    }

    #[doc(hidden)]
    #[inline]
    pub fn from_parts([state, increment]: [u64; 2]) -> Self {
        Self(Pcg32 { state, increment })
    }

    /// The next 32 random bits.
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    /// A number from 0 up to but not including `bound`; 0 if `bound` is 0.
    #[inline]
    pub fn below(&mut self, bound: u32) -> u32 {
        self.reduce(bound.into()) as u32
    }

    /// A whole number in `range`; its start if it is empty.
    #[inline]
    pub fn range(&mut self, range: Range<i32>) -> i32 {
        self.between(range.start.into(), range.end.into()) as i32
    }

    /// A `Fixed` in `range`; its start if it is empty.
    #[inline]
    pub fn fixed(&mut self, range: Range<Fixed>) -> Fixed {
        Fixed::from_bits(self.between(range.start.to_bits(), range.end.to_bits()))
    }

    /// True `times` times in `out_of`. Never for 0 times; otherwise always if `times >= out_of`.
    #[inline]
    pub fn chance(&mut self, times: u32, out_of: u32) -> bool {
        self.below(out_of) < times
    }

    /// Any direction.
    #[inline]
    pub fn angle(&mut self) -> Angle {
        Angle::from_bits(self.next_u32())
    }

    /// One of `items`; `None` if there are none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.reduce(items.len() as u64) as usize)
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.reduce(last as u64 + 1) as usize);
        }
    }

    #[inline]
    fn between(&mut self, start: i64, end: i64) -> i64 {
        start.wrapping_add_unsigned(self.reduce(start.abs_diff(end.max(start))))
    }

    /// Scales 64 random bits to `0..bound`, with each result's probability off by under 2⁻⁶⁴.
    ///
    /// Rejection sampling would remove that bias, but a forged state could make it loop forever.
    #[inline]
    fn reduce(&mut self, bound: u64) -> u64 {
        let high = u128::from(self.next_u32());
        let low = u128::from(self.next_u32());
        (((high << 32 | low) * u128::from(bound)) >> 64) as u64
    }
}
