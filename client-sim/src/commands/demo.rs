//! `demo`: the whole job on real sockets, with nothing to set up.

use std::net::Ipv4Addr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::transport::Sockets;
use framelock::{Bot, Client, FrameNumber, Replay, Status, TickRate};
use framelock_relay::{Config, DiskStore, Server};
use serde_json::json;

use super::assets::AssetLibrary;
use super::replay::{download, save, verify};
use crate::Assets;
use crate::network::{Conditions, CutHandle, Impaired};
use crate::output::Output;
use crate::runner::{POLL_INTERVAL, Runner, bot};

const ROOM: &str = "demo";
const PLAYERS: u8 = 4;
const PREDICTION: Duration = Duration::from_millis(300);
const LENGTH: Duration = Duration::from_secs(9);
const CUT_AT: Duration = Duration::from_millis(1500);
const OUTAGE: Duration = Duration::from_millis(1500);
const KILL_AT: Duration = Duration::from_secs(5);
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Play a short match on a bad network, drop two players, and verify the replay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim demo --out demo.flk")]
pub(super) struct Demo {
    /// Keep the match's replay in this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

struct DemoMatch<'a, B: Bot> {
    relay: String,
    seed: u64,
    rate: TickRate,
    assets: &'a Assets<B>,
    output: Output,
    bots: Vec<(Runner<B::Game>, CutHandle)>,
    deadline: Instant,
}

impl Demo {
    pub(super) fn run<B: Bot>(self, library: &AssetLibrary<B::Game>, output: Output) -> Result<()> {
        let assets = &library.own;
        let data = tempfile::tempdir().context("cannot make a folder for the relay")?;
        let (loopback, store) = ((Ipv4Addr::LOCALHOST, 0).into(), DiskStore::open(data.path())?);
        let server = Server::start(loopback, NonZero::<usize>::MIN, &Config::default(), &store)?;
        let relay = server.address().to_string();
        output.say(format!("A relay is listening on {relay}."))?;
        let (seed, deadline) = (super::random_seed()?, Instant::now() + TIME_LIMIT);
        let rate = super::usual_rate::<B::Game>()?;
        let mut demo =
            DemoMatch::<B> { relay, seed, rate, assets, output, bots: Vec::new(), deadline };
        demo.play()?;

        let replay = Replay::from_bytes(download(&[&demo.relay], ROOM, None, None)?)?;
        let (frames, _) = demo.bots[0].0.result()?;
        let verified = verify::<B::Game>(&replay, assets, Some(frames))?;
        let hash = verified.hash;
        output.say(format!("\nThe state at frame {frames}:"))?;
        for (index, (runner, _)) in demo.bots.iter().enumerate() {
            let (result, stats) = (runner.result()?, runner.client.stats());
            let (applied, sent) = (stats.commands_applied, stats.commands_sent);
            output.say(format!(
                "  bot-{index}   {}  {applied} of {sent} commands applied, {} rollbacks",
                result.1, stats.rollbacks
            ))?;
            ensure!(result == (frames, hash), "bot-{index} ended on another state than the replay");
        }
        let size = replay.bytes().len();
        if let Some(path) = &self.out {
            save(path, replay.bytes())?;
            library.keep_beside(path, &replay);
        }
        let json = json!({
            "players": PLAYERS,
            "frames": frames,
            "hash": hash.to_string(),
            "hashes_agree": true,
            "commands": verified.commands,
            "reconnects": server.counters().reconnects,
            "replay_bytes": size,
        });
        output.result(&json, format!("  replay  {hash}  {size} bytes\nAll agree."))
    }
}

impl<B: Bot> DemoMatch<'_, B> {
    fn play(&mut self) -> Result<()> {
        self.bots = (0..PLAYERS).map(|index| self.start(index)).collect::<Result<_>>()?;
        self.output.say(format!(
            "{PLAYERS} bots join to play {}, each with a 100 ms round trip and 5 % loss; two predict.",
            <B::Game as framelock::Game>::ID
        ))?;
        let is_live =
            |index: usize| move |demo: &Self| demo.bots[index].0.client.status() == Status::Live;
        let is_past =
            |time| move |demo: &Self| demo.bots[0].0.frames().0 >= demo.rate.frames_in(time);
        self.wait(is_live(0), "the match begins")?;

        self.wait(is_past(CUT_AT), "bot-1 loses its link for 1.5 s; the others play on")?;
        self.bots[1].1.cut_for(OUTAGE);
        self.wait(|demo| !is_live(1)(demo), "bot-1 notices, and starts to dial")?;
        self.wait(is_live(1), "bot-1 is back, and was sent only the frames that it missed")?;

        self.wait(is_past(KILL_AT), "bot-2 is killed, and a new client starts under its name")?;
        self.bots[2].1.cut_for(TIME_LIMIT);
        self.bots[2] = self.start(2)?;
        self.wait(is_live(2), "bot-2 has its seat, and has caught up")?;
        self.wait(|_| false, "everyone has left")
    }

    fn start(&self, index: u8) -> Result<(Runner<B::Game>, CutHandle)> {
        let link =
            Impaired::new(Sockets::new([&self.relay])?, Conditions::new(100, 10, 5.0).into());
        let (cut_handle, join) =
            (link.cut_handle(), super::join::<B>(ROOM, index, PLAYERS, self.seed));
        // Some predict and some do not, which changes nothing for the others.
        let join = join.predict(self.rate.frames_in(PREDICTION) as u8 * (index % 2));
        let mut runner = Runner::new(Client::with_transport(link, join, Arc::clone(self.assets))?);
        runner
            .play(bot::<B>(self.seed, index.into()))
            .until(FrameNumber(self.rate.frames_in(LENGTH)));
        Ok((runner, cut_handle))
    }

    /// Plays until `done`, or until every bot has ended, and tells what happened.
    fn wait(&mut self, done: impl Fn(&Self) -> bool, message: &str) -> Result<()> {
        while !done(self) && !self.bots.iter().all(|(runner, _)| runner.has_ended()) {
            ensure!(Instant::now() < self.deadline, "timed out before this: {message}");
            for (runner, _) in &mut self.bots {
                runner.update();
                runner.check_game()?;
            }
            thread::sleep(POLL_INTERVAL);
        }
        self.output.say(format!("  frame {:>3}: {message}", self.bots[0].0.frames()))
    }
}
