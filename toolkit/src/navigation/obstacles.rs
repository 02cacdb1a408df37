//! The map that meshes and grids are built from.

use std::sync::{Arc, OnceLock};

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId};
use serde::{Deserialize, Serialize};

use super::NavigationError;
use crate::collision::{Hit, Ray2, Shape};
use crate::plane::{Bounds, limit_point};
use crate::spatial::{Layers, SpatialIndex};

/// It keeps a mesh's products within 64 bits.
const MAX_COORDINATE: Fixed = Fixed::from_int(100_000);
/// The thickness of the walls around the area.
const BORDER: Fixed = Fixed::from_int(100_000);

/// A rectangular area, and the shapes in it that block the way. They may overlap each other and the
/// area's edge. A clone shares them until one of the two changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Layout", into = "Layout")]
pub struct Obstacles(Arc<Indexed>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Obstacles")]
struct Layout {
    min: Vec2,
    max: Vec2,
    shapes: Entities<Shape>,
}

#[derive(Clone, Debug)]
struct Indexed {
    layout: Layout,
    index: OnceLock<SpatialIndex<Option<EntityId>>>,
}

impl Obstacles {
    /// An empty area with these corners, which must be within ±100,000.
    pub fn new(min: Vec2, max: Vec2) -> Result<Self, NavigationError> {
        Layout { min, max, shapes: Entities::new() }.try_into()
    }

    /// Adds an obstacle, and gives its id.
    pub fn insert(&mut self, shape: Shape) -> EntityId {
        self.change().insert(shape)
    }

    /// Takes an obstacle away; `None` if it is gone already.
    pub fn remove(&mut self, id: EntityId) -> Option<Shape> {
        self.0.layout.shapes.contains(id).then(|| self.change().remove(id))?
    }

    fn change(&mut self) -> &mut Entities<Shape> {
        let indexed = Arc::make_mut(&mut self.0);
        indexed.index.take();
        &mut indexed.layout.shapes
    }

    /// Every obstacle, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &Shape)> {
        self.0.layout.shapes.iter()
    }

    /// The obstacles as walls, for queries and for [`slide`](crate::character::slide). They are on
    /// all layers. Four with the key `None` surround the area.
    pub fn index(&self) -> &SpatialIndex<Option<EntityId>> {
        self.0.index.get_or_init(|| {
            let (area, outer) = (self.area(), self.area().grown(BORDER));
            let border = [
                Bounds { max: Vec2::new(area.min.x, outer.max.y), ..outer },
                Bounds { min: Vec2::new(area.max.x, outer.min.y), ..outer },
                Bounds { max: Vec2::new(outer.max.x, area.min.y), ..outer },
                Bounds { min: Vec2::new(outer.min.x, area.max.y), ..outer },
            ];
            let shapes = self.iter().map(|(id, shape)| (Some(id), shape.clone()));
            let walls = shapes.chain(border.map(|side| (None, Shape::of_bounds(side))));
            SpatialIndex::new(walls.map(|(key, shape)| (key, shape, Layers::ALL)))
        })
    }

    /// Whether the segment between two points is inside the area and touches no obstacle.
    pub fn line_of_sight(&self, from: Vec2, to: Vec2) -> bool {
        self.is_clear(from, to, Fixed::ZERO)
    }

    /// Whether an agent of this radius can go straight from one point to the other.
    pub fn is_clear(&self, from: Vec2, to: Vec2, radius: Fixed) -> bool {
        self.area().offset_to(limit_point(from)) == Vec2::ZERO
            && self.first_hit(from, to, radius).is_none()
    }

    /// Whether an agent that is off a mesh or a grid may go straight to a point on it. One that is
    /// inside an obstacle may go anywhere. Any other may brush a wall, but not cross one.
    pub(super) fn can_leave(&self, from: Vec2, to: Vec2, radius: Fixed) -> bool {
        self.is_clear(from, to, radius / 2) || !self.is_clear(from, from, radius / 2)
    }

    /// How far such an agent gets on that way.
    pub(super) fn furthest(&self, from: Vec2, to: Vec2, radius: Fixed) -> Vec2 {
        self.first_hit(from, to, radius).map_or(to, |hit| Ray2::between(from, to).at(hit.distance))
    }

    fn first_hit(&self, from: Vec2, to: Vec2, radius: Fixed) -> Option<Hit> {
        let (agent, motion) = (Shape::circle(from, radius), limit_point(to) - limit_point(from));
        self.index().sweep(&agent, motion, Layers::ALL).map(|(_, hit)| hit)
    }

    pub(crate) fn area(&self) -> Bounds {
        Bounds { min: self.0.layout.min, max: self.0.layout.max }
    }
}

impl TryFrom<Layout> for Obstacles {
    type Error = NavigationError;

    fn try_from(layout: Layout) -> Result<Self, NavigationError> {
        let Layout { min, max, .. } = layout;
        let is_valid = |low: Fixed, high: Fixed| {
            -MAX_COORDINATE <= low && low < high && high <= MAX_COORDINATE
        };
        match is_valid(min.x, max.x) && is_valid(min.y, max.y) {
            true => Ok(Self(Arc::new(Indexed { layout, index: OnceLock::new() }))),
            false => Err(NavigationError::Area),
        }
    }
}

impl From<Obstacles> for Layout {
    fn from(obstacles: Obstacles) -> Self {
        obstacles.0.layout.clone()
    }
}
