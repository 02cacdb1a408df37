//! Local avoidance.

use framelock::math::{Angle, Fixed, Vec2};

use super::neighbors::{Member, Neighbors};
use super::solver::Solver;
use crate::character::{self, SKIN};
use crate::collision::Shape;
use crate::plane::{Direction, dot, limit_point, limit_size, product};
use crate::spatial::{Layers, SpatialIndex};

/// Steps round a circle that never come back to the same place.
const GOLDEN_ANGLE: Angle = Angle::from_bits(0x9e37_79b9);

/// A round body in a crowd, in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Agent {
    position: Vec2,
    radius: Fixed,
    wanted: Vec2,
    is_anchored: bool,
}

impl Agent {
    /// One that wants to move by `motion` in this frame. Others may push it, even at rest. With a
    /// radius of 0 it passes through everyone.
    #[inline]
    pub fn new(position: Vec2, radius: Fixed, motion: Vec2) -> Self {
        let (position, wanted) = (limit_point(position), limit_point(motion));
        Self { position, radius: limit_size(radius), wanted, is_anchored: false }
    }

    /// One that stands still and cannot be pushed, such as a unit that is attacking.
    #[inline]
    pub fn anchored(position: Vec2, radius: Fixed) -> Self {
        Self { is_anchored: true, ..Self::new(position, radius, Vec2::ZERO) }
    }
}

/// Moves agents for one frame, out of each other's way and along the `walls` that are on these
/// layers. It gives their new positions, in their order.
///
/// An agent steps aside for one that is standing or coming in its way: to its own right if they meet
/// head on. Of two that would still collide, one at rest gives way, or else the one behind.
/// The other may push it aside, so two do not wait for each other.
///
/// No agent enters a wall. Agents can overlap each other a little in a dense crowd. One that moves
/// further than its diameter in a frame can pass through others.
#[doc(alias("local avoidance", "steering", "crowd", "RVO", "ORCA"))]
pub fn move_agents<K: Copy>(
    agents: &[Agent],
    walls: &SpatialIndex<K>,
    layers: Layers,
) -> Vec<Vec2> {
    let member = |(agent, index): (&Agent, u32)| Member {
        position: agent.position,
        radius: agent.radius,
        index,
    };
    let neighbors = Neighbors::new(agents.iter().zip(0..).map(member));
    // In the order of `neighbors`, so that those who stand together lie together in memory.
    let bodies: Vec<Body> =
        neighbors.members().iter().map(|it| Body::new(agents[it.index as usize])).collect();
    let mut solver = Solver::new(bodies.len());
    let mut in_the_way = vec![None; bodies.len()];
    neighbors.visit_pairs(|slots, way| {
        let [a, b] = slots.map(|slot| slot as usize);
        let together = dot(bodies[a].agent.wanted, bodies[b].agent.wanted);
        bodies[a].look_ahead(&bodies[b], way, together, &mut in_the_way[a]);
        bodies[b].look_ahead(&bodies[a], -way, together, &mut in_the_way[b]);
        if let Some((direction, room, share)) = meeting(slots, [&bodies[a], &bodies[b]], way) {
            solver.add_pair(slots, direction, room, share);
        }
    });
    let mut is_by_a_wall = vec![false; bodies.len()];
    for (slot, body) in (0..).zip(&bodies) {
        let is_blocked = |place: &Shape| !walls.overlapping(place, layers).is_empty();
        solver.add_motion(body.motion_past(in_the_way[slot as usize], is_blocked));
        let (shape, reach) = (body.shape(), body.longest_motion() + SKIN * 2);
        walls.visit_shapes_near(shape.bounds().grown(reach), layers, |order, wall| {
            let surface = shape.separation(wall);
            if surface.distance <= reach && !body.agent.is_anchored {
                is_by_a_wall[slot as usize] = true;
                let room = (surface.distance - SKIN).max(Fixed::ZERO);
                solver.add_wall(slot, order, -surface.normal, room);
            }
        });
    }

    let mut positions = vec![Vec2::ZERO; agents.len()];
    for (slot, (body, motion)) in bodies.iter().zip(solver.solve()).enumerate() {
        let motion = body.limit(motion);
        positions[neighbors.members()[slot].index as usize] = match is_by_a_wall[slot] {
            true => character::slide(&body.shape(), motion, walls, layers).position,
            false => limit_point(body.agent.position + motion),
        };
    }
    positions
}

struct Body {
    agent: Agent,
    heading: Direction,
    speed: Fixed,
}

/// Another agent as seen along a heading, or several anchored ones.
#[derive(Clone, Copy)]
struct InTheWay {
    ahead: Fixed,
    /// How far to the left the agent must go to pass on its right, and on its left.
    sides: [Fixed; 2],
    /// By how much the right side may be further, and still be taken.
    keep_right: Fixed,
    is_anchored: bool,
}

impl InTheWay {
    fn blocks(self) -> bool {
        self.sides[0] < Fixed::ZERO && self.sides[1] > Fixed::ZERO
    }

