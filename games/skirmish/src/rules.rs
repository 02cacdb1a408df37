//! The state, and what happens to it in a frame.

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId, Events, Frame, Game, Outcome, Presence, Rng, Seat, Setup};
use serde::{Deserialize, Serialize};

use crate::{Ground, SIZE, Terrain};

/// Units on each team. One that falls is replaced at its team's camp.
pub const ARMY: usize = 1000;
const FULL_HEALTH: u8 = 60;
/// Tiles a second.
const SPEED: i32 = 8;
/// Enemies fight when they are in one square of this many tiles a side.
const SQUARE: i32 = 4;
/// How far the camps are from the middle, and how far each reaches.
const CAMP_DISTANCE: i32 = 50;
const CAMP_REACH: i32 = 25;
/// The AI looks at each of its units once in this many frames.
const AI_STRIDE: u64 = 20;

/// The whole state of a match.
///
/// The first byte of the match's options, if there is one, is the hundreds of kills that win. The
/// options `[0, N]` give a battle with no end, and N thousand units on each team.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skirmish {
    /// Both armies.
    pub units: Entities<Unit>,
    /// Each seat's team: 0 or 1. A late joiner takes over an open seat's, with its units.
    pub teams: Vec<u8>,
    /// Each team's kills.
    pub kills: [u32; 2],
    kills_to_win: Option<u32>,
}

/// One soldier.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    /// 0 or 1.
    pub team: u8,
    /// Who gives it orders; `None` on a team with no seats.
    pub commander: Option<Seat>,
    /// Where it is.
    pub position: Vec2,
    /// It falls at 0.
    pub health: u8,
    stride: Vec2,
    strides_left: u16,
}

/// Sends units to a tile. Those that are not the sender's stay where they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct March {
    /// Which.
    pub units: Vec<EntityId>,
    /// Where to.
    pub to: [u16; 2],
}

/// A unit fell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fell(pub EntityId);

impl Game for Skirmish {
    const ID: &'static str = "skirmish/1";
    const TICK_RATE: u16 = 20;
    type Input = ();
    type Command = March;
    type Event = Fell;
    type Assets = Terrain;

    fn new(setup: &Setup<'_, Self>, rng: &mut Rng) -> Self {
        let team =
            |seat: Seat| setup.players[seat.index()].as_ref().map_or(seat.0, |it| it.team) % 2;
        let (hundreds_to_win, army) = match *setup.options {
            [0, thousands] => (None, ARMY * usize::from(thousands)),
            _ => (setup.options.first().copied(), ARMY),
        };
        let mut units = Entities::new();
        for side in 0..2 {
            let mut commanders = setup.seats().filter(|&seat| team(seat) == side).cycle();
            for _ in 0..army {
                units.insert(Unit::recruit(side, commanders.next(), setup.assets, rng));
            }
        }
        Self {
            units,
            teams: setup.seats().map(team).collect(),
            kills: [0; 2],
            kills_to_win: hundreds_to_win.map(|hundreds| 100 * u32::from(hundreds)),
        }
    }

    fn step(&mut self, frame: &Frame<'_, Self>, rng: &mut Rng, events: &mut Events<Self>) {
        let pace = Fixed::from_ratio(SPEED, frame.tick_rate().hz().cast_signed());
        for order in frame.commands() {
            let [x, y] = order.command.to.map(|axis| i32::from(axis).min(SIZE - 1));
            for &id in &order.command.units {
                if let Some(unit) =
                    self.units.get_mut(id).filter(|it| it.commander == Some(order.seat))
                {
                    unit.march(Vec2::from_ints(x, y), pace);
                }
            }
        }
        // A player's screen takes only their own units from the prediction, and all else from the
        // confirmed state. So a predicted frame need do no more than move those.
        if let Some(seats) = frame.predicted_for() {
            let is_own = |unit: &Unit| unit.commander.is_some_and(|seat| seats.contains(&seat));
            let marching =
                self.units.iter_mut().filter(|(_, unit)| !unit.is_idle() && is_own(unit));
            return marching.for_each(|(_, unit)| unit.advance(frame.assets()));
        }
        for (id, unit) in self.units.iter_mut() {
            // The AI is part of `step`, so every machine makes the same choices for an absent seat.
            let is_led = unit.commander.is_some_and(|seat| frame.presence(seat) == Presence::Live);
            let is_its_turn =
                (id.to_bits() + u64::from(frame.number().0)).is_multiple_of(AI_STRIDE);
            if !is_led && is_its_turn && unit.strides_left == 0 {
                unit.march(near(0, rng), pace);
            }
            unit.advance(frame.assets());
        }
        self.fight(frame.assets());
        self.replace_the_fallen(frame.assets(), rng, events);
    }

