//! `reconnect`: how long a restarted process takes to be back in a long match.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::{Bot, Client, FrameNumber, Game, Status};
use framelock_relay::{DiskStore, Server};
use serde_json::json;

use crate::Assets;
use crate::network::Conditions;
use crate::output::{Output, progress};
use crate::runner::{Runner, bot};
use crate::world::World;

const ROOM: &str = "drill";
/// Real time for the rejoin and the last second of play.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Play a long match in virtual time, then time a rejoin over a real socket
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim reconnect --minutes 20 --no-snapshot")]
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
        let log =
            data.path().read_dir()?.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;

        let (rejoin, hashes_agree) = self.rejoin::<B>(world, assets)?;
        let rejoin_ms = (rejoin.as_secs_f64() * 1e4).round() / 10.0;
        let json = json!({
            "frames": frames,
            "rejoin_ms": rejoin_ms,
            "simulated_from": 0,
            "hashes_agree": hashes_agree,
            "down_bytes_per_second": down,
            "up_bytes_per_second": up,
            "log_bytes": log,
        });
        let text = format!(
            "live again in {rejoin_ms} ms, after fast-forwarding {frames} frames\n\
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
            let join = super::join::<B>(ROOM, index, self.players, self.seed);
            let actor = world.start(join, Conditions::new(self.rtt, 0, self.loss))?;
            actor.runner.play(bot::<B>(self.seed, index.into()));
        }
        let bar = progress("frames", frames.0);
        let mut shown = 0;
        world.run_until(length + TIME_LIMIT, |world| {
            let closed = world.relay.counters().frames;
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
    /// first again. Returns the time until it is live, and whether all end on one hash.
    fn rejoin<B: Bot>(
        &self,
        world: World<B::Game>,
        assets: &Assets<B>,
    ) -> Result<(Duration, bool)> {
        let World { relay, now, mut actors, .. } = world;
        actors.remove(0).kill();
        let server = Server::adopt((Ipv4Addr::LOCALHOST, 0).into(), relay, now)?;
        let address = server.address().to_string();
        let mut runners = Vec::new();
        for actor in actors {
            actor.link().now = now;
            actor.link().real = Some(super::udp(&address)?);
            runners.push(actor.runner);
        }

        let began = Instant::now();
        let join = super::join::<B>(ROOM, 0, self.players, self.seed);
        runners.insert(0, Runner::new(Client::connect(&address, join, Arc::clone(assets))?));
        runners[0].play(bot::<B>(self.seed, 0));
        poll(&mut runners, began, |runners| {
            matches!(runners[0].client.status(), Status::Live | Status::Ended(_))
        })?;
        let rejoin = began.elapsed();

        let last = runners.iter().map(Runner::frames).max().unwrap_or_default()
            + super::usual_rate::<B::Game>()?.hz();
        for runner in &mut runners {
            runner.until(last);
        }
        poll(&mut runners, began, |runners| runners.iter().all(Runner::has_ended))?;
        let results = runners.iter().map(Runner::result).collect::<Result<Vec<_>>>()?;
        Ok((rejoin, results.iter().all(|result| *result == results[0])))
    }
}

fn poll<G: Game>(
    runners: &mut [Runner<G>],
    began: Instant,
    done: impl Fn(&[Runner<G>]) -> bool,
) -> Result<()> {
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
