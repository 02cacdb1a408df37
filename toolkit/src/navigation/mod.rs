//! Finding a way around obstacles, and keeping agents out of each other's way.
//!
//! Describe a map with [`Obstacles`]. Then use a [`NavMesh`] for the shortest paths of single agents,
//! or a [`NavGrid`] for crowds. Either gives each agent a motion,
//! and [`move_agents`] carries those out.
//!
//! ```
//! use framelock::math::{Fixed, Vec2};
//! use framelock_toolkit::collision::Shape;
//! use framelock_toolkit::navigation::{Budget, NavMesh, Obstacles, PathEnd};
//!
//! let mut map = Obstacles::new(Vec2::from_ints(-20, -20), Vec2::from_ints(20, 20))?;
//! map.insert(Shape::circle(Vec2::ZERO, Fixed::from_int(5)));
//! let mesh = NavMesh::new(map, Fixed::HALF);
//! let path = mesh.path(Vec2::from_ints(-10, 0), Vec2::from_ints(10, 0), &mut Budget::new(1000));
//! assert_eq!(path.end(), PathEnd::Goal);
//! # Ok::<(), framelock_toolkit::navigation::NavigationError>(())
//! ```

mod avoidance;
mod budget;
mod grid;
mod mesh;
mod neighbors;
mod obstacles;
mod path;
mod solver;

pub use avoidance::{Agent, move_agents};
pub use budget::Budget;
pub use grid::{FlowFieldId, NavGrid};
pub use mesh::NavMesh;
pub use obstacles::Obstacles;
pub use path::{Path, PathEnd};

/// Why a map or a grid cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NavigationError {
    /// The area has no width or no height, or reaches beyond ±100,000.
    #[error("a map's `min` must be below and left of its `max`, and both within ±100,000")]
    Area,
    /// The cells are smaller than 1/256, or more than 1,048,576.
    #[error("a grid has at most 1,048,576 cells, each at least 1/256 wide; make them larger")]
    CellSize,
}
