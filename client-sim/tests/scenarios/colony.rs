//! A game with a state of any size, and with builds that compute it wrongly.

use std::ops::Range;
use std::sync::Arc;

use framelock::{Desync, Events, Frame, Outcome, Rng, Setup};
use framelock_protocol::desync::Report;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::story::*;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Colony {
    pub tanks: Vec<Tank>,
    pub has_won: bool,
    steps: u32,
    /// It does not compress. It is shared, so that a large state is quick to clone.
    ballast: Arc<ByteBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tank {
    pub health: i32,
}

#[derive(Clone, Default, Serialize)]
pub(crate) struct Build {
    pub ballast_bytes: u32,
    /// The frames in which it wrongly hurts a tank, however often it runs them. The relay cannot
    /// tell it from a sound build, just as it cannot tell platforms apart.
    #[serde(skip)]
    pub wrong_in: Range<u32>,
    /// Whether its mistake is to end the game instead.
    #[serde(skip)]
    pub wrongly_wins: bool,
}

impl Game for Colony {
    const ID: &'static str = "colony/1";
    type Input = u32;
    /// It wins.
    type Command = ();
    /// Seat 0's input, in every frame.
    type Event = u32;
    type Assets = Build;

    fn new(setup: &Setup<Self>, rng: &mut Rng) -> Self {
        let words = (0..setup.assets.ballast_bytes / 4).flat_map(|_| rng.next_u32().to_le_bytes());
        let ballast = Arc::new(words.collect::<Vec<u8>>().into());
        Self { tanks: vec![Tank { health: 75 }; 4], has_won: false, steps: 0, ballast }
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        self.steps += 1;
        self.has_won |= !frame.commands().is_empty();
        match (frame.assets().wrong_in.contains(&frame.number().0), frame.assets().wrongly_wins) {
            (true, true) => self.has_won = true,
            (true, false) => hurt(self),
            (false, _) => {}
        }
        events.emit(*frame.input(Seat(0)));
    }

    fn outcome(&self) -> Option<Outcome> {
        self.has_won
            .then(|| Outcome { scores: vec![self.tanks[3].health.into()], ..Outcome::default() })
    }
}

pub(crate) fn hurt(colony: &mut Colony) {
    colony.tanks[3].health -= 5;
}

impl Story<Colony> {
    pub(crate) fn colony(ballast_bytes: u32) -> Self {
        Self::of(Build { ballast_bytes, ..Build::default() })
    }

    /// A match under way, in which each player's build is wrong in its range of frames.
    pub(crate) fn of_builds(wrong_in: &[Range<u32>], change: impl Fn(usize, Join) -> Join) -> Self {
        Self::colony(0).with_builds(wrong_in, change)
    }

    pub(crate) fn with_builds(
        mut self,
        wrong_in: &[Range<u32>],
        change: impl Fn(usize, Join) -> Join,
    ) -> Self {
        for (index, frames) in wrong_in.iter().enumerate() {
            self.use_build(frames.clone());
            self.seat(change(index, player(index, wrong_in.len())), lossy());
        }
        self.use_build(0..0);
        self.until_status(0, &Status::Live);
        self
    }

    pub(crate) fn use_build(&mut self, wrong_in: Range<u32>) {
        self.world.assets = Arc::new(Build { wrong_in, ..Build::clone(&self.assets) });
    }

    pub(crate) fn until_frame(&mut self, frames: u32) {
        self.until(|world| world.counters().frames >= u64::from(frames));
    }

    pub(crate) fn desyncs(&self, client: usize) -> Vec<String> {
        self.world.actors[client].runner.client.desyncs().iter().map(Desync::to_string).collect()
    }

    pub(crate) fn reports(&self) -> Vec<Report> {
        self.records(|record| if let Record::Desync(report) = record { Some(report) } else { None })
    }
}
