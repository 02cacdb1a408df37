//! `replay`: the tools for a recorded match.

mod dump;
mod fetch;
mod info;
mod run;
mod save;
mod state;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use framelock::{FrameNumber, Game, MatchId, Replay};

pub(super) use fetch::{download, save};
pub(crate) use run::{frames_of, seek, verify};
pub(crate) use view::Viewer;

use super::assets::AssetLibrary;
use crate::output::Output;

/// Verify, inspect, seek in, compare, play, view, save from or download a recorded match
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  framelock-sim replay verify match.flk")]
pub(super) enum Command {
    /// Run the match again and check every recorded hash
    #[command(after_help = "Example:\n  framelock-sim replay verify match.flk --to 600")]
    Verify {
        /// A .flk file
        file: PathBuf,
        /// Stop at frame N
        #[arg(long, value_name = "N")]
        to: Option<u32>,
    },
    /// Go to a frame from the last keyframe before it, and print the hash there
    #[command(after_help = "Example:\n  framelock-sim replay seek match.flk --to 100000")]
    Seek {
        /// A .flk file
        file: PathBuf,
        /// The frame. Give it several times to go forward and back, with a result for each
        #[arg(long, value_name = "N", required = true)]
        to: Vec<u32>,
    },
    /// Show the header and the sizes; the match may be of any game
    #[command(after_help = "Example:\n  framelock-sim replay info match.flk")]
    Info {
        /// A .flk file
        file: PathBuf,
    },
    /// Print the records as text, up to the damage if there is any
    #[command(after_help = "Example:\n  framelock-sim replay dump match.flk --from 60 --to 120")]
    Dump {
        /// A .flk file
        file: PathBuf,
        /// Begin at frame N
        #[arg(long, value_name = "N", default_value_t = 0)]
        from: u32,
        /// Stop at frame N
        #[arg(long, value_name = "N")]
        to: Option<u32>,
    },
    /// Print the state at a frame as JSON
    #[command(after_help = "Example:\n  framelock-sim replay state match.flk --at 600")]
    State {
        /// A .flk file
        file: PathBuf,
        /// The frame
        #[arg(long, value_name = "N")]
        at: u32,
    },
    /// Print the fields that differ between the states at two frames
    #[command(after_help = "Example:\n  framelock-sim replay diff match.flk --at 600 --to 660")]
    Diff {
        /// A .flk file
        file: PathBuf,
        /// The first frame
        #[arg(long, value_name = "N")]
        at: u32,
        /// The second, which may be earlier [default: the next]
        #[arg(long, value_name = "M")]
        to: Option<u32>,
    },
    /// Run the match at its own pace, and print the game's events
    #[command(after_help = "Example:\n  framelock-sim replay play match.flk --speed 4")]
    Play {
        /// A .flk file
        file: PathBuf,
        /// How many times faster than it was played
        #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = |text: &str| super::number(text, 0.01, 1e6))]
        speed: f64,
        /// Begin at frame N
        #[arg(long, value_name = "N")]
        from: Option<u32>,
    },
    View(view::View),
    Save(save::Save),
    /// Download a match from a relay
    #[command(after_help = "Example:\n  \
        framelock-sim replay fetch --relay localhost:7777 --room lobby --out match.flk")]
    Fetch {
        /// The relay: HOST:PORT for UDP, or a ws:// or wss:// URL. Repeat it to give fallbacks
        #[arg(long, required = true, value_name = "ADDRESS", value_parser = super::address)]
        relay: Vec<String>,
        /// The room that it was played in
        #[arg(long, value_parser = super::name)]
        room: String,
        /// The match's id [default: the room's latest]
        #[arg(long = "match", value_name = "ID")]
        match_id: Option<MatchId>,
        /// For a relay that has keys: a token for that room, or an admin's
        #[arg(long, env = "FRAMELOCK_TOKEN", hide_env_values = true, value_name = "T")]
        token: Option<String>,
        /// Where to save it [default: ID.flk]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

impl Command {
    pub(super) fn run<G: Game>(
        self,
        library: &AssetLibrary<G>,
        viewer: Option<Viewer<G>>,
        output: Output,
    ) -> Result<()> {
        match self {
            Self::View(view) => view.run(library, viewer, output),
            Self::Save(save) => save.run(library, output),
            Self::Verify { file, to } => with_replay(&file, library, |replay, assets| {
                verify::<G>(replay, assets, to.map(FrameNumber))?.print(replay, output)
            }),
            Self::Info { file } => {
                let print = || info::print(&Replay::open(&file)?, output);
                print().with_context(|| file.display().to_string())
            }
            Self::Seek { file, to } => with_replay(&file, library, |replay, assets| {
                run::print_seeks::<G>(replay, assets, &to, output)
            }),
            Self::State { file, at } => with_replay(&file, library, |replay, assets| {
                state::print(seek::<G>(replay, assets, Some(FrameNumber(at)))?.simulation(), output)
            }),
            Self::Diff { file, at, to } => with_replay(&file, library, |replay, assets| {
                let frames = [at, to.unwrap_or(at.saturating_add(1))].map(FrameNumber);
                let [before, after] = frames.map(|it| seek::<G>(replay, assets, Some(it)));
                state::print_changes(before?.simulation(), after?.simulation(), output)
            }),
            Self::Play { file, speed, from } => with_replay(&file, library, |replay, assets| {
                let from = from.map_or(replay.header().first_frame(), FrameNumber);
                run::play(seek::<G>(replay, assets, Some(from))?, speed, output)
            }),
            Self::Dump { file, from, to } => {
                super::check_range(Some(from), to)?;
                let frames = FrameNumber(from)..FrameNumber(to.unwrap_or(u32::MAX));
                dump::print::<G>(&file, &frames, output).with_context(|| file.display().to_string())
            }
            Self::Fetch { relay, room, match_id, token, out } => {
                fetch::fetch(&relay, &room, match_id, token.as_deref(), (out, library), output)
            }
        }
    }
}

/// Opens a file, finds its assets, and puts its name before any error.
pub(super) fn with_replay<G: Game, T>(
    file: &Path,
    library: &AssetLibrary<G>,
    work: impl FnOnce(&Replay, &Arc<G::Assets>) -> Result<T>,
) -> Result<T> {
    let open = || {
        let replay = Replay::open(file)?;
        work(&replay, &library.for_replay(file, &replay)?)
    };
    open().with_context(|| file.display().to_string())
}

fn check_is_other_file(file: &Path, out: &Path) -> Result<()> {
    let is_same = out.canonicalize().ok() == file.canonicalize().ok();
    ensure!(!is_same, "--out is the match itself, which would be replaced");
    Ok(())
}

/// Whether a match is complete, in words.
fn ending(replay: &Replay) -> String {
    match (replay.end_reason(), replay.torn_bytes()) {
        (Some(reason), _) => format!("complete: {reason}"),
        (None, 0) => "incomplete: the file has no end record".into(),
        (None, torn) => format!("incomplete: the last {torn} bytes are not a whole record"),
    }
}
