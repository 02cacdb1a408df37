//! `framelock-web`: the arena in a browser, with all that it needs.

mod bots;
mod room;
mod site;

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use framelock_relay::{Config, DiskStore, Http, Server};
use serde_json::json;

/// Build the arena for a browser, and serve it with a relay and bots until Ctrl-C.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  cargo run --release --bin framelock-web -- --bots 7")]
struct Cli {
    /// The address to listen on. To let a phone play, give this machine's own on your network
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    address: IpAddr,
    /// The page's port; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// How many bots play in the room "arena"
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(0..=64))]
    bots: u8,
    /// Keep the replays in this folder [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Print the addresses as JSON
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(&Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

#[tokio::main(flavor = "current_thread")]
async fn run(cli: &Cli) -> Result<()> {
    let Cli { address, port, .. } = *cli;
    ensure!(!address.is_unspecified(), "--address needs the one address that players will use");
    let listener = TcpListener::bind((address, port));
    let listener =
        listener.with_context(|| format!("cannot listen on port {port} of {address}"))?;
    let site = site::build()?;

    let scratch = tempfile::tempdir()?;
    let folder = cli.data.as_deref().unwrap_or(scratch.path());
    let unusable = || format!("cannot keep matches in {}", folder.display());
    let (store, mut config) = (DiskStore::open(folder).with_context(unusable)?, Config::default());
    // The bots begin at once, and people take the open seats.
    config.ready_timeout = Duration::from_millis(500);
    let server = Server::start((address, 0).into(), NonZero::<usize>::MIN, &config, &store);
    let server = server.with_context(unusable)?;
    let (relay, http) = (server.address(), Http::new(&server, &store));
    let routes = site::router(&site, room::seats(cli.bots))?.merge(room::router(&http, cli.bots));
    let _bots = bots::Bots::start(relay, cli.bots)?;

    let host = listener.local_addr()?;
    let (page, websocket) = (format!("http://{host}/"), format!("ws://{host}/ws"));
    let line = match cli.json {
        true => json!({ "page": page, "relay": relay, "websocket": websocket }).to_string(),
        false => format!("Open {page} to play. Native clients can join on {relay}."),
    };
    // A closed standard output is no reason to stop serving.
    let _ = writeln!(io::stdout(), "{line}");
    tokio::select! {
        error = http.serve_with_pages(listener, routes) => Err(error.into()),
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}
