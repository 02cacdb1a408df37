//! `replay view`: a match as a web page.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use framelock::{FrameNumber, Game, Playback, ReplayError};
use framelock_viewer::Page;
use serde_json::json;

use crate::commands::assets::AssetLibrary;
use crate::output::Output;

/// [`Page::new`], which only a game that can be drawn has.
pub(crate) type Viewer<G> = fn(Playback<G>, FrameNumber) -> Result<Page, ReplayError>;

/// Make one self-contained web page that plays the match, and explains its shots, absences and states
#[derive(clap::Args)]
#[command(after_help = "Example:\n  framelock-sim replay view match.flk --out match.html")]
pub(in crate::commands) struct View {
    /// A .flk file
    file: PathBuf,
    /// Where to save the page
    #[arg(long, value_name = "PAGE.html")]
    out: PathBuf,
    /// Begin at frame N
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// Stop at frame N, if the match is longer
    #[arg(long, value_name = "N")]
    to: Option<u32>,
}

impl View {
    pub(super) fn run<G: Game>(
        self,
        library: &AssetLibrary<G>,
        viewer: Option<Viewer<G>>,
        output: Output,
    ) -> Result<()> {
        crate::commands::check_range(self.from, self.to)?;
        let viewer = viewer.context(
            "this game cannot be drawn: implement `framelock::draw::Draw`, and call \
             `framelock_sim::main_with_viewer`",
        )?;
        let to = self.to.unwrap_or(u32::MAX);
        let (from, page) = super::with_replay(&self.file, library, |replay, assets| {
            super::check_is_other_file(&self.file, &self.out)?;
            let from = self.from.map_or(replay.header().first_frame(), FrameNumber);
            ensure!(from.0 <= to, "--to {to} is before the first frame, {from}");
            Ok((from, viewer(super::seek::<G>(replay, assets, Some(from))?, FrameNumber(to))?))
        })?;
        super::save(&self.out, page.html.as_bytes())?;

        let Page { last_frame, frame_step, shot_step, state_step, .. } = page;
        let (file, size) = (self.out.display().to_string(), page.html.len());
        let json = json!({
            "file": file,
            "bytes": size,
            "from": from,
            "to": last_frame,
            "frame_step": frame_step,
            "shot_step": shot_step,
            "state_step": state_step,
        });
        let mut text = format!("saved {file}: {size} bytes, frames {from} to {last_frame}");
        let steps = [(frame_step, "frame"), (shot_step, "drawn shot"), (state_step, "state")];
        let thinned = steps.iter().filter(|(step, _)| *step > 1);
        let thinned = Vec::from_iter(thinned.map(|(step, what)| format!("one {what} in {step}")));
        if !thinned.is_empty() {
            text +=
                &format!("\nthinned to {}; --from and --to give a part whole", thinned.join(", "));
        }
        output.result(&json, text)?;
        page.fault.map_or(Ok(()), |fault| Err(anyhow!("the page stops early: {fault}")))
    }
}
