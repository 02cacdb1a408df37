//! A deterministic lockstep engine for multiplayer games.

mod entities;
pub mod math;
pub mod rewind;
mod rng;

pub use entities::{Entities, EntityId};
pub use framelock_protocol::{FrameNumber, Sight, ViewTime};
pub use rng::Rng;

#[cfg(doctest)]
#[doc = include_str!("../../docs/math.md")]
mod math_manual {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/hit-rewind.md")]
mod hit_rewind_manual {}
