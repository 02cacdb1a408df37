//! `bots`: headless clients on a real relay.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::{Bot, Client, Ending, FrameNumber, Game, Join, Status};
use indicatif::ProgressBar;
use serde_json::json;
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::Assets;
use crate::network::{Conditions, Impaired};
use crate::output::{Output, aside, progress};
use crate::runner::{POLL_INTERVAL, Runner, bot};

/// With more, another thread is used, up to one a core.
const BOTS_A_THREAD: usize = 16;
/// A run that has not begun by now says why.
const HINT_AFTER: Duration = Duration::from_secs(5);

/// Play in a room on a relay, and report each bot's last state
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    framelock-sim bots --relay localhost:7777 --room lobby --players 4 --frames 600")]
pub(super) struct Bots {
    /// The relay
    #[arg(long, value_name = "HOST:PORT", value_parser = super::address)]
    relay: String,
    /// The room. Whoever arrives first creates it, with their --players, --hz, --strict,
    /// --send-interval and --seed
    #[arg(long, value_parser = super::name)]
    room: String,
    /// Seats that must be ready before the start
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = super::seats())]
    players: u8,
    /// Clients in this process, for each room [default: P]
    #[arg(long, value_name = "B", value_parser = super::seats())]
    bots: Option<u8>,
    /// NAME for one bot, NAME-0, NAME-1... for several; the same name takes its seat back
    /// [default: unique]
    #[arg(long, value_parser = super::name)]
    name: Option<String>,
    /// Play until frame N, report the hash there, and leave [default: until interrupted]
    #[arg(long, value_name = "N")]
    frames: Option<u32>,
    /// Fill this many rooms at once, named ROOM-0, ROOM-1...
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    rooms: u16,
    /// Logic frames a second [default: the game's own]
    #[arg(long, value_parser = super::tick_rate())]
    hz: Option<u16>,
    /// Make each frame wait for every live player's input, for 5 s at most
    #[arg(long)]
    strict: bool,
    /// Frames to a datagram
    #[arg(long, value_name = "FRAMES", default_value_t = 1)]
    send_interval: u8,
    /// Run up to this many frames ahead of the confirmed ones, on guessed inputs
    #[arg(long, value_name = "FRAMES", default_value_t = 0)]
    predict: u8,
    /// The bots' team [default: each of the game's teams in turn]
    #[arg(long)]
    team: Option<u8>,
    /// The match's seed [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Add this round trip
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = super::milliseconds())]
    rtt: u64,
    /// Vary the round trip by up to this much either way
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = super::milliseconds())]
    jitter: u64,
    /// Lose this share of the datagrams in each direction
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = super::percent)]
    loss: f64,
}

struct Named<G: Game> {
    room: String,
    name: String,
    runner: Runner<G>,
}

/// What the threads of one run share.
struct Run<'a, B: Bot> {
    flags: &'a Bots,
    assets: &'a Assets<B>,
    output: Output,
    bar: ProgressBar,
    seed: u64,
    is_interrupted: Arc<AtomicBool>,
    /// One thread's error ends them all.
    has_failed: AtomicBool,
}

