//! `check` and the soak, shown sound games and games with a planted fault.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use framelock::{Bot, Events, Frame, Rng, Setup, View};
use framelock_arena::{ArenaBot, Map};
use framelock_sim::internals::Check;
use framelock_sim::internals::run_seed;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ledger::LedgerBot;
use crate::story::*;

trait Flaw: Clone + Default + Serialize + DeserializeOwned + 'static {
    const ALLOWS_FLOATS: bool = false;

    fn step(&mut self, _frame: u32) {}

    fn predicted_step(&mut self, frame: u32) {
        self.step(frame);
    }
}

/// A game that is only its flaw, and its own bot.
#[derive(Clone, Serialize, Deserialize)]
struct Flawed<F>(F);

impl<F: Flaw> Game for Flawed<F> {
    const ID: &'static str = "flawed/1";
    const ALLOWS_FLOATS: bool = F::ALLOWS_FLOATS;
    type Input = ();
    type Command = ();
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(F::default())
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        match frame.predicted_for() {
            None => self.0.step(frame.number().0),
            Some(_) => self.0.predicted_step(frame.number().0),
        }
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

fn findings<F: Flaw>() -> Vec<String> {
    problems::<F>().iter().map(|line| line.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn what_hides_in_a_collection_is_found_even_if_it_is_there_for_one_frame() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Spark(f64);
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Hidden {
        by_id: HashMap<u8, f32>,
        nested: HashMap<u8, Spark>,
        sparks: BTreeMap<u8, Vec<Spark>>,
    }
    impl Flaw for Hidden {
        fn step(&mut self, frame: u32) {
            self.nested.insert(1, Spark(0.0));
            self.sparks.insert(1, vec![Spark(0.0); usize::from(frame == 37)]);
        }
    }
    let expected = [
        "state.by_id holds HashMap",
        "state.by_id holds f32",
        "state.nested holds HashMap",
        "state.nested[] holds f64",
        "state.sparks[][] holds f64",
    ];
    assert_eq!(findings::<Hidden>(), expected);
}

#[test]
fn a_game_may_allow_floats_and_is_still_told_of_the_rest() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Floats(f32, Vec<(f64, usize)>);
    impl Flaw for Floats {
        const ALLOWS_FLOATS: bool = true;
    }
    assert_eq!(findings::<Floats>(), ["state[] holds usize"]);
}

#[test]
fn a_hash_sets_order_is_named_as_the_cause_in_whichever_run_it_shows_first() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Picker {
        picked: u8,
    }
    impl Flaw for Picker {
        fn step(&mut self, frame: u32) {
            if frame >= 50 {
                self.picked = HashSet::from([1, 2]).into_iter().next().unwrap();
            }
        }
    }
    for _ in 0..20 {
        let [problem] = problems::<Picker>().try_into().unwrap();
        assert!(
            problem.contains("when `step` is run twice: it makes a HashMap or HashSet"),
            "{problem}"
        );
        assert!(problem.ends_with("it differs in picked"), "{problem}");
    }
}

#[test]
fn a_first_state_that_differs_and_a_panic_are_named() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Shuffled(Vec<u8>);
    impl Default for Shuffled {
        fn default() -> Self {
            Self((0..20).collect::<HashSet<u8>>().into_iter().collect())
        }
    }
    impl Flaw for Shuffled {}
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Brittle;
    impl Flaw for Brittle {
        fn step(&mut self, frame: u32) {
            assert!(frame != 77, "no unit");
        }
    }
    let first = "`new` gives another first state when it is run twice: it makes a HashMap";
    assert!(problems::<Shuffled>()[0].starts_with(first));
    assert!(problems::<Brittle>()[0].starts_with("the game panicked in frame 77: no unit"));
}

#[test]
fn a_predicted_frame_may_do_less_but_may_not_reach_the_confirmed_state() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Lazy<const LEAKS: bool> {
        #[serde(skip)]
        is_far: Rc<Cell<bool>>,
        moved: u32,
    }
    impl<const LEAKS: bool> Flaw for Lazy<LEAKS> {
        fn step(&mut self, _: u32) {
            self.moved += u32::from(!self.is_far.get());
        }

        fn predicted_step(&mut self, frame: u32) {
            self.is_far.set(LEAKS && frame == 200);
        }
    }
    assert_eq!(problems::<Lazy<false>>(), [""; 0]);
    let [problem] = problems::<Lazy<true>>().try_into().unwrap();
    assert!(
        problem.starts_with("frame 200 gives another state after a predicted frame"),
        "{problem}"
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
        problems[0].starts_with(
            "frame 90 gives another state when `step` is run twice: it reads something outside"
        ),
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
    for count in [
        (|it| it.extra_players) as fn(&framelock_sim::internals::Totals) -> u64,
        |it| it.substitutions,
        |it| it.saved_games,
        |it| it.instant_replays,
    ] {
        assert!(totals.iter().filter(|it| count(it) > 0 && it.relay_kills > 0).count() > 0);
    }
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
