//! Gameplay parts that give the same results on every machine, for use inside
//! [`Game::step`](framelock::Game::step).
//!
//! - [`collision`]: shapes in the plane, their contacts, sweeps and triggers.
//! - [`spatial`]: which bodies are in an area, nearest, or along a ray.
//! - [`character`]: moving a body along walls, and over steps and slopes.
//! - [`navigation`]: paths, flow fields, and agents that keep out of each other's way.
//! - [`time`]: timers, cooldowns and curves.
//! - [`data`]: assets from TOML, RON or JSON files.
//! - [`draw`]: shapes, paths and contacts in the replay viewer.
//! - `physics2d` and `physics3d`, with the features of those names: rigid bodies.
//!
//! Whatever a step changes is plain state, with `Clone` and serde. What is derived from it, such
//! as an index or a mesh, depends only on that state and never on its history.
#![deny(clippy::float_arithmetic)]

#[cfg(any(feature = "physics2d", feature = "physics3d"))]
mod canonical_nan;
pub mod character;
pub mod collision;
pub mod data;
pub mod draw;
pub mod navigation;
#[cfg(feature = "physics2d")]
pub mod physics2d;
#[cfg(feature = "physics3d")]
pub mod physics3d;
mod plane;
pub mod spatial;
pub mod time;

pub use plane::LIMIT;

#[cfg(all(doctest, feature = "physics2d", feature = "physics3d"))]
#[doc = include_str!("../../docs/physics.md")]
mod manual {}
