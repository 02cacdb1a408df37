//! The `framelock-sim` command line for any game: bots, replay tools, a determinism check, a
//! reconnect test and a soak test. A game that has a [`Bot`] gets it all from [`main`].

#![allow(missing_docs, reason = "only `internals` has none")]

mod commands;
mod disk;
mod network;
mod output;
mod runner;
#[cfg(test)]
mod scenarios;
mod world;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;

use framelock::draw::Draw;
use framelock::{Bot, Game};
use framelock_viewer::Page;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use commands::replay::Viewer;
use commands::{BadUsage, Cli};
use output::Closed;

/// What `framelock-bench` shares with this crate. It is no part of the API, and may change.
#[doc(hidden)]
pub mod internals {
    pub use crate::commands::bench::bulk::table as bulk_table;
    pub use crate::commands::bench::costs::{Costs, FREEZES, LOSSES, ROUND_TRIP_MS};
    pub use crate::commands::bench::feel::{PLAYERS, SECTIONS, Section, Trial};
    pub use crate::commands::bench::row::{Measure, Row, Target, percentile};
    pub use crate::network::path::{Conditions, Path};
    pub use crate::output::{Output, progress};
}

/// The assets of the game that bot `B` plays.
type Assets<B> = Arc<<<B as Bot>::Game as Game>::Assets>;

/// Runs the command line for the game that `B` plays.
///
/// ```no_run
/// # use framelock_arena::{ArenaBot, Map};
/// fn main() -> std::process::ExitCode {
///     framelock_sim::main::<ArenaBot>(Map::standard())
/// }
/// ```
pub fn main<B: Bot>(assets: <B::Game as Game>::Assets) -> ExitCode {
    run::<B>(assets, None)
}

/// As [`main`], for a game that can be drawn, which also gets `replay view`.
pub fn main_with_viewer<B: Bot<Game: Draw>>(assets: <B::Game as Game>::Assets) -> ExitCode {
    run::<B>(assets, Some(Page::new))
}

fn run<B: Bot>(assets: <B::Game as Game>::Assets, viewer: Option<Viewer<B::Game>>) -> ExitCode {
    let cli = Cli::from_arguments();
    // `EnvFilter` needs a feature that would change how the game's own logging starts.
    let filters = [std::env::var("RUST_LOG").ok(), Some(cli.log_level().into())];
    let filter = filters.into_iter().find_map(|it| it?.parse::<Targets>().ok());
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(io::stderr)
        .log_internal_errors(false)
        // A Windows console shows the escapes as text unless it is told otherwise.
        .with_ansi(cfg!(unix) && io::stderr().is_terminal())
        .with_target(false)
        .finish()
        .with(filter)
        .init();
    let Err(error) = cli.run::<B>(&Arc::new(assets), viewer) else { return ExitCode::SUCCESS };
    if error.is::<Closed>() {
        return ExitCode::SUCCESS;
    }
    output::print_diagnostic(format_args!("error: {error:#}"));
    match error.downcast_ref() {
        Some(framelock::ConnectError::Invalid(_)) => ExitCode::from(2),
        _ if error.is::<BadUsage>() => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    }
}
