//! The command line: one module a command, and the flags that they share.

pub(crate) mod assets;
pub(crate) mod bench;
mod bots;
pub(crate) mod check;
mod demo;
mod desync;
mod reconnect;
pub(crate) mod replay;
pub(crate) mod soak;

use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use framelock::{AssetStore, Bot, Game, Join, TickRate};
use framelock_protocol::limits::{MAX_SEATS, MAX_TICK_RATE};

use crate::output::Output;
use assets::{AssetLibrary, Loader};

const NAME: &str = "framelock-sim";

/// Bots, replay tools and self-tests for a Framelock game.
#[derive(Parser)]
#[command(version, propagate_version = true, after_help = "Example:\n  framelock-sim demo")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print results as one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    /// The folder that keeps each version of the assets, for a game that opts in to that
    #[arg(
        long,
        global = true,
        env = "FRAMELOCK_ASSET_STORE",
        value_name = "FOLDER",
        default_value = "framelock-assets"
    )]
    asset_store: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Bots(Box<bots::Bots>),
    #[command(subcommand)]
    Replay(replay::Command),
    #[command(subcommand)]
    Desync(desync::Command),
    Reconnect(reconnect::Reconnect),
    Soak(soak::Soak),
    Check(check::Check),
    Bench(bench::Bench),
    Assets(assets::Command),
}

impl Cli {
    /// Parses the process's arguments, or exits with help or an error.
    pub(crate) fn from_arguments() -> Self {
        let program = std::env::args_os().next().unwrap_or_default();
        let name = Path::new(&program).file_stem().and_then(|it| it.to_str()).unwrap_or(NAME);
        let matches = renamed(Self::command(), name).display_name(name).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    /// Unless `RUST_LOG` says otherwise.
    pub(crate) fn log_level(&self) -> &'static str {
        match self.command {
            // What it would log is of the faults that it plants, and a real one fails its seed.
            Command::Soak(_) => "off",
            _ => "warn",
        }
    }

    pub(crate) fn run<B: Bot>(
        self,
        assets: <B::Game as Game>::Assets,
        viewer: Option<replay::Viewer<B::Game>>,
        loader: Option<Loader<B::Game>>,
    ) -> Result<()> {
        let output = Output { json: self.json };
        let library = &AssetLibrary {
            own: Arc::new(assets),
            store: AssetStore::new(self.asset_store),
            loader,
        };
        let assets = &library.own;
        match self.command {
            Command::Demo(demo) => demo.run::<B>(library, output),
            Command::Bots(flags) => bots::run::<B>(&flags, library, output),
            Command::Replay(replay) => replay.run(library, viewer, output),
            Command::Assets(command) => command.run(library, output),
            Command::Desync(desync) => desync.run(output),
            Command::Reconnect(reconnect) => reconnect.run::<B>(assets, output),
            Command::Soak(soak) => soak.run::<B>(assets, output),
            Command::Check(check) => check.run::<B>(assets, output),
            Command::Bench(bench) => bench.run::<B>(assets, output),
        }
    }
}

/// Flags that are each right, and wrong together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadUsage(String);

/// Checks `--from` against `--to`.
fn check_range(from: Option<u32>, to: Option<u32>) -> Result<(), BadUsage> {
    match from.zip(to) {
        Some((from, to)) if to < from => {
            Err(BadUsage(format!("--to {to} is before --from {from}")))
        }
        _ => Ok(()),
    }
}

/// The examples in the help, with the name of whichever game's binary this is.
fn renamed(command: clap::Command, name: &str) -> clap::Command {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    command.after_help(examples.replace(NAME, name)).mut_subcommands(|sub| renamed(sub, name))
}

fn seats() -> clap::builder::RangedI64ValueParser<u8> {
    clap::value_parser!(u8).range(1..=MAX_SEATS.into())
}

fn tick_rate() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=MAX_TICK_RATE.into())
}

fn milliseconds() -> clap::builder::RangedU64ValueParser<u64> {
    clap::value_parser!(u64).range(0..=10_000)
}

fn percent(text: &str) -> Result<f64, String> {
    number(text, 0.0, 100.0)
}

fn number(text: &str, low: f64, high: f64) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (low..=high).contains(number));
    number.ok_or_else(|| format!("expected a number from {low} to {high}"))
}

fn name(text: &str) -> Result<String, framelock::InvalidValue> {
    framelock_protocol::check_name("the name", text).map(|()| text.to_owned())
}

/// Checks only the form. A name that does not resolve is a failed run, and not bad usage.
fn address(text: &str) -> Result<String, &'static str> {
    if let Some((scheme, _)) = text.split_once("://") {
        let is_known = ["ws", "wss"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
        return is_known.then(|| text.to_owned()).ok_or("a URL must begin with ws:// or wss://");
    }
    let (host, port) = text.rsplit_once(':').unwrap_or_default();
    let is_bare_ipv6 = host.contains(':') && text.to_socket_addrs().is_err();
    match port.parse::<u16>() {
        Ok(1..) if !host.is_empty() && !is_bare_ipv6 => Ok(text.to_owned()),
        _ => Err("expected HOST:PORT, such as localhost:7777 or [::1]:7777"),
    }
}

fn random_seed() -> Result<u64> {
    getrandom::u64().context("the system has no random numbers")
}

/// The join of player `index` in a match that a command plays by itself.
fn join<B: Bot>(room: &str, index: u8, players: u8, seed: u64) -> Join {
    Join::new(room, format!("bot-{index}")).team(index % B::TEAMS.max(1)).seats(players).seed(seed)
}

/// The rate at which the game plays unless it is told otherwise.
fn usual_rate<G: Game>() -> Result<TickRate> {
    TickRate::try_from(G::TICK_RATE).context("the game's TICK_RATE")
}
