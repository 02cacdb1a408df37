//! Time as protocol code sees it: a number that the caller passes in.

use std::fmt;
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::InvalidValue;
use crate::limits::MAX_TICK_RATE;

const MICROS: u64 = 1_000_000;

/// A reading of a monotonic clock, real or virtual, in microseconds from an arbitrary start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(u64);

impl Time {
    /// The clock's zero.
    pub const ZERO: Self = Self(0);
    /// Later than any reading.
    pub const NEVER: Self = Self(u64::MAX);

    /// How long this is after `earlier`; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// Microseconds since the clock's zero.
    pub fn as_micros(self) -> u64 {
        self.0
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)))
    }
}

/// Logic frames per second, from 1 to [`MAX_TICK_RATE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u16", into = "u16")]
pub struct TickRate(u16);

impl TickRate {
    /// Frames per second.
    pub fn hz(self) -> u32 {
        self.0.into()
    }

    /// How long `frames` frames last. Summing single frames would drift; this does not.
    pub fn duration_of(self, frames: u32) -> Duration {
        Duration::from_micros(u64::from(frames) * MICROS / u64::from(self.0))
    }

    /// The whole frames in `duration`.
    pub fn frames_in(self, duration: Duration) -> u32 {
        u32::try_from(duration.as_micros() * u128::from(self.0) / u128::from(MICROS))
            .unwrap_or(u32::MAX)
    }
}

impl Default for TickRate {
    fn default() -> Self {
        Self(60)
    }
}

impl TryFrom<u16> for TickRate {
    type Error = InvalidValue;

    fn try_from(hz: u16) -> Result<Self, InvalidValue> {
        match hz {
            1..=MAX_TICK_RATE => Ok(Self(hz)),
            _ => Err(InvalidValue(format!("the tick rate is {hz}, not 1 to {MAX_TICK_RATE}"))),
        }
    }
}

impl From<TickRate> for u16 {
    fn from(rate: TickRate) -> Self {
        rate.0
    }
}

impl fmt::Display for TickRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Hz", self.0)
    }
}

/// A token bucket. It can go into debt, so that an item larger than its burst size still passes.
#[derive(Clone, Debug)]
#[doc(alias = "RateLimiter")]
pub struct TokenBucket {
    per_second: u32,
    burst: Duration,
    /// The time by which everything spent so far will have been refilled.
    paid_at: Time,
}

impl TokenBucket {
    /// A bucket that refills at `per_second` units a second, and holds at most `burst`.
    pub fn new(per_second: u32, burst: u32) -> Self {
        let burst = Duration::from_secs(burst.into()) / per_second;
        Self { per_second, burst, paid_at: Time::ZERO }
    }

    /// Whether anything may be spent now.
    pub fn is_open(&self, now: Time) -> bool {
        self.paid_at <= now + self.burst
    }

    /// Spends `units`, even if that takes the bucket into debt.
    pub fn spend(&mut self, now: Time, units: usize) {
        self.paid_at = self.paid_at.max(now) + Duration::from_secs(units as u64) / self.per_second;
    }
}
