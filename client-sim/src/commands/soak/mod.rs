//! `soak`: whole matches in virtual time, under seeded faults.

mod judge;
mod trial;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use framelock::Bot;
use serde_json::json;

pub(crate) use trial::{Totals, run_seed};

use crate::Assets;
use crate::output::{Output, progress};

/// Play whole matches in virtual time under seeded faults, and demand equal hashes and every
/// command exactly once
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
        let Totals { frames, commands, faults, reconnects, rollbacks } = totals;
        let json = json!({
            "seeds": seeds,
            "failures": failures,
            "frames": frames,
            "commands": commands,
            "faults": faults,
            "reconnects": reconnects,
            "rollbacks": rollbacks,
        });
        let text = format!(
            "{} of {seeds} seeds passed: {frames} frames, {commands} commands, {faults} faults, \
             {reconnects} reconnects, {rollbacks} rollbacks",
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
