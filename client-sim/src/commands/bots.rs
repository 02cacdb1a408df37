//! `bots`: headless clients on a real relay.

use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, ensure};
use framelock::{Bot, Client, Ending, FrameNumber, Game, Join, Status};
use serde_json::json;

use crate::Assets;
use crate::network::{Conditions, Impaired};
use crate::output::{Output, progress};
use crate::runner::{POLL_INTERVAL, Runner, bot};

/// Play in a room on a relay, and report each bot's last state
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    framelock-sim bots --relay localhost:7777 --room lobby --players 4 --frames 600")]
pub(super) struct Bots {
    /// The relay
    #[arg(long, value_name = "HOST:PORT", value_parser = super::address)]
    relay: String,
    /// The room. Whoever arrives first creates it, with their --players, --hz and --seed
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
    /// Play until frame N, report the hash there, and leave [default: play on]
    #[arg(long, value_name = "N")]
    frames: Option<u32>,
    /// Fill this many rooms at once, named ROOM-0, ROOM-1...
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    rooms: u16,
    /// Logic frames a second
    #[arg(long, default_value_t = 60, value_parser = super::tick_rate())]
    hz: u16,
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

impl Bots {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let mut playing = self.start::<B>(assets)?;
        let (total, mut failures) = (playing.len(), 0);
        let bar = progress("frames", self.frames.unwrap_or(0));
        while !playing.is_empty() {
            let mut is_behind = false;
            for bot in &mut playing {
                let before = bot.runner.frames();
                match bot.runner.update() {
                    Status::Ended(ending @ Ending::Refused(_)) => {
                        return Err(ending).context(format!("{:?}", bot.name));
                    }
                    Status::CatchingUp { done, .. } => is_behind |= done > before,
                    _ => {}
                }
            }
            for bot in playing.extract_if(.., |bot| bot.runner.has_ended()) {
                failures += usize::from(!bar.suspend(|| bot.report(output))?);
            }
            if let Some(first) = playing.first().filter(|_| self.frames.is_some()) {
                bar.set_position(first.runner.frames().0.into());
            }
            if !is_behind {
                thread::sleep(POLL_INTERVAL);
            }
        }
        ensure!(failures == 0, "{failures} of {total} bots did not play to the end");
        Ok(())
    }

    fn start<B: Bot>(&self, assets: &Assets<B>) -> Result<Vec<Named<B::Game>>> {
        let random = super::random_seed()?;
        let name = self.name.clone().unwrap_or_else(|| format!("bot-{:08x}", random as u32));
        let conditions = Conditions::new(self.rtt, self.jitter, self.loss);
        let mut bots = Vec::new();
        for room in numbered(&self.room, self.rooms) {
            for name in numbered(&name, self.bots.unwrap_or(self.players).into()) {
                let mut join = Join::new(&room, &name).seats(self.players).tick_rate(self.hz);
                if let Some(seed) = self.seed {
                    join = join.seed(seed);
                }
                let (udp, assets) = (super::udp(&self.relay)?, Arc::clone(assets));
                let mut runner = Runner::new(match conditions == Conditions::default() {
                    true => Client::with_transport(udp, join, assets)?,
                    false => Client::with_transport(Impaired::new(udp, conditions), join, assets)?,
                });
                runner.play(bot::<B>(random, bots.len() as u64));
                if let Some(frames) = self.frames {
                    runner.until(FrameNumber(frames));
                }
                bots.push(Named { room: room.clone(), name, runner });
            }
        }
        Ok(bots)
    }
}

/// `name` itself if there is one, else `name-0`, `name-1` and so on.
fn numbered(name: &str, count: u16) -> impl Iterator<Item = String> {
    (0..count)
        .map(move |index| if count == 1 { name.to_owned() } else { format!("{name}-{index}") })
}

impl<G: Game> Named<G> {
    /// Prints how it ended, and returns whether that was as planned.
    fn report(&self, output: Output) -> Result<bool> {
        let Self { room, name, runner } = self;
        let (frames, hash) = match runner.result() {
            Ok(result) => result,
            Err(error) => {
                eprintln!("error: {name:?} stopped at frame {}: {error}", runner.frames());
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
            "simulated_from": 0,
        });
        let text = format!(
            "{name}: seat {seat}, frame {frames}, hash {hash}, {} of {} commands applied, \
             longest stall {stall} ms, {} reconnects",
            stats.commands_applied, stats.commands_sent, stats.reconnects
        );
        output.result(&json, text).map(|()| true)
    }
}
