//! The same geometry in `f64`, by brute force.

use std::collections::BinaryHeap;
use std::f64::consts::TAU;

use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::Shape;

use crate::{between, point};

pub(crate) type P = [f64; 2];

pub(crate) fn float(point: Vec2) -> P {
    [point.x.to_f64(), point.y.to_f64()]
}

pub(crate) fn add(a: P, b: P, times: f64) -> P {
    [a[0] + b[0] * times, a[1] + b[1] * times]
}

pub(crate) fn dot(a: P, b: P) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub(crate) fn distance(a: P, b: P) -> f64 {
    let way = add(a, b, -1.0);
    dot(way, way).sqrt()
}

fn to_segment(point: P, [a, b]: [P; 2]) -> f64 {
    let side = add(b, a, -1.0);
    let share = (dot(add(point, a, -1.0), side) / dot(side, side).max(1e-300)).clamp(0.0, 1.0);
    distance(point, add(a, side, share))
}

/// All that is within a radius of the convex hull of some points.
#[derive(Clone, Debug)]
pub(crate) struct Solid {
    pub(crate) points: Vec<P>,
    pub(crate) radius: f64,
}

impl Solid {
    pub(crate) fn new(points: &[Vec2], radius: Fixed) -> Self {
        Self { points: points.iter().copied().map(float).collect(), radius: radius.to_f64() }
    }

    pub(crate) fn moved(&self, by: P) -> Self {
        Self { points: self.points.iter().map(|&it| add(it, by, 1.0)).collect(), ..*self }
    }

    /// All that it covers on its way.
    pub(crate) fn swept(&self, by: P) -> Self {
        Self { points: [self.points.clone(), self.moved(by).points].concat(), ..*self }
    }

    fn chords(&self) -> impl Iterator<Item = [P; 2]> {
        (0..self.points.len())
            .flat_map(move |i| (0..=i).map(move |j| [self.points[i], self.points[j]]))
    }

    fn reach(&self, way: P) -> f64 {
        self.points.iter().map(|&it| dot(it, way)).fold(f64::MIN, f64::max)
    }

    /// The distance between the surfaces, or less than 0 by the depth of the overlap.
    pub(crate) fn gap(&self, other: &Self) -> f64 {
        let mut widest = f64::MIN;
        let across = self.chords().chain(other.chords()).flat_map(|[a, b]| {
            let side = add(b, a, -1.0);
            [side, [side[1], -side[0]]]
        });
        for axis in across.filter(|&it| dot(it, it) > 0.0).chain([[1.0, 0.0], [0.0, 1.0]]) {
            for sign in [1.0, -1.0] {
                let way = add([0.0; 2], axis, sign / dot(axis, axis).sqrt());
                widest = widest.max(-other.reach([-way[0], -way[1]]) - self.reach(way));
            }
        }
        if widest > 0.0 {
            let one_way = |a: &Self, b: &Self| {
                let gaps = b
                    .chords()
                    .flat_map(|chord| a.points.iter().map(move |&it| to_segment(it, chord)));
                gaps.fold(f64::MAX, f64::min)
            };
            widest = one_way(self, other).min(one_way(other, self));
        }
        widest - self.radius - other.radius
    }

    pub(crate) fn gap_to(&self, point: P) -> f64 {
        self.gap(&Self { points: vec![point], radius: 0.0 })
    }
}

/// Any kind of shape, up to `size` each way. One in three has whole coordinates and no turn, so that
/// edges line up and sizes are zero.
pub(crate) fn any_shape(rng: &mut Rng, center: Vec2, size: f64) -> (Shape, Solid) {
    let is_tidy = rng.chance(1, 3);
    let tidy = |value: Fixed| if is_tidy { value.round() } else { value };
    let tidy_point = |it: Vec2| Vec2::new(tidy(it.x), tidy(it.y));
    let (center, radius) = (tidy_point(center), tidy(between(rng, 0.0, size / 2.0)));
    let half = tidy_point(point(rng, size));
    match rng.below(4) {
        0 => (Shape::circle(center, radius), Solid::new(&[center], radius)),
        1 => {
            let ends = [center - half, center + half];
            (Shape::capsule(ends[0], ends[1], radius), Solid::new(&ends, radius))
        }
        2 => {
            let (x, y) = (half.x.abs(), half.y.abs());
            // Two rectangles often share an angle, and then have sides that are parallel but for rounding.
            let angle = Angle::from_degrees(if is_tidy { 0 } else { 35 * rng.range(0..3) });
            let corners = [(x, y), (-x, y), (-x, -y), (x, -y)]
                .map(|(x, y)| center + Vec2::new(x, y).rotate(angle));
            (Shape::rectangle(center, Vec2::new(x, y), angle), Solid::new(&corners, Fixed::ZERO))
        }
        _ => {
            let on_ellipse = |way: Vec2| Vec2::new(way.x * half.x, way.y * half.y);
            let corners: Vec<_> =
                (0..rng.range(1..8)).map(|_| on_ellipse(Vec2::from_angle(rng.angle()))).collect();
            let radius = if rng.chance(1, 4) { radius } else { Fixed::ZERO };
            let shape = Shape::polygon(&corners).unwrap().at(center).grown(radius);
            (shape, Solid::new(&corners, radius).moved(float(center)))
        }
    }
}

