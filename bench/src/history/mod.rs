//! What a million ended matches in its folder cost a relay.

mod folder;
mod process;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use framelock::{Client, Join, Status};
use framelock_arena::{Arena, Map};
use framelock_sim::internals::{Row, Target, percentile};
use serde_json::json;
use tempfile::TempDir;

use crate::report::Report;
use folder::{History, MATCHES_OF_A_PLAYER, WANTED};
use process::RelayProcess;
pub(crate) use process::serve_if_child;

const STARTS: u32 = 101;
const REQUESTS: u32 = 1001;
const KILLS: u32 = 10;
const PLAYERS: u8 = 4;
/// The first kill lasts this long, and each further one as much longer.
const DOWNTIME_STEP: Duration = Duration::from_millis(310);

pub(crate) fn measure(report: &mut Report) -> Result<()> {
    let history = History { count: report.scaled_count(1_000_000) };
    let setting = &format!("{} ended matches", history.count);
    let (none, few, many) = (scratch_folder()?, scratch_folder()?, scratch_folder()?);
    let (none, few, many) = (none.path(), few.path(), many.path());
    history.write(few, (0..WANTED).map(|index| history.wanted(index)))?;
    history.write(many, 0..history.count)?;
    report.add(upgrade(many, setting)?)?;
    [none, few].iter().try_for_each(|it| RelayProcess::start(it, 0)?.wait_for_index())?;

    let start = |folder: &Path, _| Ok(RelayProcess::start(folder, 0)?.start_time);
    let starts = alternate([none, many], report.scaled_count(STARTS), start)?;
    report.add(compare("ms to start", setting, starts))?;

    let requests = report.scaled_count(REQUESTS);
    let relays = [RelayProcess::start(few, 0)?, RelayProcess::start(many, 0)?];
    let by_id = alternate(relays.each_ref(), requests, |relay, turn| {
        let path = format!("/v1/matches/{}", History::id(history.wanted(turn))?);
        timed(|| relay.get(&path).map(drop))
    })?;
    report.add(compare("ms to look up a match by its id", setting, by_id))?;
    let by_player = alternate(relays.each_ref(), requests, look_up_player)?;
    report.add(compare("ms to look up a player's 10 matches", setting, by_player))?;
    for (relay, setting) in relays.into_iter().zip(["100 ended matches", setting]) {
        let (megabytes, files) = relay.footprint()?;
        report.add([
            Row::new("MB of memory after those", setting, (megabytes, 1).into()),
            Row::new("open files after those", setting, (files as f64, 1).into()),
        ])?;
    }

    let returns = kill_under_players(many, report.scaled_count(KILLS))?;
    report.add([
        Row::new(
            "ms from a restart until all play, median",
            setting,
            percentile(returns.clone(), 50.0),
        ),
        Row::new("  at most", setting, percentile(returns, 100.0)).target(Target::AtMost(1000.0)),
    ])?;

    let relays = [RelayProcess::start(none, 0)?, RelayProcess::start(many, 0)?];
    let bookings = alternate(relays.each_ref(), requests, |relay, turn| {
        let id = History::id(history.count + turn)?.to_string();
        let booking =
            json!({ "room": format!("booked-{turn}"), "game": "bench/1", "match_id": id });
        timed(|| relay.book(&booking))
    })?;
    report.add(compare("ms to book with a match id", setting, bookings))
}

/// Beside the binary, since the system's temporary folder may be in memory.
fn scratch_folder() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env::current_exe()?.parent().context("the binary is in no folder")?)?)
}

/// The first start on a folder that has no index.
fn upgrade(folder: &Path, setting: &str) -> Result<[Row; 2]> {
    let (began, relay) = (Instant::now(), RelayProcess::start(folder, 0)?);
    relay.wait_for_index()?;
    let seconds = |time: Duration| (time.as_secs_f64(), 1).into();
    Ok([
        Row::new("s for the first start, with no index", setting, seconds(relay.start_time)),
        Row::new("  s until the index is built", setting, seconds(began.elapsed())),
    ])
}

fn look_up_player(relay: &RelayProcess, turn: u32) -> Result<Duration> {
    let path = format!("/v1/matches?player={}", History::wanted_player(turn));
    let (began, page) = (Instant::now(), relay.get(&path)?);
    let (time, found) = (began.elapsed(), page.matches("\"match_id\"").count());
    ensure!(found == MATCHES_OF_A_PLAYER as usize, "{path} gave {found} matches");
    Ok(time)
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    work().map(|()| began.elapsed())
}

/// The milliseconds of each subject in each turn. They take turns, so that a slow spell of the machine
/// falls on both.
fn alternate<S: Copy>(
    subjects: [S; 2],
    turns: u32,
    time: impl Fn(S, u32) -> Result<Duration>,
) -> Result<[Vec<f64>; 2]> {
    let mut samples = [Vec::new(), Vec::new()];
    for turn in 0..turns {
        for (subject, samples) in subjects.iter().zip(&mut samples) {
            samples.push(time(*subject, turn)?.as_secs_f64() * 1e3);
        }
    }
    Ok(samples)
}

fn compare(figure: &'static str, setting: &str, samples: [Vec<f64>; 2]) -> [Row; 3] {
    let count = samples[0].len() as u32;
    let [without, with] = samples.map(|samples| percentile(samples, 50.0));
    let ratio = (with.value / without.value, count).into();
    [
        Row::new(figure, setting, with),
        Row::new("  the same", "no other matches", without),
        Row::new("  the one over the other", setting, ratio).target(Target::AtMost(1.5)),
    ]
}

/// For each kill, the milliseconds from spawning the next relay until every player is live and
/// has a new frame from it.
fn kill_under_players(folder: &Path, kills: u32) -> Result<Vec<f64>> {
    let mut relay = RelayProcess::start(folder, 0)?;
    let address = relay.udp;
    let connect = |seat| {
        let join = Join::new("live", format!("player-{seat}")).seats(PLAYERS);
        Client::<Arena>::connect(&address.to_string(), join, Map::standard())
    };
    let mut players = (0..PLAYERS).map(connect).collect::<Result<Vec<_>, _>>()?;
    let mut returns = Vec::new();
    for kill in 1..=kills {
        let goal = latest_frame(&players) + 120;
        play_until(&mut players, |players| are_live_past(players, goal))?;
        drop(relay);
        let back_at = Instant::now() + DOWNTIME_STEP * kill;
        play_until(&mut players, |_| Instant::now() >= back_at)?;
        let (last, began) = (latest_frame(&players), Instant::now());
        relay = RelayProcess::start(folder, address.port())?;
        play_until(&mut players, |players| are_live_past(players, last))?;
        returns.push(began.elapsed().as_secs_f64() * 1e3);
    }
    Ok(returns)
}

fn frame_of(player: &Client<Arena>) -> u32 {
    player.view().map_or(0, |view| view.confirmed.simulation.frames().0)
}

fn latest_frame(players: &[Client<Arena>]) -> u32 {
    players.iter().map(frame_of).max().unwrap_or(0)
}

fn are_live_past(players: &[Client<Arena>], frame: u32) -> bool {
    players.iter().all(|it| it.status() == Status::Live && frame_of(it) > frame)
}

fn play_until(
    players: &mut [Client<Arena>],
    is_done: impl Fn(&[Client<Arena>]) -> bool,
) -> Result<()> {
    let began = Instant::now();
    while !is_done(players) {
        ensure!(began.elapsed() < Duration::from_secs(30), "the players did not get to play");
        players.iter_mut().for_each(|player| _ = player.update(&Default::default()));
        thread::sleep(Duration::from_millis(4));
    }
    Ok(())
}
