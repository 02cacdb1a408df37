//! A* over the cells, and smoothing what it finds.

use framelock::math::{Fixed, Vec2};
use pathfinding::directed::astar::astar;

use super::cells::Cell;
use super::terrain::Terrain;
use crate::navigation::{Budget, Path, PathEnd};

/// Rounds of moving each bend toward its corner, and halvings in each move.
const TIGHTENINGS: usize = 3;
const BISECTIONS: usize = 6;

pub(super) fn path(terrain: Terrain<'_>, from: Vec2, to: Vec2, budget: &mut Budget) -> Path {
    let cells = terrain.cells;
    if terrain.is_clear(from, to) {
        return Path::new(vec![from, to], PathEnd::Goal, terrain.radius);
    }
    let ends = terrain.start(from).and_then(|start| {
        let is_connected = |cell: Cell| cells.region(cell) == cells.region(start);
        let goal = terrain.entrance(to).filter(|&it| is_connected(it));
        Some((start, goal.or_else(|| cells.nearest(to, is_connected))?))
    });
    let Some((start, goal)) = ends else {
        return Path::nowhere();
    };
    // When the budget is used up, the search ends at the cell that it was about to look from.
    let is_last = |&cell: &Cell| cell == goal || !budget.spend();
    let found = astar(&start, |&it| cells.neighbors(it), |&it| cells.least_cost(it, goal), is_last);
    let visited = found.map(|(visited, _)| visited).unwrap_or_default();

    let mut points = vec![from];
    points.extend(visited.iter().map(|&cell| cells.center(cell)));
    let last = (visited.last() == Some(&goal)).then(|| terrain.approach(goal, to));
    points.extend(last);
    let end = match last {
        Some(last) if last == to => PathEnd::Goal,
        Some(_) => PathEnd::Nearest,
        None => PathEnd::OutOfBudget,
    };
    Path::new(smooth(terrain, points), end, terrain.radius)
}

fn smooth(terrain: Terrain<'_>, mut points: Vec<Vec2>) -> Vec<Vec2> {
    points = shortcut(terrain, &points);
    for _ in 0..TIGHTENINGS {
        for bend in 1..points.len().saturating_sub(1) {
            let (before, after) = (points[bend - 1], points[bend + 1]);
            points[bend] = pull(terrain, points[bend], after, before);
            points[bend] = pull(terrain, points[bend], before, after);
        }
        points = shortcut(terrain, &points);
    }
    points
}

/// Leaves out each point that the one kept before it can see past.
fn shortcut(terrain: Terrain<'_>, points: &[Vec2]) -> Vec<Vec2> {
    let mut kept: Vec<Vec2> = Vec::new();
    for (index, &point) in points.iter().enumerate() {
        let around = kept.last().zip(points.get(index + 1));
        if !around.is_some_and(|(&before, &after)| terrain.is_clear(before, after)) {
            kept.push(point);
        }
    }
    kept
}

/// Moves a bend along its leg toward `end`, as far as it can still be seen from `other_end`.
fn pull(terrain: Terrain<'_>, bend: Vec2, end: Vec2, other_end: Vec2) -> Vec2 {
    let (mut share, mut step) = (Fixed::ZERO, Fixed::ONE);
    for _ in 0..BISECTIONS {
        step /= 2;
        if terrain.is_clear(other_end, bend.lerp(end, share + step)) {
            share += step;
        }
    }
    bend.lerp(end, share)
}
