//! The shortest path at any angle: A* over what can be seen from each corner, as in Polyanya.
//!
//! A shortest path bends only round corners of walls. From the start and from each such corner,
//! wedges of sight spread from triangle to triangle, and narrow at each vertex that they meet. A
//! wedge's sides are vectors between vertices, so no decision about what is visible is rounded.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::point::Point;
use super::triangulation::{Edge, Place, Triangulation};
use crate::navigation::Budget;

/// The corners between two places of one region, and whether they lead all the way.
pub(super) fn shortest_path(
    mesh: &Triangulation,
    start: Place,
    goal: Place,
    budget: &mut Budget,
) -> (Vec<Point>, bool) {
    let mut search = Search {
        mesh,
        goal: goal.point,
        goal_triangles: mesh.triangles_at(goal),
        corners: vec![Corner { point: start.point, vertex: u32::MAX, parent: START, cost: 0 }],
        best_at: vec![START; mesh.vertices().len()],
        tasks: Vec::with_capacity(256),
        open: BinaryHeap::with_capacity(256),
        arrival: None,
    };
    search.look_from_start(start);
    let is_whole = search.run(budget);
    let last = match search.arrival.filter(|_| is_whole) {
        Some((_, corner)) => corner,
        None => search.nearest_to_goal(),
    };
    let chain = std::iter::successors(Some(last), |&it| Some(search.corner(it).parent));
    let mut points: Vec<Point> =
        chain.take_while(|&it| it != START).map(|it| search.corner(it).point).collect();
    points.reverse();
    (points, is_whole)
}

/// The index of the corner that is the start.
const START: u32 = 0;

/// A point that a path has reached, and may bend at.
#[derive(Clone, Copy)]
struct Corner {
    point: Point,
    vertex: u32,
    parent: u32,
    /// The length of that path.
    cost: i64,
}

/// The directions from `right` counterclockwise to `left`. It is less than half a turn wide.
#[derive(Clone, Copy)]
struct Wedge {
    right: Point,
    left: Point,
}

impl Wedge {
    #[inline]
    fn contains(self, way: Point) -> bool {
        self.right.cross(way) >= 0
            && way.cross(self.left) >= 0
            && (self.is_open() || self.right.dot(way) >= 0)
    }

    #[inline]
    fn is_open(self) -> bool {
        self.right.cross(self.left) > 0
    }
}

/// What a corner sees through an edge. The edge is that of the triangle beyond.
#[derive(Clone, Copy)]
struct Sight {
    corner: u32,
    edge: Edge,
    wedge: Wedge,
}

#[derive(Clone, Copy)]
enum Task {
    Follow(Sight),
    /// Look round a corner, into the wedge that its wall hid.
    Turn(u32, Wedge),
}

struct Search<'a> {
    mesh: &'a Triangulation,
    goal: Point,
    goal_triangles: Vec<u32>,
    corners: Vec<Corner>,
    /// For each vertex, the cheapest corner there; `START` for none.
    best_at: Vec<u32>,
    tasks: Vec<Task>,
    /// Each task's index, after the least that a path through it can cost. So the older wins a tie.
    open: BinaryHeap<Reverse<u64>>,
    /// The cost of the best whole path so far, and its last corner.
    arrival: Option<(i64, u32)>,
}

