//! Choosing targets, and plain attacks.

use framelock::{Entities, EntityId};
use framelock_toolkit::navigation::Obstacles;

use crate::tick::Tick;
use crate::unit::{Goal, Unit, UnitIndex};

/// A unit with no target looks for one once in so many frames.
const LOOK_PERIOD: u64 = 4;

pub(crate) fn fight(
    units: &mut Entities<Unit>,
    index: &UnitIndex,
    walls: &Obstacles,
    tick: Tick<'_>,
) {
    let field = Field { units, index, walls, tick };
    let targets: Vec<_> = units.iter().map(|(id, unit)| field.target_of(id, unit)).collect();
    // Damage is dealt after every unit has attacked, so that neither team goes first.
    let mut attacks = Vec::new();
    for ((_, unit), target) in units.iter_mut().zip(targets) {
        unit.target = target.map(|it| it.id);
        if matches!(unit.goal, Goal::Attack(_)) && target.is_none() {
            unit.set_goal(Goal::Hold);
        }
        if let Some(target) = target.filter(|it| it.is_in_range)
            && unit.stun.is_over(tick.now)
            && unit.attack.try_use(tick.now, tick.frames(unit.stats.attack_time))
        {
            attacks.push((target.id, unit.stats.damage, unit.hero()));
        }
    }
    for (target, damage, hero) in attacks {
        units.get_mut(target).into_iter().for_each(|it| it.hurt(damage, hero, tick));
    }
}

#[derive(Clone, Copy)]
struct Target {
    id: EntityId,
    is_in_range: bool,
}

struct Field<'a> {
    units: &'a Entities<Unit>,
    index: &'a UnitIndex,
    walls: &'a Obstacles,
    tick: Tick<'a>,
}

impl Field<'_> {
    fn target_of(&self, id: EntityId, unit: &Unit) -> Option<Target> {
        let as_target = |id: EntityId| {
            let other = self.units.get(id).filter(|other| other.is_target_for(unit.team))?;
            Some(Target { id, is_in_range: unit.is_in_range(other) })
        };
        let present = unit.target.and_then(as_target);
        match unit.goal {
            Goal::Walk(_) => None,
            Goal::Attack(id) => as_target(id),
            _ if present.is_some_and(|it| it.is_in_range) => present,
            _ if self.tick.is_turn_of(id.to_bits(), LOOK_PERIOD) => {
                self.look(unit).and_then(as_target)
            }
            _ => present,
        }
    }

    /// The nearest enemy that it can see. A building takes creeps before heroes.
    fn look(&self, unit: &Unit) -> Option<EntityId> {
        let (enemy, sight) = (unit.team.enemy(), self.tick.content.balance.sight);
        let range = unit.stats.radius
            + if unit.goal == Goal::Hold { unit.stats.range } else { sight.max(unit.stats.range) };
        let nearest =
            |layers| self.index.nearest(unit.position, 3, range, layers).into_iter().map(|it| it.0);
        if unit.is_building() {
            return nearest(enemy.creeps()).next().or_else(|| nearest(enemy.heroes()).next());
        }
        let is_seen = |other: &Unit| {
            other.is_building() || self.walls.line_of_sight(unit.position, other.position)
        };
        nearest(enemy.walkers() | enemy.buildings())
            .find(|&id| self.units.get(id).is_some_and(is_seen))
    }
}
