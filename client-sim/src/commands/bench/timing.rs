//! Where a game's time goes on this machine.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock::{Bot, Game, Hash, Replay, Seat, Status, Stepper};
use framelock_relay::MemoryStore;

use super::feel::Trial;
use super::row::{Row, percentile};
use crate::Assets;
use crate::commands::replay::frames_of;
use crate::commands::{join, usual_rate};
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::World;

const PLAYERS: u8 = 4;
/// The frames of prediction, and of the round trip.
const DEPTH: u8 = 12;
const LONGEST: Duration = Duration::from_secs(60);
/// Time for a match to begin.
const START: Duration = Duration::from_secs(60);

/// `options` are the room's.
pub(super) fn rows<B: Bot>(trial: &Trial, assets: &Assets<B>, options: &[u8]) -> Result<Vec<Row>> {
    let (plain, replay) = play::<B>(trial, assets, options, 0)?;
    let (predicting, _) = play::<B>(trial, assets, options, DEPTH)?;
    let mut rows = parts::<B::Game>(&replay, assets)?;
    let [plain, predicting] = [plain, predicting].map(|times| percentile(times, 99.0));
    let setting = &format!("{DEPTH} frames of prediction");
    rows.extend([
        Row::new("µs for an update, p99", "no prediction", plain),
        Row::new("µs for an update, p99", setting, predicting),
        Row::new(
            "  as a multiple of the first",
            setting,
            (predicting.value / plain.value, 1).into(),
        ),
    ]);
    Ok(rows)
}

/// The microseconds of each update of a client that predicts so many frames, and the match.
fn play<B: Bot>(
    trial: &Trial,
    assets: &Assets<B>,
    options: &[u8],
    predict: u8,
) -> Result<(Vec<f64>, Replay)> {
    let store = MemoryStore::default();
    let mut world = World::<B::Game>::new(trial.seed, Arc::clone(assets), store.clone());
    let round_trip = usual_rate::<B::Game>()?.duration_of(DEPTH.into());
    for index in 0..PLAYERS {
        let join = join::<B>("timing", index, PLAYERS, trial.seed).options(options);
        let join = if index == 0 { join.predict(predict) } else { join.desync_memory(0) };
        let actor = world.start(join, Conditions { round_trip, ..Conditions::default() })?;
        actor.runner.play(bot::<B>(trial.seed, index.into()));
    }
    let is_live = |world: &mut World<_>| world.actors[0].runner.client.status() == Status::Live;
    ensure!(world.run_until(START, is_live), "the match did not begin");
    world.actors[0].runner.update_times = Some(Vec::new());
    world.run_until(trial.length.min(LONGEST), |world| !is_live(world));
    let runner = &mut world.actors[0].runner;
    runner.check_game()?;
    let times = runner.update_times.take().into_iter().flatten().map(micros).collect();
    Ok((times, Replay::from_bytes(store.files().remove(0))?))
}

/// Each thing that a client does with a state, at every frame of a match.
fn parts<G: Game>(replay: &Replay, assets: &Arc<G::Assets>) -> Result<Vec<Row>> {
    let (frames, mut state) =
        (frames_of(replay)?, Stepper::<G>::new(replay.header(), Arc::clone(assets)));
    let mut copy = state.clone();
    let [mut steps, mut predicted, mut copies, mut saves, mut hashes, mut rollbacks, mut sizes] =
        <[Vec<f64>; 7]>::default();
    for ahead in frames.windows(DEPTH.into()) {
        if state.simulation().game().outcome().is_some() {
            break;
        }
        let saved = timed(&mut saves, || state.simulation().save())?;
        timed(&mut hashes, || Hash::of_bytes(&saved));
        sizes.push(saved.len() as f64);
        if sizes.len() % usize::from(DEPTH) == 1 {
            let began = Instant::now();
            timed(&mut copies, || copy.clone_from(&state));
            for frame in ahead {
                if copy.simulation().game().outcome().is_none() {
                    timed(&mut predicted, || copy.predict(frame, Seat(0)))?;
                }
            }
            rollbacks.push(micros(began.elapsed()));
        }
        timed(&mut steps, || state.step(ahead[0]))?;
    }
    let setting = &format!("{PLAYERS} players, median");
    let figures = [
        ("µs for a step", steps),
        ("µs for a predicted step", predicted),
        ("µs for a copy of the state", copies),
        ("µs for a save", saves),
        ("µs for the hash of a save", hashes),
        ("µs for a rollback of 12 frames", rollbacks),
        ("bytes in a save", sizes),
    ];
    Ok(figures.map(|(figure, samples)| Row::new(figure, setting, percentile(samples, 50.0))).into())
}

fn timed<T>(times: &mut Vec<f64>, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = black_box(work());
    times.push(micros(began.elapsed()));
    result
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
