//! What the files in `data/` hold.

use std::num::NonZeroU8;
use std::path::Path;

use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::data::{self, DataError};
use framelock_toolkit::time::Curve;
use serde::{Deserialize, Serialize};

use crate::Team;

/// The game's assets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Content {
    pub(crate) map: Map,
    pub(crate) balance: Balance,
    pub(crate) items: Vec<Item>,
}

impl Content {
    /// The files that are built in.
    pub fn standard() -> Self {
        let parse = || -> Result<Self, DataError> {
            Ok(Self {
                map: data::parse("map.toml", include_str!("../data/map.toml"))?,
                balance: data::parse("balance.ron", include_str!("../data/balance.ron"))?,
                items: data::parse("items.json", include_str!("../data/items.json"))?,
            })
        };
        parse().unwrap_or_else(|error| panic!("{error}"))
    }

    /// Files of the same names in a folder.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, DataError> {
        let folder = folder.as_ref();
        Ok(Self {
            map: data::load(folder.join("map.toml"))?,
            balance: data::load(folder.join("balance.ron"))?,
            items: data::load(folder.join("items.json"))?,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Map {
    pub(crate) half_size: NonZeroU8,
    lanes: [Vec<Vec2>; 3],
    pub(crate) walls: Vec<Shape>,
    bases: [Base; 2],
}

impl Map {
    pub(crate) const LANES: u8 = 3;

    pub(crate) fn base(&self, team: Team) -> &Base {
        &self.bases[team.index()]
    }

    /// A lane's points in the order in which a team meets them. After the last comes the enemy's core.
    pub(crate) fn waypoint(&self, team: Team, lane: u8, number: u8) -> Option<Vec2> {
        let mut points = self.lanes.get(usize::from(lane))?.iter().copied();
        match team {
            Team::Blue => points.nth(number.into()),
            Team::Red => points.nth_back(number.into()),
        }
    }

    pub(crate) fn lane_start(&self, team: Team, lane: u8) -> Vec2 {
        self.waypoint(team, lane, 0).unwrap_or(self.base(team).spawn)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Base {
    /// Where heroes heal and shop.
    pub(crate) fountain: Shape,
    /// Where they appear, which should be in it.
    pub(crate) spawn: Vec2,
    pub(crate) core: Vec2,
    pub(crate) towers: Vec<Vec2>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Balance {
    pub(crate) hero: Stats,
    pub(crate) melee: Stats,
    pub(crate) ranged: Stats,
    pub(crate) tower: Stats,
    pub(crate) core: Stats,
    /// How near an enemy must be for a unit to go for it.
    pub(crate) sight: Fixed,

    pub(crate) wave: Vec<Creep>,
    pub(crate) wave_time: Fixed,
    pub(crate) creep_strength: Curve,
    pub(crate) strength_for_a_tower: Fixed,
    pub(crate) towers_before_core: u8,

    pub(crate) credit_time: Fixed,
    pub(crate) starting_gold: u32,
    pub(crate) level: Curve,
    pub(crate) respawn_time: Curve,
    pub(crate) for_a_level: Bonus,
    pub(crate) fountain_healing: Fixed,

    pub(crate) bolt: SkillStats,
    pub(crate) bolt_radius: Fixed,
    pub(crate) bolt_speed: Fixed,
    pub(crate) bolt_stun: Fixed,
    pub(crate) cleave: SkillStats,
    pub(crate) cleave_half_angle: Angle,
    pub(crate) dash_range: Fixed,
    pub(crate) dash_cooldown: Fixed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Creep {
    Melee,
    Ranged,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stats {
    pub(crate) radius: Fixed,
    pub(crate) health: Fixed,
    pub(crate) damage: Fixed,
    /// From its own edge to its target's.
    pub(crate) range: Fixed,
    pub(crate) speed: Fixed,
    pub(crate) attack_time: Fixed,
    /// The gold for killing it.
    pub(crate) bounty: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bonus {
    pub(crate) health: Fixed,
    pub(crate) damage: Fixed,
    pub(crate) speed: Fixed,
    /// The share that is added to the damage of skills.
    pub(crate) power: Fixed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SkillStats {
    pub(crate) damage: Fixed,
    pub(crate) range: Fixed,
    pub(crate) cooldown: Fixed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) price: u32,
    pub(crate) bonus: Bonus,
}
