//! Framelock's packets, link and log format.

mod timeline;

pub use timeline::{FrameNumber, Sight, ViewTime};
