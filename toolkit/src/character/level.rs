//! What a character walks on.

use std::sync::Arc;

use framelock::math::{Aabb, OrientedBox, Vec3};
use serde::{Deserialize, Serialize};

use super::triangle::Triangle;
use crate::plane::Bounds;
use crate::spatial::Layers;
use crate::spatial::tree::Tree;

/// Floors, walls and ceilings as triangles, which block from both sides.
///
/// It serializes as a list of triangles, each a list of three corners. A clone shares them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<[Vec3; 3]>", into = "Vec<[Vec3; 3]>")]
#[doc(alias = "triangle mesh")]
pub struct Level {
    triangles: Arc<[Triangle]>,
    /// As seen from above.
    tree: Arc<Tree>,
}

impl Level {
    /// A level of these triangles. One with no area is a segment or a point, and still blocks.
    pub fn new(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Self {
        let triangles: Arc<[Triangle]> = triangles.into_iter().map(Triangle::new).collect();
        let outlines = triangles.iter().map(|triangle| triangle.corners().map(Vec3::xy));
        let tree = Tree::new(outlines.map(|[a, b, c]| (Bounds::of(a, [b, c]), Layers::ALL)));
        Self { triangles, tree: Arc::new(tree) }
    }

    /// The 12 triangles of a box's surface.
    pub fn box_triangles(solid: &OrientedBox) -> impl Iterator<Item = [Vec3; 3]> + use<> {
        const FACES: [[usize; 4]; 6] =
            [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];
        let corners = solid.corners();
        let triangles = FACES.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        triangles.map(move |triangle| triangle.map(|corner| corners[corner]))
    }

    /// The triangles that may reach into `space`, in order.
    pub(super) fn near(&self, space: Aabb) -> impl Iterator<Item = &Triangle> {
        let triangle = |index: u32| &self.triangles[index as usize];
        let is_level_with = |index: u32| {
            let heights = triangle(index).corners().map(|corner| corner.z);
            heights.iter().any(|&z| z >= space.min.z) && heights.iter().any(|&z| z <= space.max.z)
        };
        let area = Bounds { min: space.min.xy(), max: space.max.xy() };
        self.tree.find(area, Layers::ALL, is_level_with).into_iter().map(triangle)
    }
}

impl From<Vec<[Vec3; 3]>> for Level {
    fn from(triangles: Vec<[Vec3; 3]>) -> Self {
        Self::new(triangles)
    }
}

impl From<Level> for Vec<[Vec3; 3]> {
    fn from(level: Level) -> Self {
        level.triangles.iter().map(Triangle::corners).collect()
    }
}
