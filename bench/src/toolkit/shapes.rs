//! Pairs of shapes, beside parry.

use std::hint::black_box;

use anyhow::Result;
use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::{Ray2, Shape};
use parry2d::math::{Pose, Vector};
use parry2d::query::{self, Ray, ShapeCastOptions};
use parry2d::shape::SharedShape;

use super::{compare, float, number, point};
use crate::report::Report;

const PAIRS: usize = 2000;

pub(super) fn vector(point: Vec2) -> Vector {
    Vector::from_array(point.to_f32())
}

/// A circle, a capsule, a box or a hexagon, for both sides.
struct Body {
    ours: Shape,
    theirs: SharedShape,
    pose: Pose,
}

impl Body {
    fn new(kind: usize, rng: &mut Rng) -> Self {
        let (center, angle, [a, b]) =
            (point(rng, 3), rng.angle(), [(); 2].map(|()| number(rng, 5, 15)));
        let corners = [0, 1, 2, 3, 4, 5]
            .map(|it| Vec2::from_angle(Angle::from_degrees(60 * it)) * (a + Fixed::HALF));
        let (ours, theirs) = match kind {
            0 => (Shape::circle(Vec2::ZERO, a), SharedShape::ball(a.to_f32())),
            1 => (
                Shape::capsule(-Vec2::X * a, Vec2::X * a, b / 2),
                SharedShape::capsule_x(a.to_f32(), b.to_f32() / 2.0),
            ),
            2 => (
                Shape::rectangle(Vec2::ZERO, Vec2::new(a, b), Angle::ZERO),
                SharedShape::cuboid(a.to_f32(), b.to_f32()),
            ),
            _ => (
                Shape::polygon(&corners).expect("it is convex"),
                SharedShape::convex_hull(&corners.map(vector)).expect("it has an area"),
            ),
        };
        Self {
            ours: ours.rotated(angle).at(center),
            theirs,
            pose: Pose::new(vector(center), angle.to_radians_f32()),
        }
    }
}

/// The kinds of each pair, and the names of its overlap, its contact and its sweep.
const KINDS: [([usize; 2], [&str; 3]); 5] = [
    ([0, 0], ["overlap of circles", "contact of circles", "sweep of circles"]),
    (
        [0, 2],
        [
            "overlap of a circle and a box",
            "contact of a circle and a box",
            "sweep of a circle at a box",
        ],
    ),
    ([1, 1], ["overlap of capsules", "contact of capsules", "sweep of capsules"]),
    ([2, 2], ["overlap of boxes", "contact of boxes", "sweep of boxes"]),
    ([3, 3], ["overlap of hexagons", "contact of hexagons", "sweep of hexagons"]),
];
const RAYS: [&str; 4] = ["ray at a circle", "ray at a capsule", "ray at a box", "ray at a hexagon"];

pub(super) fn measure(report: &mut Report) -> Result<()> {
    let rng = &mut Rng::new(1, 0);
    for (kinds, [overlap, contact, sweep]) in KINDS {
        let pairs: Vec<_> =
            (0..PAIRS).map(|_| (kinds.map(|it| Body::new(it, rng)), point(rng, 8))).collect();
        let pairs: Vec<_> =
            pairs.into_iter().map(|([a, b], motion)| (a, b, motion, vector(motion))).collect();
        let each = || black_box(&pairs).iter();
        compare(
            report,
            (overlap, "parry"),
            PAIRS,
            || each().filter(|(a, b, ..)| a.ours.overlaps(&b.ours)).count() as f64,
            || {
                each()
                    .filter(|(a, b, ..)| {
                        query::intersection_test(&a.pose, &*a.theirs, &b.pose, &*b.theirs)
                            .is_ok_and(|it| it.intersecting)
                    })
                    .count() as f64
            },
        )?;
        compare(
            report,
            (contact, "parry"),
            PAIRS,
            || {
                each()
                    .filter_map(|(a, b, ..)| black_box(a.ours.contact(&b.ours)))
                    .map(|it| float(it.depth))
                    .sum()
            },
            || {
                let contacts = each().filter_map(|(a, b, ..)| {
                    black_box(query::contact(&a.pose, &*a.theirs, &b.pose, &*b.theirs, 0.0)).ok()?
                });
                contacts.map(|it| f64::from(-it.dist)).sum()
            },
        )?;
        let options = ShapeCastOptions::with_max_time_of_impact(1.0);
        compare(
            report,
            (sweep, "parry"),
            PAIRS,
            || {
                each()
                    .filter_map(|(a, b, motion, _)| black_box(a.ours.sweep(*motion, &b.ours)))
                    .count() as f64
            },
            || {
                let cast = |(a, b, _, motion): &(Body, Body, Vec2, Vector)| {
                    black_box(query::cast_shapes(
                        &a.pose,
                        *motion,
                        &*a.theirs,
                        &b.pose,
                        Vector::ZERO,
                        &*b.theirs,
                        options,
                    ))
                    .ok()?
                };
                each().filter_map(cast).count() as f64
            },
        )?;
    }
    for (kind, figure) in RAYS.into_iter().enumerate() {
        let shot = |_| {
            let from = Vec2::from_angle(rng.angle()) * 10;
            let way = (point(rng, 2) - from).normalize();
            (
                Body::new(kind, rng),
                Ray2::new(from, way, 20.into()),
                Ray::new(vector(from), vector(way)),
            )
        };
        let shots: Vec<_> = (0..PAIRS).map(shot).collect();
        let each = || black_box(&shots).iter();
        compare(
            report,
            (figure, "parry"),
            PAIRS,
            || {
                each()
                    .filter_map(|(body, ray, _)| black_box(body.ours.raycast(ray)))
                    .map(|it| float(it.distance))
                    .sum()
            },
            || {
                let hits = each().filter_map(|(body, _, ray)| {
                    black_box(body.theirs.cast_ray_and_get_normal(&body.pose, ray, 20.0, true))
                });
                hits.map(|it| f64::from(it.time_of_impact)).sum()
            },
        )?;
    }
    Ok(())
}
