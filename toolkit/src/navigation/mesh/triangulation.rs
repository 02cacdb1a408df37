//! The triangles as half-edges, and where a point is among them.

use framelock::math::{Fixed, Vec2};

use super::point::Point;
use super::walkable::Triangle;
use crate::LIMIT;
use crate::plane::{self, Bounds, Direction, offset};
use crate::spatial::Layers;
use crate::spatial::tree::Tree;

/// One side of one triangle, which lies to its left. A triangle's three are numbered in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge(u32);

impl Edge {
    pub(super) fn of(triangle: u32) -> [Self; 3] {
        [0, 1, 2].map(|side| Self(3 * triangle + side))
    }

    #[inline]
    pub(super) fn triangle(self) -> u32 {
        self.0 / 3
    }

    #[inline]
    pub(super) fn next(self) -> Self {
        Self(if self.0 % 3 == 2 { self.0 - 2 } else { self.0 + 1 })
    }

    #[inline]
    pub(super) fn previous(self) -> Self {
        Self(if self.0.is_multiple_of(3) { self.0 + 2 } else { self.0 - 1 })
    }
}

#[derive(Clone, Copy, Debug)]
struct HalfEdge {
    start: Point,
    /// The index of the vertex at its start.
    vertex: u32,
    /// The same side of the triangle across it. A wall has none.
    twin: Option<Edge>,
}

/// Every vertex lies on a wall. Where two walls pass through one point, each has its own vertex.
#[derive(Clone, Copy, Debug)]
pub(super) struct Vertex {
    pub(super) point: Point,
    /// The wall that leaves it. The walkable angle runs counterclockwise from there.
    pub(super) wall: Edge,
    /// The vectors from it along that wall, and back along the one that arrives.
    pub(super) walls: [Point; 2],
}

/// A point of the mesh that stands for one that was asked about.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) point: Point,
    pub(super) triangle: u32,
    /// Whether that was on the mesh itself.
    pub(super) is_exact: bool,
}

#[derive(Debug)]
pub(super) struct Triangulation {
    edges: Vec<HalfEdge>,
    vertices: Vec<Vertex>,
    /// Triangles with the same number are connected.
    regions: Vec<u32>,
    triangle_tree: Tree,
    /// Of the wall that leaves each vertex.
    wall_tree: Tree,
}

impl Triangulation {
    pub(super) fn new(triangles: Vec<Triangle>) -> Self {
        let mut edges = Vec::with_capacity(3 * triangles.len());
        for Triangle { corners, neighbors } in &triangles {
            edges.extend((0..3).map(|side| {
                let twin = neighbors[side].and_then(|across| {
                    let starts = triangles[across as usize].corners;
                    let at = starts.iter().position(|&start| start == corners[(side + 1) % 3])?;
                    Some(Edge::of(across)[at])
                });
                HalfEdge { start: corners[side], vertex: 0, twin }
            }));
        }
        let bounds =
            |corners: &[Point]| Bounds::of(corners[0].into(), corners.iter().map(|&it| it.into()));
        let mut mesh = Self {
            edges,
            vertices: Vec::new(),
            regions: regions(&triangles),
            triangle_tree: Tree::new(triangles.iter().map(|it| (bounds(&it.corners), Layers::ALL))),
            wall_tree: Tree::default(),
        };
        for wall in (0..mesh.edges.len() as u32).map(Edge) {
            if mesh.twin(wall).is_none() {
                mesh.add_vertex(wall);
            }
        }
        let walls = mesh.vertices.iter().map(|it| bounds(&[it.point, it.point + it.walls[0]]));
        mesh.wall_tree = Tree::new(walls.map(|bounds| (bounds, Layers::ALL)));
        mesh
    }

    fn add_vertex(&mut self, wall: Edge) {
        let fan: Vec<Edge> = self.fan(wall).collect();
        for edge in &fan {
            self.edges[edge.0 as usize].vertex = self.vertices.len() as u32;
        }
        let (point, arriving) = (self.start(wall), fan[fan.len() - 1].previous());
        let walls = [self.start(wall.next()) - point, self.start(arriving) - point];
        self.vertices.push(Vertex { point, wall, walls });
    }

    /// The edges that leave a vertex, counterclockwise from its `wall`: one for each triangle there.
    #[inline]
    pub(super) fn fan(&self, wall: Edge) -> impl Iterator<Item = Edge> {
        std::iter::successors(Some(wall), |edge| self.twin(edge.previous()))
    }

    #[inline]
    pub(super) fn start(&self, edge: Edge) -> Point {
        self.edges[edge.0 as usize].start
    }

