//! The `framelock-relay` command.

mod file;
mod fleet;
mod keys;
mod paths;
mod serve;
mod settings;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Run the relay. SIGTERM (Ctrl-Break on Windows) lets its matches finish first, and SIGHUP
    /// reads --key and --webhook-secret-file again
    #[command(after_help = EXAMPLE)]
    Serve(Box<settings::Settings>),
    Keygen(keys::Keygen),
    Token(keys::MakeToken),
    Import(fleet::Import),
}

fn main() -> ExitCode {
    let command = file::with_defaults(Cli::command()).unwrap_or_else(|cause| misused(&cause));
    let matches = command.try_get_matches().unwrap_or_else(|error| {
        // Its message would quote the secret.
        if error.use_stderr() && error.to_string().contains("whsec_") {
            misused("a webhook secret is out of place; give several to --webhook-secret in quotes");
        }
        if error.use_stderr()
            && ["postgres://", "postgresql://"].iter().any(|it| error.to_string().contains(it))
        {
            misused("a database's URL is out of place; give it to --fleet");
        }
        error.exit()
    });
    let Cli { command, json } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = match command {
        Command::Serve(settings) => serve::run(&settings, json),
        Command::Keygen(keygen) => keygen.run(json),
        Command::Token(token) => token.run(json),
        Command::Import(import) => import.run(json),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

/// Exits as for any other bad usage.
fn misused(cause: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{cause}\n")).exit()
}

/// Prints a result in the form that was asked for.
fn print(is_json: bool, json: &serde_json::Value, text: &str) -> io::Result<()> {
    if is_json { writeln!(io::stdout(), "{json}") } else { writeln!(io::stdout(), "{text}") }
}
