//! The navigation mesh.

mod point;
mod search;
mod triangulation;
mod walkable;

use std::sync::{Arc, OnceLock};

use framelock::EntityId;
use framelock::math::{Fixed, Vec2};
use serde::{Deserialize, Serialize};

use super::{Budget, Obstacles, Path, PathEnd};
use crate::collision::Shape;
use crate::plane::{limit_point, limit_size};
use point::Point;
use triangulation::{Place, Triangulation};

/// The area in which an agent of one radius can stand, as triangles. It gives the shortest path at
/// any angle.
///
/// It is saved as its obstacles and radius. The triangles are built by the first query after a
/// change or a restore, and clones share them. So keep it in the game's state if its obstacles
/// change, and otherwise in the assets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[doc(alias("navigation mesh", "pathfinding", "A*"))]
pub struct NavMesh {
    obstacles: Obstacles,
    radius: Fixed,
    #[serde(skip)]
    triangulation: Arc<OnceLock<Triangulation>>,
}

impl NavMesh {
    /// The mesh for agents of this radius.
    pub fn new(obstacles: Obstacles, radius: Fixed) -> Self {
        Self { obstacles, radius, triangulation: Arc::default() }
    }

    /// What it is built from.
    pub fn obstacles(&self) -> &Obstacles {
        &self.obstacles
    }

    /// Adds an obstacle. The next query builds the whole mesh again. Paths that were found before
    /// do not change.
    pub fn insert(&mut self, shape: Shape) -> EntityId {
        self.triangulation = Arc::default();
        self.obstacles.insert(shape)
    }

    /// Takes an obstacle away, at the same cost; `None` if it is gone already.
    pub fn remove(&mut self, id: EntityId) -> Option<Shape> {
        self.obstacles.remove(id).inspect(|_| self.triangulation = Arc::default())
    }

    /// The point of the mesh that is nearest to `point`; `None` if the agent fits nowhere.
    pub fn nearest_point(&self, point: Vec2) -> Option<Vec2> {
        let (point, mesh) = (limit_point(point), self.triangulation());
        mesh.place(point, None).map(|place| if place.is_exact { point } else { place.point.into() })
    }

    /// The shortest path between two points. An agent that is off the mesh first goes to the nearest
    /// point on it.
    pub fn path(&self, from: Vec2, to: Vec2, budget: &mut Budget) -> Path {
        let ([from, to], mesh) = ([from, to].map(limit_point), self.triangulation());
        let can_reach = |start: &Place| {
            start.is_exact || self.obstacles.can_leave(from, start.point.into(), self.radius())
        };
        let start = mesh.place(from, None).filter(can_reach);
        let ends = start.and_then(|start| Some((start, mesh.place(to, Some(mesh.region(start)))?)));
        let Some((start, goal)) = ends else {
            return Path::nowhere();
        };
        let (corners, is_whole) = search::shortest_path(mesh, start, goal, budget);
        let mut points = Vec::with_capacity(corners.len() + 4);
        points.push(from);
        points.extend((!start.is_exact).then(|| Vec2::from(start.point)));
        points.extend(corners.into_iter().map(Vec2::from));
        if !is_whole {
            return Path::new(points, PathEnd::OutOfBudget, self.radius());
        }
        points.extend((!goal.is_exact).then(|| Vec2::from(goal.point)));
        // The mesh keeps a little further from the obstacles than the agent must.
        let is_reached =
            goal.is_exact || self.obstacles.is_clear(goal.point.into(), to, self.radius());
        points.extend(is_reached.then_some(to));
        Path::new(points, if is_reached { PathEnd::Goal } else { PathEnd::Nearest }, self.radius())
    }

    pub(crate) fn triangles(&self) -> impl Iterator<Item = [Vec2; 3]> {
        self.triangulation().triangles().map(|corners| corners.map(Point::into))
    }

    fn radius(&self) -> Fixed {
        limit_size(self.radius)
    }

    fn triangulation(&self) -> &Triangulation {
        let build = || Triangulation::new(walkable::triangles(&self.obstacles, self.radius()));
        self.triangulation.get_or_init(build)
    }
}
