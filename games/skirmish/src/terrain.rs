//! The map. As the game's assets, its quarter of a million tiles are never cloned or sent.

use framelock::Rng;
use framelock::math::Vec2;
use serde::{Deserialize, Serialize};

/// Tiles along each side of the map.
pub const SIZE: i32 = 512;
const PATCHES: u32 = 900;

/// What covers a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ground {
    /// Nothing in the way.
    Grass,
    /// It halves the damage that a unit takes.
    Forest,
    /// Nobody can enter it.
    Rock,
}

/// The tiles, row by row.
#[derive(Serialize, Deserialize)]
pub struct Terrain(Vec<Ground>);

impl Terrain {
    /// Patches of forest and rock, the same on every machine.
    pub fn standard() -> Self {
        let mut tiles = vec![Ground::Grass; (SIZE * SIZE) as usize];
        let mut rng = Rng::new(1, 1);
        for _ in 0..PATCHES {
            let (ground, side) =
                if rng.chance(1, 4) { (Ground::Rock, 3) } else { (Ground::Forest, 9) };
            let (left, top) = (rng.range(0..SIZE - side), rng.range(0..SIZE - side));
            for y in top..top + side {
                tiles[(y * SIZE + left) as usize..][..side as usize].fill(ground);
            }
        }
        Self(tiles)
    }

    /// The ground at a place. Beyond the edge all is rock.
    pub fn at(&self, place: Vec2) -> Ground {
        let [x, y] = [place.x, place.y].map(|axis| axis.floor().to_int());
        match (0..SIZE).contains(&x) && (0..SIZE).contains(&y) {
            true => self.0[(y * SIZE + x) as usize],
            false => Ground::Rock,
        }
    }
}
