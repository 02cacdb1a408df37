//! What a hero can cast. Each is aimed at a place, and can miss.

use framelock::Entities;
use framelock::math::{Fixed, Vec2};
use framelock::rewind::Verdict;
use framelock_toolkit::character::slide;
use framelock_toolkit::collision::{Hit, Shape};
use framelock_toolkit::navigation::Obstacles;
use framelock_toolkit::spatial::{Cone, Layers};
use framelock_toolkit::time::Timer;
use serde::{Deserialize, Serialize};

use crate::Team;
use crate::content::{Balance, SkillStats};
use crate::tick::Tick;
use crate::unit::{Kind, Unit, UnitIndex};

/// How long the place that a bolt hit stays on the screen.
const IMPACT_TIME: Fixed = Fixed::HALF;

/// One of a hero's three skills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skill {
    /// A missile that hurts and stuns the first enemy in its way. A wall stops it.
    Bolt,
    /// A swing that hurts every enemy in a cone.
    Cleave,
    /// A leap that slides along walls.
    Dash,
}

impl Skill {
    pub(crate) fn stats(self, balance: &Balance) -> SkillStats {
        match self {
            Self::Bolt => balance.bolt,
            Self::Cleave => balance.cleave,
            Self::Dash => SkillStats {
                damage: Fixed::ZERO,
                range: balance.dash_range,
                cooldown: balance.dash_cooldown,
            },
        }
    }
}

/// A skill as it leaves a hero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cast {
    pub(crate) hero: u8,
    pub(crate) team: Team,
    pub(crate) from: Vec2,
    /// From there to where it was aimed.
    pub(crate) aim: Vec2,
    pub(crate) damage: Fixed,
}

impl Cast {
    pub(crate) fn cleave(self, units: &mut Entities<Unit>, index: &UnitIndex, tick: Tick<'_>) {
        let balance = &tick.content.balance;
        let (half_angle, range) = (balance.cleave_half_angle, balance.cleave.range);
        let cone = Cone { apex: self.from, facing: self.aim.angle(), half_angle, range };
        for id in index.in_cone(&cone, self.team.enemy().walkers()) {
            units
                .get_mut(id)
                .into_iter()
                .for_each(|it| it.hurt(self.damage, Some(self.hero), tick));
        }
    }

    pub(crate) fn dash(self, body: &mut Unit, walls: &Obstacles, balance: &Balance) {
        let leap = self.aim.clamp_length(balance.dash_range);
        body.position = slide(&body.shape(), leap, walls.index(), Layers::ALL).position;
        body.bound_for = None;
    }

    pub(crate) fn bolt(self, tick: Tick<'_>) -> Bolt {
        let Balance { bolt, bolt_radius, bolt_speed, .. } = tick.content.balance;
        Bolt {
            cast: self,
            shape: Shape::circle(self.from, bolt_radius),
            motion: self.aim.normalize() * tick.part_of(bolt_speed),
            life: tick.timer(bolt.range / bolt_speed),
            impact: None,
        }
    }
}

/// A missile in flight, or where one has just hit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bolt {
    pub(crate) cast: Cast,
    pub(crate) shape: Shape,
    motion: Vec2,
    life: Timer,
    pub(crate) impact: Option<Hit>,
}

impl Bolt {
    /// Flies for a frame, and says whether it is still there. When its flight ends, `report` gets
    /// the place, and what it hit or why it did not.
    pub(crate) fn fly(
        &mut self,
        units: &mut Entities<Unit>,
        index: &UnitIndex,
        walls: &Obstacles,
        tick: Tick<'_>,
        report: impl FnOnce(Vec2, Result<Kind, Verdict>, &Entities<Unit>),
    ) -> bool {
        if self.impact.is_some() {
            return !self.life.is_over(tick.now);
        }
        if self.life.is_over(tick.now) {
            report(self.shape.position(), Err(Verdict::OutOfRange), units);
            return false;
        }
        let wall = walls.index().sweep(&self.shape, self.motion, Layers::ALL).map(|(_, hit)| hit);
        let enemy = index.sweep(&self.shape, self.motion, self.cast.team.enemy().walkers());
        let enemy = enemy.filter(|(_, hit)| wall.is_none_or(|wall| hit.distance <= wall.distance));
        let mut result = Err(Verdict::Blocked);
        if let Some(victim) = enemy.and_then(|(id, _)| units.get_mut(id)) {
            result = Ok(victim.kind);
            victim.hurt(self.cast.damage, Some(self.cast.hero), tick);
            victim.stun = tick.timer(tick.content.balance.bolt_stun);
        }
        self.impact = enemy.map(|(_, hit)| hit).or(wall);
        match self.impact {
            Some(hit) => {
                self.life = tick.timer(IMPACT_TIME);
                report(hit.point, result, units);
            }
            None => self.shape = self.shape.at(self.shape.position() + self.motion),
        }
        true
    }
}
