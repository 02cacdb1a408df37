//! A point or a ray against a convex polygon that is grown by a radius.
//!
//! Every question about two shapes becomes one of these, asked of their Minkowski difference.

use framelock::math::{Fixed, Vec2};

use super::polygon::{Corner, wrap};
use crate::plane::{Direction, cross, dot, offset, product};

/// A distance to a surface, with that surface's outward normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surface {
    pub(crate) distance: Fixed,
    pub(crate) normal: Direction,
}

#[derive(Clone, Copy)]
pub(super) struct Rounded<'a> {
    /// One or more, counterclockwise.
    pub(super) corners: &'a [Corner],
    pub(super) radius: Fixed,
}

/// The part of the polygon that is nearest to a point.
enum Feature<'a> {
    /// With the vector from it to the point.
    Corner(Vec2),
    Edge(&'a Corner),
    Interior,
}

impl<'a> Rounded<'a> {
    #[inline]
    pub(super) fn contains(self, point: Vec2) -> bool {
        match self.feature_near(point) {
            Feature::Corner(away) => dot(away, away) <= product(self.radius, self.radius),
            Feature::Edge(edge) => edge.normal.along(offset(edge.point, point)) <= self.radius,
            Feature::Interior => true,
        }
    }

    /// The nearest surface. From inside, the distance is negative.
    #[inline]
    pub(super) fn nearest(self, point: Vec2) -> Surface {
        let beyond = |edge: &Corner| (edge.normal, edge.normal.along(offset(edge.point, point)));
        let (normal, distance) = match self.feature_near(point) {
            Feature::Corner(away) => Direction::and_length(away),
            Feature::Edge(edge) => beyond(edge),
            Feature::Interior => (self.corners.iter().map(beyond).max_by_key(|it| it.1))
                .unwrap_or((Direction::X, Fixed::ZERO)),
        };
        Surface { distance: distance - self.radius, normal }
    }

