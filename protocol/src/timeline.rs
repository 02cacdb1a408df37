//! Positions on a match's timeline: frame numbers, and the moments between them that are drawn.

use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Serialize};

/// A frame's number, or a count of frames.
///
/// The first frame is 0. "The state at N" is the state after N steps, so frame N takes the
/// state at N to the state at N + 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct FrameNumber(pub u32);

impl FrameNumber {
    /// How many frames this is past `earlier`; 0 if it is not past it.
    pub fn since(self, earlier: Self) -> u32 {
        self.0.saturating_sub(earlier.0)
    }

    /// The frame `frames` before this one, or frame 0.
    pub fn back(self, frames: u32) -> Self {
        Self(self.0.saturating_sub(frames))
    }
}

impl Add<u32> for FrameNumber {
    type Output = Self;

    fn add(self, frames: u32) -> Self {
        Self(self.0.saturating_add(frames))
    }
}

impl fmt::Display for FrameNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A moment that was drawn on a screen: a frame, plus a fraction (in 256ths) of the way to the
/// next.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ViewTime(u32);

impl ViewTime {
    /// The moment `fraction / 256` of the way from the state at `frame` to the next.
    ///
    /// A frame above 2²⁴ − 1, which no match reaches, is clamped to it.
    pub fn new(frame: FrameNumber, fraction: u8) -> Self {
        Self(frame.0.min(u32::MAX >> 8) << 8 | u32::from(fraction))
    }

    /// The earlier of the two states that were blended.
    pub fn frame(self) -> FrameNumber {
        FrameNumber(self.0 >> 8)
    }

    /// The weight of the later state in the blend, in 256ths.
    pub fn fraction(self) -> u8 {
        self.0 as u8
    }

    /// The moment as a number of frames, for drawing.
    pub fn to_f64(self) -> f64 {
        f64::from(self.0) / 256.0
    }

    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub(crate) fn to_bits(self) -> u32 {
        self.0
    }
}

/// The moments that a player's screen showed when they acted, for lag compensation. The engine
/// attaches them to commands and firing inputs; a game only reads them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[doc(alias("ViewTimes", "lag compensation"))]
pub struct Sight {
    /// The moment at which the other players were drawn.
    pub others: ViewTime,
    /// The moment at which the player's own body was drawn.
    pub own: ViewTime,
}

impl Sight {
    /// The sight of a screen that drew everything at the same moment.
    pub fn at(time: ViewTime) -> Self {
        Self { others: time, own: time }
    }

    /// The same sight, `frames` frames later.
    #[doc(hidden)]
    pub fn later(self, frames: u32) -> Self {
        let later = |time: ViewTime| ViewTime::new(time.frame() + frames, time.fraction());
        Self { others: later(self.others), own: later(self.own) }
    }

    /// The bytes appended to a firing input. Their width is fixed so that patches stay small.
    #[doc(hidden)]
    pub fn to_stamp(self) -> [u8; 8] {
        (u64::from(self.own.0) << 32 | u64::from(self.others.0)).to_le_bytes()
    }

    /// The inverse of [`Sight::to_stamp`].
    #[doc(hidden)]
    pub fn from_stamp(stamp: [u8; 8]) -> Self {
        let bits = u64::from_le_bytes(stamp);
        Self { others: ViewTime(bits as u32), own: ViewTime((bits >> 32) as u32) }
    }
}
