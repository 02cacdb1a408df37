//! Which cells are linked to which.

use std::ops::Range;
use std::sync::OnceLock;

use framelock::math::{Fixed, Vec2};

use crate::character::SKIN;
use crate::collision::Shape;
use crate::navigation::Obstacles;
use crate::plane::{Bounds, dot, offset};
use crate::spatial::Layers;

const MAX_CELLS: i64 = 1 << 20;
const MIN_SIZE: Fixed = Fixed::from_ratio(1, 256);

/// The moves from a cell. The knight's moves keep a way over open ground within 3 % of straight.
/// The second half undoes the first.
const MOVES: [(i32, i32); 16] = [
    (1, 0),
    (2, 1),
    (1, 1),
    (1, 2),
    (0, 1),
    (-1, 2),
    (-1, 1),
    (-2, 1),
    (-1, 0),
    (-2, -1),
    (-1, -1),
    (-1, -2),
    (0, -1),
    (1, -2),
    (1, -1),
    (2, -1),
];
/// The cost of a move of one cell. The longest way through the most cells still fits a `u32`.
pub(super) const STRAIGHT: u32 = 1000;
const DIAGONAL: u32 = 1414;
const KNIGHT: u32 = 2236;

/// A cell's index, row by row.
pub(super) type Cell = u32;

/// Where the cells lie.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    min: Vec2,
    size: Fixed,
    columns: i32,
    rows: i32,
}

impl Layout {
    pub(super) fn new(area: Bounds, size: Fixed) -> Option<Self> {
        let count = |length: Fixed| (length.to_bits() - 1) / size.to_bits().max(1) + 1;
        let extent = area.max - area.min;
        let (columns, rows) = (count(extent.x), count(extent.y));
        (size >= MIN_SIZE && columns * rows <= MAX_CELLS).then_some(Self {
            min: area.min,
            size,
            columns: columns as i32,
            rows: rows as i32,
        })
    }

    /// The column and row that are nearest to a point.
    #[inline]
    fn place(&self, point: Vec2) -> (i32, i32) {
        let index = |from_edge: Fixed, count: i32| {
            (from_edge.to_bits() / self.size.to_bits()).clamp(0, i64::from(count) - 1) as i32
        };
        (index(point.x - self.min.x, self.columns), index(point.y - self.min.y, self.rows))
    }

    fn places_in(&self, area: Bounds) -> [Range<i32>; 2] {
        let (low, high) = (self.place(area.min), self.place(area.max));
        [low.0..high.0 + 1, low.1..high.1 + 1]
    }

    #[inline]
    fn cell(&self, column: i32, row: i32) -> Option<Cell> {
        let is_inside = (0..self.columns).contains(&column) && (0..self.rows).contains(&row);
        is_inside.then(|| (row * self.columns + column) as Cell)
    }

