//! Skirmish, a strategy game: two teams with 1,000 units each fight over a large map.
//!
//! It is the arena's opposite. It has no held input, 20 frames a second, a big state, and an AI
//! that commands a player's units while they are away.
#![deny(clippy::float_arithmetic)]

mod general;
mod picture;
mod rules;
mod terrain;

pub use general::General;
pub use rules::{ARMY, Fell, March, Skirmish, Unit};
pub use terrain::{Ground, SIZE, Terrain};