    /// Which side of an edge or a corner the point is on is decided exactly, so that edges which
    /// are almost in a line cannot be confused.
    #[inline]
    fn feature_near(self, point: Vec2) -> Feature<'a> {
        let count = self.corners.len();
        if let [only] = self.corners {
            return Feature::Corner(offset(only.point, point));
        }
        let corner = |index: usize| self.corners[wrap(index, count)].point;
        for (index, edge) in self.corners.iter().enumerate() {
            let (start, end) = (edge.point, corner(index + 1));
            let (side, from_start) = (offset(start, end), offset(start, point));
            if cross(side, from_start) > 0 {
                continue;
            }
            let from_end = offset(end, point);
            if dot(side, from_start) < 0 {
                if dot(offset(corner(index + count - 1), start), from_start) >= 0 {
                    return Feature::Corner(from_start);
                }
            } else if dot(side, from_end) > 0 {
                if dot(offset(end, corner(index + 2)), from_end) <= 0 {
                    return Feature::Corner(from_end);
                }
            } else {
                return Feature::Edge(edge);
            }
        }
        Feature::Interior
    }

    /// The first surface within `length` along a ray. From inside it is the nearest, at distance 0.
    #[inline(always)]
    pub(super) fn raycast(self, origin: Vec2, way: Direction, length: Fixed) -> Option<Surface> {
        if let [only] = self.corners {
            return circle_raycast(offset(origin, only.point), self.radius, way, length);
        }
        let is_sharp = self.radius == Fixed::ZERO;
        let entry = if is_sharp { self.sharp_entry(origin, way) } else { self.entry(origin, way) };
        let entry = entry.filter(|entry| entry.distance <= length)?;
        if entry.distance >= Fixed::ZERO {
            Some(entry)
        } else {
            self.contains(origin).then(|| Surface { distance: Fixed::ZERO, ..self.nearest(origin) })
        }
    }

    /// Where the ray's whole line enters, which may be behind its origin.
    ///
    /// The side of the shape that faces the ray runs from left to right, as the ray sees it. So
    /// this follows that side until it crosses the line, and no crack can open between two parts.
    #[inline]
    fn entry(self, origin: Vec2, way: Direction) -> Option<Surface> {
        let count = self.corners.len();
        let sideways = |corner: &Corner| way.across_exactly(offset(origin, corner.point));
        let (mut index, mut leftmost, mut rightmost) = (0, i128::MIN, i128::MAX);
        for (at, aside) in self.corners.iter().map(sideways).enumerate() {
            if aside > leftmost {
                (index, leftmost) = (at, aside);
            }
            rightmost = rightmost.min(aside);
        }
        let mut left = Direction::round(leftmost);
        if left < -self.radius || Direction::round(rightmost) > self.radius {
            return None;
        }
        for _ in 1..count {
            let (edge, next) = (&self.corners[index], wrap(index + 1, count));
            let side = offset(edge.point, self.corners[next].point);
            let end_left = Direction::round(sideways(&self.corners[next]));
            match way.across_exactly(side) {
                ..0 => {
                    let out = edge.normal.times(self.radius);
                    let ends = [left, end_left].map(|it| it + way.across(out));
                    if ends[0] <= Fixed::ZERO && self.radius > Fixed::ZERO {
                        break;
                    }
                    if ends[1] <= Fixed::ZERO {
                        return Some(self.edge_entry(index, offset(out, origin), way, ends));
                    }
                }
                // Of two corners that are equally far left, the nearer one faces the ray.
                0 if way.along(side) < Fixed::ZERO => {}
                _ => break,
            }
            (index, left) = (next, end_left);
        }
        Some(circle_entry(offset(origin, self.corners[index].point), self.radius, way, left))
    }

    /// The same with no radius: it is on the edge that leads from the line's left to its right.
    #[inline(always)]
    fn sharp_entry(self, origin: Vec2, way: Direction) -> Option<Surface> {
        let left = |corner: &Corner| way.across(offset(origin, corner.point));
        let (mut edge, mut from) = (self.corners.len() - 1, left(self.corners.last()?));
        let mut touches = false;
        for (next, to) in self.corners.iter().map(left).enumerate() {
            if from > Fixed::ZERO && to <= Fixed::ZERO {
                return Some(self.edge_entry(edge, origin, way, [from, to]));
            }
            (edge, from, touches) = (next, to, touches | (to == Fixed::ZERO));
        }
        if touches { self.entry(origin, way) } else { None }
    }

    /// Where a line crosses an edge whose ends are so far to its left.
    #[inline(always)]
    fn edge_entry(self, index: usize, origin: Vec2, way: Direction, ends: [Fixed; 2]) -> Surface {
        let (edge, end) =
            (&self.corners[index], &self.corners[wrap(index + 1, self.corners.len())]);
        let [start, end] = [edge, end].map(|it| way.along(offset(origin, it.point)));
        let [from, to] = ends.map(Fixed::to_bits);
        let share = (u128::from(from.max(0) as u64) << 62) / u128::from((from - to).max(1) as u64);
        let distance =
            start + Direction::round(product(end - start, Fixed::from_bits(share as i64)));
        Surface { distance, normal: edge.normal }
    }
}

/// A ray from the origin at a circle. The tests that need no square root come first.
#[inline(always)]
pub(super) fn circle_raycast(
    center: Vec2,
    radius: Fixed,
    way: Direction,
    length: Fixed,
) -> Option<Surface> {
    if dot(center, center) <= product(radius, radius) {
        let away = offset(center, Vec2::ZERO);
        return Some(Surface { distance: Fixed::ZERO, normal: Direction::of(away) });
    }
    let (left, ahead) = (way.across(center), way.along(center));
    if left.abs() > radius || ahead < Fixed::ZERO || ahead - radius > length {
        return None;
    }
    let Surface { distance, normal } = circle_entry(center, radius, way, left);
    (distance <= length).then_some(Surface { distance: distance.max(Fixed::ZERO), normal })
}

/// Where a line through the origin enters a circle, whose `center` is `left` of it.
#[inline(always)]
fn circle_entry(center: Vec2, radius: Fixed, way: Direction, left: Fixed) -> Surface {
    let (turn, half_chord) = Direction::and_x(radius, left);
    let normal = -way.turned(turn);
    Surface { distance: way.along(center) - half_chord, normal }
}
