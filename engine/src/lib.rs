//! A deterministic lockstep engine for multiplayer games.

pub use framelock_protocol::{FrameNumber, Sight, ViewTime};
