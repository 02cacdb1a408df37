//! `bench`: the engine's figures, beside their targets.

pub(crate) mod bulk;
pub(crate) mod costs;
pub(crate) mod feel;
mod observer;
mod range;
pub(crate) mod row;
mod timing;

use std::time::Duration;

use anyhow::{Result, ensure};
use framelock::Bot;

use crate::Assets;
use crate::output::{Output, progress};
use costs::Costs;
use feel::{SECTIONS, Trial};
use row::Row;

/// Measure how a match feels on bad networks, and what this game costs
///
/// Ten players at 60 Hz play a small game of the benchmark's own, in virtual time, so the
/// figures are the same on any machine. Except where lateness is measured, the round trip varies
/// by a fifth either way. "By a laggard" is the same figure for nine of them when the tenth has a
/// round trip of 500 ms and 30 % loss.
///
/// Then ten of this game's bots play, for its traffic, its replay's size and its speed. The last
/// rows say where a client's time goes on this machine: step, copy, save, hash and rollback.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim bench --seconds 60")]
pub(super) struct Bench {
    /// The length of each match. The recorded one is four times as long
    #[arg(long, value_name = "S", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The seed of the players and the network
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Only measure where this game's time goes
    #[arg(long)]
    timing: bool,
    /// The room's options for that measurement, as numbers with commas between
    #[arg(long, value_name = "BYTES", value_delimiter = ',')]
    options: Vec<u8>,
}

impl Bench {
    pub(super) fn run<B: Bot>(self, assets: &Assets<B>, output: Output) -> Result<()> {
        let trial = Trial { length: Duration::from_secs(self.seconds), seed: self.seed };
        output.say(Row::head())?;
        let missed = if self.timing { 0 } else { Self::run_sections::<B>(&trial, assets, output)? };
        for row in timing::rows::<B>(&trial, assets, &self.options)? {
            output.result(&row.json(), &row)?;
        }
        ensure!(missed == 0, "{missed} of the targets were missed");
        Ok(())
    }

    /// Returns how many targets were missed.
    fn run_sections<B: Bot>(trial: &Trial, assets: &Assets<B>, output: Output) -> Result<u32> {
        let (bar, mut missed) = (progress("sections", SECTIONS.len() as u64 + 1), 0);
        for section in SECTIONS {
            for row in section(trial)? {
                missed += u32::from(row.is_met() == Some(false));
                bar.suspend(|| output.result(&row.json(), &row))?;
            }
            bar.inc(1);
        }
        for row in Costs::measure::<B>(trial, assets)?.rows.into_iter().map(Row::without_target) {
            bar.suspend(|| output.result(&row.json(), &row))?;
        }
        Ok(missed)
    }
}
