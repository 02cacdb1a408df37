//! The way to one goal from every cell, by fast marching from the goal outward.
//!
//! Dijkstra's search over the links would send a crowd along a few straight lines of the grid, in
//! single file. Fast marching gives distances whose slope points at any angle.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::{Arc, OnceLock};

use arrayvec::ArrayVec;
use framelock::math::{Fixed, Vec2};
use serde::{Deserialize, Serialize};

use super::cells::{Cell, Cells, STRAIGHT};
use super::terrain::Terrain;
use crate::character::SKIN;
use crate::navigation::Budget;
use crate::plane::{self, Direction, limit_point, offset};

/// Within this cost of its end, an agent heads straight for the goal if it can.
const NEAR_END: u32 = 4 * STRAIGHT;

/// Only how far the search has come is state. After a restore, it is run that far again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FlowField {
    goal: Vec2,
    steps: u32,
    #[serde(skip)]
    search: Arc<OnceLock<Search>>,
}

impl FlowField {
    pub(super) fn new(goal: Vec2) -> Self {
        Self { goal, steps: 0, search: Arc::default() }
    }

    pub(super) fn restart(&mut self) {
        *self = Self::new(self.goal);
    }

    /// Says whether it is whole.
    pub(super) fn spread(&mut self, terrain: Terrain<'_>, budget: &mut Budget) -> bool {
        if self.steps == 0 && budget.remaining() == 0 {
            return false;
        }
        if !self.search(terrain).frontier.is_empty()
            && budget.remaining() > 0
            && let Some(search) = Arc::make_mut(&mut self.search).get_mut()
        {
            self.steps = self.steps.saturating_add(search.run(terrain, budget));
        }
        self.search(terrain).frontier.is_empty()
    }

    #[inline]
    pub(super) fn steer(
        &self,
        terrain: Terrain<'_>,
        position: Vec2,
        distance: Fixed,
    ) -> Option<Vec2> {
        let search = (self.steps > 0).then(|| self.search(terrain))?;
        if let Some((direction, cost)) = search.downhill(terrain.cells, position) {
            return Some(direction.times(distance.min(terrain.cells.distance_of(cost))));
        }
        let target = search.target(terrain, position, limit_point(self.goal))?;
        let (direction, length) = Direction::and_length(offset(position, target));
        let has_arrived = length <= SKIN * 2;
        Some(if has_arrived { Vec2::ZERO } else { direction.times(length.min(distance)) })
    }

