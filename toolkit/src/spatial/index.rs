//! The queries.

use std::collections::BinaryHeap;

use framelock::math::{Angle, Fixed, Vec2};

use super::Layers;
use super::tree::Tree;
use crate::LIMIT;
use crate::collision::{Contact, Hit, Ray2, Shape};
use crate::plane::{Bounds, dot, limit_point, offset, product};

/// Bodies, each with a key of yours, a shape and layers, arranged for quick queries.
///
/// It is no part of the state. Build one in each frame for the bodies that move, and keep one for
/// those that never do.
///
/// A query finds every body that touches its area. Results are in **the order in which the bodies
/// were given**. Where a query goes by distance, that order breaks ties.
#[derive(Clone, Debug)]
#[doc(alias("broad phase", "quadtree", "BVH"))]
pub struct SpatialIndex<K> {
    bodies: Vec<(K, Shape)>,
    tree: Tree,
}

/// A slice of a disc, such as a field of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cone {
    /// Its tip.
    pub apex: Vec2,
    /// Where its middle points.
    pub facing: Angle,
    /// How far it opens to each side. From 180° on, it is the whole disc.
    pub half_angle: Angle,
    /// The disc's radius.
    pub range: Fixed,
}

impl<K: Copy> SpatialIndex<K> {
    /// An index of these bodies. Keys need not differ.
    pub fn new(bodies: impl IntoIterator<Item = (K, Shape, Layers)>) -> Self {
        let given = bodies.into_iter();
        let mut bodies = Vec::with_capacity(given.size_hint().0);
        let tree = Tree::new(given.map(|(key, shape, layers)| {
            let bounds = shape.bounds();
            bodies.push((key, shape));
            (bounds, layers)
        }));
        Self { bodies, tree }
    }

    /// Every body, in order.
    pub fn iter(&self) -> impl Iterator<Item = (K, &Shape)> {
        self.bodies.iter().map(|(key, shape)| (*key, shape))
    }

    /// The bodies that reach to within `radius` of `center`.
    pub fn in_radius(&self, center: Vec2, radius: Fixed, layers: Layers) -> Vec<K> {
        self.overlapping(&Shape::circle(center, radius), layers)
    }

    /// The bodies that overlap the box with these opposite corners.
    pub fn in_box(&self, corner: Vec2, opposite: Vec2, layers: Layers) -> Vec<K> {
        let area = Bounds::of(limit_point(corner), [limit_point(opposite)]);
        let mut as_shape = None;
        self.keys_in(area, layers, |body| {
            if body.is_circle() {
                let away = area.offset_to(body.position());
                return dot(away, away) <= product(body.radius(), body.radius());
            }
            as_shape.get_or_insert_with(|| Shape::of_bounds(area)).overlaps(body)
        })
    }

    /// The bodies that overlap a cone.
    pub fn in_cone(&self, cone: &Cone, layers: Layers) -> Vec<K> {
        let disc = Shape::circle(cone.apex, cone.range);
        let half_angle = cone.half_angle.min(Angle::HALF_TURN);
        let [right, left] = [-half_angle, half_angle]
            .map(|side| Ray2::new(cone.apex, Vec2::from_angle(cone.facing + side), cone.range));
        let is_between = |way: Vec2| {
            let past_right = right.direction.across(way) >= Fixed::ZERO;
            let before_left = left.direction.across(way) <= Fixed::ZERO;
            match half_angle {
                Angle::HALF_TURN => true,
                wide if wide > Angle::QUARTER_TURN => past_right || before_left,
                // With no width, the sides alone would let in what is straight behind.
                _ => {
                    past_right
                        && before_left
                        && right.direction.along(way) + left.direction.along(way)
                            >= -Fixed::EPSILON * 4
                }
            }
        };
        // What a convex body has in the disc is connected. So if any of it is in the cone, its
        // nearest point is too, or it crosses a side.
        self.keys_in(disc.bounds(), layers, |body| {
            let apex = disc.position();
            let toward =
                || if body.is_circle() { body.position() } else { body.nearest_point(apex) };
            disc.overlaps(body)
                && (is_between(offset(apex, toward()))
                    || [&right, &left].iter().any(|side| body.raycast(side).is_some()))
        })
    }

    /// The bodies that overlap `shape`.
    pub fn overlapping(&self, shape: &Shape, layers: Layers) -> Vec<K> {
        self.keys_in(shape.bounds(), layers, |body| shape.overlaps(body))
    }

    /// The same bodies, each with how `shape` overlaps it.
    pub fn contacts(&self, shape: &Shape, layers: Layers) -> Vec<(K, Contact)> {
        let near = self.tree.find(shape.bounds(), layers, |_| true).into_iter();
        near.filter_map(|it| Some((self.key(it), shape.contact(self.shape(it))?))).collect()
    }