impl Bots {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let run = Run::<B> {
            flags: &self,
            assets,
            output,
            bar: progress("frames", self.frames.unwrap_or(0)),
            seed: super::random_seed()?,
            is_interrupted: catch_interrupt()?,
            has_failed: AtomicBool::new(false),
        };
        let total = usize::from(self.rooms) * usize::from(self.bots());
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = total.div_ceil(BOTS_A_THREAD).min(cores);
        let failures = thread::scope(|scope| {
            let run = &run;
            let share = move |first| {
                let played = run.play((first..total).step_by(threads));
                played.inspect_err(|_| run.has_failed.store(true, Ordering::Relaxed))
            };
            let spawned: Vec<_> =
                (0..threads).map(|first| scope.spawn(move || share(first))).collect();
            let joined =
                spawned.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it)));
            joined.sum::<Result<usize>>()
        })?;
        ensure!(failures == 0, "{failures} of {total} bots did not play to the end");
        Ok(())
    }

    fn bots(&self) -> u8 {
        self.bots.unwrap_or(self.players)
    }

    fn join(&self, room: &str, name: &str, team: u8) -> Join {
        let mut join = Join::new(room, name).team(self.team.unwrap_or(team)).seats(self.players);
        join = join.send_interval(self.send_interval).predict(self.predict);
        if let Some(hz) = self.hz {
            join = join.tick_rate(hz);
        }
        if let Some(seed) = self.seed {
            join = join.seed(seed);
        }
        if self.strict { join.strict() } else { join }
    }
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
        let (mut failures, mut hint_at) = (0, Some(Instant::now() + HINT_AFTER));
        while !playing.is_empty() && !self.has_failed.load(Ordering::Relaxed) {
            let mut is_behind = false;
            for Named { name, runner, .. } in &mut playing {
                if self.is_interrupted.load(Ordering::Relaxed) {
                    ensure!(
                        runner.client.seat().is_some(),
                        "interrupted before {name:?} had a seat"
                    );
                    runner.client.leave();
                }
                let before = runner.frames();
                match runner.update() {
                    Status::Ended(ending @ Ending::Refused(_)) => {
                        return Err(ending).context(format!("{name:?}"));
                    }
                    Status::CatchingUp { done, .. } => is_behind |= done > before,
                    _ => {}
                }
            }
            if hint_at.take_if(|at| Instant::now() >= *at).is_some() {
                self.bar.suspend(|| playing[0].say_what_it_waits_for(&self.flags.relay));
            }
            for bot in playing.extract_if(.., |bot| bot.runner.has_ended()) {
                failures += usize::from(!self.bar.suspend(|| bot.report(self.output))?);
            }
            if let Some(first) = playing.first().filter(|_| self.flags.frames.is_some()) {
                self.bar.set_position(first.runner.frames().0.into());
            }
            if !is_behind {
                thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(failures)
    }

    fn start(&self, index: usize) -> Result<Named<B::Game>> {
        let (flags, bots) = (self.flags, usize::from(self.flags.bots()));
        let name = flags.name.clone().unwrap_or_else(|| format!("bot-{:08x}", self.seed as u32));
        let room = numbered(&flags.room, index / bots, flags.rooms.into());
        let name = numbered(&name, index % bots, bots);
        let join = flags.join(&room, &name, (index % bots) as u8 % B::TEAMS.max(1));
        let conditions = Conditions::new(flags.rtt, flags.jitter, flags.loss);
        let (udp, assets) = (super::udp(&flags.relay)?, Arc::clone(self.assets));
        let mut runner = Runner::new(match conditions == Conditions::default() {
            true => Client::with_transport(udp, join, assets)?,
            false => Client::with_transport(Impaired::new(udp, conditions), join, assets)?,
        });
        runner.play(bot::<B>(self.seed, index as u64));
        if let Some(frames) = flags.frames {
            runner.until(FrameNumber(frames));
        }
        Ok(Named { room, name, runner })
    }
}

/// `name` itself if there is one, else `name-0`, `name-1` and so on.
fn numbered(name: &str, index: usize, count: usize) -> String {
    if count == 1 { name.to_owned() } else { format!("{name}-{index}") }
}

impl<G: Game> Named<G> {
    fn say_what_it_waits_for(&self, relay: &str) {
        match self.runner.client.status() {
            Status::Connecting => aside(format_args!("no answer from {relay} yet")),
            Status::WaitingForPlayers => {
                aside(format_args!("waiting for more players in room {:?}", self.room));
            }
            _ => {}
        }
    }

    /// Prints how it ended, and returns whether that was as planned.
    fn report(&self, output: Output) -> Result<bool> {
        let Self { room, name, runner } = self;
        let (frames, hash) = match runner.result() {
            Ok(result) => result,
            Err(error) => {
                aside(format_args!(
                    "error: {name:?} stopped at frame {}: {error}",
                    runner.frames()
                ));
                return Ok(false);
            }
        };
        let (seat, stats) = (runner.client.seat().unwrap_or_default(), runner.client.stats());
        let stall = stats.longest_stall.as_millis();
        let json = json!({
            "name": name,
            "room": room,
            "seat": seat,
            "frames": frames,
            "hash": hash.to_string(),
            "commands_sent": stats.commands_sent,
            "commands_applied": stats.commands_applied,
            "longest_stall_ms": stall,
            "reconnects": stats.reconnects,
            "rollbacks": stats.rollbacks,
            "simulated_from": 0,
        });
        let text = format!(
            "{name}: seat {seat}, frame {frames}, hash {hash}, {} of {} commands applied, \
             longest stall {stall} ms, {} reconnects, {} rollbacks",
            stats.commands_applied, stats.commands_sent, stats.reconnects, stats.rollbacks
        );
        output.result(&json, text)?;
        // A match that ends under a player takes their last commands with it.
        let has_lost_some = stats.commands_applied < stats.commands_sent
            && runner.client.status() == Status::Ended(Ending::Left);
        if has_lost_some {
            aside(format_args!("error: {name:?} left before all of its commands had landed"));
        }
        Ok(!has_lost_some)
    }
}
