//! Plays one side of a match from a release's recording, against the other side built today.
//!
//! It uses only public API, so that it also builds in a release's checkout and records there.

mod meaning;
mod network;
mod peers;
mod recording;
mod story;
mod values;
mod wire;

pub use meaning::{Facts, assert_same};
pub use recording::Recording;
pub use story::Story;
pub use values::values;
