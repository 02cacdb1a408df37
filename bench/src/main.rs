//! Framelock's figures beside their targets, and beside its peers on the same work.

mod ggrs;
#[cfg(target_os = "linux")]
mod history;
mod lateness;
mod plain_kcp;
mod plot;
#[cfg(target_os = "linux")]
mod relays;
mod report;
mod shot;
mod toolkit;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use framelock_arena::{ArenaBot, Map};
use framelock_sim::internals::{Costs, SECTIONS, Trial, bulk_table};

use report::Report;

/// Measure Framelock beside GGRS, a tokio_kcp relay, the bare sockets and float geometry.
///
/// All of it takes up to 45 minutes, on loopback only. A missed target is marked, and is no failure.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  framelock-bench engine cpu --out results")]
struct Cli {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Shorten every run to this percentage. Below 100 the figures are rough
    #[arg(long, value_name = "PERCENT", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100))]
    effort: u32,
    /// Also save results.jsonl and the plots in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print results as one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Input delay, smoothness and hit rates
    Feel,
    /// Traffic and stalls beside GGRS, and the simulation's speed
    Engine,
    /// A frame's lateness against loss, beside KCP
    Loss,
    /// What downloads waste and use of links from 64 kbit/s to 100 Mbit/s
    Bulk,
    /// Collision, queries and paths beside parry, rstar and polyanya
    Toolkit,
    /// 5,000 and 50,000 agents that cross a map through one gap
    Crowd,
    /// CPU and memory for 500 players, beside the floor and tokio_kcp
    Cpu,
    /// CPU for 1,000 players on WebSockets, beside as many on UDP
    Websockets,
    /// The most players on one core, and the cost on the way there
    Capacity,
    /// Ten times the rooms and the length, crowded rooms, and two workers
    Scale,
    /// Starting, booking and lookups with a million ended matches. It needs 6 GB of disk
    History,
}

fn main() -> Result<()> {
    #[cfg(target_os = "linux")]
    if let Some(served) = relays::serve_if_child().or_else(history::serve_if_child) {
        return served;
    }
    let cli = Cli::parse();
    let parts = if cli.parts.is_empty() { Part::value_variants() } else { &cli.parts };
    let mut report = Report::begin(cli.json, cli.out.clone(), cli.effort, parts.len())?;
    for &part in parts {
        run(part, &mut report)?;
        report.bar.inc(1);
    }
    report.end()
}

fn run(part: Part, report: &mut Report) -> Result<()> {
    let trial = Trial { length: report.scaled(Duration::from_secs(300)), seed: 1 };
    match part {
        Part::Feel => SECTIONS.iter().try_for_each(|section| report.add(section(&trial)?)),
        Part::Engine => {
            let costs = Costs::measure::<ArenaBot>(&trial, &Arc::new(Map::standard()))?;
            report.add(costs.rows)?;
            report.add([shot::row()?])?;
            report.add(ggrs::rows(&trial, costs.traffic)?)
        }
        Part::Loss => lateness::measure(&trial, report),
        Part::Bulk => report.add(bulk_table(report.scaled(Duration::from_secs(1)).as_secs_f64())?),
        Part::Toolkit => toolkit::measure(report),
        Part::Crowd => toolkit::crowd::measure(report),
        #[cfg(target_os = "linux")]
        Part::Websockets => relays::websockets(report),
        #[cfg(target_os = "linux")]
        Part::Cpu => relays::cpu(report),
        #[cfg(target_os = "linux")]
        Part::Capacity => relays::capacity(report),
        #[cfg(target_os = "linux")]
        Part::Scale => relays::scale(report),
        #[cfg(target_os = "linux")]
        Part::History => history::measure(report),
        #[cfg(not(target_os = "linux"))]
        _ => anyhow::bail!("the relays are measured only on Linux"),
    }
}