    /// Up to `count` bodies within `range` of `point`, the nearest first, each with the distance to
    /// its surface. That is 0 from inside. For no limit, give `Fixed::MAX` as the range.
    pub fn nearest(
        &self,
        point: Vec2,
        count: usize,
        range: Fixed,
        layers: Layers,
    ) -> Vec<(K, Fixed)> {
        let probe = Shape::circle(point, Fixed::ZERO);
        // No two points of the world are further apart.
        let mut range = range.clamp(Fixed::ZERO, LIMIT * 8);
        let count = count.min(self.bodies.len());
        if count == 0 {
            return Vec::new();
        }
        let mut best = BinaryHeap::with_capacity(count);
        self.tree.visit_near(probe.position(), range, layers, |body| {
            let found = (probe.distance(self.shape(body)), body);
            if found.0 > range {
                return range;
            }
            if best.len() < count {
                best.push(found);
            } else if let Some(mut worst) = best.peek_mut().filter(|worst| found < **worst) {
                *worst = found;
            }
            if let Some(worst) = best.peek().filter(|_| best.len() == count) {
                range = worst.0;
            }
            range
        });
        let mut best = best.into_vec();
        best.sort_unstable();
        best.into_iter().map(|(distance, body)| (self.key(body), distance)).collect()
    }

    /// The first body that a ray touches.
    #[doc(alias = "line of sight")]
    pub fn raycast(&self, ray: &Ray2, layers: Layers) -> Option<(K, Hit)> {
        self.first_hit(&Shape::circle(ray.origin, Fixed::ZERO), ray, layers)
    }

    /// Every body that a ray touches, the nearest first.
    pub fn raycast_all(&self, ray: &Ray2, layers: Layers) -> Vec<(K, Hit)> {
        self.all_hits(&Shape::circle(ray.origin, Fixed::ZERO), ray, layers)
    }

    /// The first body that `shape` touches as it moves by `motion`.
    pub fn sweep(&self, shape: &Shape, motion: Vec2, layers: Layers) -> Option<(K, Hit)> {
        self.first_hit(shape, &Ray2::along(shape.position(), motion), layers)
    }

    /// Every body that `shape` touches as it moves by `motion`, the nearest first.
    pub fn sweep_all(&self, shape: &Shape, motion: Vec2, layers: Layers) -> Vec<(K, Hit)> {
        self.all_hits(shape, &Ray2::along(shape.position(), motion), layers)
    }

    /// The shapes that may overlap `area`, in order.
    pub(crate) fn shapes_near(&self, area: Bounds, layers: Layers) -> impl Iterator<Item = &Shape> {
        self.tree.find(area, layers, |_| true).into_iter().map(|body| self.shape(body))
    }

    /// Visits the same shapes in no stated order, each with its place in the order.
    #[inline]
    pub(crate) fn visit_shapes_near(
        &self,
        area: Bounds,
        layers: Layers,
        mut visit: impl FnMut(u32, &Shape),
    ) {
        self.tree.visit(area, layers, |body| visit(body, self.shape(body)));
    }

    #[inline]
    fn first_hit(&self, shape: &Shape, way: &Ray2, layers: Layers) -> Option<(K, Hit)> {
        let (mut first, mut nearest) = (None, (way.length, u32::MAX));
        self.tree.visit_along(shape.bounds(), way, layers, |body| {
            let surface = shape.cast(way, self.shape(body));
            if let Some(surface) = surface.filter(|it| (it.distance, body) < nearest) {
                (first, nearest) = (Some(surface), (surface.distance, body));
            }
            nearest.0
        });
        first.map(|surface| (self.key(nearest.1), shape.hit(way, self.shape(nearest.1), surface)))
    }

    fn all_hits(&self, shape: &Shape, way: &Ray2, layers: Layers) -> Vec<(K, Hit)> {
        let mut hits = Vec::new();
        self.tree.visit_along(shape.bounds(), way, layers, |body| {
            hits.extend(shape.cast(way, self.shape(body)).map(|surface| (body, surface)));
            way.length
        });
        hits.sort_unstable_by_key(|&(body, surface)| (surface.distance, body));
        let whole = |(body, surface)| (self.key(body), shape.hit(way, self.shape(body), surface));
        hits.into_iter().map(whole).collect()
    }

    #[inline]
    fn keys_in(
        &self,
        area: Bounds,
        layers: Layers,
        mut test: impl FnMut(&Shape) -> bool,
    ) -> Vec<K> {
        let found = self.tree.find(area, layers, |body| test(self.shape(body)));
        found.into_iter().map(|body| self.key(body)).collect()
    }

    #[inline]
    fn key(&self, body: u32) -> K {
        self.bodies[body as usize].0
    }

    #[inline]
    fn shape(&self, body: u32) -> &Shape {
        &self.bodies[body as usize].1
    }
}
