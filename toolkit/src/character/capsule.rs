//! The controller in 3D.

use framelock::math::{Aabb, Angle, Fixed, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::Level;
use super::sliding::{self, Gap, MAX_MOTION, SKIN, Solid};
use super::triangle::{Axis, Nearest, Triangle, limit_point};
use crate::plane::limit_size;

const MIN_RADIUS: Fixed = Fixed::from_ratio(1, 64);
const MAX_STRIDES: i32 = 8;
const STEEPEST: Angle = Angle::from_degrees(85);
/// It lets a slope of exactly the steepest angle count as walkable, however it was rounded.
const SLOPE_TOLERANCE: Fixed = Fixed::from_bits(1 << 12);

/// A character's size, and what it can climb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CharacterSettings {
    /// The capsule's radius. It counts as at least 1/64.
    pub radius: Fixed,
    /// From its feet to the top of its head. It counts as at least twice the radius.
    pub height: Fixed,
    /// The highest ledge that it walks up, and the furthest that it follows the ground down.
    pub step_height: Fixed,
    /// The steepest slope that it stands on. It slides down a steeper one. It counts as at most 85°.
    pub max_slope: Angle,
    /// What its downward speed gains in each frame, in units a frame.
    pub gravity: Fixed,
}

/// An upright capsule that walks, jumps and falls, with Z up. Keep it in the game's state.
///
/// One that begins clear of the level stays clear of it, at any speed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "character controller")]
pub struct Character {
    /// Where its feet are.
    pub position: Vec3,
    /// In units a frame, upward. Set it to jump.
    pub vertical_speed: Fixed,
    ground: Option<Ground>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Ground {
    /// Of the point that the character stands on.
    height: Fixed,
    normal: Vec3,
}

impl Character {
    /// A character in the air, at rest, with its feet at `position`.
    pub fn new(position: Vec3) -> Self {
        Self { position, vertical_speed: Fixed::ZERO, ground: None }
    }

    /// The normal of the ground that it stood on after its last step; `None` in the air, and on a
    /// slope that is too steep.
    #[doc(alias = "is_grounded")]
    pub fn ground(&self) -> Option<Vec3> {
        self.ground.map(|ground| ground.normal)
    }

    /// Moves it for one frame: by `walk` as seen from above, and up or down by its vertical speed.
    ///
    /// It collides with all of the `levels`. Give a door a level of its own, and leave that out
    /// while the door is open.
    pub fn step(&mut self, settings: &CharacterSettings, walk: Vec2, levels: &[&Level]) {
        let (body, walk) = (Body::new(settings), walk.clamp_length(MAX_MOTION));
        let speed = (self.vertical_speed - settings.gravity).clamp(-MAX_MOTION, MAX_MOTION);
        self.position = limit_point(self.position);
        let around = |position: Vec3| Surroundings::new(&body, levels, position, walk, speed);
        let mut near = around(self.position);
        let start = sliding::push_out(&near.solids, self.position);
        if start != self.position {
            near = around(start);
        }

        let standing = self.ground.filter(|_| self.vertical_speed.max(speed) <= Fixed::ZERO);
        // A long stride could cross several stairs, and they would count as one ledge.
        let strides = standing
            .map_or(1, |_| (walk.length() * 2 / body.radius).ceil().to_int().clamp(1, MAX_STRIDES));
        let (walked, footing) = (0..strides)
            .fold((start, standing), |(from, ground), _| near.stride(from, ground, walk / strides));
        let (position, ground) =
            if footing.is_some() { (walked, footing) } else { near.fall(walked, speed) };
        let has_hit_its_head = speed > Fixed::ZERO && position.z - walked.z < speed / 2;
        self.vertical_speed =
            if ground.is_some() || has_hit_its_head { Fixed::ZERO } else { speed };
        (self.position, self.ground) = (limit_point(position), ground);
    }
}

/// The settings, within their limits.
struct Body {
    radius: Fixed,
    height: Fixed,
    step_height: Fixed,
    /// Of the normal of walkable ground.
    least_z: Fixed,
    /// How much walkable ground can rise in one unit.
    gradient: Fixed,
}

impl Body {
    fn new(settings: &CharacterSettings) -> Self {
        let radius = limit_size(settings.radius).max(MIN_RADIUS);
        let (sin, cos) = settings.max_slope.min(STEEPEST).sin_cos();
        Self {
            radius,
            height: limit_size(settings.height).max(radius * 2),
            step_height: settings.step_height.clamp(Fixed::ZERO, MAX_MOTION),
            least_z: cos - SLOPE_TOLERANCE,
            gradient: sin / cos,
        }
    }

    fn can_stand_on(&self, normal: Vec3) -> bool {
        normal.z >= self.least_z
    }

    fn can_step(&self, from_height: Fixed, to_height: Fixed) -> bool {
        to_height - from_height <= self.step_height + SKIN * 2
    }

    /// How far below it the ground may be after a walk, for it to stay on that ground.
    fn drop_after(&self, walk: Vec2) -> Fixed {
        self.step_height + (walk.x.abs() + walk.y.abs()) * self.gradient + SKIN * 4
    }
}

struct Face<'a> {
    body: &'a Body,
    triangle: &'a Triangle,
}

impl Face<'_> {
    fn nearest(&self, feet: Vec3) -> (Vec3, Gap) {
        let Body { radius, height, .. } = *self.body;
        let axis = Axis { bottom: feet + Vec3::Z * radius, length: height - radius * 2 };
        let Nearest { point, normal, distance } = self.triangle.nearest(axis);
        (point, Gap { distance: distance - radius, normal })
    }
}