    #[inline]
    pub(super) fn start_vertex(&self, edge: Edge) -> u32 {
        self.edges[edge.0 as usize].vertex
    }

    #[inline]
    pub(super) fn twin(&self, edge: Edge) -> Option<Edge> {
        self.edges[edge.0 as usize].twin
    }

    #[inline]
    pub(super) fn vertices(&self) -> &[Vertex] {
        &self.vertices
    }

    pub(super) fn triangles(&self) -> impl Iterator<Item = [Point; 3]> {
        self.edges.chunks_exact(3).map(|edges| [0, 1, 2].map(|side| edges[side].start))
    }

    pub(super) fn region(&self, place: Place) -> u32 {
        self.regions[place.triangle as usize]
    }

    /// Positive if `point` is on the inner side of an edge, and 0 if it is in line with it.
    #[inline]
    pub(super) fn side(&self, edge: Edge, point: Point) -> i64 {
        let start = self.start(edge);
        (self.start(edge.next()) - start).cross(point - start)
    }

    /// The triangles that a place is in: more than one if it is on an edge or a vertex.
    pub(super) fn triangles_at(&self, place: Place) -> Vec<u32> {
        let (mut found, mut next) = (vec![place.triangle], 0);
        while let Some(&triangle) = found.get(next) {
            let through =
                Edge::of(triangle).into_iter().filter(|&it| self.side(it, place.point) == 0);
            for across in through.filter_map(|edge| self.twin(edge)).map(Edge::triangle) {
                if !found.contains(&across) {
                    found.push(across);
                }
            }
            next += 1;
        }
        found
    }

    /// The nearest place to `point`, in one region or in any.
    pub(super) fn place(&self, point: Vec2, region: Option<u32>) -> Option<Place> {
        let exact = self.locate(point.into(), region);
        exact.map(|place| Place { is_exact: true, ..place }).or_else(|| self.on_wall(point, region))
    }

    fn is_in(&self, triangle: u32, region: Option<u32>) -> bool {
        region.is_none_or(|region| self.regions[triangle as usize] == region)
    }

    /// Of several triangles that hold the point, it gives the first.
    fn locate(&self, point: Point, region: Option<u32>) -> Option<Place> {
        let mut first = None;
        self.triangle_tree.visit(Bounds::at(point.into()), Layers::ALL, |triangle| {
            if Edge::of(triangle).iter().all(|&edge| self.side(edge, point) >= 0)
                && self.is_in(triangle, region)
                && first.is_none_or(|first| triangle < first)
            {
                first = Some(triangle);
            }
        });
        first.map(|triangle| Place { point, triangle, is_exact: false })
    }

    fn on_wall(&self, point: Vec2, region: Option<u32>) -> Option<Place> {
        let (mut best, mut foot) = ((LIMIT * 4, u32::MAX), Vec2::ZERO);
        self.wall_tree.visit_near(point, best.0, Layers::ALL, |index| {
            let vertex = &self.vertices[index as usize];
            if self.is_in(vertex.wall.triangle(), region) {
                let (start, (way, length)) =
                    (vertex.point.into(), Direction::and_length(vertex.walls[0].into()));
                let nearest =
                    start + way.times(way.along(offset(start, point)).clamp(Fixed::ZERO, length));
                let found = (plane::length(offset(nearest, point)), index);
                if found < best {
                    (best, foot) = (found, nearest);
                }
            }
            best.0
        });
        let (vertex, foot) = (self.vertices.get(best.1 as usize)?, Point::from(foot));
        // Rounding may have put the foot behind the wall. A vertex is always on the mesh.
        let triangle = vertex.wall.triangle();
        let around = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
        let region = Some(self.regions[triangle as usize]);
        around.into_iter().find_map(|(x, y)| self.locate(foot + Point { x, y }, region)).or_else(
            || {
                let ends = [vertex.point, vertex.point + vertex.walls[0]];
                let point = ends.into_iter().min_by_key(|&end| (end - foot).length())?;
                Some(Place { point, triangle, is_exact: false })
            },
        )
    }
}

/// For each triangle, the first of those that it is connected with.
fn regions(triangles: &[Triangle]) -> Vec<u32> {
    let (mut regions, mut waiting) = (vec![u32::MAX; triangles.len()], Vec::new());
    for first in 0..triangles.len() as u32 {
        waiting.push(first);
        while let Some(triangle) = waiting.pop() {
            if regions[triangle as usize] == u32::MAX {
                regions[triangle as usize] = first;
                waiting.extend(triangles[triangle as usize].neighbors.iter().flatten());
            }
        }
    }
    regions
}
