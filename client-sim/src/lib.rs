//! The `framelock-sim` command line for any game: bots, replay tools, a determinism check, a
//! reconnect test and a soak test. A game that has a [`Bot`] gets it all from [`main`].
//!
//! [`testing`] plays whole matches in a game's own tests.

#![allow(missing_docs, reason = "only `internals` has none")]

mod commands;
mod disk;
mod network;
mod output;
mod runner;
pub mod testing;
mod tools;
mod world;

use std::process::ExitCode;
use std::sync::Arc;

use framelock::draw::Draw;
use framelock::{Bot, Game};

pub use tools::Tools;

/// What `framelock-bench` and the scenarios share with this crate. It is no part of the API, and
/// may change.
#[doc(hidden)]
pub mod internals {
    pub use crate::commands::bench::bulk::{Transfer, download, link, table as bulk_table};
    pub use crate::commands::bench::costs::{Costs, FREEZES, LOSSES, ROUND_TRIP_MS};
    pub use crate::commands::bench::feel::{PLAYERS, SECTIONS, Section, Trial};
    pub use crate::commands::bench::row::{Measure, Row, Target, percentile};
    pub use crate::commands::check::Check;
    pub use crate::commands::soak::{Totals, run_seed};
    pub use crate::disk::{DiskFaults, DiskState, SimulatedDisk};
    pub use crate::network::path::{Conditions, Path};
    pub use crate::network::wire::{WebSocket, Wire, WireState};
    pub use crate::output::{Output, progress};
    pub use crate::runner::{Controller, Runner, Trace, bot};
    pub use crate::world::{Actor, World};
}

/// The assets of the game that bot `B` plays.
type Assets<B> = Arc<<<B as Bot>::Game as Game>::Assets>;

/// Runs the command line for the game that `B` plays. [`Tools`] has more choices.
///
/// ```no_run
/// # use framelock_arena::{ArenaBot, Map};
/// fn main() -> std::process::ExitCode {
///     framelock_sim::main::<ArenaBot>(Map::standard())
/// }
/// ```
pub fn main<B: Bot>(assets: <B::Game as Game>::Assets) -> ExitCode {
    Tools::<B>::new(assets).main()
}

/// As [`main`], for a game that can be drawn, which also gets `replay view`.
pub fn main_with_viewer<B: Bot<Game: Draw>>(assets: <B::Game as Game>::Assets) -> ExitCode {
    Tools::<B>::new(assets).with_viewer().main()
}
