//! A big world with cheap prediction: 20,000 units chase the players, and a predicted frame moves
//! only those near this client's. With the options `1` it moves them all, for comparison.
//!
//! `cargo run --release --example crowd -- bench --timing`

use framelock::math::{Fixed, Vec2};
use framelock::{Bot, Events, Frame, Game, Rng, Setup, View};
use serde::{Deserialize, Serialize};

const UNITS: usize = 20_000;
/// The field reaches this far from its middle.
const FIELD: i32 = 2000;
/// How far a player's screen reaches.
const SIGHT: Fixed = Fixed::from_int(100);
const UNIT_PACE: Fixed = Fixed::from_ratio(1, 64);

#[derive(Clone, Serialize, Deserialize)]
struct Crowd {
    players: Vec<Vec2>,
    units: Vec<Unit>,
    predicts_all: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Unit {
    position: Vec2,
    heading: Vec2,
}

impl Game for Crowd {
    const ID: &'static str = "crowd/1";
    type Input = (i8, i8);
    type Command = ();
    type Event = ();
    type Assets = ();

    fn new(setup: &Setup<Self>, rng: &mut Rng) -> Self {
        let mut anywhere = || Vec2::from_ints(rng.range(-FIELD..FIELD), rng.range(-FIELD..FIELD));
        Self {
            players: setup.seats().map(|_| anywhere()).collect(),
            units: (0..UNITS).map(|_| Unit { position: anywhere(), heading: Vec2::X }).collect(),
            predicts_all: setup.options == [1],
        }
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        for seat in frame.seats() {
            let &(x, y) = frame.input(seat);
            self.players[seat.index()] += Vec2::from_ints(x.into(), y.into()).normalize();
        }
        let players = &self.players;
        let viewers = frame.predicted_for().filter(|_| !self.predicts_all);
        let is_needed = |position: Vec2| {
            let sees = |player: Vec2| (player - position).is_within(SIGHT);
            viewers.is_none_or(|seats| seats.iter().any(|seat| sees(players[seat.index()])))
        };
        for (unit, &target) in self.units.iter_mut().zip(players.iter().cycle()) {
            if is_needed(unit.position) {
                let wish = (target - unit.position).normalize();
                unit.heading = (unit.heading + wish) * Fixed::HALF;
                unit.position += unit.heading * UNIT_PACE;
            }
        }
    }
}

/// It turns in one frame of ten.
struct Wanderer(Rng, (i8, i8));

impl Bot for Wanderer {
    type Game = Crowd;

    fn new(rng: Rng) -> Self {
        Self(rng, (0, 0))
    }

    fn act(&mut self, _: &View<'_, Crowd>, _: &mut Vec<()>) -> (i8, i8) {
        if self.0.chance(1, 10) {
            self.1 = (self.0.range(-1..2) as i8, self.0.range(-1..2) as i8);
        }
        self.1
    }
}

fn main() -> std::process::ExitCode {
    framelock_sim::main::<Wanderer>(())
}
