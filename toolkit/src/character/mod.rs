//! Character controllers: moving a body as a player expects, and never into a wall.
//!
//! [`slide`] is for the plane. [`Character`] walks a capsule through a [`Level`] in 3D.
//!
//! A body keeps [`SKIN`] away from what it touches. So it needs an opening that is a little wider
//! than itself.

mod capsule;
mod level;
mod planar;
mod sliding;
mod triangle;

pub use capsule::{Character, CharacterSettings};
pub use level::Level;
pub use planar::{Slide, slide};
pub use sliding::{MAX_MOTION, SKIN};
