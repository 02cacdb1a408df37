//! `soak`: whole matches in virtual time, under seeded faults.

mod checks;
mod faults;
mod participant;
mod room;
mod substitution;
mod trial;

use std::ops::AddAssign;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use framelock::Bot;
use serde_json::json;

pub use trial::run_seed;

use crate::Assets;
use crate::output::{Output, progress};

/// Play whole matches in virtual time under seeded faults, and demand equal hashes, every
/// command exactly once, and no desync but those that were planted
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  framelock-sim soak --seeds 200\n  \
    RUST_LOG=info framelock-sim soak --seed 17")]
pub(super) struct Soak {
    /// How many matches to play [default: 100, or 1 with --seed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    seeds: Option<u64>,
    /// The first seed. A failure prints its seed, and this repeats it [default: 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub frames: u64,
    pub commands: u64,
    pub faults: u64,
    pub reconnects: u64,
    pub rollbacks: u64,
    pub snapshot_joins: u64,
    /// Planted ones that were found. Any other fails its seed.
    pub desyncs: u64,
    pub relay_kills: u64,
    /// Players beside the first on a client.
    pub extra_players: u64,
    pub substitutions: u64,
    pub saved_games: u64,
    pub instant_replays: u64,
    /// From a killed relay's return until its next frame, where no player had a fault meanwhile.
    pub resumes: Vec<Duration>,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        self.commands += other.commands;
        self.faults += other.faults;
        self.reconnects += other.reconnects;
        self.rollbacks += other.rollbacks;
        self.snapshot_joins += other.snapshot_joins;
        self.desyncs += other.desyncs;
        self.relay_kills += other.relay_kills;
        self.extra_players += other.extra_players;
        self.substitutions += other.substitutions;
        self.saved_games += other.saved_games;
        self.instant_replays += other.instant_replays;
        self.resumes.extend(other.resumes);
    }
}

impl Soak {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let seeds = self.seeds.unwrap_or(if self.seed.is_some() { 1 } else { 100 });
        let (bar, taken) = (progress("seeds", seeds), AtomicU64::new(0));
        let (mut totals, mut failures) = (Totals::default(), 0);
        let threads = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| -> Result<()> {
            let (sender, results) = mpsc::sync_channel(threads);
            for _ in 0..threads {
                let (sender, taken) = (sender.clone(), &taken);
                scope.spawn(move || {
                    while let index = taken.fetch_add(1, Ordering::Relaxed)
                        && index < seeds
                        && let seed = self.seed.unwrap_or(0).wrapping_add(index)
                        && sender.send((seed, survive::<B>(seed, assets))).is_ok()
                    {
                    }
                });
            }
            drop(sender);
            for (seed, result) in results {
                bar.inc(1);
                match result {
                    Ok(trial) => totals += trial,
                    Err(error) => {
                        failures += 1;
                        let json = json!({ "seed": seed, "error": format!("{error:#}") });
                        bar.suspend(|| {
                            output.result(&json, format!("seed {seed} failed: {error:#}"))
                        })?;
                    }
                }
            }
            Ok(())
        })?;
        drop(bar);
        totals.resumes.sort();
        let Totals {
            frames,
            commands,
            faults,
            reconnects,
            rollbacks,
            snapshot_joins,
            desyncs,
            relay_kills,
            extra_players,
            substitutions,
            saved_games,
            instant_replays,
            resumes,
        } = totals;
        let resume_ms =
            |percent: usize| resumes.get(resumes.len() * percent / 100).map(Duration::as_millis);
        let json = json!({
            "seeds": seeds,
            "failures": failures,
            "frames": frames,
            "commands": commands,
            "faults": faults,
            "reconnects": reconnects,
            "rollbacks": rollbacks,
            "snapshot_joins": snapshot_joins,
            "planted_desyncs_found": desyncs,
            "relay_kills": relay_kills,
            "extra_local_players": extra_players,
            "substitutions": substitutions,
            "saved_games": saved_games,
            "instant_replays": instant_replays,
            "resume_ms_median": resume_ms(50),
            "resume_ms_p90": resume_ms(90),
        });
        let text = format!(
            "{} of {seeds} seeds passed: {frames} frames, {commands} commands, {faults} faults, \
             {reconnects} reconnects, {rollbacks} rollbacks, {snapshot_joins} joins from a snapshot, \
             {desyncs} planted desyncs found, {relay_kills} kills of the relay, \
             {extra_players} extra local players, {substitutions} substitutions, \
             {saved_games} saved games, {instant_replays} instant replays",
            seeds - failures
        );
        output.result(&json, text)?;
        ensure!(failures == 0, "{failures} of {seeds} seeds failed; repeat one with --seed");
        Ok(())
    }
}

/// A panic is a failure of its seed like any other.
fn survive<B: Bot>(seed: u64, assets: &Assets<B>) -> Result<Totals> {
    let trial = panic::catch_unwind(AssertUnwindSafe(|| run_seed::<B>(seed, assets)));
    trial.unwrap_or_else(|_| Err(anyhow!("it panicked")))
}
