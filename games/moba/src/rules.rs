//! The state, and what happens to it in a frame.

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId, Events, Frame, Game, Outcome, Presence, Rng, Seat, Setup};
use framelock_toolkit::collision::{Shape, Trigger, TriggerEvent};
use framelock_toolkit::navigation::{NavMesh, Obstacles};
use framelock_toolkit::time::Timer;
use serde::{Deserialize, Serialize};

use crate::content::{Creep, Map, Stats};
use crate::skills::Bolt;
use crate::tick::Tick;
use crate::unit::{self, Goal, UnitIndex};
use crate::{Content, Hero, Kind, Order, Skill, Team, Unit, ai, combat, movement, picture};

const TEAM_SIZE: u8 = 5;
/// A wave waits while there are so many units.
const MAX_UNITS: usize = 500;
/// The AI gives each of its heroes an order once in so many frames.
const AI_PERIOD: u64 = 5;

/// The whole state of a match.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moba {
    /// Five blue ones, and then five red ones. An eleventh seat gets none.
    pub heroes: Vec<Hero>,
    /// All that stands on the map.
    pub units: Entities<Unit>,
    /// The teams that have lost their cores. If both do in one frame, the match is a draw.
    pub losers: Vec<Team>,
    pub(crate) bolts: Vec<Bolt>,
    /// It is in the state because towers are obstacles until they fall.
    pub(crate) mesh: NavMesh,
    /// Each team's heroes that are at its fountain.
    fountains: [Trigger<EntityId>; 2],
    towers_lost: [u8; 2],
    next_wave: Timer,
    seats: u8,
}

/// What a screen should announce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happening {
    /// The shop opens or closes for this seat.
    Shop(Seat, bool),
    /// A hero of this team died. The seats are those of it and of its killer, if they have any.
    HeroDied(Team, Option<Seat>, Option<Seat>),
    /// This team lost a tower.
    TowerLost(Team),
    /// This team lost its core, and the match.
    CoreLost(Team),
}

impl Game for Moba {
    const ID: &'static str = "moba/1";
    const TICK_RATE: u16 = 15;
    type Input = ();
    type Command = Order;
    type Event = Happening;
    type Assets = Content;

    fn new(setup: &Setup<'_, Self>, _: &mut Rng) -> Self {
        let Content { map, balance, .. } = setup.assets;
        let corner = Vec2::from_ints(1, 1) * i32::from(map.half_size.get());
        let mut obstacles = Obstacles::new(-corner, corner).expect("its size is from 1 to 255");
        let mut units = Entities::new();
        for wall in &map.walls {
            obstacles.insert(wall.clone());
        }
        for team in Team::BOTH {
            let base = map.base(team);
            obstacles.insert(Shape::circle(base.core, balance.core.radius));
            units.insert(Unit::new(team, Kind::Core, base.core, balance.core));
            for &place in &base.towers {
                let obstacle = obstacles.insert(Shape::circle(place, balance.tower.radius));
                units.insert(Unit::new(team, Kind::Tower(obstacle), place, balance.tower));
            }
        }
        Self {
            heroes: deal_heroes(setup),
            units,
            losers: Vec::new(),
            bolts: Vec::new(),
            mesh: NavMesh::new(obstacles, balance.hero.radius),
            fountains: Default::default(),
            towers_lost: [0; 2],
            next_wave: Timer::default(),
            seats: setup.players.len() as u8,
        }
    }

    fn step(&mut self, frame: &Frame<'_, Self>, rng: &mut Rng, events: &mut Events<Self>) {
        let tick = Tick { now: frame.number(), rate: frame.tick_rate(), content: frame.assets() };
        self.reinforce(tick);
        let index = unit::index(&self.units);
        self.visit_fountains(&index, tick, events);

        for issued in frame.commands() {
            if let Some(hero) = self.hero_of(issued.seat) {
                self.obey(hero.index, issued.command, &index, tick);
            }
        }
        self.play_for_the_absent(frame, &index, tick, rng);

        let walls = self.mesh.obstacles();
        combat::fight(&mut self.units, &index, walls, tick);
        self.bolts.retain_mut(|bolt| {
            let cast = bolt.cast;
            bolt.fly(&mut self.units, &index, walls, tick, |end, result, units| {
                picture::review_bolt((&self.heroes, units), cast, end, result, events);
            })
        });
        self.remove_the_dead(tick, events);
        movement::walk(&mut self.units, &self.mesh, tick);
    }

