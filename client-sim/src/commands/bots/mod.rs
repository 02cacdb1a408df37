//! `bots`: headless clients on a real relay.

mod flags;
mod network_flags;
mod report;

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::transport::Sockets;
use framelock::{Bot, Client, Ending, FrameNumber, Join, Playback, Refusal, Status};
use indicatif::ProgressBar;
use signal_hook::consts::SIGINT;
use signal_hook::flag;

pub(super) use flags::Bots;

use super::assets::AssetLibrary;
use crate::Assets;
use crate::network::Impaired;
use crate::output::{Output, progress};
use crate::runner::{POLL_INTERVAL, Runner, bot};
use report::NamedBot;

/// With more, another thread is used, up to one a core.
const BOTS_A_THREAD: usize = 16;
/// A run that has not begun by now says why.
const HINT_AFTER: Duration = Duration::from_secs(5);
/// How long a spectator waits for its room, since a script may start it beside the players.
const ROOM_WAIT: Duration = Duration::from_secs(2);
const ROOM_INTERVAL: Duration = Duration::from_millis(100);
/// With more bots, a run is a load test, and they keep only the states that they must.
const FEW_BOTS: usize = 16;

/// What the threads of one run share.
struct Run<'a, B: Bot> {
    flags: &'a Bots,
    assets: &'a Assets<B>,
    output: Output,
    bar: ProgressBar,
    seed: u64,
    /// One for each bot of each room, with its room and its players' names.
    joins: Vec<(String, Vec<String>, Join)>,
    is_interrupted: Arc<AtomicBool>,
    /// One thread's error ends them all.
    has_failed: AtomicBool,
}

pub(super) fn run<B: Bot>(
    flags: &Bots,
    library: &AssetLibrary<B::Game>,
    output: Output,
) -> Result<()> {
    let (seed, assets) = (super::random_seed()?, &library.own);
    let run = Run::<B> {
        joins: joins::<B>(flags, seed, flags.origin(library)?.as_ref())?,
        flags,
        assets,
        output,
        bar: progress("frames", flags.frames.unwrap_or(0)),
        seed,
        is_interrupted: catch_interrupt()?,
        has_failed: AtomicBool::new(false),
    };
    library.keep_own();
    let total = run.joins.len();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = total.div_ceil(BOTS_A_THREAD).min(cores);
    let failures = thread::scope(|scope| {
        let run = &run;
        let share = move |first| {
            let played = run.play((first..total).step_by(threads));
            played.inspect_err(|_| run.has_failed.store(true, Ordering::Relaxed))
        };
        let spawned: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        let joined = spawned.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it)));
        joined.sum::<Result<usize>>()
    })?;
    ensure!(failures == 0, "{failures} of {total} bots did not play to the end");
    Ok(())
}

fn joins<B: Bot>(
    flags: &Bots,
    seed: u64,
    origin: Option<&Playback<B::Game>>,
) -> Result<Vec<(String, Vec<String>, Join)>> {
    let (bots, rooms) = (flags.bots(origin)?, usize::from(flags.rooms));
    let shared = super::BadUsage("a token is for one client; leave out --bots".into());
    ensure!(bots == 1 || flags.token.is_empty(), shared);
    let players = usize::from(flags.local_players);
    let unequal =
        super::BadUsage(format!("give one --token for each of the {players} local players"));
    ensure!([0, players].contains(&flags.token.len()), unequal);
    let name = flags.name.clone().unwrap_or_else(|| format!("bot-{:08x}", seed as u32));
    let join = |index: usize| {
        let room = numbered(&flags.room, index / bots, rooms);
        let first = index % bots * players;
        let name = |player| {
            let own = || numbered(&name, first + player, bots * players);
            flags.claims(player).map_or_else(own, |claims| claims.sub)
        };
        let names: Vec<String> = (0..players).map(name).collect();
        let mut join = flags.join(&room, &names, |player| (first + player) as u8 % B::TEAMS.max(1));
        if index > 0 && bots * rooms > FEW_BOTS {
            join = join.desync_memory(0);
        }
        if let Some(playback) = origin {
            join = join.continuing(playback)?;
        }
        Ok((room, names, join))
    };
    (0..bots * rooms).map(join).collect()
}

