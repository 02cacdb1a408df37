//! The convex polygon at the core of a shape. It may be only a segment, or a point.

use arrayvec::ArrayVec;
use framelock::math::{Fixed, Vec2};

use crate::plane::{Bounds, Direction, cross, limit_point, offset};

pub(super) const MAX_CORNERS: usize = 32;
/// Decimals that lie on one line may not quite do so once they are rounded.
const STRAIGHT: Fixed = Fixed::from_bits(1 << 8);

/// Why points make no polygon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// There are no points, or more than 32.
    #[error("a polygon needs from 1 to {MAX_CORNERS} points, and this has {0}")]
    PointCount(u64),
    /// This point lies inside the outline of the others.
    #[error("the polygon is not convex at ({}, {}); split it into convex ones", .0.x, .0.y)]
    NotConvex(Vec2),
}

/// A corner, with the outward normal of the edge that leaves it counterclockwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Corner {
    pub(super) point: Vec2,
    pub(super) normal: Direction,
}

/// The corners of a Minkowski difference.
pub(super) type Corners = ArrayVec<Corner, { 2 * MAX_CORNERS }>;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Polygon {
    /// Counterclockwise from the leftmost, or the lower of two such. No three are in a line.
    corners: Vec<Corner>,
    /// The index of the rightmost corner, or of the upper of two such.
    rightmost: usize,
    bounds: Bounds,
}

impl Polygon {
    pub(super) fn new(points: &[Vec2]) -> Result<Self, ShapeError> {
        if !(1..=MAX_CORNERS).contains(&points.len()) {
            return Err(ShapeError::PointCount(points.len() as u64));
        }
        let hull = Self::hull(points.iter().copied());
        let is_inside = |point: &&Vec2| {
            let point = limit_point(**point);
            hull.corners.iter().all(|it| it.normal.along(offset(it.point, point)) < -STRAIGHT)
        };
        points.iter().find(is_inside).map_or(Ok(hull), |&point| Err(ShapeError::NotConvex(point)))
    }

    /// The convex hull of one or more points, by Andrew's monotone chain.
    pub(super) fn hull(points: impl IntoIterator<Item = Vec2>) -> Self {
        let mut points: Vec<Vec2> = points.into_iter().map(limit_point).collect();
        points.sort_by_key(|point| (point.x, point.y));
        points.dedup();
        let mut outline = chain(points.iter());
        let rightmost = outline.len();
        outline.extend(chain(points.iter().rev()));
        if outline.is_empty() {
            outline = points;
        }
        let next = outline.iter().cycle().skip(1);
        let corners = outline.iter().zip(next).map(|(&point, &next)| Corner {
            point,
            normal: -Direction::of(offset(point, next)).left(),
        });
        let bounds = Bounds::of(outline[0], outline.iter().copied());
        Self { corners: corners.collect(), rightmost, bounds }
    }

    #[inline]
    pub(super) fn corners(&self) -> &[Corner] {
        &self.corners
    }

    #[inline]
    pub(super) fn bounds(&self) -> Bounds {
        self.bounds
    }

    #[inline]
    pub(super) fn has_area(&self) -> bool {
        self.corners.len() > 2
    }

    /// Whether all of `other`, which lies at `way` from this one, is outside one of this one's edges.
    #[inline]
    pub(super) fn has_edge_before(&self, other: &Self, way: Vec2) -> bool {
        let mut start = self.corners[self.corners.len() - 1].point;
        self.corners.iter().any(|end| {
            let (side, origin) = (offset(start, end.point), offset(way, start));
            start = end.point;
            other.corners.iter().all(|it| cross(side, offset(origin, it.point)) < 0)
        })
    }

    /// Adds to `difference` the corners of the Minkowski difference `other - self`: the positions of
    /// this polygon at which it overlaps the other. It merges their edges by angle.
    #[inline]
    pub(super) fn subtract_from(&self, other: &[Corner], difference: &mut Corners) {
        let (count, other_count) = (self.corners.len(), other.len());
        // Turned half round, this polygon too begins at its leftmost corner.
        let own = |index: usize| &self.corners[wrap(wrap(index, count) + self.rightmost, count)];
        let theirs = |index: usize| &other[wrap(index, other_count)];
        let edges = |corners: usize| if corners == 1 { 0 } else { corners };
        let (mut i, mut j) = (0, 0);
        loop {
            let turn = match (i < edges(count), j < edges(other_count)) {
                (true, true) => cross(
                    offset(own(i + 1).point, own(i).point),
                    offset(theirs(j).point, theirs(j + 1).point),
                ),
                (true, false) => 1,
                (false, true) => -1,
                (false, false) if difference.is_empty() => 0,
                (false, false) => return,
            };
            let normal = if turn >= 0 { -own(i).normal } else { theirs(j).normal };
            difference.push(Corner { point: offset(own(i).point, theirs(j).point), normal });
            (i, j) = (i + usize::from(turn >= 0), j + usize::from(turn <= 0));
        }
    }
}

/// An index below twice the `count`, without the division that `%` would take.
#[inline]
pub(super) fn wrap(index: usize, count: usize) -> usize {
    if index >= count { index - count } else { index }
}

/// One side of the hull of sorted points, without its last corner.
fn chain<'a>(points: impl Iterator<Item = &'a Vec2>) -> Vec<Vec2> {
    let mut chain: Vec<Vec2> = Vec::new();
    for &point in points {
        while let [.., a, b] = chain[..]
            && cross(offset(a, b), offset(b, point)) <= 0
        {
            chain.pop();
        }
        chain.push(point);
    }
    chain.pop();
    chain
}