impl Search<'_> {
    /// A task's index takes the low bits of its key, which limits a search to so many.
    const INDEX_BITS: u32 = 26;

    /// Says whether it found the shortest path.
    fn run(&mut self, budget: &mut Budget) -> bool {
        while let Some(Reverse(key)) = self.open.pop() {
            let least_cost = (key >> Self::INDEX_BITS) as i64;
            if self.arrival.is_some_and(|(cost, _)| cost <= least_cost) {
                break;
            }
            let has_budget = match self.tasks[(key % (1 << Self::INDEX_BITS)) as usize] {
                Task::Follow(sight) if self.is_best(sight.corner) => self.follow(sight, budget),
                Task::Turn(corner, wedge) if self.is_best(corner) => {
                    budget.spend().then(|| self.turn(corner, wedge)).is_some()
                }
                _ => true,
            };
            if !has_budget {
                return false;
            }
        }
        self.arrival.is_some()
    }

    fn look_from_start(&mut self, start: Place) {
        let triangles = self.mesh.triangles_at(start);
        if triangles.iter().any(|it| self.goal_triangles.contains(it)) {
            return self.arrive(START);
        }
        for edge in triangles.into_iter().flat_map(Edge::of) {
            let [right, left] = [edge, edge.next()].map(|it| self.mesh.start(it) - start.point);
            self.see(START, edge);
            if let Some(sight) = self.sight_through(START, edge, Wedge { right, left }) {
                self.queue(sight);
            }
        }
    }

    /// Takes a sight from triangle to triangle, for as long as it does not fork. Says whether the
    /// budget lasted.
    fn follow(&mut self, mut sight: Sight, budget: &mut Budget) -> bool {
        let root = self.corner(sight.corner).point;
        while budget.spend() {
            let Sight { corner, edge, wedge } = sight;
            if self.goal_triangles.contains(&edge.triangle()) && wedge.contains(self.goal - root) {
                self.arrive(corner);
                return true;
            }
            let (right_edge, left_edge) = (edge.next(), edge.previous());
            let apex = self.mesh.start(left_edge) - root;
            let onward = if wedge.left.cross(apex) > 0 {
                self.sight_through(corner, right_edge, wedge)
            } else if wedge.right.cross(apex) < 0 {
                self.sight_through(corner, left_edge, wedge)
            } else {
                self.see(corner, left_edge);
                let right = self.sight_through(corner, right_edge, Wedge { left: apex, ..wedge });
                let left = self.sight_through(corner, left_edge, Wedge { right: apex, ..wedge });
                if let Some((right, left)) = right.zip(left) {
                    self.queue(right);
                    self.queue(left);
                    return true;
                }
                right.or(left)
            };
            let Some(onward) = onward else { return true };
            sight = onward;
        }
        false
    }

    /// Looks into each triangle around a corner that the wedge reaches.
    fn turn(&mut self, corner: u32, wedge: Wedge) {
        let (mesh, Corner { point, vertex, .. }) = (self.mesh, self.corner(corner));
        for edge in mesh.fan(mesh.vertices()[vertex as usize].wall) {
            let far = edge.next();
            let [right, left] = [far, far.next()].map(|it| mesh.start(it) - point);
            let triangle = Wedge { right, left };
            if self.goal_triangles.contains(&edge.triangle()) {
                return self.arrive(corner);
            }
            let mut side = |own: Point, end: Edge, other: Point| match wedge.contains(own) {
                true => {
                    self.see(corner, end);
                    Some(own)
                }
                false => triangle.contains(other).then_some(other),
            };
            let sides = (side(right, far, wedge.right), side(left, far.next(), wedge.left));
            if let (Some(right), Some(left)) = sides
                && let Some(sight) = self.sight_through(corner, far, Wedge { right, left })
            {
                self.queue(sight);
            }
        }
    }

    /// `parent` sees the vertex at the start of `edge`. If a path can bend there, queues that.
    #[inline]
    fn see(&mut self, parent: u32, edge: Edge) {
        let index = self.mesh.start_vertex(edge);
        let (vertex, from) = (&self.mesh.vertices()[index as usize], self.corner(parent));
        let (way, [leaving, arriving]) = (vertex.point - from.point, vertex.walls);
        if leaving.cross(arriving) > 0 || way == Point::default() {
            return;
        }
        // The path must graze the walls, with both on one side of it.
        let wedge = match [leaving, arriving].map(|wall| way.cross(wall).signum()) {
            [0 | 1, 0 | 1] => {
                Wedge { right: way, left: if way.cross(arriving) == 0 { way } else { arriving } }
            }
            [-1 | 0, -1 | 0] => {
                Wedge { right: if way.cross(leaving) == 0 { way } else { leaving }, left: way }
            }
            _ => return,
        };
        let (cost, best) = (from.cost + way.length(), self.best_at[index as usize]);
        if best == START || cost < self.corner(best).cost {
            let corner = self.corners.len() as u32;
            self.corners.push(Corner { point: vertex.point, vertex: index, parent, cost });
            self.best_at[index as usize] = corner;
            self.push(cost + (self.goal - vertex.point).length(), Task::Turn(corner, wedge));
        }
    }

    /// The sight that goes on through an edge of the triangle that it is in, if there is one.
    #[inline]
    fn sight_through(&self, corner: u32, edge: Edge, wedge: Wedge) -> Option<Sight> {
        let edge = self.mesh.twin(edge).filter(|_| wedge.is_open())?;
        Some(Sight { corner, edge, wedge })
    }

    /// A path goes through the visible part of the sight's edge, and then at best straight on.
    fn queue(&mut self, sight: Sight) {
        let Sight { corner, edge, wedge } = sight;
        let Corner { point: root, cost, .. } = self.corner(corner);
        let [left, right] = [edge, edge.next()].map(|it| self.mesh.start(it) - root);
        let goal = self.goal - root;
        let on_edge =
            |way: Point| right + (left - right).scaled(right.cross(way), (right - left).cross(way));
        let through = |end: Point| end.length() + (goal - end).length();
        let rest = if (right - left).cross(goal - left) < 0 {
            // The goal is on the near side of the edge, so the path must leave and come back.
            let (start, span) = (on_edge(wedge.right), on_edge(wedge.left) - on_edge(wedge.right));
            let gap = |point: Point| {
                let part = span.dot(point - start).clamp(0, span.dot(span));
                (start + span.scaled(part, span.dot(span)) - point).length()
            };
            goal.length().max(gap(Point::default()) + gap(goal))
        } else if wedge.right.cross(goal) < 0 {
            through(on_edge(wedge.right))
        } else if wedge.left.cross(goal) > 0 {
            through(on_edge(wedge.left))
        } else {
            goal.length()
        };
        self.push(cost + rest, Task::Follow(sight));
    }

    #[inline]
    fn push(&mut self, least_cost: i64, task: Task) {
        let is_of_use = self.arrival.is_none_or(|(cost, _)| least_cost < cost);
        if is_of_use && self.tasks.len() < 1 << Self::INDEX_BITS {
            let cost = (least_cost as u64).min(u64::MAX >> Self::INDEX_BITS);
            self.open.push(Reverse(cost << Self::INDEX_BITS | self.tasks.len() as u64));
            self.tasks.push(task);
        }
    }

    fn arrive(&mut self, corner: u32) {
        let Corner { point, cost, .. } = self.corner(corner);
        let cost = cost + (self.goal - point).length();
        if self.arrival.is_none_or(|(best, _)| cost < best) {
            self.arrival = Some((cost, corner));
        }
    }

    fn nearest_to_goal(&self) -> u32 {
        let distance = |&corner: &u32| (self.goal - self.corner(corner).point).length();
        (0..self.corners.len() as u32).min_by_key(distance).unwrap_or(START)
    }

    /// Whether no cheaper way to the corner's vertex has been found since.
    #[inline]
    fn is_best(&self, corner: u32) -> bool {
        corner == START || self.best_at[self.corner(corner).vertex as usize] == corner
    }

    #[inline]
    fn corner(&self, index: u32) -> Corner {
        self.corners[index as usize]
    }
}
