//! Running ahead on guesses.

use std::cell::Cell;
use std::collections::BTreeMap;

use framelock::{Entities, Events, Frame, Rng, Setup};
use framelock_arena::Arena;
use framelock_protocol::log::{LogReader, Record};
use serde::{Deserialize, Serialize};

use crate::story::*;

thread_local!(static STEPS: Cell<u32> = const { Cell::new(0) });

/// Each command spawns an entity, and so does each frame of a held input.
#[derive(Clone, Serialize, Deserialize)]
struct Nest(Entities<Seat>);

impl Game for Nest {
    const ID: &'static str = "nest/1";
    type Input = bool;
    type Command = ();
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(Entities::new())
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {
        STEPS.set(STEPS.get() + 1);
        let holders = frame.seats().filter(|&seat| *frame.input(seat));
        for seat in holders.chain(frame.commands().iter().map(|it| it.seat)) {
            self.0.insert(seat);
        }
    }
}

fn nest(seats: usize, link: Conditions, predict: u8) -> Story<Nest> {
    let mut story = Story::of(()).filled(seats, link);
    story.client_mut(0).drawing_mut().predict = predict;
    story.run_for(secs(2));
    story
}

/// How many entities of a seat the confirmed and the predicted timeline have.
fn brood(client: &Client<Nest>, seat: u8) -> [usize; 2] {
    let view = client.view().unwrap();
    let count = |nest: &Nest| nest.0.iter().filter(|(_, owner)| **owner == Seat(seat)).count();
    [count(view.confirmed.current), count(view.predicted.current)]
}

#[test]
fn an_own_command_shows_in_the_next_frame_once_and_leaves_the_confirmed_state_alone() {
    let mut story = nest(1, rtt(250), 30);
    let given_at = story.client(0).view().unwrap().predicted.simulation.frames();
    story.client_mut(0).command(&()).unwrap();
    let mut seen = Vec::new();
    story.watch(0, secs(1), |runner| {
        let view = runner.client.view().unwrap();
        let has_run = [view.confirmed, view.predicted].map(|it| it.simulation.frames() > given_at);
        assert_eq!(brood(&runner.client, 0), has_run.map(usize::from));
        seen.push(has_run);
    });
    assert!(seen.iter().filter(|&&it| it == [false, true]).count() >= 15);
}

#[test]
fn a_right_guess_costs_no_resimulation() {
    let mut story = nest(1, rtt(100), 30);
    let frames = |story: &mut Story<Nest>| {
        let view = story.client(0).view().unwrap();
        view.confirmed.simulation.frames().0 + view.predicted.simulation.frames().0
    };
    let (before, steps) = (frames(&mut story), STEPS.get());
    story.watch(0, secs(10), |runner| {
        runner.inputs[0] = !runner.inputs[0];
        runner.client.command(&()).unwrap();
    });
    assert_eq!(STEPS.get() - steps, frames(&mut story) - before);
    assert!(brood(story.client_mut(0), 0)[0] > 800);
}

#[test]
fn a_guess_repeats_a_held_input_and_never_a_command() {
    let mut story = nest(2, rtt(200), 30);
    story.client_mut(1).command(&()).unwrap();
    story.watch(0, secs(2), |runner| assert!(brood(&runner.client, 1)[1] <= 1));
    assert_eq!(brood(story.client_mut(0), 1), [1, 1]);

    story.hold(1, true);
    story.run_for(secs(1));
    let [confirmed, predicted] = brood(story.client_mut(0), 1);
    assert!(predicted >= confirmed + 12, "{confirmed} {predicted}");
}

#[test]
fn a_correction_is_applied_while_the_window_is_full() {
    let mut story = nest(2, rtt(300), 5);
    story.client_mut(1).command(&()).unwrap();
    let mut corrections = 0;
    story.watch(0, secs(2), |runner| {
        let view = runner.client.view().unwrap();
        assert!((view.predicted.time.to_f64() - view.confirmed.time.to_f64() - 5.0).abs() < 0.01);
        let [confirmed, predicted] = brood(&runner.client, 1);
        assert!(predicted >= confirmed);
        corrections += u32::from(view.predicted.correction.is_some());
    });
    assert_eq!((brood(story.client_mut(0), 1), corrections), ([1, 1], 1));
    assert!(story.client(0).stats().input_delay > ms(200));
}

#[test]
fn ids_after_a_rollback_are_those_of_a_client_that_never_predicted() {
    let mut story = nest(2, rtt(200), 30);
    story.hold(1, true);
    story.run_for(secs(1));
    story.hold(1, false);
    let mut most = 0;
    story.watch(0, secs(1), |runner| most = most.max(brood(&runner.client, 1)[1]));
    assert!(most > brood(story.client_mut(0), 1)[0], "no guess spawned too many");

    story.client_mut(0).command(&()).unwrap();
    story.run_for(ms(40));
    let ids = |nest: &Nest| nest.0.iter().map(|(id, &owner)| (id, owner)).collect::<Vec<_>>();
    let predicted = ids(story.client(0).view().unwrap().predicted.current);
    story.run_for(secs(1));
    assert_eq!(predicted, ids(story.client(1).view().unwrap().confirmed.current));
}

