//! `bench`: the engine's figures, beside their targets.

pub(crate) mod feel;
mod observer;
mod range;
mod row;

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::output::{Output, progress};
use feel::{SECTIONS, Trial};
use row::Row;

/// Measure input delay, lateness, smoothness and hit rates on bad networks
///
/// Ten players at 60 Hz play a small game of the benchmark's own, in virtual time, so the
/// figures are the same on any machine. Except where lateness is measured, the round trip varies
/// by a fifth either way. "By a laggard" is the same figure for nine of them when the tenth has a
/// round trip of 500 ms and 30 % loss.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim bench --seconds 60")]
pub(super) struct Bench {
    /// The length of each match
    #[arg(long, value_name = "S", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The seed of the players and the network
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Bench {
    pub(super) fn run(self, output: Output) -> Result<()> {
        let trial = Trial { length: Duration::from_secs(self.seconds), seed: self.seed };
        let bar = progress("sections", SECTIONS.len() as u64);
        output.say(Row::HEAD)?;
        let mut missed = 0;
        for section in SECTIONS {
            for row in section(&trial)? {
                missed += u32::from(row.is_met() == Some(false));
                bar.suspend(|| output.result(&row.json(), &row))?;
            }
            bar.inc(1);
        }
        ensure!(missed == 0, "{missed} of the targets were missed");
        Ok(())
    }
}
