//! Shapes in the plane: whether they overlap, where they touch, and what a moving one hits.
//!
//! ```
//! use framelock::math::{Angle, Fixed, Vec2};
//! use framelock_toolkit::collision::Shape;
//!
//! let wall = Shape::rectangle(Vec2::from_ints(10, 0), Vec2::from_ints(1, 5), Angle::ZERO);
//! let bullet = Shape::circle(Vec2::ZERO, Fixed::ONE);
//! let hit = bullet.sweep(Vec2::from_ints(5000, 0), &wall).unwrap();
//! assert_eq!((hit.distance, hit.normal), (Fixed::from_int(8), -Vec2::X));
//! ```

mod description;
pub(crate) mod outline;
mod polygon;
mod ray;
mod rounded;
mod shape;
mod trigger;

use framelock::math::{Fixed, Vec2};
pub use polygon::ShapeError;
pub use ray::Ray2;
use serde::{Deserialize, Serialize};
pub use shape::Shape;
pub use trigger::{Trigger, TriggerEvent};

/// Where two shapes overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contact {
    /// The middle of where they touch, halfway between their surfaces.
    pub point: Vec2,
    /// The direction of the shortest move that takes the first shape out of the second.
    pub normal: Vec2,
    /// The length of that move. It is 0 if they only touch.
    pub depth: Fixed,
}

/// Where a ray or a moving shape first touches another shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// How far it got. It is 0 if it touched or overlapped from the start.
    pub distance: Fixed,
    /// Where they touch.
    pub point: Vec2,
    /// The direction out of the shape that was hit, with length 1.
    pub normal: Vec2,
}
