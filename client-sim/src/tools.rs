//! The command line's entry point.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use framelock::draw::Draw;
use framelock::{AssetStore, Bot, Game};
use framelock_viewer::Page;
use serde::de::DeserializeOwned;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::commands::assets::Loader;
use crate::commands::replay::Viewer;
use crate::commands::{BadUsage, Cli};
use crate::output::{self, Closed};

/// The command line for the game that `B` plays, with the parts that a game opts in to.
///
/// ```no_run
/// # use framelock_arena::{ArenaBot, Map};
/// fn main() -> std::process::ExitCode {
///     framelock_sim::Tools::<ArenaBot>::new(Map::standard()).with_viewer().main()
/// }
/// ```
#[must_use]
pub struct Tools<B: Bot> {
    assets: <B::Game as Game>::Assets,
    viewer: Option<Viewer<B::Game>>,
    loader: Option<Loader<B::Game>>,
}

impl<B: Bot> Tools<B> {
    /// Every command but `replay view`, with these assets.
    pub fn new(assets: <B::Game as Game>::Assets) -> Self {
        Self { assets, viewer: None, loader: None }
    }

    /// Adds `replay view`.
    pub fn with_viewer(self) -> Self
    where
        B::Game: Draw,
    {
        Self { viewer: Some(Page::new), ..self }
    }

    /// Makes replays outlive a change of the assets. The commands that play or save a match keep
    /// its assets in an [`AssetStore`], and those that run a replay look for its own there.
    pub fn with_asset_store(self) -> Self
    where
        <B::Game as Game>::Assets: DeserializeOwned,
    {
        Self { loader: Some(AssetStore::get), ..self }
    }

    /// Runs the command that the process's arguments name.
    pub fn main(self) -> ExitCode {
        let cli = Cli::from_arguments();
        start_logging(cli.log_level());
        let Err(error) = cli.run::<B>(self.assets, self.viewer, self.loader) else {
            return ExitCode::SUCCESS;
        };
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
}

fn start_logging(default_level: &str) {
    // `EnvFilter` needs a feature that would change how the game's own logging starts.
    let filters = [std::env::var("RUST_LOG").ok(), Some(default_level.into())];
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
}