/// The first Ctrl-C makes the bots leave, so that their room is free. The second ends the process.
fn catch_interrupt() -> Result<Arc<AtomicBool>> {
    let caught = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, Arc::clone(&caught))?;
    flag::register(SIGINT, Arc::clone(&caught))?;
    Ok(caught)
}

impl<B: Bot> Run<'_, B> {
    /// Plays the bots with these indexes to their end, and returns how many failed.
    fn play(&self, indexes: impl Iterator<Item = usize>) -> Result<usize> {
        let mut playing = indexes.map(|index| self.start(index)).collect::<Result<Vec<_>>>()?;
        let (began, mut failures) = (Instant::now(), 0);
        let mut hint_at = Some(began + HINT_AFTER);
        while !playing.is_empty() && !self.has_failed.load(Ordering::Relaxed) {
            let (mut is_behind, mut is_early) = (false, false);
            for NamedBot { index, names, runner, .. } in &mut playing {
                let name = &names[0];
                if self.is_interrupted.load(Ordering::Relaxed) {
                    ensure!(
                        runner.client.seat().is_some() || runner.client.header().is_some(),
                        "interrupted before {name:?} had a place"
                    );
                    runner.client.leave();
                }
                let before = runner.frames();
                match runner.update() {
                    Status::Ended(Ending::Refused(Refusal::NoSuchRoom))
                        if began.elapsed() < ROOM_WAIT =>
                    {
                        (*runner, is_early) = (self.start(*index)?.runner, true);
                    }
                    Status::Ended(ending @ Ending::Refused(_)) => {
                        return Err(ending).context(format!("{name:?}"));
                    }
                    Status::CatchingUp { done, .. } => is_behind |= done > before,
                    _ => {}
                }
            }
            if hint_at.take_if(|at| Instant::now() >= *at).is_some() {
                self.bar
                    .suspend(|| playing[0].say_what_it_waits_for(&self.flags.relay.join(" or ")));
            }
            for bot in playing.extract_if(.., |bot| bot.runner.has_ended()) {
                failures += usize::from(!self.bar.suspend(|| bot.report(self.output))?);
            }
            if let Some(first) = playing.first().filter(|_| self.flags.frames.is_some()) {
                self.bar.set_position(first.runner.frames().0.into());
            }
            if !is_behind {
                thread::sleep(if is_early { ROOM_INTERVAL } else { POLL_INTERVAL });
            }
        }
        Ok(failures)
    }

    fn start(&self, index: usize) -> Result<NamedBot<B::Game>> {
        let (flags, (room, names, join)) = (self.flags, self.joins[index].clone());
        let (sockets, assets) = (Sockets::new(&flags.relay)?, Arc::clone(self.assets));
        let mut runner = Runner::new(match flags.network.impairment() {
            None => Client::with_transport(sockets, join, assets)?,
            Some(bad) => Client::with_transport(Impaired::new(sockets, bad), join, assets)?,
        });
        if flags.is_playing() {
            runner.play(bot::<B>(self.seed, index as u64));
        }
        if let Some(frame) = flags.corrupt_at.filter(|_| index == 0) {
            runner.client.plant_desync(FrameNumber(frame), B::corrupt);
        }
        if let Some(frames) = flags.frames {
            runner.until(FrameNumber(frames));
        }
        Ok(NamedBot { index, room, names, runner })
    }
}

/// `name` itself if there is one, else `name-0`, `name-1` and so on.
fn numbered(name: &str, index: usize, count: usize) -> String {
    if count == 1 { name.to_owned() } else { format!("{name}-{index}") }
}
