//! `replay save`: one frame's state, for a new match to go on from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use framelock::{AssetStore, FrameNumber, Game};
use serde_json::json;

use crate::commands::assets::{AssetLibrary, keep};
use crate::output::Output;

/// Make a saved game: a small file with the state at one frame, to book a room with or to --resume
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim replay save match.flk --at 600 --out save.flk")]
pub(in crate::commands) struct Save {
    /// A .flk file
    file: PathBuf,
    /// The frame [default: the match's last]
    #[arg(long, value_name = "N")]
    at: Option<u32>,
    /// Where to save it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Save {
    pub(super) fn run<G: Game>(self, library: &AssetLibrary<G>, output: Output) -> Result<()> {
        let (saved, assets) = super::with_replay(&self.file, library, |replay, assets| {
            let playback = super::seek::<G>(replay, assets, self.at.map(FrameNumber))?;
            let (frames, outcome) =
                (playback.simulation().frames(), playback.simulation().game().outcome());
            ensure!(outcome.is_none(), "the game is over at frame {frames}; give an earlier --at");
            Ok((playback.saved_game()?, assets.clone()))
        })?;
        super::check_is_other_file(&self.file, &self.out)?;
        super::save(&self.out, saved.bytes())?;
        if library.loader.is_some() && self.out.is_file() {
            keep::<G>(&AssetStore::beside(&self.out), &assets);
        }
        let (file, size, frames) =
            (self.out.display().to_string(), saved.bytes().len(), saved.frames());
        let json = json!({ "file": file, "bytes": size, "frames": frames });
        output.result(&json, format!("saved {file}: {size} bytes, the state at frame {frames}"))
    }
}
