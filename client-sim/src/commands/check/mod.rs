//! `check`: finding nondeterminism on one machine.

mod audit;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use framelock::{Bot, FrameNumber, Game, Playback, Replay};
use framelock_relay::MemoryStore;
use serde_json::json;

use crate::Assets;
use crate::network::Conditions;
use crate::output::{Output, progress};
use crate::runner::bot;
use crate::world::World;

/// The state's types are looked at this often, since an empty option hides what it can hold.
const AUDIT_STRIDE: u32 = 16;

/// Test the game for nondeterminism
///
/// Bots play a match, with a player dropping out and returning. It is then run again several
/// ways, comparing the state after every frame, and the state's types are searched for floats,
/// usize and hash maps.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim check --players 8 --frames 5000")]
pub(crate) struct Check {
    /// Players in the match
    #[arg(long, value_name = "P", default_value_t = 4, value_parser = super::seats())]
    pub(crate) players: u8,
    /// Frames to play at least: the match goes on until the player who dropped out is back
    #[arg(long, value_name = "N", default_value_t = 2400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub(crate) frames: u32,
    /// The seed of the match and the bots
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
}

/// A way of running a match again, which must give the same states as the plain run.
#[derive(Clone, Copy)]
enum Rerun {
    Again,
    Restored,
    RolledBack,
}

impl Check {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let (frames, problems) = self.problems::<B>(assets)?;
        let id = <B::Game as Game>::ID;
        let json = json!({ "game": id, "frames": frames, "ok": problems.is_empty(), "problems": problems });
        let text = match problems.is_empty() {
            true => {
                format!("{id}: no problem found in {frames} frames with {} players", self.players)
            }
            false => problems.join("\n"),
        };
        output.result(&json, text)?;
        ensure!(problems.is_empty(), "{id} is not safe for lockstep");
        Ok(())
    }

    /// The frames that were compared, and what is wrong.
    pub(crate) fn problems<B: Bot>(
        &self,
        assets: &Assets<B>,
    ) -> Result<(FrameNumber, Vec<String>)> {
        let mut findings = BTreeSet::new();
        audit::search("assets", &**assets, &mut findings);
        let replay = self.record::<B>(assets, &mut findings)?;
        let mut plain = replay.play::<B::Game>(Arc::clone(assets))?;
        let mut reruns = Vec::new();
        for way in [Rerun::Again, Rerun::Restored, Rerun::RolledBack] {
            reruns.push((way, replay.play::<B::Game>(Arc::clone(assets))?));
        }
        let bar = progress("frames", replay.frames().0);
        let divergence = loop {
            let frames = plain.simulation().frames();
            if frames.0.is_multiple_of(AUDIT_STRIDE) {
                audit::search("state", plain.simulation().game(), &mut findings);
                bar.set_position(frames.0.into());
            }
            match step_all(&mut plain, &mut reruns) {
                Ok(true) => {}
                done => break done.err(),
            }
        };
        let problems = findings.into_iter().chain(divergence.map(|error| format!("{error:#}")));
        Ok((plain.simulation().frames(), problems.collect()))
    }

    fn record<B: Bot>(
        &self,
        assets: &Assets<B>,
        findings: &mut BTreeSet<String>,
    ) -> Result<Replay> {
        let store = MemoryStore::default();
        let mut world = World::<B::Game>::new(self.seed, Arc::clone(assets), store.clone());
        for index in 0..self.players {
            let join =
                super::join::<B>("check", index, self.players, self.seed).without_snapshots();
            let runner = &mut world.start(join, Conditions::new(60, 10, 2.0))?.runner;
            runner
                .play(bot::<B>(self.seed, index.into()))
                .until(FrameNumber(self.frames))
                .enable_trace();
        }
        // Long enough to time out, so that the game's code for every presence runs.
        let length = super::usual_rate::<B::Game>()?.duration_of(self.frames);
        world.run_until(length / 3, |world| world.is_over());
        world.actors[0].link().cut_until(world.now + Duration::from_secs(11));
        world.run_until(length + Duration::from_secs(60), |world| world.is_over());
        for actor in &world.actors {
            actor.runner.result().context("a bot did not finish the match")?;
            audit::search("input", &actor.runner.input, findings);
            for command in actor.runner.trace.iter().flat_map(|trace| &trace.commands) {
                audit::search("command", command, findings);
            }
        }
        Ok(Replay::from_bytes(store.files().into_iter().next().context("no match was recorded")?)?)
    }
}

/// Runs one frame in every way. False at the end of the match; an error says how two differ.
fn step_all<G: Game>(plain: &mut Playback<G>, reruns: &mut [(Rerun, Playback<G>)]) -> Result<bool> {
    let frame = plain.simulation().frames();
    let stepped = plain.step();
    let hash = plain.simulation().hash()?;
    for (way, rerun) in reruns {
        match way {
            Rerun::Again => {}
            Rerun::Restored => rerun.reload().with_context(|| format!("at frame {frame}"))?,
            Rerun::RolledBack => drop(rerun.clone().step()),
        }
        // A recorded hash that it misses is reported below, as a difference from the plain run.
        drop(rerun.step());
        let cause = match way {
            Rerun::Again => {
                "when it is run twice: the game reads something outside its state, such as a \
                 global, a clock or the order of a hash map"
            }
            Rerun::Restored => {
                "after a save and restore: something that affects `step` is skipped by serde"
            }
            Rerun::RolledBack => "after a clone has run: clones of the state share something",
        };
        ensure!(rerun.simulation().hash()? == hash, "frame {frame} gives another state {cause}");
    }
    stepped.context("the replay differs from the live match")
}
