//! The one shape type.

use std::sync::Arc;

use framelock::math::{Angle, Fixed, Vec2};
use serde::{Deserialize, Serialize};

use super::description::Description;
use super::polygon::{Corner, Corners, Polygon};
use super::rounded::{Rounded, Surface, circle_raycast};
use super::{Contact, Hit, Ray2, ShapeError};
use crate::plane::{Bounds, Direction, limit_point, limit_size, offset, shifted};

/// The core of every circle.
const POINT: &[Corner] = &[Corner { point: Vec2::ZERO, normal: Direction::X }];
/// How far a ray may stray from its true line, across the whole world.
const ROUNDING: Fixed = Fixed::from_ratio(1, 256);
/// Corners that reach this nearly as far toward another shape touch it together.
const FLUSH: Fixed = Fixed::from_bits(1 << 12);

/// A solid convex shape at a place: a circle, a capsule, a rectangle or a polygon.
///
/// It includes its surface, so shapes that touch overlap. A shape with no size is a point or a
/// segment, and still collides. Cloning one or [moving](Self::at) it allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Description", try_from = "Description")]
#[doc(alias("collider", "hitbox"))]
pub struct Shape {
    position: Vec2,
    /// How far the surface is from the core.
    radius: Fixed,
    /// The core, around `position`. A circle has none.
    polygon: Option<Arc<Polygon>>,
}

impl Shape {
    /// A circle.
    #[inline]
    pub fn circle(center: Vec2, radius: Fixed) -> Self {
        Self { position: limit_point(center), radius: limit_size(radius), polygon: None }
    }

    /// All that is within `radius` of the segment between two points. Its position is its middle.
    pub fn capsule(from: Vec2, to: Vec2, radius: Fixed) -> Self {
        let [from, to] = [from, to].map(limit_point);
        let middle = from.lerp(to, Fixed::HALF);
        Self::circle(middle, radius).with_core(Polygon::hull([from - middle, to - middle]))
    }

    /// A box that reaches `half` each way from `center`, turned by `angle`.
    #[doc(alias = "box")]
    pub fn rectangle(center: Vec2, half: Vec2, angle: Angle) -> Self {
        let [x, y] = [half.x, half.y].map(limit_size);
        let corners =
            [(x, y), (-x, y), (-x, -y), (x, -y)].map(|(x, y)| Vec2::new(x, y).rotate(angle));
        Self::circle(center, Fixed::ZERO).with_core(Polygon::hull(corners))
    }

    /// The convex polygon with these 1 to 32 corners, in any order. Its position is the origin.
    pub fn polygon(corners: &[Vec2]) -> Result<Self, ShapeError> {
        Ok(Self::circle(Vec2::ZERO, Fixed::ZERO).with_core(Polygon::new(corners)?))
    }

    pub(crate) fn of_bounds(bounds: Bounds) -> Self {
        let (Bounds { min, max }, center) = (bounds, bounds.center());
        let corners = [min, Vec2::new(max.x, min.y), max, Vec2::new(min.x, max.y)];
        Self::circle(center, Fixed::ZERO).with_core(Polygon::hull(corners.map(|it| it - center)))
    }

    fn with_core(self, polygon: Polygon) -> Self {
        Self { polygon: Some(Arc::new(polygon)), ..self }
    }

    /// The point that [`at`](Self::at) places and [`rotated`](Self::rotated) turns around.
    #[inline]
    pub fn position(&self) -> Vec2 {
        self.position
    }

    /// The same shape at another position.
    #[inline]
    #[must_use]
    pub fn at(&self, position: Vec2) -> Self {
        Self { position: limit_point(position), ..self.clone() }
    }

    /// The same shape, turned counterclockwise. Each turn rounds, so turn the original each time.
    #[must_use]
    pub fn rotated(&self, angle: Angle) -> Self {
        match self.polygon {
            Some(_) => {
                self.clone().with_core(Polygon::hull(self.core().map(|it| it.rotate(angle))))
            }
            None => self.clone(),
        }
    }

    /// All that is within `margin` of this shape. Corners become round.
    #[inline]
    #[must_use]
    pub fn grown(&self, margin: Fixed) -> Self {
        Self { radius: limit_size(self.radius + limit_size(margin)), ..self.clone() }
    }

    /// The lowest and the highest corner of the smallest box around it whose edges follow the axes.
    pub fn bounding_box(&self) -> [Vec2; 2] {
        let Bounds { min, max } = self.bounds();
        [min, max]
    }

    /// Whether `point` is inside or on the surface.
    #[inline]
    pub fn contains(&self, point: Vec2) -> bool {
        self.overlaps(&Self::circle(point, Fixed::ZERO))
    }

