//! The controller in the plane.

use framelock::math::{Fixed, Vec2, Vec3};

use super::sliding::{self, Gap, MAX_MOTION, SKIN, Solid};
use crate::collision::Shape;
use crate::plane::{self, limit_point};
use crate::spatial::{Layers, SpatialIndex};

/// The result of [`slide`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slide {
    /// The body's new position.
    pub position: Vec2,
    /// The normals of the walls that it was pressed against, in the order in which it met them.
    /// In a game that is seen from the side, one that points up is the ground.
    pub normals: Vec<Vec2>,
}

/// Moves `body` by `motion`, sliding along the `walls` that are on these layers.
///
/// A body that begins outside the walls ends outside them, at any speed. One that begins inside is
/// first pushed out of each wall by the shortest way. If that does not free it, it stays inside.
///
/// ```
/// use framelock::math::{Angle, Fixed, Vec2};
/// use framelock_toolkit::character::slide;
/// use framelock_toolkit::collision::Shape;
/// use framelock_toolkit::spatial::{Layers, SpatialIndex};
///
/// let wall = Shape::rectangle(Vec2::from_ints(4, 0), Vec2::from_ints(1, 50), Angle::ZERO);
/// let walls = SpatialIndex::new([((), wall, Layers::ALL)]);
/// let body = Shape::circle(Vec2::ZERO, Fixed::ONE);
/// let moved = slide(&body, Vec2::from_ints(10, 10), &walls, Layers::ALL);
/// assert_eq!([moved.position.x.round(), moved.position.y.round()], [2.into(), 10.into()]);
/// ```
#[doc(alias("move_and_slide", "character controller"))]
pub fn slide<K: Copy>(
    body: &Shape,
    motion: Vec2,
    walls: &SpatialIndex<K>,
    layers: Layers,
) -> Slide {
    let motion = motion.clamp_length(MAX_MOTION);
    let within_reach = |position: Vec2, reach: Fixed| -> Vec<Wall<'_>> {
        let area = body.at(position).bounds().grown(reach + SKIN * 2);
        walls.shapes_near(area, layers).map(|wall| Wall { body, wall }).collect()
    };
    let (mut start, reach) = (body.position(), plane::length(motion));
    let mut near = within_reach(start, reach);
    if near.is_empty() {
        return Slide { position: limit_point(start + motion), normals: Vec::new() };
    }
    // The way out of a wall may lead to others that were out of reach, so look once more.
    for _ in 0..2 {
        let pushed = sliding::push_out(&near, start.with_z(Fixed::ZERO)).xy();
        if pushed == start {
            break;
        }
        (start, near) = (pushed, within_reach(pushed, reach));
    }
    let mut pressed = Vec::new();
    let [from, motion] = [start, motion].map(|it| it.with_z(Fixed::ZERO));
    let end = sliding::slide(&near, from, motion, |wanted, normals| {
        for &normal in normals.iter() {
            if sliding::enters(wanted, normal) && !pressed.contains(&normal.xy()) {
                pressed.push(normal.xy());
            }
        }
        sliding::clip(wanted, normals)
    });
    Slide { position: limit_point(end.xy()), normals: pressed }
}

struct Wall<'a> {
    body: &'a Shape,
    wall: &'a Shape,
}

impl Solid for Wall<'_> {
    fn gap(&self, position: Vec3) -> Gap {
        let surface = self.body.at(position.xy()).separation(self.wall);
        Gap { distance: surface.distance, normal: surface.normal.to_vec2().with_z(Fixed::ZERO) }
    }
}
