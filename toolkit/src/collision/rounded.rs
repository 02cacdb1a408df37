//! A point or a ray against a convex polygon that is grown by a radius.
//!
//! Every question about two shapes becomes one of these, asked of their Minkowski difference.

use framelock::math::{Fixed, Vec2};

use super::polygon::{Corner, wrap};
use crate::plane::{self, Direction, cross, dot, offset, product};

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
    #[inline]
    pub(super) fn raycast(self, origin: Vec2, way: Direction, length: Fixed) -> Option<Surface> {
        let at_once = || Surface { distance: Fixed::ZERO, ..self.nearest(origin) };
        // For a circle, the tests that need no square root come first.
        if let [only] = self.corners {
            let center = offset(origin, only.point);
            let (left, ahead) = (way.across(center), way.along(center));
            return match left.abs() <= self.radius
                && ahead >= -self.radius
                && ahead - self.radius <= length
            {
                true if self.contains(origin) => Some(at_once()),
                true if ahead >= Fixed::ZERO => {
                    let entry = circle_entry(center, self.radius, way, left);
                    (entry.distance <= length)
                        .then_some(Surface { distance: entry.distance.max(Fixed::ZERO), ..entry })
                }
                _ => None,
            };
        }
        let entry = self.entry(origin, way).filter(|entry| entry.distance <= length)?;
        if entry.distance >= Fixed::ZERO {
            Some(entry)
        } else {
            self.contains(origin).then(at_once)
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
                    let is_sharp = self.radius == Fixed::ZERO;
                    let out = if is_sharp { Vec2::ZERO } else { edge.normal.times(self.radius) };
                    let shift = if is_sharp { Fixed::ZERO } else { way.across(out) };
                    let [from, to] = [left + shift, end_left + shift];
                    if from <= Fixed::ZERO && !is_sharp {
                        break;
                    }
                    if to <= Fixed::ZERO {
                        let whole = (from - to).to_bits().max(1);
                        let part = product(way.along(side), from) / i128::from(whole);
                        let start = way.along(offset(origin, edge.point + out));
                        let distance = start + Fixed::from_bits(part as i64);
                        return Some(Surface { distance, normal: edge.normal });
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
}

/// Where a line through the origin enters a circle, whose `center` is `left` of it.
#[inline]
fn circle_entry(center: Vec2, radius: Fixed, way: Direction, left: Fixed) -> Surface {
    let half_chord = plane::root(product(radius, radius) - product(left, left));
    let normal = -way.turned(Direction::of(Vec2::new(half_chord, left)));
    Surface { distance: way.along(center) - half_chord, normal }
}
