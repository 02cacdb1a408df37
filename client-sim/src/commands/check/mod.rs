//! `check`: finding nondeterminism on one machine.

mod audit;
mod reruns;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use framelock::{Bot, FrameNumber, Game, Hash, Replay, Stepper};
use framelock_relay::MemoryStore;
use serde_json::json;

use super::replay::{frames_of, verify};
use crate::Assets;
use crate::network::Conditions;
use crate::output::{Output, progress};
use crate::runner::{Runner, bot};
use crate::world::World;
use audit::Audit;

/// An empty list or option hides what it can hold, so every state's types are looked at. Of larger
/// states, about so many bytes a frame are, and at least one state in so many.
const AUDIT_BYTES: usize = 8192;
const MAX_AUDIT_STRIDE: usize = 16;

/// Test the game for nondeterminism
///
/// Bots play a match, with a player dropping out and returning. It is then run again several
/// ways, and beside a predicted copy, comparing the state after every frame, and the state's types
/// are searched for floats, usize and hash maps.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim check --players 8 --frames 5000")]
pub struct Check {
    /// Players in the match
    #[arg(long, value_name = "P", default_value_t = 4, value_parser = super::seats())]
    pub players: u8,
    /// Frames to play at least: the match goes on until the player who dropped out is back
    #[arg(long, value_name = "N", default_value_t = 2400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub frames: u32,
    /// The seed of the match and the bots
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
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
    pub fn problems<B: Bot>(&self, assets: &Assets<B>) -> Result<(FrameNumber, Vec<String>)> {
        let mut audit = Audit::new(<B::Game as Game>::ALLOWS_FLOATS);
        audit.search("assets", &**assets);
        let (replay, live) = self.record::<B>(assets, &mut audit)?;
        let (frames, bar) = (frames_of(&replay)?, progress("frames", replay.frames().0));
        let first = || Stepper::<B::Game>::new(replay.header(), Arc::clone(assets));
        let mut hashes = Vec::new();
        let compared = reruns::compare(first, &frames, |state, saved| {
            if hashes.len().is_multiple_of(saved.len().div_ceil(AUDIT_BYTES).min(MAX_AUDIT_STRIDE))
            {
                audit.search("state", state.simulation().game());
                bar.set_position(hashes.len() as u64);
            }
            hashes.push(Hash::of_bytes(saved));
        });
        // Each of these could also be an effect of those before it.
        let sound = compared
            .and_then(|()| reruns::compare_with_prediction(first(), &frames, &hashes))
            .and(live)
            .and_then(|()| {
                verify::<B::Game>(&replay, assets, None)
                    .context("the replay differs from the live match")
            });
        let problems =
            audit.into_findings().into_iter().chain(sound.err().map(|it| format!("{it:#}")));
        Ok((FrameNumber(hashes.len().saturating_sub(1) as u32), problems.collect()))
    }

    /// The match, and whether its bots played to the end.
    fn record<B: Bot>(
        &self,
        assets: &Assets<B>,
        audit: &mut Audit,
    ) -> Result<(Replay, Result<()>)> {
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
        let runners = || world.actors.iter().map(|actor| &actor.runner);
        for runner in runners() {
            audit.search("input", &runner.inputs[0]);
            for (_, command) in runner.trace.iter().flat_map(|trace| &trace.commands) {
                audit.search("command", command);
            }
        }
        let live = runners().try_for_each(Runner::check_game).and_then(|()| {
            runners().try_for_each(|it| it.result().map(drop).context("a bot did not finish"))
        });
        let file = store.files().into_iter().next().context("no match was recorded")?;
        Ok((Replay::from_bytes(file)?, live))
    }
}
