//! Solids that a ray can hit. Each includes its surface; one with a negative size is empty.

use serde::{Deserialize, Serialize};

use super::{Fixed, Rotation, Vec3};

/// A box whose edges follow the axes, such as a wall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aabb {
    /// The corner with the lowest coordinates.
    pub min: Vec3,
    /// The corner with the highest coordinates.
    pub max: Vec3,
}

impl Aabb {
    /// The box that reaches `half_extents` each way from `center`.
    #[inline]
    pub fn around(center: Vec3, half_extents: Vec3) -> Self {
        Self { min: center - half_extents, max: center + half_extents }
    }

    /// Whether `point` is inside or on the surface.
    #[inline]
    pub fn contains(&self, point: Vec3) -> bool {
        (self.min.x..=self.max.x).contains(&point.x)
            && (self.min.y..=self.max.y).contains(&point.y)
            && (self.min.z..=self.max.z).contains(&point.z)
    }
}

/// A box at any rotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OrientedBox {
    /// Its middle.
    pub center: Vec3,
    /// How it is turned about its middle.
    pub rotation: Rotation,
    /// Half its size along each of its own axes.
    pub half_extents: Vec3,
}

impl OrientedBox {
    /// Whether `point` is inside or on the surface.
    pub fn contains(&self, point: Vec3) -> bool {
        let local = self.rotation.inverse().rotate(point - self.center);
        Aabb::around(Vec3::ZERO, self.half_extents).contains(local)
    }

    /// The corners. Bits 0, 1 and 2 of an index are set on the box's own +X, +Y and +Z side.
    pub fn corners(&self) -> [Vec3; 8] {
        let Vec3 { x, y, z } = self.half_extents;
        std::array::from_fn(|corner| {
            let side = |bit: usize, half: Fixed| if corner >> bit & 1 == 1 { half } else { -half };
            self.center + self.rotation.rotate(Vec3::new(side(0, x), side(1, y), side(2, z)))
        })
    }
}

/// A solid ball.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sphere {
    /// Its middle.
    pub center: Vec3,
    /// The distance from its middle to its surface.
    pub radius: Fixed,
}