    fn outcome(&self) -> Option<Outcome> {
        let best = self.kills[0].max(self.kills[1]);
        let scores = self.teams.iter().map(|&team| self.kills[usize::from(team)]);
        let leaders = (0..).map(Seat).zip(scores.clone()).filter(|&(_, kills)| kills == best);
        (best >= self.kills_to_win?).then(|| Outcome {
            winners: leaders.map(|(seat, _)| seat).collect(),
            scores: scores.map(i64::from).collect(),
            ..Outcome::default()
        })
    }
}

impl Skirmish {
    fn fight(&mut self, terrain: &Terrain) {
        const SQUARES: i32 = SIZE / SQUARE;
        let square = |unit: &Unit| {
            let [x, y] = [unit.position.x, unit.position.y].map(|axis| axis.to_int() / SQUARE);
            (y * SQUARES + x) as usize
        };
        // Scratch that is rebuilt in each frame may stay out of the state.
        let mut is_held = vec![[false; 2]; (SQUARES * SQUARES) as usize];
        for (_, unit) in self.units.iter() {
            is_held[square(unit)][usize::from(unit.team)] = true;
        }
        for (_, unit) in self.units.iter_mut().filter(|(_, it)| is_held[square(it)] == [true; 2]) {
            let damage = if terrain.at(unit.position) == Ground::Forest { 1 } else { 2 };
            unit.health = unit.health.saturating_sub(damage);
        }
    }

    fn replace_the_fallen(&mut self, terrain: &Terrain, rng: &mut Rng, events: &mut Events<Self>) {
        let mut recruits = Vec::new();
        self.units.retain(|id, unit| {
            if unit.health == 0 {
                self.kills[usize::from(1 - unit.team)] += 1;
                recruits.push(Unit::recruit(unit.team, unit.commander, terrain, rng));
                events.emit(Fell(id));
            }
            unit.health > 0
        });
        for recruit in recruits {
            self.units.insert(recruit);
        }
    }
}

impl Unit {
    /// Whether it has nowhere to go.
    pub fn is_idle(&self) -> bool {
        self.strides_left == 0
    }

    fn recruit(team: u8, commander: Option<Seat>, terrain: &Terrain, rng: &mut Rng) -> Self {
        let camp = if team == 0 { -CAMP_DISTANCE } else { CAMP_DISTANCE };
        let mut places = std::iter::repeat_with(|| near(camp, rng)).take(8);
        let position = places.find(|&place| terrain.at(place) != Ground::Rock);
        let position = position.unwrap_or(Vec2::from_ints(SIZE / 2 + camp, SIZE / 2));
        Self { team, commander, position, health: FULL_HEALTH, stride: Vec2::ZERO, strides_left: 0 }
    }

    fn march(&mut self, to: Vec2, pace: Fixed) {
        let way = to - self.position;
        self.stride = way.normalize() * pace;
        self.strides_left = (way.length() / pace).to_int().try_into().unwrap_or(u16::MAX);
    }

    /// It stops at a rock.
    fn advance(&mut self, terrain: &Terrain) {
        let next = self.position + self.stride;
        if self.strides_left > 0 && terrain.at(next) != Ground::Rock {
            (self.position, self.strides_left) = (next, self.strides_left - 1);
        } else {
            self.strides_left = 0;
        }
    }
}

/// A place around the point `east` tiles from the middle of the map.
fn near(east: i32, rng: &mut Rng) -> Vec2 {
    let mut stray = || SIZE / 2 + rng.range(-CAMP_REACH..CAMP_REACH);
    Vec2::from_ints(stray() + east, stray())
}