    #[inline]
    fn search(&self, terrain: Terrain<'_>) -> &Search {
        self.search.get_or_init(|| {
            let mut search = Search::new(terrain, limit_point(self.goal));
            search.run(terrain, &mut Budget::new(self.steps));
            search
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Route {
    cost: u32,
    /// The cell to go to from here. At the end of the way it is this cell.
    next: Cell,
}

#[derive(Clone, Debug)]
struct Search {
    routes: Vec<Route>,
    /// Of equal costs, the cell that is first row by row goes first.
    frontier: BinaryHeap<Reverse<(u32, Cell)>>,
}

impl Search {
    /// Each region has its own end: the goal's cell in one, and the nearest to it in the others.
    fn new(terrain: Terrain<'_>, goal: Vec2) -> Self {
        let cells = terrain.cells;
        let mut ends: BTreeMap<Cell, (i128, Cell)> = BTreeMap::new();
        for cell in cells.all().filter(|&cell| cells.links(cell) != 0) {
            let key = cells.distance_key(cell, goal);
            ends.entry(cells.region(cell)).and_modify(|end| *end = key.min(*end)).or_insert(key);
        }
        ends.extend(terrain.entrance(goal).map(|cell| (cells.region(cell), (0, cell))));
        let mut routes = vec![Route { cost: u32::MAX, next: Cell::MAX }; cells.all().len()];
        for &(_, cell) in ends.values() {
            routes[cell as usize] = Route { cost: 0, next: cell };
        }
        Self { routes, frontier: ends.values().map(|&(_, cell)| Reverse((0, cell))).collect() }
    }

    /// Gives the number of cells that it settled.
    fn run(&mut self, terrain: Terrain<'_>, budget: &mut Budget) -> u32 {
        let mut steps = 0;
        while let Some(&Reverse((cost, cell))) = self.frontier.peek() {
            let is_current = cost == self.routes[cell as usize].cost;
            if is_current && !budget.spend() {
                break;
            }
            self.frontier.pop();
            if is_current {
                steps += 1;
                self.settle(terrain.cells, cell);
            }
        }
        steps
    }

    fn settle(&mut self, cells: &Cells, cell: Cell) {
        let cost = self.routes[cell as usize].cost;
        // Between walls, a slanting link may be the only way on.
        if !cells.is_open(cell) {
            cells
                .neighbors(cell)
                .for_each(|(neighbor, step)| self.offer(neighbor, cost + step, cell));
        }
        for axis in 0..2 {
            for neighbor in cells.beside(cell, axis).into_iter().flatten() {
                if self.routes[neighbor as usize].cost > cost {
                    // The front reaches it from this cell, and slantwise from one on the other axis.
                    let other = self.cheaper_beside(cells, neighbor, 1 - axis).0;
                    let rise = match cost.checked_sub(other) {
                        Some(gap @ ..STRAIGHT) => {
                            ((2 * STRAIGHT * STRAIGHT - gap * gap).isqrt() - gap) / 2 + 1
                        }
                        _ => STRAIGHT,
                    };
                    self.offer(neighbor, cost + rise, cell);
                }
            }
        }
    }

    fn offer(&mut self, cell: Cell, cost: u32, next: Cell) {
        let route = &mut self.routes[cell as usize];
        if cost < route.cost {
            *route = Route { cost, next };
            self.frontier.push(Reverse((cost, cell)));
        }
    }

    /// The lower cost of the two cells beside this one on an axis, and its side: −1 or 1.
    #[inline]
    fn cheaper_beside(&self, cells: &Cells, cell: Cell, axis: usize) -> (u32, i32) {
        let [low, high] = cells
            .beside(cell, axis)
            .map(|it| it.map_or(u32::MAX, |it| self.routes[it as usize].cost));
        (low, -1).min((high, 1))
    }

    /// The way down the slope and the cost that is left, on open ground that is not close to the goal.
    #[inline]
    fn downhill(&self, cells: &Cells, position: Vec2) -> Option<(Direction, u32)> {
        let home = cells.at(position);
        let cost = self.route(home).filter(|it| it.cost > NEAR_END && cells.is_open(home))?.cost;
        let [x, y] = [0, 1].map(|axis| {
            let (lower, side) = self.cheaper_beside(cells, home, axis);
            cost.saturating_sub(lower).min(STRAIGHT).cast_signed() * side
        });
        ([x, y] != [0, 0]).then(|| (Direction::of(Vec2::from_ints(x, y)), cost))
    }

    #[inline]
    fn route(&self, cell: Cell) -> Option<Route> {
        Some(self.routes[cell as usize]).filter(|route| route.cost != u32::MAX)
    }

    /// The point that an agent should head for.
    #[inline]
    fn target(&self, terrain: Terrain<'_>, position: Vec2, goal: Vec2) -> Option<Vec2> {
        let (cells, home) = (terrain.cells, terrain.cells.at(position));
        let is_clear = |target: &Vec2| terrain.is_clear(position, *target);
        let finish = |route: Route| self.end_near(route).map(|end| terrain.approach(end, goal));
        if cells.is_open(home) {
            let route = self.route(home)?;
            return finish(route).filter(is_clear).or(Some(cells.center(route.next)));
        }
        // Beside a wall, a cell close by may be on its other side.
        let with_cost = |cell: Cell| {
            let first_leg = cells.cost_of(plane::length(offset(position, cells.center(cell))));
            self.route(cell).map(|route| ((route.cost.saturating_add(first_leg), cell), route))
        };
        let mut near: ArrayVec<_, 9> = cells.around(position, 1).filter_map(with_cost).collect();
        // Each region has its own end, so costs in two cannot be compared.
        let region = |entry: &((u32, Cell), Route)| cells.region(entry.0.1);
        if near.iter().any(|it| region(it) != region(&near[0])) {
            let own = terrain.entrance(position).map(|cell| cells.region(cell));
            near.retain(|it| Some(region(it)) == own);
        }
        near.sort_unstable_by_key(|&(key, _)| key);
        let targets = |((_, cell), route): ((u32, Cell), Route)| {
            finish(route).into_iter().chain([route.next, cell].map(|it| cells.center(it)))
        };
        near.into_iter().flat_map(targets).find(is_clear).or_else(|| {
            let Some(cell) = terrain.start(position) else { return Some(position) };
            finish(self.route(cell)?).filter(is_clear).or(Some(cells.center(cell)))
        })
    }

    /// The cell at which a route ends, if that is so near that the goal may lie on the way to it.
    #[inline]
    fn end_near(&self, route: Route) -> Option<Cell> {
        let after =
            |cell: &Cell| Some(self.routes[*cell as usize].next).filter(|next| next != cell);
        std::iter::successors((route.cost <= NEAR_END).then_some(route.next), after).last()
    }
}
