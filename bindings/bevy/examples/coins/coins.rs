//! The game of "Writing a game". It knows nothing of Bevy.

use framelock::math::{Fixed, Vec2};
use framelock::{Events, Frame, Game, Outcome, Rng, Seat, Setup};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Coins {
    pub(crate) runners: Vec<Runner>,
    pub(crate) coin: Vec2,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Runner {
    pub(crate) position: Vec2,
    pub(crate) score: u32,
}

/// What a player holds: each axis is -1, 0 or 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stick(pub(crate) i8, pub(crate) i8);

/// What a player does once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grab;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scored(pub(crate) Seat);

fn anywhere(rng: &mut Rng) -> Vec2 {
    Vec2::from_ints(rng.range(-20..21), rng.range(-20..21))
}

impl Game for Coins {
    const ID: &'static str = "coins/1";
    type Input = Stick;
    type Command = Grab;
    type Event = Scored;
    type Assets = ();

    fn new(setup: &Setup<Self>, rng: &mut Rng) -> Self {
        Self { runners: setup.seats().map(|_| Runner::default()).collect(), coin: anywhere(rng) }
    }

    fn step(&mut self, frame: &Frame<Self>, rng: &mut Rng, events: &mut Events<Self>) {
        let pace = Fixed::from_ratio(6, frame.tick_rate().hz() as i32);
        for seat in frame.seats() {
            // Any value may arrive from another machine, so the rules bound it.
            let &Stick(x, y) = frame.input(seat);
            let heading = Vec2::from_ints(x.into(), y.into()).normalize();
            self.runners[seat.index()].position += heading * pace;
        }
        for grab in frame.commands() {
            let runner = &mut self.runners[grab.seat.index()];
            if (runner.position - self.coin).is_within(Fixed::from_int(3)) {
                runner.score += 1;
                self.coin = anywhere(rng);
                events.emit(Scored(grab.seat));
            }
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        let winner = self.runners.iter().position(|runner| runner.score >= 20)?;
        Some(Outcome { winners: vec![Seat(winner as u8)], ..Outcome::default() })
    }
}