/// A map in which an agent of one radius is a point, and its visibility graph.
pub(crate) struct Map {
    /// Convex, counterclockwise, and just inside the true curves, so no true path is shorter.
    outlines: Vec<Vec<P>>,
    corners: Vec<P>,
    sees: Vec<Vec<usize>>,
}

impl Map {
    pub(crate) fn new(solids: &[Solid], half_size: f64, radius: f64) -> Self {
        let outline = |solid: &Solid| {
            let ring = |center: P| {
                (0..24).map(move |it| {
                    let (sin, cos) = (f64::from(it) * TAU / 24.0).sin_cos();
                    add(center, [cos, sin], solid.radius + radius)
                })
            };
            hull(solid.points.iter().copied().flat_map(ring).collect())
        };
        let mut map = Self {
            outlines: solids.iter().map(outline).collect(),
            corners: Vec::new(),
            sees: Vec::new(),
        };
        let is_free = |&it: &P| {
            it.iter().all(|axis| axis.abs() <= half_size - radius) && map.is_clear(it, it)
        };
        map.corners = map.outlines.concat().into_iter().filter(is_free).collect();
        map.sees = map.corners.iter().map(|&from| map.seen_from(from)).collect();
        map
    }

    fn seen_from(&self, from: P) -> Vec<usize> {
        (0..self.corners.len()).filter(|&it| self.is_clear(from, self.corners[it])).collect()
    }

    fn is_clear(&self, from: P, to: P) -> bool {
        self.outlines.iter().all(|outline| {
            let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
            for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
                let [start, end] = [from, to].map(|it| turn(a, b, it) - 1e-9);
                match (start > 0.0, end > 0.0) {
                    (false, false) => return true,
                    (false, true) => enters = enters.max(start / (start - end)),
                    (true, false) => leaves = leaves.min(start / (start - end)),
                    (true, true) => {}
                }
            }
            enters >= leaves
        })
    }

    /// The length of the shortest path, if there is one.
    pub(crate) fn shortest(&self, from: P, to: P) -> Option<f64> {
        if self.is_clear(from, to) {
            return Some(distance(from, to));
        }
        let key = |length: f64| !length.to_bits();
        let first = self.seen_from(from).into_iter();
        let mut open: BinaryHeap<_> =
            first.map(|it| (key(distance(from, self.corners[it])), it)).collect();
        let mut lengths = vec![None; self.corners.len()];
        while let Some((length, corner)) = open.pop() {
            let length = f64::from_bits(!length);
            if lengths[corner].is_none() {
                lengths[corner] = Some(length);
                let onward = |&it: &usize| {
                    (key(length + distance(self.corners[corner], self.corners[it])), it)
                };
                open.extend(self.sees[corner].iter().map(onward));
            }
        }
        let whole = |it: usize| Some(lengths[it]? + distance(self.corners[it], to));
        self.seen_from(to).into_iter().filter_map(whole).reduce(f64::min)
    }
}

fn turn(a: P, b: P, c: P) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// By gift wrapping.
fn hull(points: Vec<P>) -> Vec<P> {
    let first = *points.iter().min_by(|a, b| a.partial_cmp(b).unwrap()).unwrap();
    let mut hull = vec![first];
    loop {
        let last = hull[hull.len() - 1];
        let better = |best: P, other: P| {
            let bend = turn(last, best, other) / (distance(last, best) * distance(last, other));
            let is_further = distance(last, other) > distance(last, best);
            if bend < -1e-7 || (bend < 1e-7 && is_further) { other } else { best }
        };
        let others = points.iter().copied().filter(|&it| distance(it, last) > 1e-6);
        match others.reduce(better) {
            Some(next) if hull.iter().all(|&it| distance(it, next) > 1e-6) => hull.push(next),
            _ => return hull,
        }
    }
}
