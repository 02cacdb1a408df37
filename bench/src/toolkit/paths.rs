//! Navigation meshes, beside polyanya.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_sim::internals::Row;
use framelock_toolkit::collision::Shape;
use framelock_toolkit::navigation::{Budget, NavGrid, NavMesh, Obstacles};
use polyanya::{Mesh, Triangulation};

use super::{compare, float, number, point, time};
use crate::report::Report;

const HALF_SIZE: i32 = 100;
/// The boxes stand on a lattice of this spacing, a little off its points.
const SPACING: i32 = 12;
const QUERIES: usize = 200;

pub(super) fn measure(report: &mut Report) -> Result<()> {
    let (rng, corner) = (&mut Rng::new(3, 0), Vec2::from_ints(HALF_SIZE, HALF_SIZE));
    let (mut boxes, mut outlines) = (Vec::new(), Vec::new());
    for (x, y) in (-7..=7).flat_map(|x| (-7..=7).map(move |y| (x, y))) {
        let (center, angle) = (Vec2::from_ints(x, y) * SPACING + point(rng, 2), rng.angle());
        let [a, b] = [number(rng, 10, 50), number(rng, 10, 25)];
        boxes.push(Shape::rectangle(center, Vec2::new(a, b), angle));
        // Polyanya rounds corners with far more vertices. So it gets our mesh's three for each.
        let corners = [(a, b), (-a, b), (-a, -b), (a, -b)].map(|(x, y)| Vec2::new(x, y));
        let outline = (0..12).map(|index| {
            let out = Vec2::from_angle(Angle::from_degrees(15 + 30 * index))
                * Fixed::from_ratio(522, 1000);
            floats(center + (corners[index as usize / 3] + out).rotate(angle))
        });
        outlines.push(outline.collect::<Vec<_>>());
    }
    let empty = Obstacles::new(-corner, corner)?;
    let diagonal = [-corner, corner].map(|it| it * 98 / 100);
    let obstacles = || {
        let mut obstacles = empty.clone();
        boxes.iter().for_each(|shape| _ = obstacles.insert(shape.clone()));
        obstacles
    };
    let build = || {
        let mesh = NavMesh::new(obstacles(), Fixed::HALF);
        (
            float(
                mesh.path(diagonal[0], diagonal[1], &mut Budget::unlimited()).length(diagonal[0]),
            ),
            mesh,
        )
    };
    let build_theirs = || {
        let edge = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
            .map(|(x, y)| (Vec2::from_ints(x, y) * HALF_SIZE).to_f32().into());
        let mut triangulation = Triangulation::from_outer_edges(&edge);
        triangulation.add_obstacles(outlines.clone());
        let mut mesh: Mesh = triangulation.as_navmesh();
        while mesh.merge_polygons() {}
        mesh.bake();
        (
            mesh.path(floats(diagonal[0]), floats(diagonal[1]))
                .map_or(0.0, |it| f64::from(it.length)),
            mesh,
        )
    };
    compare(
        report,
        ("a mesh around 225 boxes, and one path", "polyanya"),
        1,
        || build().0,
        || build_theirs().0,
    )?;

    let (ours, theirs) = (build().1, build_theirs().1);
    let grid = NavGrid::new(obstacles(), Fixed::HALF, Fixed::ONE)?;
    let is_free = |place: Vec2| {
        ours.obstacles().is_clear(place, place, Fixed::ONE)
            && theirs.path(floats(place), floats(diagonal[1])).is_some()
    };
    for (figure, reach) in
        [("a path within 15 units", 15), ("a path across the map", 2 * HALF_SIZE)]
    {
        let trips = std::iter::repeat_with(|| {
            let from = point(rng, HALF_SIZE);
            [from, from + point(rng, reach)]
        });
        let trips: Vec<_> =
            trips.filter(|ends| ends.iter().all(|&it| is_free(it))).take(QUERIES).collect();
        compare(
            report,
            (figure, "polyanya"),
            QUERIES,
            || {
                trips
                    .iter()
                    .map(|&[from, to]| {
                        float(black_box(ours.path(from, to, &mut Budget::unlimited())).length(from))
                    })
                    .sum()
            },
            || {
                trips
                    .iter()
                    .filter_map(|&[from, to]| black_box(theirs.path(floats(from), floats(to))))
                    .map(|it| f64::from(it.length))
                    .sum()
            },
        )?;
        let mut on_grid = || {
            trips
                .iter()
                .map(|&[from, to]| grid.path(from, to, &mut Budget::unlimited()))
                .collect::<Vec<_>>()
        };
        let nanoseconds =
            time(report.scaled(Duration::from_millis(500)), &mut on_grid) / QUERIES as f64;
        report.add([Row::new(
            "  on a grid, in µs",
            "200 × 200 cells",
            (nanoseconds / 1e3, QUERIES as u32).into(),
        )])?;
    }
    let mut spread = || {
        let mut grid = grid.clone();
        grid.add_flow_field(Vec2::ZERO);
        grid.update_flow_fields(&mut Budget::unlimited())
    };
    let nanoseconds = time(report.scaled(Duration::from_millis(500)), &mut spread);
    report.add([Row::new(
        "a whole flow field, in ms",
        "200 × 200 cells",
        (nanoseconds / 1e6, 1).into(),
    )])
}

fn floats(point: Vec2) -> parry2d::math::Vector {
    point.to_f32().into()
}
