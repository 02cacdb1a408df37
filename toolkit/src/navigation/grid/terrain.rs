//! Getting between any point and the cells.

use framelock::math::{Fixed, Vec2};

use super::cells::{Cell, Cells};
use crate::character::SKIN;
use crate::navigation::Obstacles;

/// The cells, with the obstacles and the agent's radius that they were built for.
#[derive(Clone, Copy)]
pub(super) struct Terrain<'a> {
    pub(super) cells: &'a Cells,
    pub(super) obstacles: &'a Obstacles,
    pub(super) radius: Fixed,
}

impl Terrain<'_> {
    pub(super) fn is_clear(self, from: Vec2, to: Vec2) -> bool {
        self.obstacles.is_clear(from, to, self.radius)
    }

    /// The nearest cell close by that an agent at `point` can walk straight to.
    pub(super) fn entrance(self, point: Vec2) -> Option<Cell> {
        let mut near: Vec<Cell> = self.cells.around(point, 2).collect();
        near.sort_by_cached_key(|&cell| self.cells.distance_key(cell, point));
        near.into_iter().find(|&cell| self.is_clear(point, self.cells.center(cell)))
    }

    /// The cell at which an agent at `point` gets onto the grid, even from inside an obstacle.
    pub(super) fn start(self, point: Vec2) -> Option<Cell> {
        let can_reach =
            |cell: &Cell| self.obstacles.can_leave(point, self.cells.center(*cell), self.radius);
        self.entrance(point).or_else(|| self.cells.nearest(point, |_| true).filter(can_reach))
    }

    /// Where an agent stops that walks from a cell straight toward `goal`.
    pub(super) fn approach(self, cell: Cell, goal: Vec2) -> Vec2 {
        let center = self.cells.center(cell);
        match self.is_clear(center, goal) {
            true => goal,
            false => self.obstacles.furthest(center, goal, self.radius + SKIN),
        }
    }
}
