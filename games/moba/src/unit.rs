//! Whatever stands on the map and can be destroyed.

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::navigation::Path;
use framelock_toolkit::spatial::{Layers, SpatialIndex};
use framelock_toolkit::time::{Cooldown, Timer};
use serde::{Deserialize, Serialize};

use crate::Team;
use crate::content::Stats;
use crate::tick::Tick;

/// Where the units are in one frame.
pub(crate) type UnitIndex = SpatialIndex<EntityId>;

pub(crate) fn index(units: &Entities<Unit>) -> UnitIndex {
    SpatialIndex::new(units.iter().map(|(id, unit)| (id, unit.shape(), unit.layer())))
}

/// A hero's body, a creep or a building.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    /// Whose it is.
    pub team: Team,
    /// What it is.
    pub kind: Kind,
    /// Where it is.
    pub position: Vec2,
    /// It dies at 0.
    pub health: Fixed,
    pub(crate) stats: Stats,
    pub(crate) goal: Goal,
    /// The enemy that it is fighting, or going for.
    pub(crate) target: Option<EntityId>,
    pub(crate) path: Path,
    /// Where the path was asked to lead.
    pub(crate) bound_for: Option<Vec2>,
    pub(crate) attack: Cooldown,
    pub(crate) stun: Timer,
    /// The hero that hurt it last, and for how long that earns its bounty.
    hurt_by: Option<(u8, Timer)>,
    /// A core cannot be hurt until enough of its towers have fallen.
    pub(crate) is_shielded: bool,
}

/// What a unit is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The body of the hero with this index.
    Hero(u8),
    /// It walks down a lane, and fights what it meets.
    Creep {
        /// 0 to 2, from the top.
        lane: u8,
        /// How many of the lane's points it has passed.
        passed: u8,
    },
    /// It shoots what comes near. The id is that of its obstacle in the mesh.
    Tower(EntityId),
    /// So does this, and its team loses with it.
    Core,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Goal {
    /// It fights what comes in range.
    Hold,
    /// It fights nothing on its way.
    Walk(Vec2),
    /// It fights what it sees on its way.
    Advance(Vec2),
    Attack(EntityId),
}

impl Unit {
    pub(crate) fn new(team: Team, kind: Kind, position: Vec2, stats: Stats) -> Self {
        Self {
            team,
            kind,
            position,
            health: stats.health,
            stats,
            goal: Goal::Hold,
            target: None,
            path: Path::default(),
            bound_for: None,
            attack: Cooldown::default(),
            stun: Timer::default(),
            hurt_by: None,
            is_shielded: false,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape::circle(self.position, self.stats.radius)
    }

    fn layer(&self) -> Layers {
        match self.kind {
            _ if self.is_shielded => Layers::NONE,
            Kind::Hero(_) => self.team.heroes(),
            Kind::Creep { .. } => self.team.creeps(),
            Kind::Tower(_) | Kind::Core => self.team.buildings(),
        }
    }

    pub(crate) fn is_building(&self) -> bool {
        matches!(self.kind, Kind::Tower(_) | Kind::Core)
    }

    pub(crate) fn hero(&self) -> Option<u8> {
        if let Kind::Hero(index) = self.kind { Some(index) } else { None }
    }

    pub(crate) fn is_target_for(&self, team: Team) -> bool {
        self.team != team && !self.is_shielded
    }

    pub(crate) fn is_in_range(&self, other: &Self) -> bool {
        self.shape().grown(self.stats.range).overlaps(&other.shape())
    }

    /// From 0 to 1.
    pub(crate) fn health_share(&self) -> Fixed {
        self.health / self.stats.health
    }

    pub(crate) fn set_goal(&mut self, goal: Goal) {
        (self.goal, self.target, self.bound_for) = (goal, None, None);
    }

    /// It gains the health that the new stats add.
    pub(crate) fn set_stats(&mut self, stats: Stats) {
        self.health += stats.health - self.stats.health;
        self.stats = stats;
    }

    pub(crate) fn hurt(&mut self, damage: Fixed, by_hero: Option<u8>, tick: Tick<'_>) {
        self.health -= damage;
        let credit = by_hero.map(|hero| (hero, tick.timer(tick.content.balance.credit_time)));
        self.hurt_by = credit.or(self.hurt_by);
    }

    /// The hero that gets its bounty if it dies now.
    pub(crate) fn killer(&self, tick: Tick<'_>) -> Option<u8> {
        self.hurt_by.filter(|(_, credit)| !credit.is_over(tick.now)).map(|(hero, _)| hero)
    }

    pub(crate) fn heal(&mut self, share: Fixed) {
        self.health = (self.health + self.stats.health * share).min(self.stats.health);
    }
}
