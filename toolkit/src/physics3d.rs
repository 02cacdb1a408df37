//! Rigid bodies in 3D, by [`rapier`]. Gravity begins as 9.81 along −Z, since Z is up in Framelock.

#[path = "physics_world.rs"]
#[allow(clippy::duplicate_mod, reason = "one source for rapier's two crates")]
mod world;

use framelock::draw::{Canvas, Color};
use framelock::math::{Angle, Vec3};
use rapier::math::Vector;
pub use rapier3d as rapier;
pub use world::{World, to_fixed};

const GRAVITY: Vector = Vector::new(0.0, 0.0, -9.81);

/// A vector for rapier.
pub fn to_rapier(vector: Vec3) -> Vector {
    Vector::from_array(vector.to_f32())
}

/// A vector of rapier's, with each component as [`to_fixed`] gives it.
pub fn from_rapier(vector: Vector) -> Vec3 {
    Vec3::new(to_fixed(vector.x), to_fixed(vector.y), to_fixed(vector.z))
}

/// Draws each collider from above: a ball as a circle, and any other as the outline of the box
/// around it.
pub fn draw(world: &World, canvas: &mut Canvas, color: Color) {
    for (_, collider) in world.colliders.iter() {
        let bounds = collider.compute_aabb();
        let [center, half] =
            [bounds.center(), bounds.half_extents()].map(|it| from_rapier(it).xy());
        match collider.shape().as_ball() {
            Some(_) => canvas.circle(center, half.x, color),
            None => canvas.outline(center, half, Angle::ZERO, color),
        }
    }
}