impl Solid for Face<'_> {
    fn gap(&self, position: Vec3) -> Gap {
        self.nearest(position).1
    }
}

/// The triangles that a body can reach in one frame, and its moves among them.
struct Surroundings<'a> {
    body: &'a Body,
    solids: Vec<Face<'a>>,
    /// The feet's positions from which no other triangle can be touched.
    range: Aabb,
}

impl<'a> Surroundings<'a> {
    fn new(body: &'a Body, levels: &[&'a Level], feet: Vec3, walk: Vec2, speed: Fixed) -> Self {
        // Sliding can turn any part of the motion in any direction.
        let across =
            (walk.x.abs() + walk.y.abs()) * (Fixed::ONE + body.gradient) + speed.abs() + SKIN * 2;
        let range = Aabb::around(
            feet,
            Vec3::new(across, across, across + body.drop_after(walk) + body.step_height),
        );
        let side = body.radius + SKIN * 2;
        let space = Aabb {
            min: range.min - Vec3::new(side, side, SKIN * 2),
            max: range.max + Vec3::new(side, side, body.height + SKIN * 2),
        };
        let triangles = levels.iter().flat_map(|level| level.near(space));
        Self { body, solids: triangles.map(|triangle| Face { body, triangle }).collect(), range }
    }

    /// Moves up walkable slopes at full speed, and along steeper ones as if they were walls.
    fn walk(&self, from: Vec3, walk: Vec2) -> Vec3 {
        let end =
            sliding::slide(&self.solids, from, walk.with_z(Fixed::ZERO), |mut wanted, normals| {
                for index in 0..normals.len() {
                    let normal = normals[index];
                    if self.body.can_stand_on(normal) {
                        wanted.z = wanted.z.max(-normal.xy().dot(wanted.xy()) / normal.z);
                    } else if normal.z > Fixed::ZERO {
                        normals.push(normal.xy().normalize().with_z(Fixed::ZERO));
                    }
                }
                sliding::clip(wanted, normals)
            });
        if self.range.contains(end) { end } else { from }
    }

    /// Walks, and keeps a body that stood on `ground` on its feet if it can.
    fn stride(&self, from: Vec3, ground: Option<Ground>, walk: Vec2) -> (Vec3, Option<Ground>) {
        let walked = self.walk(from, walk);
        let footing = ground.and_then(|ground| {
            let stepped =
                self.step_up(from, ground, walk, (from.xy() + walk).distance(walked.xy()));
            stepped.or_else(|| self.land(walked, ground, self.body.drop_after(walk)))
        });
        footing.map_or((walked, None), |(feet, ground)| (feet, Some(ground)))
    }

    /// Goes up, forward and down, if that leaves it less than `shortfall` from where `walk` leads.
    fn step_up(
        &self,
        from: Vec3,
        ground: Ground,
        walk: Vec2,
        shortfall: Fixed,
    ) -> Option<(Vec3, Ground)> {
        if shortfall <= SKIN / 2 {
            return None;
        }
        let (raised, _) = sliding::advance(&self.solids, from, Vec3::Z * self.body.step_height);
        let is_further = |end: &Vec3| (from.xy() + walk).distance(end.xy()) + SKIN / 4 < shortfall;
        // The whole walk may end on something higher that lies just behind the step.
        let ends =
            [1, 2, 8].into_iter().map(|part| self.walk(raised, walk / part)).take_while(is_further);
        let mut landings = ends.filter_map(|end| {
            self.land(end, ground, raised.z - from.z + self.body.drop_after(walk))
        });
        landings.find(|(_, landed)| self.body.can_step(ground.height, landed.height))
    }

    fn land(&self, from: Vec3, before: Ground, drop: Fixed) -> Option<(Vec3, Ground)> {
        let (feet, _) = sliding::advance(&self.solids, from, -Vec3::Z * drop);
        Some((feet, self.ground_at(feet, Some(before))?))
    }

    /// Moves up or down, sliding off whatever it cannot stand on.
    fn fall(&self, from: Vec3, speed: Fixed) -> (Vec3, Option<Ground>) {
        let is_falling = speed <= Fixed::ZERO;
        let end = sliding::slide(&self.solids, from, Vec3::Z * speed, |wanted, normals| {
            match is_falling && normals.iter().any(|&normal| self.body.can_stand_on(normal)) {
                true => Vec3::ZERO,
                false => sliding::clip(wanted, normals),
            }
        });
        // Wedged between steep slopes it stands too, or it could never jump out.
        let wedged = (speed < -SKIN / 16 && end == from)
            .then_some(Ground { height: end.z, normal: Vec3::Z });
        (end, is_falling.then(|| self.ground_at(end, None).or(wedged)).flatten())
    }

    /// What the feet rest on. The round foot meets a step's edge at a steep angle, so an edge also
    /// counts if its face is walkable, and it is no more than a step above the ground `before`.
    fn ground_at(&self, feet: Vec3, before: Option<Ground>) -> Option<Ground> {
        let supports = self.solids.iter().filter_map(|face| {
            let (point, gap) = face.nearest(feet);
            let is_step = |before: Ground| {
                gap.normal.z > Fixed::ZERO
                    && self.body.can_stand_on(face.triangle.normal())
                    && self.body.can_step(before.height.min(feet.z), point.z)
            };
            let normal = match self.body.can_stand_on(gap.normal) {
                true => gap.normal,
                false => before.is_some_and(is_step).then(|| face.triangle.normal())?,
            };
            gap.is_touching().then_some(Ground { height: point.z, normal })
        });
        supports.max_by_key(|ground| (ground.height, ground.normal.z))
    }
}