    #[inline]
    fn center(&self, column: i32, row: i32) -> Vec2 {
        let half = self.size / 2;
        self.min + Vec2::new(self.size * column + half, self.size * row + half)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Cells {
    layout: Layout,
    /// For each cell, a bit for each of the moves that is clear.
    links: Vec<u16>,
    regions: OnceLock<Vec<Cell>>,
}

impl Cells {
    pub(super) fn new(layout: Layout, obstacles: &Obstacles, radius: Fixed) -> Self {
        let links = vec![0; (layout.columns * layout.rows) as usize];
        let mut cells = Self { layout, links, regions: OnceLock::new() };
        cells.refresh(obstacles, radius, obstacles.area());
        cells
    }

    /// Decides afresh every link that an obstacle within `changed` can block.
    pub(super) fn refresh(&mut self, obstacles: &Obstacles, radius: Fixed, changed: Bounds) {
        self.regions.take();
        let (layout, radius) = (self.layout, radius + SKIN);
        let longest_move = layout.size * Fixed::from_ratio(9, 4);
        let [columns, rows] = layout.places_in(changed.grown(radius + longest_move));
        for (column, row) in rows.clone().flat_map(|row| columns.clone().map(move |it| (it, row))) {
            (0..8).for_each(|index| self.set_link(column, row, index, true));
        }
        let window = Bounds::of(
            layout.center(columns.start, rows.start),
            [layout.center(columns.end - 1, rows.end - 1)],
        );
        for wall in obstacles.index().shapes_near(window.grown(radius + longest_move), Layers::ALL)
        {
            let [near_columns, near_rows] =
                layout.places_in(wall.bounds().grown(radius + longest_move));
            for row in near_rows.start.max(rows.start)..near_rows.end.min(rows.end) {
                for column in
                    near_columns.start.max(columns.start)..near_columns.end.min(columns.end)
                {
                    let agent = Shape::circle(layout.center(column, row), radius);
                    let gap = agent.distance(wall);
                    for (index, &(x, y)) in
                        MOVES[..8].iter().enumerate().filter(|_| gap <= longest_move)
                    {
                        let motion = Vec2::new(layout.size * x, layout.size * y);
                        if gap == Fixed::ZERO || agent.sweep(motion, wall).is_some() {
                            self.set_link(column, row, index, false);
                        }
                    }
                }
            }
        }
    }

    /// Sets one of the first 8 moves, and the move back. One that leaves the grid stays blocked.
    fn set_link(&mut self, column: i32, row: i32, index: usize, is_clear: bool) {
        let (x, y) = MOVES[index];
        let Some(ends) = self.layout.cell(column, row).zip(self.layout.cell(column + x, row + y))
        else {
            return;
        };
        for (cell, bit) in [(ends.0, index), (ends.1, index + 8)] {
            let links = &mut self.links[cell as usize];
            *links = *links & !(1 << bit) | u16::from(is_clear) << bit;
        }
    }

    pub(super) fn all(&self) -> Range<Cell> {
        0..self.links.len() as Cell
    }

    #[inline]
    pub(super) fn links(&self, cell: Cell) -> u16 {
        self.links[cell as usize]
    }

    /// Whether every move from it is clear.
    #[inline]
    pub(super) fn is_open(&self, cell: Cell) -> bool {
        self.links(cell) == u16::MAX
    }

    /// The cells before and after this one along X (0) or Y (1), if they are linked to it.
    #[inline]
    pub(super) fn beside(&self, cell: Cell, axis: usize) -> [Option<Cell>; 2] {
        let (links, step) =
            (self.links(cell) >> (4 * axis), [1, self.layout.columns as Cell][axis]);
        [(links >> 8 & 1 == 1).then(|| cell - step), (links & 1 == 1).then(|| cell + step)]
    }

    /// The cells that one move leads to, each with its cost.
    #[inline]
    pub(super) fn neighbors(&self, cell: Cell) -> impl Iterator<Item = (Cell, u32)> + use<> {
        let (links, columns) = (self.links(cell), self.layout.columns);
        (0..16).filter(move |index| links >> index & 1 == 1).map(move |index| {
            let ((x, y), cost) = (MOVES[index], [STRAIGHT, KNIGHT, DIAGONAL, KNIGHT][index % 4]);
            (cell.wrapping_add_signed(y * columns + x), cost)
        })
    }

    /// The cost of the way between two cells over open ground.
    #[inline]
    pub(super) fn least_cost(&self, from: Cell, to: Cell) -> u32 {
        let columns = self.layout.columns as u32;
        let (x, y) =
            ((from % columns).abs_diff(to % columns), (from / columns).abs_diff(to / columns));
        let (long, short) = (x.max(y), x.min(y));
        match long.checked_sub(2 * short) {
            Some(straight) => short * KNIGHT + straight * STRAIGHT,
            None => (long - short) * KNIGHT + (2 * short - long) * DIAGONAL,
        }
    }

    /// A distance in the units of the costs.
    pub(super) fn cost_of(&self, distance: Fixed) -> u32 {
        (distance / self.layout.size * STRAIGHT.cast_signed()).to_int().cast_unsigned()
    }

    #[inline]
    pub(super) fn distance_of(&self, cost: u32) -> Fixed {
        self.layout.size * (cost / STRAIGHT).cast_signed()
    }

    /// The cell that a point is in, or the nearest one.
    #[inline]
    pub(super) fn at(&self, point: Vec2) -> Cell {
        let (column, row) = self.layout.place(point);
        (row * self.layout.columns + column) as Cell
    }

    #[inline]
    pub(super) fn center(&self, cell: Cell) -> Vec2 {
        self.layout.center(cell as i32 % self.layout.columns, cell as i32 / self.layout.columns)
    }

    /// The linked cells that are up to `reach` columns and rows from a point's own.
    pub(super) fn around(&self, point: Vec2, reach: i32) -> impl Iterator<Item = Cell> {
        let (column, row) = self.layout.place(point);
        let places = (-reach..=reach)
            .flat_map(move |y| (-reach..=reach).map(move |x| (column + x, row + y)));
        places
            .filter_map(|(column, row)| self.layout.cell(column, row))
            .filter(|&it| self.links(it) != 0)
    }

    /// What sorts cells by their distance from a point, and then row by row.
    pub(super) fn distance_key(&self, cell: Cell, point: Vec2) -> (i128, Cell) {
        let away = offset(self.center(cell), point);
        (dot(away, away), cell)
    }

    /// The linked cell that is nearest to a point, of those that pass a test.
    pub(super) fn nearest(&self, point: Vec2, test: impl Fn(Cell) -> bool) -> Option<Cell> {
        let key = |cell: &Cell| self.distance_key(*cell, point);
        // Most are found close by. A cell outside a square cannot beat one inside its circle.
        let reaches = [2, 8, 32].into_iter();
        let mut close_by = reaches.filter_map(|reach| {
            let cell = self.around(point, reach).filter(|&it| test(it)).min_by_key(key)?;
            offset(self.center(cell), point).is_within(self.layout.size * reach).then_some(cell)
        });
        close_by
            .next()
            .or_else(|| self.all().filter(|&it| self.links(it) != 0 && test(it)).min_by_key(key))
    }

    /// The first of the cells that this one is connected with.
    pub(super) fn region(&self, cell: Cell) -> Cell {
        self.regions.get_or_init(|| self.flood())[cell as usize]
    }

    fn flood(&self) -> Vec<Cell> {
        let (mut regions, mut waiting) = (vec![Cell::MAX; self.links.len()], Vec::new());
        for first in self.all() {
            if regions[first as usize] == Cell::MAX {
                regions[first as usize] = first;
                waiting.push(first);
            }
            while let Some(cell) = waiting.pop() {
                for (neighbor, _) in self.neighbors(cell) {
                    if std::mem::replace(&mut regions[neighbor as usize], first) == Cell::MAX {
                        waiting.push(neighbor);
                    }
                }
            }
        }
        regions
    }
}