    /// Whether the two have a point in common.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        match (&self.polygon, &other.polygon) {
            (Some(_), Some(_)) if !self.bounds().overlaps(other.bounds()) => false,
            (Some(own), Some(theirs))
                if self.radius + other.radius == Fixed::ZERO && own.has_area() =>
            {
                let way = offset(self.position, other.position);
                !own.has_edge_before(theirs, way) && !theirs.has_edge_before(own, -way)
            }
            _ => self.against(other, |solid, at| solid.contains(at)),
        }
    }

    /// The shortest distance between the two; 0 if they overlap.
    #[inline]
    pub fn distance(&self, other: &Self) -> Fixed {
        self.separation(other).distance.max(Fixed::ZERO)
    }

    /// The point of this shape that is nearest to `point`, which is `point` itself if it is inside.
    #[inline]
    pub fn nearest_point(&self, point: Vec2) -> Vec2 {
        let probe = Self::circle(point, Fixed::ZERO);
        let Surface { distance, normal } = probe.separation(self);
        probe.position - normal.times(distance.max(Fixed::ZERO))
    }

    /// How this shape overlaps `other`, if it does. Circles with one center part along X.
    #[inline]
    pub fn contact(&self, other: &Self) -> Option<Contact> {
        let Surface { distance, normal } = self.overlaps(other).then(|| self.separation(other))?;
        let depth = (-distance).max(Fixed::ZERO);
        let point = self.touch_point(other, normal, Vec2::ZERO) + normal.times(depth / 2);
        Some(Contact { point, normal: normal.to_vec2(), depth })
    }

    /// Where a ray first touches this shape. One that begins inside hits at once.
    #[inline]
    pub fn raycast(&self, ray: &Ray2) -> Option<Hit> {
        let solid = Rounded { corners: self.corners(), radius: self.radius };
        let Surface { distance, normal } =
            solid.raycast(offset(self.position, ray.origin), ray.direction, ray.length)?;
        Some(Hit { distance, point: ray.at(distance), normal: normal.to_vec2() })
    }

    /// Where this shape first touches `other` as it moves by `motion`, without turning. It cannot
    /// pass through, however fast it is. If both move, give the difference of their motions.
    #[inline]
    #[doc(alias("shape cast", "continuous collision"))]
    pub fn sweep(&self, motion: Vec2, other: &Self) -> Option<Hit> {
        // Most sweeps miss, and this needs no square root.
        let (own, target) = (self.bounds(), other.bounds().grown(ROUNDING));
        let touching =
            Bounds { min: offset(own.max, target.min), max: offset(own.min, target.max) };
        if !touching.is_crossed_by(motion) {
            return None;
        }
        let ray = Ray2::along(self.position, motion);
        self.cast(&ray, other).map(|surface| self.hit(&ray, other, surface))
    }

    /// The first surface of `other` on a way that begins at this shape's position.
    #[inline(always)]
    pub(crate) fn cast(&self, way: &Ray2, other: &Self) -> Option<Surface> {
        if self.is_circle() && other.is_circle() {
            let center = offset(self.position, other.position);
            return circle_raycast(center, self.radius + other.radius, way.direction, way.length);
        }
        self.against(other, |solid, at| solid.raycast(at, way.direction, way.length))
    }

    /// The whole of what [`cast`](Self::cast) found.
    #[inline(always)]
    pub(crate) fn hit(&self, way: &Ray2, other: &Self, surface: Surface) -> Hit {
        let Surface { distance, normal } = surface;
        let point = self.touch_point(other, normal, way.direction.times(distance));
        Hit { distance, point, normal: normal.to_vec2() }
    }

    /// The distance from `other`, which is negative if they overlap, and the way out of it.
    #[inline]
    pub(crate) fn separation(&self, other: &Self) -> Surface {
        self.against(other, |solid, at| solid.nearest(at))
    }

    /// Asks about this shape's position, and the solid of the positions that overlap `other`.
    #[inline(always)]
    fn against<T>(&self, other: &Self, ask: impl FnOnce(Rounded<'_>, Vec2) -> T) -> T {
        let (radius, at) = (self.radius + other.radius, offset(other.position, self.position));
        match (&self.polygon, &other.polygon) {
            (None, None) => ask(Rounded { corners: POINT, radius }, at),
            (None, Some(theirs)) => ask(Rounded { corners: theirs.corners(), radius }, at),
            (Some(own), _) => {
                let mut corners = Corners::new();
                own.subtract_from(other.corners(), &mut corners);
                ask(Rounded { corners: &corners, radius }, at)
            }
        }
    }

    /// The point of this shape's surface, after a `motion`, that faces `other` across `normal`.
    /// Where two sides lie flat on each other, it is the middle of what they share.
    #[inline(always)]
    fn touch_point(&self, other: &Self, normal: Direction, motion: Vec2) -> Vec2 {
        let position = shifted(self.position, motion);
        match self.polygon {
            None => offset(normal.times(self.radius), position),
            Some(_) => self.polygon_touch_point(other, normal, position),
        }
    }

    fn polygon_touch_point(&self, other: &Self, normal: Direction, position: Vec2) -> Vec2 {
        let (reach, [own_left, own_right]) = self.side_toward(-normal);
        let (_, [right, left]) = other.side_toward(normal);
        let shift = normal.across(offset(position, other.position));
        let middle = ((-own_left).min(left + shift) + (-own_right).max(right + shift)) / 2;
        position + normal.left().times(middle) - normal.times(reach + self.radius)
    }

    /// How far the core reaches that way, and the span of its furthest corners to the left of it.
    fn side_toward(&self, way: Direction) -> (Fixed, [Fixed; 2]) {
        let reach = self.core().map(|corner| way.along(corner)).max().unwrap_or_default();
        let side = self.core().filter(|&corner| way.along(corner) >= reach - FLUSH);
        let span = side.map(|corner| way.across(corner));
        (reach, span.fold([Fixed::MAX, Fixed::MIN], |[low, high], it| [low.min(it), high.max(it)]))
    }

    #[inline(always)]
    pub(crate) fn bounds(&self) -> Bounds {
        match &self.polygon {
            Some(polygon) => polygon.bounds().moved(self.position),
            None => Bounds::at(self.position),
        }
        .grown(self.radius)
    }

    #[inline]
    pub(crate) fn radius(&self) -> Fixed {
        self.radius
    }

    #[inline]
    pub(crate) fn is_circle(&self) -> bool {
        self.polygon.is_none()
    }

    /// The core's corners, counterclockwise, as seen from the position.
    pub(super) fn core(&self) -> impl Iterator<Item = Vec2> {
        self.corners().iter().map(|corner| corner.point)
    }

    #[inline]
    pub(super) fn corners(&self) -> &[Corner] {
        self.polygon.as_ref().map_or(POINT, |polygon| polygon.corners())
    }
}