    fn outcome(&self) -> Option<Outcome> {
        let seats = (0..self.seats).map(Seat);
        let has_won =
            |&seat: &Seat| self.hero_of(seat).is_some_and(|hero| !self.losers.contains(&hero.team));
        (!self.losers.is_empty()).then(|| Outcome {
            winners: seats.clone().filter(has_won).collect(),
            scores: seats
                .map(|seat| self.hero_of(seat).map_or(0, |hero| hero.kills.into()))
                .collect(),
            ..Outcome::default()
        })
    }
}

impl Moba {
    /// The hero that a seat plays.
    pub fn hero_of(&self, seat: Seat) -> Option<&Hero> {
        self.heroes.iter().find(|hero| hero.seat == Some(seat))
    }

    /// A hero's unit, unless it is waiting to respawn.
    pub fn body_of(&self, hero: &Hero) -> Option<&Unit> {
        self.units.get(hero.body?)
    }

    pub(crate) fn is_at_fountain(&self, hero: &Hero) -> bool {
        hero.body.is_none_or(|body| self.fountains[hero.team.index()].contains(body))
    }

    /// Brings back heroes, sends out creeps, and shields each core while its towers stand.
    fn reinforce(&mut self, tick: Tick<'_>) {
        let Content { map, balance, .. } = tick.content;
        self.heroes.iter_mut().for_each(|hero| hero.update(&mut self.units, tick));
        for (_, core) in self.units.iter_mut().filter(|(_, unit)| unit.kind == Kind::Core) {
            let needed =
                usize::from(balance.towers_before_core).min(map.base(core.team).towers.len());
            core.is_shielded = usize::from(self.towers_lost[core.team.index()]) < needed;
        }
        if self.units.len() >= MAX_UNITS
            || !self.next_wave.repeat(tick.now, tick.frames(balance.wave_time.max(Fixed::ONE)))
        {
            return;
        }
        for team in Team::BOTH {
            let towers = i32::from(self.towers_lost[team.enemy().index()]);
            let strength = balance.creep_strength.at(tick.seconds())
                * (Fixed::ONE + balance.strength_for_a_tower * towers);
            for (lane, creep) in
                (0..Map::LANES).flat_map(|lane| balance.wave.iter().map(move |it| (lane, it)))
            {
                let base = match creep {
                    Creep::Melee => balance.melee,
                    Creep::Ranged => balance.ranged,
                };
                let stats = Stats {
                    health: base.health * strength,
                    damage: base.damage * strength,
                    ..base
                };
                self.units.insert(Unit::new(
                    team,
                    Kind::Creep { lane, passed: 0 },
                    map.lane_start(team, lane),
                    stats,
                ));
            }
        }
    }

    fn visit_fountains(&mut self, index: &UnitIndex, tick: Tick<'_>, events: &mut Events<Self>) {
        let Content { map, balance, .. } = tick.content;
        for (team, fountain) in Team::BOTH.into_iter().zip(&mut self.fountains) {
            for change in
                fountain.update(index.overlapping(&map.base(team).fountain, team.heroes()))
            {
                let (TriggerEvent::Entered(body) | TriggerEvent::Left(body)) = change;
                if let Some(seat) =
                    self.heroes.iter().find(|it| it.body == Some(body)).and_then(|it| it.seat)
                {
                    events.emit(Happening::Shop(seat, fountain.contains(body)));
                }
            }
            for body in fountain.inside() {
                self.units
                    .get_mut(body)
                    .into_iter()
                    .for_each(|it| it.heal(tick.part_of(balance.fountain_healing)));
            }
        }
    }

