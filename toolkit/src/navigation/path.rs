//! The result of a search, and following it.

use std::collections::VecDeque;

use framelock::math::{Fixed, Vec2};
use serde::{Deserialize, Serialize};

use crate::character::SKIN;
use crate::plane::{Direction, limit_point, limit_size, offset};

/// The cosine of the most that one motion may turn. It is 45°.
const GENTLE_TURN: Fixed = Fixed::from_ratio(7, 10);

/// The points at which an agent still has to turn, and last its destination. It is plain state.
///
/// The default one has been walked to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path {
    waypoints: VecDeque<Vec2>,
    end: PathEnd,
    /// Where the present leg began.
    previous: Vec2,
    /// How far one motion may go past a waypoint. A wall could turn a longer one far off the path.
    overshoot: Fixed,
}

/// Where a [`Path`] leads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PathEnd {
    /// To the goal.
    #[default]
    Goal,
    /// The goal cannot be reached, so it leads to the nearest point that can. If the agent is
    /// shut in where the map has no room for it, it has no waypoints.
    Nearest,
    /// The [`Budget`](super::Budget) ran out, so it leads only part of the way, or nowhere. Ask
    /// again in a later frame.
    OutOfBudget,
}

impl Path {
    /// A path of your own, such as a patrol: from the first point, through the others.
    pub fn through(points: impl IntoIterator<Item = Vec2>) -> Self {
        Self::new(points.into_iter().collect(), PathEnd::Goal, Fixed::MAX)
    }

    pub(super) fn nowhere() -> Self {
        Self { end: PathEnd::Nearest, ..Self::default() }
    }

    /// `points` begins with the agent's position, which is no waypoint.
    pub(super) fn new(mut points: Vec<Vec2>, end: PathEnd, radius: Fixed) -> Self {
        points.dedup();
        let mut waypoints = VecDeque::from(points);
        let previous = waypoints.pop_front().unwrap_or_default();
        Self { waypoints, end, previous, overshoot: radius }
    }

    /// Where it leads.
    pub fn end(&self) -> PathEnd {
        self.end
    }

    /// The points that are still ahead.
    pub fn waypoints(&self) -> impl DoubleEndedIterator<Item = Vec2> + ExactSizeIterator {
        self.waypoints.iter().copied()
    }

    /// Whether none are.
    pub fn is_finished(&self) -> bool {
        self.waypoints.is_empty()
    }

    /// The length of what is left, for an agent at `position`.
    pub fn length(&self, position: Vec2) -> Fixed {
        let add = |(sum, from): (Fixed, Vec2), to: Vec2| (sum + from.distance(to), to);
        self.waypoints().fold((Fixed::ZERO, position), add).0
    }

    /// The motion that takes an agent at `position` a `distance` further along the path. It drops
    /// the waypoints that the agent has left behind, and the last once the agent stands on it.
    ///
    /// The motion is straight. So it ends at a sharp bend, and at most the agent's radius past a
    /// gentle one. Carry it out with [`move_agents`](super::move_agents) or
    /// [`slide`](crate::character::slide).
    pub fn steer(&mut self, position: Vec2, distance: Fixed) -> Vec2 {
        let position = limit_point(position);
        while self.has_passed(position) {
            self.previous = self.waypoints.pop_front().unwrap_or_default();
        }
        let (mut at, mut left, mut heading) = (position, limit_size(distance), None);
        for next in self.waypoints().map(limit_point) {
            let (direction, length) = Direction::and_length(offset(at, next));
            if heading.get_or_insert(direction).along(direction.to_vec2()) < GENTLE_TURN {
                break;
            }
            if length > left {
                at += direction.times(left);
                break;
            }
            (at, left) = (next, self.overshoot.min(left - length));
        }
        offset(position, at)
    }

    /// Others may keep an agent off a waypoint, so it is enough to cross the line that halves the bend.
    fn has_passed(&self, position: Vec2) -> bool {
        let mut ahead = self.waypoints().map(limit_point);
        let Some(waypoint) = ahead.next() else { return false };
        let beyond = offset(waypoint, position);
        let is_across = |next: Vec2| {
            let legs = [offset(limit_point(self.previous), waypoint), offset(waypoint, next)];
            let [incoming, outgoing] = legs.map(|leg| Direction::of(leg).along(beyond));
            // On a path that doubles back exactly, that line is the path itself.
            incoming + outgoing > SKIN
        };
        beyond.is_within(SKIN * 2) || ahead.next().is_some_and(is_across)
    }
}
