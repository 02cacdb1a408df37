//! The field. It is the game's assets: hashed once, and never part of the state.

use framelock::math::{Aabb, Fixed, Ray, Vec2, Vec3};
use serde::Serialize;

const WALL_HEIGHT: i32 = 3;

/// A square field with walls in it.
#[derive(Clone, Debug, Serialize)]
pub struct Map {
    /// The field reaches this far from the origin along X and Y.
    pub half_size: Fixed,
    /// They stop tanks and shots.
    pub walls: Vec<Aabb>,
}

impl Map {
    /// A field 100 units wide that looks the same from each corner.
    pub fn standard() -> Self {
        let quarter = [[6, 6, 14, 8], [22, -2, 24, 12], [30, 28, 40, 30], [8, 30, 12, 34]];
        let mut walls = Vec::new();
        for mut corners in quarter {
            for _ in 0..4 {
                let [x0, y0, x1, y1] = corners;
                let (min, max) = (Vec3::from_ints(x0, y0, 0), Vec3::from_ints(x1, y1, WALL_HEIGHT));
                walls.push(Aabb { min, max });
                corners = [-y1, x0, -y0, x1];
            }
        }
        Self { half_size: Fixed::from_int(50), walls }
    }

    /// Whether a body that reaches `radius` to each side fits at `place`.
    pub fn has_room(&self, place: Vec2, radius: Fixed) -> bool {
        let (low, high) = (place - Vec2::new(radius, radius), place + Vec2::new(radius, radius));
        let touches = |wall: &Aabb| {
            low.x < wall.max.x && high.x > wall.min.x && low.y < wall.max.y && high.y > wall.min.y
        };
        place.x.abs().max(place.y.abs()) + radius <= self.half_size
            && !self.walls.iter().any(touches)
    }

    /// How far a ray gets before a wall, `limit` at most.
    pub fn reach(&self, ray: Ray, limit: Fixed) -> Fixed {
        self.wall_on(ray).map_or(limit, |wall| wall.min(limit))
    }

    /// The distance along a ray to the nearest wall.
    pub fn wall_on(&self, ray: Ray) -> Option<Fixed> {
        self.walls.iter().filter_map(|wall| ray.hit_aabb(wall)).min()
    }
}