    /// The AI is part of `step`, so every machine makes the same choices.
    fn play_for_the_absent(
        &mut self,
        frame: &Frame<'_, Self>,
        index: &UnitIndex,
        tick: Tick<'_>,
        rng: &mut Rng,
    ) {
        for number in (0..2 * TEAM_SIZE).filter(|&it| tick.is_turn_of(it.into(), AI_PERIOD)) {
            let hero = &self.heroes[usize::from(number)];
            let presence = hero
                .seat
                .filter(|&seat| frame.player(seat).is_some())
                .map(|seat| frame.presence(seat));
            let purchase = match presence {
                Some(Presence::Live) => continue,
                None | Some(Presence::Left(_)) => ai::shop(self, hero, tick.content),
                // The player may be back in a moment, and wants their gold.
                Some(_) => None,
            };
            if let Some(order) = purchase.or_else(|| ai::decide(self, hero, index, tick, rng)) {
                self.obey(number, order, index, tick);
            }
        }
    }

    fn obey(&mut self, hero: u8, order: Order, index: &UnitIndex, tick: Tick<'_>) {
        let can_shop = self.is_at_fountain(&self.heroes[usize::from(hero)]);
        let team = self.heroes[usize::from(hero)].team;
        if let Order::Attack(id) = order
            && !self.units.get(id).is_some_and(|it| it.is_target_for(team))
        {
            return;
        }
        let (hero, balance) = (&mut self.heroes[usize::from(hero)], &tick.content.balance);
        match (order, hero.body.and_then(|id| self.units.get_mut(id))) {
            (Order::Buy(item), _) if can_shop => hero.buy(item, tick.content),
            (Order::Buy(_), _) | (_, None) => {}
            (Order::Walk(place), Some(body)) => body.set_goal(Goal::Walk(place)),
            (Order::Advance(place), Some(body)) => body.set_goal(Goal::Advance(place)),
            (Order::Attack(enemy), Some(body)) => body.set_goal(Goal::Attack(enemy)),
            (Order::Cast(skill, at), Some(body)) => match (skill, hero.cast(skill, body, at, tick))
            {
                (_, None) => {}
                (Skill::Bolt, Some(cast)) => self.bolts.push(cast.bolt(tick)),
                (Skill::Cleave, Some(cast)) => cast.cleave(&mut self.units, index, tick),
                (Skill::Dash, Some(cast)) => cast.dash(body, self.mesh.obstacles(), balance),
            },
        }
    }

    fn remove_the_dead(&mut self, tick: Tick<'_>, events: &mut Events<Self>) {
        self.units.retain(|_, unit| {
            if unit.health > Fixed::ZERO {
                return true;
            }
            let killer = unit.killer(tick).map(|index| &mut self.heroes[usize::from(index)]);
            let killers_seat = killer.and_then(|killer| {
                killer.earn(unit.stats.bounty);
                killer.kills += u32::from(unit.hero().is_some());
                killer.seat
            });
            match unit.kind {
                Kind::Creep { .. } => {}
                Kind::Hero(index) => {
                    let hero = &mut self.heroes[usize::from(index)];
                    hero.die(tick);
                    events.emit(Happening::HeroDied(hero.team, hero.seat, killers_seat));
                }
                Kind::Tower(obstacle) => {
                    self.mesh.remove(obstacle);
                    let lost = &mut self.towers_lost[unit.team.index()];
                    *lost = lost.saturating_add(1);
                    events.emit(Happening::TowerLost(unit.team));
                }
                Kind::Core => {
                    self.losers.push(unit.team);
                    events.emit(Happening::CoreLost(unit.team));
                }
            }
            false
        });
    }
}

/// Players get a hero on the team that they asked for while it has one left, and open seats get the
/// rest.
fn deal_heroes(setup: &Setup<'_, Moba>) -> Vec<Hero> {
    let team_of = |index: u8| Team::BOTH[usize::from(index / TEAM_SIZE)];
    let mut heroes: Vec<Hero> =
        (0..2 * TEAM_SIZE).map(|it| Hero::new(it, team_of(it), setup.assets)).collect();
    let mut seats: Vec<Seat> = setup.seats().collect();
    seats.sort_by_key(|seat| setup.players[seat.index()].is_none());
    for seat in seats {
        let wish = setup.players[seat.index()].as_ref().map_or(seat.0, |player| player.team);
        let free = heroes.iter_mut().filter(|hero| hero.seat.is_none());
        if let Some(hero) = free.min_by_key(|hero| hero.team.index() != usize::from(wish % 2)) {
            hero.seat = Some(seat);
        }
    }
    heroes
}
