//! What a hero keeps when its body dies: gold, levels, items and cooldowns.

use std::collections::BTreeSet;

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId, Seat};
use framelock_toolkit::time::{Cooldown, Timer};
use serde::{Deserialize, Serialize};

use crate::content::{Bonus, Content, Stats};
use crate::skills::Cast;
use crate::tick::Tick;
use crate::{Kind, Skill, Team, Unit};

/// What a player tells their hero. One that cannot be carried out does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Walk there, and fight nothing on the way.
    Walk(Vec2),
    /// Walk there, and fight what it meets.
    Advance(Vec2),
    /// Go for this enemy.
    Attack(EntityId),
    /// Aim a skill at a place.
    Cast(Skill, Vec2),
    /// Buy the item at this place in the list. The hero must be at its fountain, or waiting to
    /// respawn.
    Buy(u8),
}

/// One of the ten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hero {
    /// Who plays it. The AI does if that is nobody, or while they are away.
    pub seat: Option<Seat>,
    /// Whose it is.
    pub team: Team,
    /// Its unit; `None` while it waits to respawn.
    pub body: Option<EntityId>,
    /// What it can spend.
    pub gold: u32,
    /// The items that it has, by their places in the list.
    pub items: BTreeSet<u8>,
    /// Enemy heroes that it has killed.
    pub kills: u32,
    /// Its place among the heroes.
    pub(crate) index: u8,
    earned: u32,
    respawn: Timer,
    cooldowns: [Cooldown; 3],
}

impl Hero {
    pub(crate) fn new(index: u8, team: Team, content: &Content) -> Self {
        Self {
            seat: None,
            team,
            body: None,
            gold: content.balance.starting_gold,
            items: BTreeSet::new(),
            kills: 0,
            index,
            earned: 0,
            respawn: Timer::default(),
            cooldowns: Default::default(),
        }
    }

    /// From 1 on. It rises with all the gold that the hero has earned.
    pub fn level(&self, content: &Content) -> u32 {
        content.balance.level.at(self.earned).to_int().max(1).cast_unsigned()
    }

    /// Of its levels and its items together.
    fn bonus(&self, content: &Content, part: fn(&Bonus) -> Fixed) -> Fixed {
        let items = self.items.iter().filter_map(|&item| content.items.get(usize::from(item)));
        let of_levels =
            part(&content.balance.for_a_level) * (self.level(content) - 1).cast_signed();
        items.fold(of_levels, |sum, item| sum + part(&item.bonus))
    }

    fn stats(&self, content: &Content) -> Stats {
        let base = content.balance.hero;
        Stats {
            health: base.health + self.bonus(content, |it| it.health),
            damage: base.damage + self.bonus(content, |it| it.damage),
            speed: base.speed + self.bonus(content, |it| it.speed),
            ..base
        }
    }

    /// Gives it a body if it is due one, and its body the stats that it has now.
    pub(crate) fn update(&mut self, units: &mut Entities<Unit>, tick: Tick<'_>) {
        let stats = self.stats(tick.content);
        match self.body.and_then(|id| units.get_mut(id)) {
            Some(body) => body.set_stats(stats),
            None if self.respawn.is_over(tick.now) => {
                let spawn = tick.content.map.base(self.team).spawn;
                self.body =
                    Some(units.insert(Unit::new(self.team, Kind::Hero(self.index), spawn, stats)));
            }
            None => {}
        }
    }

    pub(crate) fn die(&mut self, tick: Tick<'_>) {
        self.body = None;
        self.respawn = tick.timer(tick.content.balance.respawn_time.at(self.level(tick.content)));
    }

    pub(crate) fn earn(&mut self, gold: u32) {
        (self.gold, self.earned) =
            (self.gold.saturating_add(gold), self.earned.saturating_add(gold));
    }

    pub(crate) fn can_buy(&self, item: u8, content: &Content) -> bool {
        !self.items.contains(&item)
            && content.items.get(usize::from(item)).is_some_and(|it| it.price <= self.gold)
    }

    pub(crate) fn buy(&mut self, item: u8, content: &Content) {
        if self.can_buy(item, content) {
            self.gold -= content.items[usize::from(item)].price;
            self.items.insert(item);
        }
    }

    pub(crate) fn can_cast(&self, skill: Skill, body: &Unit, tick: Tick<'_>) -> bool {
        body.stun.is_over(tick.now) && self.cooldowns[skill as usize].is_ready(tick.now)
    }

    pub(crate) fn cast(
        &mut self,
        skill: Skill,
        body: &Unit,
        at: Vec2,
        tick: Tick<'_>,
    ) -> Option<Cast> {
        let stats = skill.stats(&tick.content.balance);
        (at != body.position && self.can_cast(skill, body, tick)).then(|| {
            self.cooldowns[skill as usize].try_use(tick.now, tick.frames(stats.cooldown));
            let damage = stats.damage * (Fixed::ONE + self.bonus(tick.content, |it| it.power));
            Cast {
                hero: self.index,
                team: self.team,
                from: body.position,
                aim: at - body.position,
                damage,
            }
        })
    }
}