#[test]
fn a_player_who_lags_by_5_s_deepens_nobodys_rollbacks() {
    let mut story = nest(3, rtt(100), 200);
    let deepest = |story: &mut Story<Nest>| {
        let mut depths = BTreeMap::new();
        for _ in 0..40 {
            (1..3).for_each(|client| story.client_mut(client).command(&()).unwrap());
            story.watch(0, ms(500), |it| _ = depths.insert(it.client.stats().rollback_depth, ()));
        }
        *depths.last_key_value().unwrap().0
    };
    let before = deepest(&mut story);
    story.world.actors[2].link().conditions = rtt(5000);
    assert!(before >= 6 && deepest(&mut story) <= before);
}

#[test]
fn prediction_can_be_turned_on_and_off_in_play() {
    let mut story = nest(1, lossy(), 0);
    for (predict, lead) in [(0, 0.0..0.01), (3, 2.99..3.01), (100, 8.0..20.0), (0, 0.0..0.01)] {
        story.client_mut(0).drawing_mut().predict = predict;
        story.run_for(ms(100));
        let view = story.client(0).view().unwrap();
        assert!(lead.contains(&(view.predicted.time.to_f64() - view.confirmed.time.to_f64())));
    }
    story.finish();
}

#[test]
fn a_predicted_outcome_ends_nothing_and_the_last_picture_is_the_confirmed_one() {
    let mut story = Story::new().filled_with(2, rtt(200), |join| join.predict(30));
    story.run_for(secs(1));
    story.client_mut(1).command(&note(WIN)).unwrap();
    story.run_for(ms(50));
    story.client_mut(0).command(&note(WIN)).unwrap();
    story.run_for(ms(40));
    let winners = |game: &Ledger| game.outcome().map(|outcome| outcome.winners);
    assert_eq!(winners(story.client(0).view().unwrap().predicted.current), Some(vec![Seat(0)]));
    assert_eq!(story.status(0), Status::Live);

    assert!(matches!(story.ending(0), Ending::Finished(outcome) if outcome.winners == [Seat(1)]));
    assert_eq!(winners(story.client(0).view().unwrap().predicted.current), Some(vec![Seat(1)]));
}

#[test]
fn two_hours_of_rollbacks_under_loss_raise_no_alarm() {
    let mut story: Story<Arena> = super::arena::bots(3, lossy(), |join| join.tick_rate(10));
    for (actor, predict) in story.world.actors.iter_mut().zip([0, 2, 20]) {
        actor.draw_at(10);
        actor.runner.client.drawing_mut().predict = predict;
    }
    story.run_for(secs(2 * 3600));
    story.finish();
    assert!(story.client(2).stats().rollbacks > 10_000);

    let replay = story.replay();
    let records = || LogReader::open(replay.bytes()).unwrap().1.flatten();
    assert!(records().filter(|it| matches!(it, Record::Hash(_))).count() > 7000);
    assert!(!records().any(|it| matches!(it, Record::Dissent(..))));
}

#[test]
fn the_benchmark_meets_its_targets() {
    use framelock_sim::internals::{SECTIONS, Trial};
    let rows = |seed| SECTIONS.map(|it| it(&Trial { length: secs(20), seed }).unwrap());
    let runs = [1, 4, 6].map(|seed| rows(seed).into_iter().flatten().collect::<Vec<_>>());
    for (index, row) in runs.iter().flat_map(|run| run.iter().enumerate()) {
        // One burst of loss can put a match this short under 99.9 %, so one of the three may miss.
        let misses = runs.iter().filter(|run| run[index].is_met() == Some(false)).count();
        assert!(misses <= usize::from(row.figure.starts_with("% of shots")), "{row}");
        // The same measurements do see it when the cure is taken away.
        match row.figure.trim() {
            "without prediction, median" => assert!(row.result.value > 2.0, "{row}"),
            "rewind off" => assert!(row.result.value < 70.0, "{row}"),
            _ => {}
        }
    }
}

#[test]
fn an_input_that_is_held_through_the_countdown_is_predicted_from_the_first_frame() {
    let mut story = Story::new();
    story.join(player(0, 1).predict(30).countdown(secs(2)), rtt(200));
    story.hold(0, note(5));
    story.until(|world| {
        world.actors[0].runner.client.view().is_some_and(|it| it.own().current.steps > 1)
    });
    assert_eq!(story.frames(0), 0);
    let cue = story.cues(0).iter().find(|cue| cue.what == Line::Held(Seat(0), 5));
    assert_eq!(cue.unwrap().frame, FrameNumber(0));
}
