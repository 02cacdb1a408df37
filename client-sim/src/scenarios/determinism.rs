//! `check` and the soak, shown sound games and games with a planted fault.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use framelock::{Bot, Events, Frame, Rng, Setup, View};
use framelock_arena::{ArenaBot, Map};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ledger::LedgerBot;
use super::story::*;
use crate::commands::check::Check;
use crate::commands::soak::run_seed;

trait Flaw: Clone + Default + Serialize + DeserializeOwned + 'static {
    fn step(&mut self, _frame: u32) {}
}

/// A game that is only its flaw, and its own bot.
#[derive(Clone, Serialize, Deserialize)]
struct Flawed<F>(F);

impl<F: Flaw> Game for Flawed<F> {
    const ID: &'static str = "flawed/1";
    type Input = ();
    type Command = ();
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(F::default())
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        self.0.step(frame.number().0);
    }
}

impl<F: Flaw> Bot for Flawed<F> {
    type Game = Self;

    fn new(_: Rng) -> Self {
        Self(F::default())
    }

    fn act(&mut self, _: &View<Self>, _: &mut Vec<()>) {}
}

fn problems<F: Flaw>() -> Vec<String> {
    Check { players: 2, frames: 600, seed: 1 }.problems::<Flawed<F>>(&Arc::new(())).unwrap().1
}

#[test]
fn the_arena_passes_the_check() {
    let check = Check { players: 4, frames: 1500, seed: 1 };
    assert_eq!(
        check.problems::<ArenaBot>(&Arc::new(Map::standard())).unwrap(),
        (FrameNumber(1500), vec![])
    );
}

#[test]
fn a_hash_map_a_float_and_a_usize_are_named_by_path() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Unit {
        speed: f32,
        health: u64,
    }
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Types {
        by_name: HashMap<String, u8>,
        path: Vec<usize>,
        units: Vec<Unit>,
    }
    impl Flaw for Types {
        fn step(&mut self, _: u32) {
            self.units.push(Unit { speed: 1.0, health: 1 });
        }
    }
    let problems = problems::<Types>();
    let findings: Vec<_> = problems.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(
        findings,
        ["state.by_name holds HashMap", "state.path holds usize", "state.units[].speed holds f32"]
    );
}

#[test]
fn a_cache_that_serde_skips_is_caught_at_the_frame_that_uses_it() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Cached {
        #[serde(skip)]
        cache: u32,
        total: u32,
    }
    impl Flaw for Cached {
        fn step(&mut self, frame: u32) {
            match frame {
                100 => self.cache = 5,
                321 => self.total += self.cache,
                _ => {}
            }
        }
    }
    let problems = problems::<Cached>();
    assert!(
        problems[0].starts_with("frame 321 gives another state after a save and restore"),
        "{problems:?}"
    );
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Global(u32);

impl Flaw for Global {
    fn step(&mut self, frame: u32) {
        thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
        if frame == 90 {
            self.0 = CALLS.replace(CALLS.get() + 1);
        }
    }
}

#[test]
fn reading_a_global_is_caught_at_its_frame() {
    let problems = problems::<Global>();
    assert!(
        problems[0].starts_with("frame 90 gives another state when it is run twice"),
        "{problems:?}"
    );
}

#[test]
fn a_clone_that_shares_state_is_caught() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Shared(Rc<Cell<u32>>);
    impl Flaw for Shared {
        fn step(&mut self, frame: u32) {
            self.0.set(self.0.get() + u32::from(frame == 40));
        }
    }
    let problems = problems::<Shared>();
    assert!(
        problems[0].starts_with("frame 40 gives another state after a clone has run"),
        "{problems:?}"
    );
}

#[test]
fn the_arena_survives_the_soak_and_a_seed_repeats_exactly() {
    let run = |seed| {
        run_seed::<ArenaBot>(seed, &Arc::new(Map::standard()))
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"))
    };
    let totals: Vec<_> = (0..60).map(run).collect();
    assert!(totals.iter().map(|it| it.reconnects).sum::<u64>() > 5);
    assert_eq!(run(7), totals[7]);
}

#[test]
fn big_inputs_and_bursts_of_big_commands_survive_the_soak() {
    for seed in 0..60 {
        run_seed::<LedgerBot>(seed, &Arc::new(0))
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    }
}

#[test]
fn the_soak_fails_a_game_that_desyncs() {
    assert!((0..5).all(|seed| run_seed::<Flawed<Global>>(seed, &Arc::new(())).is_err()));
}
