//! Queries over many bodies, beside rstar and parry's tree.

use std::hint::black_box;

use anyhow::Result;
use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::{Ray2, Shape};
use framelock_toolkit::spatial::{Cone, Layers, SpatialIndex};
use parry2d::bounding_volume::Aabb;
use parry2d::math::{Pose, Vector};
use parry2d::partitioning::{Bvh, BvhBuildStrategy};
use parry2d::query::{Ray, RayCast};
use parry2d::shape::Ball;
use rstar::{AABB, PointDistance, RTree, RTreeObject};

use super::shapes::vector;
use super::{compare, float, number, point};
use crate::report::Report;

const BODIES: u32 = 5000;
const QUERIES: usize = 1000;
const HALF_SIZE: i32 = 150;
const RANGE: i32 = 8;
const NEAREST: usize = 8;
const RAY_LENGTH: i32 = 60;

#[derive(Clone, Copy)]
struct Disc {
    key: u32,
    center: Vector,
    radius: f32,
}

impl RTreeObject for Disc {
    type Envelope = AABB<[f32; 2]>;

    fn envelope(&self) -> AABB<[f32; 2]> {
        AABB::from_corners((self.center - self.radius).into(), (self.center + self.radius).into())
    }
}

impl PointDistance for Disc {
    fn distance_2(&self, point: &[f32; 2]) -> f32 {
        (self.center.distance((*point).into()) - self.radius).max(0.0).powi(2)
    }
}

impl Disc {
    /// For a cone that opens 45° to each side.
    fn is_in_cone(&self, apex: Vector, facing: Vector) -> bool {
        let way = self.center - apex;
        let folded = Vector::new(facing.dot(way), facing.perp_dot(way).abs());
        let side = Vector::splat(std::f32::consts::FRAC_1_SQRT_2);
        folded.x >= folded.y
            || folded.distance(side * folded.dot(side).clamp(0.0, RANGE as f32)) <= self.radius
    }
}

/// The peers give what they find in any order, and we in a stated one.
pub(super) fn measure(report: &mut Report) -> Result<()> {
    let rng = &mut Rng::new(2, 0);
    let bodies: Vec<_> =
        (0..BODIES).map(|key| (key, point(rng, HALF_SIZE), number(rng, 3, 10))).collect();
    let discs: Vec<_> = bodies
        .iter()
        .map(|&(key, center, radius)| Disc { key, center: vector(center), radius: radius.to_f32() })
        .collect();
    let build = || {
        SpatialIndex::new(
            bodies
                .iter()
                .map(|&(key, center, radius)| (key, Shape::circle(center, radius), Layers::ALL)),
        )
    };
    let build_theirs = || RTree::bulk_load(discs.clone());
    compare(
        report,
        ("an index of 5,000 circles", "rstar"),
        1,
        || black_box(build()).iter().count() as f64,
        || black_box(build_theirs()).size() as f64,
    )?;

    let (index, tree, range, float_range) =
        (build(), build_theirs(), Fixed::from_int(RANGE), RANGE as f32);
    let asked: Vec<_> = (0..QUERIES).map(|_| (point(rng, HALF_SIZE), rng.angle())).collect();
    let as_floats: Vec<_> =
        asked.iter().map(|&(at, angle)| (vector(at), angle.to_radians_f32())).collect();
    let ours = |ask: &dyn Fn(Vec2, Angle) -> f64| {
        asked.iter().map(|&(at, angle)| ask(at, angle)).sum::<f64>()
    };
    let theirs = |ask: &dyn Fn(Vector, f32) -> f64| {
        as_floats.iter().map(|&(at, angle)| ask(at, angle)).sum::<f64>()
    };
    let count = |keys: Vec<u32>| black_box(keys).len() as f64;
    let in_range = |at: Vector| tree.locate_within_distance(at.into(), float_range * float_range);

    compare(
        report,
        ("in a radius", "rstar"),
        QUERIES,
        || ours(&|at, _| count(index.in_radius(at, range, Layers::ALL))),
        || theirs(&|at, _| count(in_range(at).map(|it| it.key).collect())),
    )?;
    let in_box = |at: Vector| {
        let (min, max) = (at - float_range, at + float_range);
        let near = tree.locate_in_envelope_intersecting(AABB::from_corners(min.into(), max.into()));
        near.filter(move |it| {
            it.center.clamp(min, max).distance_squared(it.center) <= it.radius * it.radius
        })
    };
    let corner = Vec2::new(range, range);
    compare(
        report,
        ("in a box", "rstar"),
        QUERIES,
        || ours(&|at, _| count(index.in_box(at - corner, at + corner, Layers::ALL))),
        || theirs(&|at, _| count(in_box(at).map(|it| it.key).collect())),
    )?;
    let half_angle = Angle::from_degrees(45);
    compare(
        report,
        ("in a cone", "rstar"),
        QUERIES,
        || {
            ours(&|apex, facing| {
                count(index.in_cone(&Cone { apex, facing, half_angle, range }, Layers::ALL))
            })
        },
        || {
            theirs(&|at, angle| {
                let facing = Vector::from_angle(angle);
                count(
                    in_range(at).filter(|it| it.is_in_cone(at, facing)).map(|it| it.key).collect(),
                )
            })
        },
    )?;
    compare(
        report,
        ("the nearest 8", "rstar"),
        QUERIES,
        || {
            ours(&|at, _| {
                float(black_box(index.nearest(at, NEAREST, Fixed::MAX, Layers::ALL))[NEAREST - 1].1)
            })
        },
        || {
            theirs(&|at, _| {
                let found = tree.nearest_neighbor_iter_with_distance_2(at.into()).take(NEAREST);
                black_box(found.map(|(it, squared)| (it.key, squared.sqrt())).collect::<Vec<_>>())
                    [NEAREST - 1]
                    .1
                    .into()
            })
        },
    )?;

    let boxes: Vec<_> =
        discs.iter().map(|it| Aabb::new(it.center - it.radius, it.center + it.radius)).collect();
    let bvh = Bvh::from_leaves(BvhBuildStrategy::Binned, &boxes);
    let rays: Vec<_> = asked
        .iter()
        .map(|&(at, angle)| Ray2::new(at, Vec2::from_angle(angle), RAY_LENGTH.into()))
        .collect();
    let float_rays: Vec<_> =
        as_floats.iter().map(|&(at, angle)| Ray::new(at, Vector::from_angle(angle))).collect();
    let cast = |ray: &Ray| {
        bvh.cast_ray(ray, RAY_LENGTH as f32, |leaf, best| {
            let Disc { center, radius, .. } = discs[leaf as usize];
            Ball::new(radius).cast_ray(&Pose::from_translation(center), ray, best, true)
        })
    };
    compare(
        report,
        ("the first along a ray", "parry"),
        QUERIES,
        || {
            rays.iter()
                .filter_map(|ray| black_box(index.raycast(ray, Layers::ALL)))
                .map(|it| float(it.1.distance))
                .sum()
        },
        || float_rays.iter().filter_map(|ray| black_box(cast(ray))).map(|it| f64::from(it.1)).sum(),
    )
}
