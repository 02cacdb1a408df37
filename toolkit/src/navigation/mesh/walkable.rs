//! Cutting the obstacles out of the area. This is the only module that names the libraries that do
//! it, both of which compute in integers here.

use framelock::math::{Fixed, Vec2};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::core::solver::Solver;
use i_overlay::i_float::int::point::IntPoint;
use i_triangle::int::unchecked::IntUncheckedTriangulatable;

use super::point::Point;
use crate::collision::outline;
use crate::navigation::Obstacles;

/// Room beyond the agent's radius, for the rounding of corners and crossings and for its skin.
const MARGIN: Fixed = Fixed::from_ratio(1, 256);

/// A triangle's corners counterclockwise, and for the edge that leaves each, the triangle across it.
pub(super) struct Triangle {
    pub(super) corners: [Point; 3],
    pub(super) neighbors: [Option<u32>; 3],
}

/// The Delaunay triangles of where an agent's center can be. Their order depends only on their
/// coordinates, and not on how the libraries came to them.
pub(super) fn triangles(obstacles: &Obstacles, radius: Fixed) -> Vec<Triangle> {
    let clearance = radius + MARGIN;
    let area = obstacles.area().grown(-clearance);
    if area.min.x >= area.max.x || area.min.y >= area.max.y {
        return Vec::new();
    }
    let contour = |corners: &[Vec2]| -> Vec<IntPoint<i64>> {
        corners
            .iter()
            .map(|&corner| Point::from(corner))
            .map(|it| IntPoint::new(it.x, it.y))
            .collect()
    };
    let mut overlay =
        Overlay::new_custom(0, IntOverlayOptions::keep_output_points(), Solver::default());
    let (min, max) = (area.min, area.max);
    let edge = [min, Vec2::new(max.x, min.y), max, Vec2::new(min.x, max.y)];
    overlay.add_contour(&contour(&edge), ShapeType::Subject);
    for (_, shape) in obstacles.iter() {
        let outline = outline::around(shape, clearance, (radius / 24).max(MARGIN));
        overlay.add_contour(&contour(&outline), ShapeType::Clip);
    }
    let walkable = overlay.overlay(OverlayRule::Difference, FillRule::NonZero);
    let found = walkable.uncheck_triangulate().into_delaunay().triangles;

    let mut triangles: Vec<(Triangle, usize)> = (found.iter().zip(0..))
        .map(|(triangle, index)| {
            let mut corners = triangle.vertices.map(|it| Point { x: it.point.x, y: it.point.y });
            // The library gives each corner the neighbor that is opposite it.
            let mut neighbors = [2, 0, 1]
                .map(|corner| Some(triangle.neighbors[corner]).filter(|&it| it < found.len()))
                .map(|neighbor| neighbor.map(|it| it as u32));
            let first = (0..3).min_by_key(|&corner| corners[corner]).unwrap_or(0);
            corners.rotate_left(first);
            neighbors.rotate_left(first);
            (Triangle { corners, neighbors }, index)
        })
        .collect();
    triangles.sort_by_key(|(triangle, _)| triangle.corners);
    let mut places = vec![0; triangles.len()];
    for (place, (_, index)) in (0..).zip(&triangles) {
        places[*index] = place;
    }
    let renumber = |(Triangle { corners, neighbors }, _): (Triangle, usize)| Triangle {
        corners,
        neighbors: neighbors.map(|it| it.map(|index| places[index as usize])),
    };
    triangles.into_iter().map(renumber).collect()
}
