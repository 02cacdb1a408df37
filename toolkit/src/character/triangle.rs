//! The distance between an upright capsule's axis and a triangle.

use framelock::math::{Fixed, Vec3};

use crate::plane::{self, limit_coordinate, product};

/// A triangle with no inside and no back: it blocks from both sides.
#[derive(Clone, Debug)]
pub(super) struct Triangle {
    corners: [Vec3; 3],
    /// It does not point down. It is zero if the corners are in a line.
    normal: Vec3,
    /// For each edge, the direction across it and into the triangle.
    inward: [Vec3; 3],
}

/// A vertical segment.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) bottom: Vec3,
    pub(super) length: Fixed,
}

/// The nearest point of a triangle.
pub(super) struct Nearest {
    pub(super) point: Vec3,
    /// From it toward the axis.
    pub(super) normal: Vec3,
    /// Negative if the axis passes through the triangle.
    pub(super) distance: Fixed,
}

impl Triangle {
    pub(super) fn new(corners: [Vec3; 3]) -> Self {
        let corners @ [a, b, c] = corners.map(limit_point);
        let normal = normal_of(b - a, c - a);
        let inward = [b - a, c - b, a - c].map(|edge| normal_of(normal, edge));
        Self { corners, normal: if normal.z < Fixed::ZERO { -normal } else { normal }, inward }
    }

    pub(super) fn corners(&self) -> [Vec3; 3] {
        self.corners
    }

    pub(super) fn normal(&self) -> Vec3 {
        self.normal
    }

    pub(super) fn nearest(&self, axis: Axis) -> Nearest {
        self.nearest_on_face(axis).unwrap_or_else(|| self.nearest_on_edges(axis))
    }

    /// It is on the face only below or above one of the axis's ends, or where the axis pierces it.
    fn nearest_on_face(&self, axis: Axis) -> Option<Nearest> {
        let (bottom, top) = (axis.bottom, axis.at(Fixed::MAX));
        let [low, high] = [bottom, top].map(|end| self.normal.dot(end - self.corners[0]));
        let (normal, distance, end) = match low + high >= Fixed::ZERO {
            true => (self.normal, low, bottom),
            false => (-self.normal, -high, top),
        };
        let point = match distance < Fixed::ZERO {
            true => bottom.lerp(top, -low / (high - low)),
            false => end - normal * distance,
        };
        let is_within = |edge: usize| dot(self.inward[edge], point - self.corners[edge]) >= 0;
        (normal != Vec3::ZERO && (0..3).all(is_within)).then_some(Nearest {
            point,
            normal,
            distance,
        })
    }

    fn nearest_on_edges(&self, axis: Axis) -> Nearest {
        let on_edge = |edge: usize| {
            let (start, side) =
                (self.corners[edge], self.corners[(edge + 1) % 3] - self.corners[edge]);
            let along = |part: i128, whole: i128| start + side * ratio(part, whole);
            // The nearest point as seen from above tells which part of the axis is nearest.
            let (flat, to_axis) = (side.xy(), (axis.bottom - start).xy());
            let seen = along(plane::dot(to_axis, flat), plane::dot(flat, flat));
            let point = along(dot(axis.at(seen.z) - start, side), dot(side, side));
            (point, axis.at(point.z) - point)
        };
        let nearer =
            |a: (Vec3, Vec3), b: (Vec3, Vec3)| if dot(b.1, b.1) < dot(a.1, a.1) { b } else { a };
        let (point, away) = nearer(nearer(on_edge(0), on_edge(1)), on_edge(2));
        let normal = [away.normalize(), self.normal].into_iter().find(|&it| it != Vec3::ZERO);
        Nearest { point, normal: normal.unwrap_or(Vec3::Z), distance: plane::root(dot(away, away)) }
    }
}

impl Axis {
    /// Its point that is nearest to this height.
    fn at(self, height: Fixed) -> Vec3 {
        self.bottom.xy().with_z(height.clamp(self.bottom.z, self.bottom.z + self.length))
    }
}

pub(super) fn limit_point(point: Vec3) -> Vec3 {
    plane::limit_point(point.xy()).with_z(limit_coordinate(point.z))
}

fn dot(a: Vec3, b: Vec3) -> i128 {
    plane::dot(a.xy(), b.xy()).wrapping_add(product(a.z, b.z))
}

/// `part / whole`, kept between 0 and 1.
fn ratio(part: i128, whole: i128) -> Fixed {
    if part <= 0 || part >= whole {
        return if part <= 0 { Fixed::ZERO } else { Fixed::ONE };
    }
    let shift = 33_u32.saturating_sub(whole.leading_zeros());
    Fixed::from_bits(((part >> shift << 32) / (whole >> shift)) as i64)
}

/// The direction of the cross product, which `Vec3::cross` would saturate or round away.
fn normal_of(a: Vec3, b: Vec3) -> Vec3 {
    let exact = [(a.y, b.z, a.z, b.y), (a.z, b.x, a.x, b.z), (a.x, b.y, a.y, b.x)]
        .map(|(p, q, r, s)| product(p, q) - product(r, s));
    let size = exact.iter().fold(0, |all, axis| all | axis.unsigned_abs());
    let shift = 66_u32.saturating_sub(size.leading_zeros());
    let [x, y, z] = exact.map(|axis| Fixed::from_bits((axis >> shift) as i64));
    Vec3::new(x, y, z).normalize()
}
