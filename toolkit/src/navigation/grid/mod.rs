//! The navigation grid.

mod cells;
mod flow_field;
mod search;
mod terrain;

use std::sync::{Arc, OnceLock};

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId};
use serde::{Deserialize, Serialize};

use super::{Budget, NavigationError, Obstacles, Path};
use crate::collision::Shape;
use crate::plane::{Bounds, limit_point, limit_size};
use cells::{Cells, Layout};
use flow_field::FlowField;
use terrain::Terrain;

/// Square cells over a map, and the straight moves between their centers that an agent of one radius
/// can make. It gives smoothed paths, and flow fields for crowds.
///
/// An opening is sure to be found if it is a cell wider than the agent. Adding or removing an
/// obstacle tests only the cells near it. The next query then passes over all cells once, to see
/// which are connected.
///
/// It is saved without its cells, which the first query after a restore builds again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "UncheckedGrid")]
pub struct NavGrid {
    obstacles: Obstacles,
    radius: Fixed,
    cell_size: Fixed,
    flow_fields: Entities<FlowField>,
    #[serde(skip)]
    layout: Layout,
    #[serde(skip)]
    cells: Arc<OnceLock<Cells>>,
}

/// Names one flow field of one [`NavGrid`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FlowFieldId(EntityId);

#[derive(Deserialize)]
#[serde(rename = "NavGrid")]
struct UncheckedGrid {
    obstacles: Obstacles,
    radius: Fixed,
    cell_size: Fixed,
    flow_fields: Entities<FlowField>,
}

impl NavGrid {
    /// The grid for agents of this radius. It may have up to 1,048,576 cells.
    pub fn new(
        obstacles: Obstacles,
        radius: Fixed,
        cell_size: Fixed,
    ) -> Result<Self, NavigationError> {
        UncheckedGrid { obstacles, radius, cell_size, flow_fields: Entities::new() }.try_into()
    }

    /// What it is built from.
    pub fn obstacles(&self) -> &Obstacles {
        &self.obstacles
    }

    /// Adds an obstacle. Every flow field begins again. Paths that were found before do not change.
    pub fn insert(&mut self, shape: Shape) -> EntityId {
        let bounds = shape.bounds();
        let id = self.obstacles.insert(shape);
        self.refresh(bounds);
        id
    }

    /// Takes an obstacle away, with the same effects; `None` if it is gone already.
    pub fn remove(&mut self, id: EntityId) -> Option<Shape> {
        self.obstacles.remove(id).inspect(|shape| self.refresh(shape.bounds()))
    }

    fn refresh(&mut self, changed: Bounds) {
        if let Some(cells) = Arc::make_mut(&mut self.cells).get_mut() {
            cells.refresh(&self.obstacles, self.radius, changed);
        }
        self.flow_fields.iter_mut().for_each(|(_, field)| field.restart());
    }

    /// A short path between two points, with straight legs at any angle.
    pub fn path(&self, from: Vec2, to: Vec2, budget: &mut Budget) -> Path {
        search::path(self.terrain(), limit_point(from), limit_point(to), budget)
    }

    /// Adds a flow field: the way to one goal from everywhere, for any number of agents. It is empty
    /// until [`update_flow_fields`](Self::update_flow_fields) has spread it.
    pub fn add_flow_field(&mut self, goal: Vec2) -> FlowFieldId {
        FlowFieldId(self.flow_fields.insert(FlowField::new(goal)))
    }

    /// Takes a flow field away, and says whether it was there.
    pub fn remove_flow_field(&mut self, field: FlowFieldId) -> bool {
        self.flow_fields.remove(field.0).is_some()
    }

    /// Spreads the flow fields further from their goals, the oldest first, at a step for each cell.
    /// It says whether all are whole. Call it in every frame.
    pub fn update_flow_fields(&mut self, budget: &mut Budget) -> bool {
        let mut fields = std::mem::take(&mut self.flow_fields);
        let are_whole = fields.iter_mut().all(|(_, field)| field.spread(self.terrain(), budget));
        self.flow_fields = fields;
        are_whole
    }

    /// The motion that takes an agent at `position` a `distance` along a flow field. Where the goal
    /// cannot be reached, the field leads to the nearest point that can, and the motion ends there.
    ///
    /// It is `None` if the field has not yet spread this far, or does not exist.
    pub fn steer(&self, field: FlowFieldId, position: Vec2, distance: Fixed) -> Option<Vec2> {
        self.flow_fields.get(field.0)?.steer(
            self.terrain(),
            limit_point(position),
            limit_size(distance),
        )
    }

    /// The squares of the cells that no agent can use.
    pub(crate) fn blocked_cells(&self) -> impl Iterator<Item = Bounds> {
        let cells = self.terrain().cells;
        let blocked = cells.all().filter(|&cell| cells.links(cell) == 0);
        blocked.map(|cell| Bounds::at(cells.center(cell)).grown(self.cell_size / 2))
    }

    fn terrain(&self) -> Terrain<'_> {
        let (obstacles, radius) = (&self.obstacles, self.radius);
        let cells = self.cells.get_or_init(|| Cells::new(self.layout, obstacles, radius));
        Terrain { cells, obstacles, radius }
    }
}

impl TryFrom<UncheckedGrid> for NavGrid {
    type Error = NavigationError;

    fn try_from(grid: UncheckedGrid) -> Result<Self, NavigationError> {
        let UncheckedGrid { obstacles, radius, cell_size, flow_fields } = grid;
        let (radius, cell_size) = (limit_size(radius), limit_size(cell_size));
        let layout = Layout::new(obstacles.area(), cell_size).ok_or(NavigationError::CellSize)?;
        Ok(Self { obstacles, radius, cell_size, flow_fields, layout, cells: Arc::default() })
    }
}