    /// The one to mind. Anchored ones with no way between them count as one.
    fn and(self, other: Self) -> Self {
        let first = std::cmp::min_by_key(self, other, |it| (!it.blocks(), it.ahead));
        let ([a, b], [c, d]) = (self.sides, other.sides);
        match self.is_anchored && other.is_anchored && a < d && c < b {
            true => Self { sides: [a.min(c), b.max(d)], ..first },
            false => first,
        }
    }
}

impl Body {
    #[inline]
    fn new(agent: Agent) -> Self {
        let (heading, speed) = Direction::and_length(agent.wanted);
        Self { agent, heading, speed }
    }

    #[inline]
    fn shape(&self) -> Shape {
        Shape::circle(self.agent.position, self.agent.radius)
    }

    /// Keeps the nearest that is ahead, and not moving on at half its speed. `together` is the dot
    /// product of their motions.
    #[inline]
    fn look_ahead(&self, other: &Self, way: Vec2, together: i128, nearest: &mut Option<InTheWay>) {
        if 2 * together < product(self.speed, self.speed) {
            let (ahead, left) = (self.heading.along(way), self.heading.across(way));
            let touch = self.agent.radius + other.agent.radius;
            if ahead > Fixed::ZERO && (left.abs() < touch || other.agent.is_anchored) {
                let keep_right = self.keep_right(other, ahead, touch);
                let (sides, is_anchored) = ([left - touch, left + touch], other.agent.is_anchored);
                let seen = InTheWay { ahead, sides, keep_right, is_anchored };
                *nearest = Some(nearest.map_or(seen, |it| it.and(seen)));
            }
        }
    }

    /// Keeping to the right of those who move makes lanes and roundabouts, which do not jam.
    #[inline]
    fn keep_right(&self, other: &Self, ahead: Fixed, touch: Fixed) -> Fixed {
        let crosses_to_the_right =
            || self.heading.across(other.agent.wanted) * 10 <= other.speed * -7;
        if other.speed == Fixed::ZERO {
            // Enough that rounding does not change the side in each frame.
            touch / 8
        } else if ahead * 4 < touch * 5 && crosses_to_the_right() {
            // It passes behind, or four at a crossing would each turn in front of the next.
            -touch / 2
        } else {
            touch
        }
    }

    /// It passes an anchored one on the far side if the near side `is_blocked`.
    #[inline]
    fn motion_past(&self, other: Option<InTheWay>, is_blocked: impl Fn(&Shape) -> bool) -> Vec2 {
        let Some(InTheWay { ahead, sides: [right, left], keep_right, is_anchored }) =
            other.filter(|it| it.blocks())
        else {
            return self.agent.wanted;
        };
        let sides = if -right <= left + keep_right { [right, left] } else { [left, right] };
        let [near, far] =
            sides.map(|side| self.heading.times(ahead) + self.heading.left().times(side));
        let has_room = |way: Vec2| !is_blocked(&self.shape().at(self.agent.position + way));
        let way = if is_anchored && !has_room(near) && has_room(far) { far } else { near };
        Direction::of(way).times(self.speed)
    }

    /// However hard it is pushed.
    #[inline]
    fn longest_motion(&self) -> Fixed {
        self.speed.max(self.agent.radius / 2)
    }

    #[inline]
    fn limit(&self, motion: Vec2) -> Vec2 {
        let longest = self.longest_motion() + Fixed::EPSILON * 4;
        if dot(motion, motion) > product(longest, longest) {
            Direction::of(motion).times(longest)
        } else {
            motion
        }
    }
}

/// For two that could collide in this frame: the direction from the first to the second, how much
/// nearer they may come, and the quarters of a correction that the first makes.
#[inline]
fn meeting(
    slots: [u32; 2],
    [first, second]: [&Body; 2],
    way: Vec2,
) -> Option<(Direction, Fixed, u8)> {
    let (a, b) = (&first.agent, &second.agent);
    let touch = a.radius + b.radius;
    let reach = touch + (first.speed + second.speed).max(touch / 4);
    if dot(way, way) >= product(reach, reach) {
        return None;
    }
    let is_moving = |body: &Body| body.speed > Fixed::ZERO;
    let is_ahead = 0.cmp(&dot(way, a.wanted + b.wanted));
    let share = match (a.is_anchored, b.is_anchored) {
        (true, true) => return None,
        (true, false) => 0,
        (false, true) => 4,
        // The one that goes first makes one quarter, and the other three.
        (false, false) => (2 - is_moving(first).cmp(&is_moving(second)).then(is_ahead) as i8) as u8,
    };
    let (direction, distance) = match way {
        Vec2::ZERO => {
            // Each pair on one spot parts in another direction.
            let angle = GOLDEN_ANGLE * slots[0].wrapping_add(slots[1]).cast_signed();
            (Direction::of(Vec2::from_angle(angle)), Fixed::ZERO)
        }
        way => Direction::and_length(way),
    };
    Some((direction, distance - touch, share))
}
