//! `reconnect`: how long a restarted process takes to be back in a long match.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::transport::Sockets;
use framelock::{Bot, Client, FrameNumber, Game, Status};
use framelock_relay::{DiskStore, Server};
use serde_json::json;

use crate::Assets;
use crate::network::Conditions;
use crate::output::{Output, progress};
use crate::runner::{Runner, bot};
use crate::world::World;

const ROOM: &str = "drill";
/// Real time for a rejoin, and for the last second of play.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// One rejoin takes so little time that a single wake-up of a thread would show.
const REJOINS: usize = 9;
/// The play between two of them.
const INTERVAL: Duration = Duration::from_millis(100);

/// Play a long match in virtual time, then time rejoins over a real socket and give their median
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim reconnect --minutes 20")]
pub(super) struct Reconnect {
    /// The length of the match before the rejoin
    #[arg(long, value_name = "M", default_value_t = 20.0, value_parser = |text: &str| super::number(text, 0.01, 1400.0))]
    minutes: f64,
    /// Fast-forward from frame 0
    #[arg(long)]
    no_snapshot: bool,
    /// Players in the match
    #[arg(long, value_name = "P", default_value_t = 10, value_parser = clap::value_parser!(u8).range(2..=128))]
    players: u8,
    /// The round trip in the virtual part
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = super::milliseconds())]
    rtt: u64,
    /// The loss in the virtual part, in each direction
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = super::percent)]
    loss: f64,
    /// The seed of the match, the bots and the network
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the match's replay in this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// From `connect` until live.
struct Rejoin {
    time: Duration,
    simulated_from: FrameNumber,
}

impl Reconnect {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let data = tempfile::tempdir().context("cannot make a folder for the relay")?;
        let length = Duration::from_secs_f64(self.minutes * 60.0);
        let frames = FrameNumber(super::usual_rate::<B::Game>()?.frames_in(length));
        let mut world = World::new(self.seed, Arc::clone(assets), DiskStore::open(data.path())?);
        self.play::<B>(&mut world, frames, length)?;
        let links = world.actors.iter().map(|actor| actor.link());
        let (down, up) = links
            .fold((0, 0), |(down, up), link| (link.down.bytes.max(down), link.up.bytes.max(up)));
        let [down, up] = [down, up].map(|bytes| (bytes as f64 / length.as_secs_f64()).round());
        // Each file system lists a folder in its own order.
        let mut files = data.path().read_dir()?.flatten().map(|entry| entry.path());
        let file = files.find(|path| path.extension().is_some_and(|it| it == "flk"));
        let file = file.context("the relay wrote no file")?;
        let log = file.metadata()?.len();

        let (mut rejoins, hashes_agree) = self.rejoin::<B>(world, assets)?;
        if let Some(path) = &self.out {
            super::replay::save(path, &std::fs::read(file)?)?;
        }
        rejoins.sort_by_key(|rejoin| rejoin.time);
        let ms = |index: usize| (rejoins[index].time.as_secs_f64() * 1e4).round() / 10.0;
        let (rejoin_ms, slowest_ms) = (ms(REJOINS / 2), ms(REJOINS - 1));
        let simulated_from = rejoins[REJOINS / 2].simulated_from;
        let json = json!({
            "frames": frames,
            "rejoin_ms": rejoin_ms,
            "slowest_rejoin_ms": slowest_ms,
            "simulated_from": simulated_from,
            "hashes_agree": hashes_agree,
            "down_bytes_per_second": down,
            "up_bytes_per_second": up,
            "log_bytes": log,
        });
        let text = format!(
            "live again in {rejoin_ms} ms after {frames} frames, simulating from frame \
             {simulated_from}; the slowest of {REJOINS} rejoins took {slowest_ms} ms\n\
             the busiest player's UDP payload was {down} B/s down and {up} B/s up; \
             the log is {log} bytes"
        );
        output.result(&json, text)?;
        ensure!(hashes_agree, "the client that rejoined ended on another state than the others");
        Ok(())
    }

    fn play<B: Bot>(
        &self,
        world: &mut World<B::Game>,
        frames: FrameNumber,
        length: Duration,
    ) -> Result<()> {
        for index in 0..self.players {
            // Saving every state would make the virtual part several times longer.
            let join = super::join::<B>(ROOM, index, self.players, self.seed).desync_memory(0);
            let actor = world.start(join, Conditions::new(self.rtt, 0, self.loss))?;
            actor.runner.play(bot::<B>(self.seed, index.into()));
        }
        let bar = progress("frames", frames.0);
        let mut shown = 0;
        world.run_until(length + TIME_LIMIT, |world| {
            let closed = world.counters().frames;
            if std::mem::replace(&mut shown, closed) != closed {
                bar.set_position(closed);
            }
            closed >= u64::from(frames.0)
        });
        let status = world.actors[0].runner.client.status();
        ensure!(shown >= u64::from(frames.0), "the match stopped at frame {shown}: {status:?}");
        Ok(())
    }

    /// Kills the first player, moves the relay and the others to real sockets, and starts the
    /// first again, several times. Returns those rejoins, and whether all end on one hash.
    fn rejoin<B: Bot>(
        &self,
        world: World<B::Game>,
        assets: &Assets<B>,
    ) -> Result<(Vec<Rejoin>, bool)> {
        let World { relay, now, mut actors, .. } = world;
        actors.remove(0).kill();
        let server = Server::adopt((Ipv4Addr::LOCALHOST, 0).into(), relay, now)?;
        let address = server.address().to_string();
        let mut runners = Vec::new();
        for actor in actors {
            actor.link().now = now;
            actor.link().real = Some(Sockets::new([&address])?);
            runners.push(actor.runner);
        }

        let mut join = super::join::<B>(ROOM, 0, self.players, self.seed);
        if self.no_snapshot {
            join = join.without_snapshots();
        }
        // A client that is dropped says goodbye, and a killed process does not.
        let (mut rejoins, mut killed) = (Vec::new(), Vec::new());
        for round in 0..REJOINS {
            let settled = Instant::now() + INTERVAL;
            poll(&mut runners, |_| Instant::now() >= settled)?;
            killed.extend((round > 0).then(|| runners.remove(0)));
            let began = Instant::now();
            runners.insert(
                0,
                Runner::new(Client::connect(&address, join.clone(), Arc::clone(assets))?),
            );
            runners[0].play(bot::<B>(self.seed, 0));
            poll(&mut runners, |all| {
                matches!(all[0].client.status(), Status::Live | Status::Ended(_))
            })?;
            let simulated_from = runners[0].client.stats().simulated_from;
            rejoins.push(Rejoin { time: began.elapsed(), simulated_from });
        }

        let last = runners.iter().map(Runner::frames).max().unwrap_or_default()
            + super::usual_rate::<B::Game>()?.hz();
        for runner in &mut runners {
            runner.until(last);
        }
        poll(&mut runners, |runners| runners.iter().all(Runner::has_ended))?;
        let results = runners.iter().map(Runner::result).collect::<Result<Vec<_>>>()?;
        Ok((rejoins, results.iter().all(|result| *result == results[0])))
    }
}

fn poll<G: Game>(runners: &mut [Runner<G>], done: impl Fn(&[Runner<G>]) -> bool) -> Result<()> {
    let began = Instant::now();
    loop {
        let before = runners[0].frames();
        for runner in &mut *runners {
            runner.update();
        }
        if done(runners) {
            return Ok(());
        }
        ensure!(began.elapsed() < TIME_LIMIT, "the rejoin did not finish in {TIME_LIMIT:?}");
        if runners[0].frames() == before {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
