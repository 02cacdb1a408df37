//! Timers, cooldowns and curves. They count frames, and need no call in a frame that does not use
//! them.
//!
//! ```
//! use framelock::FrameNumber;
//! use framelock_toolkit::time::Cooldown;
//!
//! let mut fireball = Cooldown::default();
//! assert!(fireball.try_use(FrameNumber(100), 30));
//! assert!(!fireball.try_use(FrameNumber(129), 30));
//! assert!(fireball.try_use(FrameNumber(130), 30));
//! ```

use framelock::math::Fixed;
use framelock::{FrameNumber, TickRate};
use serde::{Deserialize, Serialize};

/// The nearest number of frames to a time in seconds; 0 for a negative time.
pub fn frames(seconds: Fixed, rate: TickRate) -> u32 {
    (seconds * rate.hz().cast_signed()).round().to_int().max(0).cast_unsigned()
}

/// `part / whole` for any two counts; 1 if the part is not less.
fn share(part: u32, whole: u32) -> Fixed {
    match part < whole {
        true => Fixed::from_bits(((u64::from(part) << 32) / u64::from(whole)) as i64),
        false => Fixed::ONE,
    }
}

/// A span of frames, such as a stun or the wait for a respawn. The default one is over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timer {
    start: FrameNumber,
    frames: u32,
}

impl Timer {
    /// A timer that runs in frame `now`, and is over `frames` later.
    pub fn start(now: FrameNumber, frames: u32) -> Self {
        Self { start: now, frames }
    }

    /// Whether it is over.
    pub fn is_over(self, now: FrameNumber) -> bool {
        self.remaining(now) == 0
    }

    /// The frames until it is over.
    pub fn remaining(self, now: FrameNumber) -> u32 {
        self.frames.saturating_sub(now.since(self.start))
    }

    /// How much of it has passed, from 0 to 1.
    pub fn progress(self, now: FrameNumber) -> Fixed {
        share(now.since(self.start), self.frames)
    }

    /// If it is over, starts it again for `frames`, and says so. Called in every frame, this is true
    /// once in every `frames`.
    pub fn repeat(&mut self, now: FrameNumber, frames: u32) -> bool {
        let is_over = self.is_over(now);
        if is_over {
            *self = Self::start(now, frames);
        }
        is_over
    }
}

/// An ability that must recharge after each use. The default one has one charge, and is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cooldown {
    /// When every charge is back.
    full_at: FrameNumber,
    /// What the last use takes to come back.
    recharge: u32,
    charges: u8,
}

impl Cooldown {
    /// One that holds several uses, which come back one after the other. With 0 it is never ready.
    pub const fn with_charges(charges: u8) -> Self {
        Self { full_at: FrameNumber(0), recharge: 0, charges }
    }

    /// Spends a charge if there is one, and says so. It comes back after `recharge` frames.
    pub fn try_use(&mut self, now: FrameNumber, recharge: u32) -> bool {
        let charges = self.charges(now);
        if charges > 0 {
            // Charges that are on their way back keep their number when the recharge time changes.
            let queued = u32::from(self.charges - charges).saturating_sub(1);
            let first = self.until_next_charge(now).min(recharge);
            let wait = first.saturating_add(recharge.saturating_mul(queued + 1));
            (self.full_at, self.recharge) = (FrameNumber(now.0.saturating_add(wait)), recharge);
        }
        charges > 0
    }

    /// How many uses are ready.
    pub fn charges(self, now: FrameNumber) -> u8 {
        let missing = self.full_at.since(now).div_ceil(self.recharge.max(1));
        self.charges.saturating_sub(missing.try_into().unwrap_or(u8::MAX))
    }

    /// Whether a use is ready.
    pub fn is_ready(self, now: FrameNumber) -> bool {
        self.charges(now) > 0
    }

    /// The frames until one more charge is back; 0 if none is missing.
    pub fn until_next_charge(self, now: FrameNumber) -> u32 {
        self.full_at.since(now).checked_sub(1).map_or(0, |wait| wait % self.recharge.max(1) + 1)
    }

    /// Gives every charge back.
    pub fn reset(&mut self) {
        *self = Self::with_charges(self.charges);
    }
}

impl Default for Cooldown {
    fn default() -> Self {
        Self::with_charges(1)
    }
}

/// A value that changes over frames, or over any other count such as a level.
///
/// Before its first key and after its last, it has that key's value. In a data file it is
/// `{ keys = [[0, 1], [900, 2.5]], easing = "smooth" }`, where the easing may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedCurve")]
pub struct Curve {
    keys: Vec<(u32, Fixed)>,
    easing: Easing,
}

#[derive(Deserialize)]
#[serde(rename = "Curve")]
struct UncheckedCurve {
    keys: Vec<(u32, Fixed)>,
    #[serde(default)]
    easing: Easing,
}

/// How a [`Curve`] goes from one key to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Easing {
    /// In a straight line.
    #[default]
    #[serde(alias = "linear")]
    Linear,
    /// It keeps a key's value until the next key.
    #[serde(alias = "step")]
    Step,
    /// It leaves each key slowly, and arrives slowly.
    #[serde(alias = "smooth")]
    Smooth,
}

/// Why keys make no curve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CurveError {
    /// There are none.
    #[error("a curve needs at least one key")]
    Empty,
    /// The key at this frame is not after the one before it.
    #[error("the curve's key at {0} must come after the one before it")]
    OutOfOrder(u32),
}

impl Curve {
    /// A curve through these frames and values. The frames must rise.
    pub fn new(keys: impl Into<Vec<(u32, Fixed)>>, easing: Easing) -> Result<Self, CurveError> {
        let keys = keys.into();
        match keys.windows(2).find(|pair| pair[1].0 <= pair[0].0) {
            Some(pair) => Err(CurveError::OutOfOrder(pair[1].0)),
            None if keys.is_empty() => Err(CurveError::Empty),
            None => Ok(Self { keys, easing }),
        }
    }

    /// The value at a frame. At a key it is exactly that key's.
    pub fn at(&self, frame: u32) -> Fixed {
        let next = self.keys.partition_point(|&(at, _)| at <= frame);
        let (start, from) = self.keys[next.saturating_sub(1)];
        let Some(&(end, to)) = self.keys.get(next).filter(|_| next > 0) else { return from };
        let t = share(frame - start, end - start);
        match self.easing {
            Easing::Linear => from.lerp(to, t),
            Easing::Step => from,
            Easing::Smooth => from.lerp(to, t * t * (Fixed::from_int(3) - t * 2)),
        }
    }
}

impl TryFrom<UncheckedCurve> for Curve {
    type Error = CurveError;

    fn try_from(UncheckedCurve { keys, easing }: UncheckedCurve) -> Result<Self, CurveError> {
        Self::new(keys, easing)
    }
}
