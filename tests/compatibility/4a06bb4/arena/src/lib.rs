//! Arena, Framelock's reference game: tanks among walls, for 1 to 128 players.
//!
//! It uses only the engine's public API, and is meant to be copied. Read `rules.rs` first.
#![deny(clippy::float_arithmetic)]

mod bot;
mod controls;
mod gunnery;
mod map;
mod picture;
mod rules;
mod tank;

pub use bot::ArenaBot;
pub use controls::{Controls, Order};
pub use map::Map;
pub use rules::{Arena, Happening, RepairKit};
pub use tank::{Life, Part, Tank};
