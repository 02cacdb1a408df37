//! What a game costs when ten of its bots play: bytes, stalls, and time to simulate.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock::{Bot, FrameNumber, Game, Replay, Status};
use framelock_relay::MemoryStore;

use super::feel::{PLAYERS, Trial};
use super::row::{Measure, Row, Target, percentile};
use crate::Assets;
use crate::commands::join;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::World;

pub const ROUND_TRIP_MS: u64 = 100;
/// The loss, in percent, at which traffic is measured.
pub const LOSSES: [f64; 2] = [0.0, 5.0];
pub const FREEZES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];
const PREDICT: u8 = 24;
const ROLLBACK: u32 = 8;
/// The recorded match is this many times a trial's length: 20 minutes by default.
const RECORDING: u32 = 4;
const FAST_FORWARDS: usize = 5;
/// Time for a match to begin.
const START: Duration = Duration::from_secs(60);

/// The targets in its rows are for the arena.
pub struct Costs {
    /// For each of the losses: the busiest player's bytes a second, down and up.
    pub traffic: [[Measure; 2]; 2],
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Players {
    Bots,
    Idle,
}

impl Costs {
    pub fn measure<B: Bot>(trial: &Trial, assets: &Assets<B>) -> Result<Self> {
        let length = RECORDING * trial.length;
        let (clean, _) = record::<B>(trial, assets, (LOSSES[0], Players::Bots), trial.length)?;
        let (lossy, file) = record::<B>(trial, assets, (LOSSES[1], Players::Bots), length)?;
        let (idle, _) = record::<B>(trial, assets, (LOSSES[0], Players::Idle), trial.length)?;
        let mut rows = Vec::new();
        let settings =
            [(clean, LOSSES[0], ""), (lossy, LOSSES[1], ""), (idle, LOSSES[0], ", idle")];
        for ([down, up], loss, players) in settings {
            let link = format!("{ROUND_TRIP_MS} ms, {loss} % loss{players}");
            rows.extend([
                Row::new("a player's UDP payload down, B/s", &link, down)
                    .target(Target::AtMost(3200.0)),
                Row::new("  up", &link, up).target(Target::AtMost(2000.0)),
            ]);
        }
        for freeze in FREEZES {
            let (stall, setting) =
                (stall::<B>(trial, assets, freeze)?, format!("one freezes for {freeze:?}"));
            rows.push(
                Row::new("seconds that the others stall", &setting, stall)
                    .target(Target::AtMost(0.0)),
            );
        }
        let setting = format!("{PLAYERS} players, {:.1} minutes", length.as_secs_f64() / 60.0);
        let size = file.len() as f64 / 1e3 * 1200.0 / length.as_secs_f64();
        rows.extend([
            Row::new("KB of replay for 20 minutes", &setting, (size.round(), 1).into())
                .target(Target::AtMost(1000.0)),
            Row::new(
                "frames a second in a fast-forward",
                &setting,
                fast_forward::<B::Game>(&file, assets)?,
            )
            .target(Target::AtLeast(500_000.0)),
            Row::new(
                "µs for a rollback of 8 frames, median",
                &setting,
                rollback::<B::Game>(file, assets)?,
            )
            .target(Target::AtMost(50.0)),
        ]);
        Ok(Self { traffic: [clean, lossy], rows })
    }
}

/// A match in which everyone is live.
fn begin<B: Bot>(
    trial: &Trial,
    assets: &Assets<B>,
    (loss, players, predict): (f64, Players, u8),
    store: MemoryStore,
) -> Result<World<B::Game>> {
    let mut world = World::new(trial.seed, Arc::clone(assets), store);
    for index in 0..PLAYERS as u8 {
        let join =
            join::<B>("bench", index, PLAYERS as u8, trial.seed).predict(predict).desync_memory(0);
        let actor = world.start(join, Conditions::new(ROUND_TRIP_MS, 0, loss))?;
        if players == Players::Bots {
            actor.runner.play(bot::<B>(trial.seed, index.into()));
        }
    }
    let is_live = |world: &mut World<_>| {
        world.actors.iter().all(|it| it.runner.client.status() == Status::Live)
    };
    ensure!(world.run_until(START, is_live), "the match did not begin");
    Ok(world)
}

/// The busiest player's traffic, and the match's file.
fn record<B: Bot>(
    trial: &Trial,
    assets: &Assets<B>,
    (loss, players): (f64, Players),
    length: Duration,
) -> Result<([Measure; 2], Vec<u8>)> {
    let store = MemoryStore::default();
    let mut world = begin::<B>(trial, assets, (loss, players, 0), store.clone())?;
    world.run_until(length, |_| false);
    ensure!(world.actors.iter().all(|it| !it.runner.has_ended()), "a bot did not last the match");
    let links = world.actors.iter().map(|actor| actor.link());
    let most = links.fold([0, 0], |[down, up], it| [it.down.bytes.max(down), it.up.bytes.max(up)]);
    let rates =
        most.map(|bytes| ((bytes as f64 / length.as_secs_f64()).round(), PLAYERS as u32).into());
    Ok((rates, store.files().remove(0)))
}

/// The longest that one of the others has a picture that stands still, in all.
fn stall<B: Bot>(trial: &Trial, assets: &Assets<B>, freeze: Duration) -> Result<Measure> {
    let mut world =
        begin::<B>(trial, assets, (0.0, Players::Bots, PREDICT), MemoryStore::default())?;
    world.run_until(Duration::from_secs(5), |_| false);
    world.actors[0].wake_at = world.now + freeze;
    let mut others = [(0, None, Duration::ZERO); PLAYERS - 1];
    world.run_until(freeze + Duration::from_secs(5), |world| {
        for (actor, (updates, drawn, stalled)) in world.actors[1..].iter().zip(&mut others) {
            // Not the predicted timeline, which would run on through a short stall.
            let time = actor.runner.client.view().map(|view| view.confirmed.time);
            if std::mem::replace(updates, actor.updates) != actor.updates
                && std::mem::replace(drawn, time) >= time
            {
                *stalled += actor.interval;
            }
        }
        false
    });
    Ok(percentile(others.iter().map(|other| other.2.as_secs_f64()).collect(), 100.0))
}

/// From the file's bytes to its last state, with each second's hash checked.
fn fast_forward<G: Game>(file: &[u8], assets: &Arc<G::Assets>) -> Result<Measure> {
    let rate = |_| {
        let began = Instant::now();
        let mut playback = Replay::from_bytes(file.to_vec())?.play::<G>(Arc::clone(assets))?;
        while playback.step()? {}
        Ok((f64::from(playback.simulation().frames().0) / began.elapsed().as_secs_f64()).round())
    };
    Ok(percentile((0..FAST_FORWARDS).map(rate).collect::<Result<_>>()?, 50.0))
}

/// What the predictor does: it copies the confirmed state, steps, and keeps the state before last.
fn rollback<G: Game>(file: Vec<u8>, assets: &Arc<G::Assets>) -> Result<Measure> {
    let mut confirmed = Replay::from_bytes(file)?.play::<G>(Arc::clone(assets))?;
    let (mut predicted, mut previous) = (confirmed.clone(), confirmed.simulation().game().clone());
    let (hz, mut times) = (confirmed.simulation().tick_rate().hz(), Vec::new());
    // Just after each checkpoint, since a rollback hashes nothing.
    for frames in (hz..confirmed.replay().frames().back(ROLLBACK).0).step_by(hz as usize) {
        confirmed.seek(FrameNumber(frames))?;
        let began = Instant::now();
        predicted.clone_from(&confirmed);
        (1..ROLLBACK).try_for_each(|_| predicted.step().map(drop))?;
        previous.clone_from(predicted.simulation().game());
        predicted.step()?;
        black_box((&predicted, &previous));
        times.push(began.elapsed().as_secs_f64() * 1e6);
    }
    Ok(percentile(times, 50.0))
}
