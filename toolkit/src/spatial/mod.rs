//! Finding bodies by where they are.
//!
//! ```
//! use framelock::math::{Fixed, Vec2};
//! use framelock_toolkit::collision::Shape;
//! use framelock_toolkit::spatial::{Layers, SpatialIndex};
//!
//! const WOLVES: Layers = Layers::only(0);
//! let wolf = |x| Shape::circle(Vec2::from_ints(x, 0), Fixed::ONE);
//! let index = SpatialIndex::new([("far", wolf(9), WOLVES), ("near", wolf(4), WOLVES)]);
//! assert_eq!(index.in_radius(Vec2::ZERO, Fixed::from_int(5), WOLVES), ["near"]);
//! ```

mod index;
mod layers;
pub(crate) mod tree;

pub use index::{Cone, SpatialIndex};
pub use layers::Layers;
