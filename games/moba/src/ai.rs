//! How a hero is played without a person. The rules use it for absent players, and so does the bot.

use framelock::Rng;
use framelock::math::{Fixed, Vec2};

use crate::tick::Tick;
use crate::unit::{Goal, UnitIndex};
use crate::{Content, Hero, Kind, Moba, Order, Skill, Unit};

/// The lane of each of a team's heroes.
const LANES: [u8; 5] = [1, 0, 2, 0, 2];
/// The shares of its health below which it goes home, and up to which it stays there.
const RETREAT_BELOW: Fixed = Fixed::from_ratio(3, 10);
const REST_UNTIL: Fixed = Fixed::from_ratio(9, 10);
/// How far off its aim may be.
const AIM_ERROR: Fixed = Fixed::from_ratio(3, 2);
/// It gives no new order for a place that is this near to the last.
const CLOSE_ENOUGH: Fixed = Fixed::from_int(6);
/// Enemies that are worth a cleave.
const CROWD: usize = 3;

/// The first item of the list that a hero lacks, if it can buy that now.
pub(crate) fn shop(game: &Moba, hero: &Hero, content: &Content) -> Option<Order> {
    let item = (0..=u8::MAX).find(|item| !hero.items.contains(item))?;
    (game.is_at_fountain(hero) && hero.can_buy(item, content)).then_some(Order::Buy(item))
}

/// The next order for a hero's body, if it needs one.
pub(crate) fn decide(
    game: &Moba,
    hero: &Hero,
    index: &UnitIndex,
    tick: Tick<'_>,
    rng: &mut Rng,
) -> Option<Order> {
    let ai = Ai { game, hero, body: game.body_of(hero)?, index, tick };
    match ai.body.health_share() {
        health if game.is_at_fountain(hero) && health < REST_UNTIL => None,
        health if health < RETREAT_BELOW => ai.retreat(),
        _ => ai.shoot(rng).or_else(|| ai.cleave()).or_else(|| ai.follow_creeps()),
    }
}

struct Ai<'a> {
    game: &'a Moba,
    hero: &'a Hero,
    body: &'a Unit,
    index: &'a UnitIndex,
    tick: Tick<'a>,
}

impl Ai<'_> {
    fn can_cast(&self, skill: Skill) -> bool {
        self.hero.can_cast(skill, self.body, self.tick)
    }

    fn retreat(&self) -> Option<Order> {
        let home = self.tick.content.map.base(self.hero.team).spawn;
        if self.body.goal != Goal::Walk(home) {
            return Some(Order::Walk(home));
        }
        let ahead = self.body.path.waypoints().next().filter(|_| self.can_cast(Skill::Dash));
        ahead.map(|place| Order::Cast(Skill::Dash, place))
    }

    fn shoot(&self, rng: &mut Rng) -> Option<Order> {
        let (from, range) = (self.body.position, self.tick.content.balance.bolt.range);
        let heroes = self
            .can_cast(Skill::Bolt)
            .then(|| self.index.nearest(from, 1, range, self.hero.team.enemy().heroes()))?;
        let enemy = self.game.units.get(heroes.first()?.0)?.position;
        let is_seen = self.game.mesh.obstacles().line_of_sight(from, enemy);
        is_seen.then(|| {
            Order::Cast(
                Skill::Bolt,
                enemy + Vec2::from_angle(rng.angle()) * rng.fixed(Fixed::ZERO..AIM_ERROR),
            )
        })
    }

    fn cleave(&self) -> Option<Order> {
        let (range, enemies) =
            (self.tick.content.balance.cleave.range, self.hero.team.enemy().walkers());
        let near = self
            .can_cast(Skill::Cleave)
            .then(|| self.index.in_radius(self.body.position, range, enemies))?;
        let enemy = self.game.units.get(*near.first().filter(|_| near.len() >= CROWD)?)?;
        Some(Order::Cast(Skill::Cleave, enemy.position))
    }

    /// It keeps with the oldest creep of its lane, so that towers shoot at creeps and not at it.
    fn follow_creeps(&self) -> Option<Order> {
        let (team, own_lane) = (self.hero.team, LANES[usize::from(self.hero.index) % LANES.len()]);
        let is_own = |unit: &&Unit| {
            unit.team == team && matches!(unit.kind, Kind::Creep { lane, .. } if lane == own_lane)
        };
        let leader = self.game.units.iter().map(|(_, unit)| unit).find(is_own);
        let place =
            leader.map_or(self.tick.content.map.lane_start(team, own_lane), |it| it.position);
        let heading = match self.body.goal {
            Goal::Advance(old) => old,
            _ => self.body.position,
        };
        let is_idle = self.body.goal == Goal::Hold && self.body.target.is_none();
        let misses_a_fight = is_idle && leader.is_some_and(|it| it.target.is_some());
        (misses_a_fight || !(place - heading).is_within(CLOSE_ENOUGH))
            .then_some(Order::Advance(place))
    }
}
