//! The `framelock-relay` command.

use std::io::{self, IsTerminal, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};
use framelock_relay::{Config, Counters, DiskStore, Server};
use tracing_appender::non_blocking::NonBlockingBuilder;
use tracing_subscriber::EnvFilter;

/// Log lines waiting to be written. More are dropped.
const MAX_LOG_LINES: usize = 8192;
const EXAMPLE: &str = "Example:\n  framelock-relay serve --listen 127.0.0.1:7777 --data matches";

/// The Framelock relay: it closes frames on a timer and logs them, for any game.
#[derive(Parser)]
#[command(version, propagate_version = true, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print results as one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the relay until it is interrupted
    #[command(after_help = EXAMPLE)]
    Serve(Serve),
}

#[derive(Args)]
struct Serve {
    /// The UDP address to listen on; port 0 picks a free one
    #[arg(long, env = "FRAMELOCK_LISTEN", value_name = "HOST:PORT", value_parser = address)]
    listen: SocketAddr,
    /// The folder for matches, created if need be
    #[arg(long, env = "FRAMELOCK_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Listen beyond loopback, although anyone can then take any name's seat
    #[arg(long, env = "FRAMELOCK_OPEN", value_parser = clap::builder::BoolishValueParser::new())]
    open: bool,
    /// Threads that own rooms [default: one a core]
    #[arg(long, env = "FRAMELOCK_WORKERS", value_name = "N")]
    workers: Option<NonZero<usize>>,
    /// The wait for seats to fill, and again for players to load [default: 30]
    #[arg(long, env = "FRAMELOCK_READY_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    ready_timeout: Option<Duration>,
    /// Silence after which a player's input turns neutral [default: 0.5]
    #[arg(long, env = "FRAMELOCK_SILENCE_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    silence_timeout: Option<Duration>,
    /// Silence after which a player is disconnected [default: 10]
    #[arg(long, env = "FRAMELOCK_HEARTBEAT_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    heartbeat_timeout: Option<Duration>,
    /// How long a match that nobody plays is kept [default: 600]
    #[arg(long, env = "FRAMELOCK_ABANDON_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    abandon_timeout: Option<Duration>,
    /// Rooms on each worker [default: 4096]
    #[arg(long, env = "FRAMELOCK_MAX_ROOMS", value_name = "N")]
    max_rooms: Option<NonZero<usize>>,
    /// Memory for each match's log while the disk refuses it; past that the match goes on
    /// unrecorded [default: 32]
    #[arg(long, env = "FRAMELOCK_LOG_BUFFER", value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=1024))]
    log_buffer: Option<u16>,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses =
        text.to_socket_addrs().map_err(|error| format!("{error}; expected HOST:PORT"))?;
    // Where a name has both kinds, IPv4 is the one that every client can reach.
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    // A client that has nothing new to say speaks every 0.1 s.
    let seconds = text.parse().ok().filter(|seconds| (0.2..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds from 0.2 to 86400")
}

impl Serve {
    fn config(&self) -> Config {
        let mut config = Config::default();
        config.ready_timeout = self.ready_timeout.unwrap_or(config.ready_timeout);
        config.silence_timeout = self.silence_timeout.unwrap_or(config.silence_timeout);
        config.heartbeat_timeout = self.heartbeat_timeout.unwrap_or(config.heartbeat_timeout);
        config.abandon_timeout = self.abandon_timeout.unwrap_or(config.abandon_timeout);
        config.max_rooms = self.max_rooms.map_or(config.max_rooms, NonZero::get);
        config.log_buffer = self.log_buffer.map_or(config.log_buffer, |mib| usize::from(mib) << 20);
        config
    }

    async fn run(&self, json: bool) -> Result<Counters, String> {
        let Self { listen, data, .. } = self;
        let unusable = |error| format!("cannot keep matches in {}: {error}", data.display());
        let store = DiskStore::open(data).map_err(unusable)?;
        // Before the address is printed, so that whoever reads it can already interrupt us.
        let interrupted =
            interruption().map_err(|error| format!("cannot catch signals: {error}"))?;
        let cores = || std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        let server =
            Server::start(*listen, self.workers.unwrap_or_else(cores), &self.config(), &store)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::ResourceBusy => unusable(error),
                    _ => format!("cannot listen on {listen}: {error}"),
                })?;
        let address = server.address();
        let line = match json {
            true => serde_json::json!({ "listening": address }).to_string(),
            false => format!("listening on {address}"),
        };
        // A closed standard output is no reason to stop serving.
        let _ = writeln!(io::stdout(), "{line}");
        let failed = async {
            while !server.has_failed() {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        };
        tokio::select! {
            () = interrupted => {}
            () = failed => {}
        }
        server.stop().map_err(|error| format!("the relay failed: {error}"))
    }
}

#[cfg(unix)]
fn interruption() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    // By default a file that reaches its size limit kills the process. Caught, the write fails.
    drop(signal(SignalKind::from_raw(nix::sys::signal::SIGXFSZ as i32))?);
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli { command: Command::Serve(serve), json } = Cli::parse();
    if !serve.open && !serve.listen.ip().to_canonical().is_loopback() {
        let message = format!(
            "{} is not a loopback address, and this relay lets anyone take any seat; \
             pass --open if that is what you want",
            serve.listen
        );
        Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit();
    }
    // A standard error that is closed, full or unread must not stop the frames.
    let (log, flushes_on_drop) =
        NonBlockingBuilder::default().buffered_lines_limit(MAX_LOG_LINES).finish(io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into()))
        .with_writer(log)
        .log_internal_errors(false)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .init();
    match serve.run(json).await {
        Ok(totals) => {
            tracing::info!(?totals, "stopped");
            ExitCode::SUCCESS
        }
        Err(error) => {
            drop(flushes_on_drop);
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}
