//! Rigid bodies in the plane, by [`rapier`]. Gravity begins as 9.81 along −Y.

#[path = "physics_world.rs"]
mod world;

use framelock::draw::{Canvas, Color};
use framelock::math::{Angle, Vec2};
use rapier::math::{Pose, Vector};
use rapier::parry::shape::{Shape, TypedShape};
pub use rapier2d as rapier;
pub use world::{World, to_fixed};

const GRAVITY: Vector = Vector::new(0.0, -9.81);

/// A vector for rapier.
pub fn to_rapier(vector: Vec2) -> Vector {
    Vector::from_array(vector.to_f32())
}

/// A vector of rapier's, with each component as [`to_fixed`] gives it.
pub fn from_rapier(vector: Vector) -> Vec2 {
    Vec2::new(to_fixed(vector.x), to_fixed(vector.y))
}

/// Draws each collider. Balls, boxes, capsules, convex polygons and compounds of them have their
/// own form, and any other is the outline of the box around it.
pub fn draw(world: &World, canvas: &mut Canvas, color: Color) {
    for (_, collider) in world.colliders.iter() {
        draw_shape(collider.shape(), collider.position(), canvas, color);
    }
}

fn draw_shape(shape: &dyn Shape, pose: &Pose, canvas: &mut Canvas, color: Color) {
    let placed = |point: &Vector| from_rapier(pose.transform_point(*point));
    match shape.as_typed_shape() {
        TypedShape::Ball(ball) => {
            canvas.circle(placed(&Vector::ZERO), to_fixed(ball.radius), color)
        }
        TypedShape::Cuboid(it) => canvas.polygon(it.to_polyline().iter().map(placed), color),
        TypedShape::Capsule(it) => canvas.polygon(it.to_polyline(8).iter().map(placed), color),
        TypedShape::ConvexPolygon(it) => canvas.polygon(it.points().iter().map(placed), color),
        TypedShape::Compound(parts) => {
            for (within, part) in parts.shapes() {
                draw_shape(&**part, &(*pose * *within), canvas, color);
            }
        }
        _ => {
            let bounds = shape.compute_aabb(pose);
            let [center, half] = [bounds.center(), bounds.half_extents()].map(from_rapier);
            canvas.outline(center, half, Angle::ZERO, color);
        }
    }
}
