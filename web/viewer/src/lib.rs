//! Turns a recorded match into one web page that needs no other file, and no network.
//!
//! The match is run here, and the page gets its pictures and states. So it works for any game that
//! implements [`Draw`], and holds none of the game's code.

mod downsampled_list;
mod page_data;
mod pictures;
mod series;
mod shots;
mod states;
mod timeline;

use std::panic::{self, AssertUnwindSafe};

use framelock::draw::Draw;
use framelock::untyped::encoding_error;
use framelock::{FrameNumber, Playback, ReplayError};

use page_data::PageData;
use series::Parts;

/// Each after those that it imports. They become one script, so their top-level names must differ.
const MODULES: [&str; 12] = [
    include_str!("../page/canvas.js"),
    include_str!("../page/data.js"),
    include_str!("../page/address.js"),
    include_str!("../page/camera.js"),
    include_str!("../page/controls.js"),
    include_str!("../page/paged-list.js"),
    include_str!("../page/lanes.js"),
    include_str!("../page/scoreboard.js"),
    include_str!("../page/shots.js"),
    include_str!("../page/marks.js"),
    include_str!("../page/inspector.js"),
    include_str!("../page/viewer.js"),
];
const STYLES: [&str; 2] = [include_str!("../page/style.css"), include_str!("../page/viewer.css")];

/// A match as a page.
#[non_exhaustive]
pub struct Page {
    /// The whole page.
    pub html: String,
    /// The last frame that it shows.
    pub last_frame: FrameNumber,
    /// It shows one frame in this many, and besides those the frames of events and shots that it
    /// has room for. A long or crowded match has too many for them all.
    pub frame_step: u32,
    /// It draws one shot in this many. The others have only their verdicts.
    pub shot_step: u32,
    /// Its inspector has one state in this many.
    pub state_step: u32,
    /// Why it stops early, if running the match gave another state than its players had, or a
    /// panic.
    pub fault: Option<String>,
}

impl Page {
    /// Runs `playback` from where it is to frame `to`, or to the match's end if that is sooner.
    pub fn new<G: Draw>(playback: Playback<G>, to: FrameNumber) -> Result<Self, ReplayError> {
        let mut parts = Parts::default();
        // A file can hold a state that no match could reach, and that the game cannot draw.
        let collect = AssertUnwindSafe(|| PageData::collect(playback, to, &mut parts));
        let undrawable = |_| encoding_error("the game panicked while it drew a state".into());
        let data = panic::catch_unwind(collect).map_err(undrawable)??;
        let lines = MODULES.into_iter().flat_map(|module| module.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        let html = include_str!("../page/viewer.html")
            .replace("/* style */", &STYLES.concat())
            .replace("/* script */", &script)
            .replace("<!-- data -->", &parts.into_html(&data));
        Ok(Self {
            html,
            last_frame: data.last_frame,
            frame_step: data.pictures.step,
            shot_step: data.shot_drawings.step,
            state_step: data.states.step,
            fault: data.fault,
        })
    }
}
