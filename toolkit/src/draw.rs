//! The toolkit's types in the replay viewer.

use framelock::draw::{Canvas, Color};
use framelock::math::{Angle, Fixed, Vec2};

use crate::collision::{Contact, Hit, Shape, outline};
use crate::navigation::{NavGrid, NavMesh, Path};

const DOT: Fixed = Fixed::from_ratio(1, 8);

/// More things to draw on a [`Canvas`], in your [`Draw`](framelock::draw::Draw).
pub trait CanvasExt: sealed::Sealed {
    /// A filled shape.
    fn shape(&mut self, shape: &Shape, color: Color);

    /// What is left of a path, for an agent at `from`.
    fn path(&mut self, from: Vec2, path: &Path, color: Color);

    /// A contact's point, and its normal with a length of 1.
    fn contact(&mut self, contact: &Contact, color: Color);

    /// The same for a hit.
    fn hit(&mut self, hit: &Hit, color: Color);

    /// The edges of a mesh's triangles. They are many, so draw them as scenery if you can.
    fn nav_mesh(&mut self, mesh: &NavMesh, color: Color);

    /// The cells of a grid that no agent can use.
    fn nav_grid(&mut self, grid: &NavGrid, color: Color);
}

mod sealed {
    /// Only `Canvas` has it, so that methods can be added.
    pub trait Sealed {}
    impl Sealed for framelock::draw::Canvas {}
}

impl CanvasExt for Canvas {
    fn shape(&mut self, shape: &Shape, color: Color) {
        if shape.is_circle() {
            return self.circle(shape.position(), shape.radius(), color);
        }
        let mut corners = outline::around(shape, Fixed::ZERO, shape.radius() / 64);
        corners.dedup();
        match corners[..] {
            [point] => self.circle(point, Fixed::ZERO, color),
            [from, to] => self.line(from, to, Fixed::ZERO, color),
            _ => self.polygon(corners, color),
        }
    }

    fn path(&mut self, from: Vec2, path: &Path, color: Color) {
        let mut at = from;
        for waypoint in path.waypoints() {
            self.line(std::mem::replace(&mut at, waypoint), waypoint, Fixed::ZERO, color);
        }
    }

    fn contact(&mut self, contact: &Contact, color: Color) {
        mark(self, contact.point, contact.normal, color);
    }

    fn hit(&mut self, hit: &Hit, color: Color) {
        mark(self, hit.point, hit.normal, color);
    }

    fn nav_mesh(&mut self, mesh: &NavMesh, color: Color) {
        for [a, b, c] in mesh.triangles() {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                self.line(from, to, Fixed::ZERO, color);
            }
        }
    }

    fn nav_grid(&mut self, grid: &NavGrid, color: Color) {
        for cell in grid.blocked_cells() {
            self.rectangle(cell.center(), cell.max - cell.center(), Angle::ZERO, color);
        }
    }
}

fn mark(canvas: &mut Canvas, point: Vec2, normal: Vec2, color: Color) {
    canvas.circle(point, DOT, color);
    canvas.line(point, point + normal, Fixed::ZERO, color);
}
