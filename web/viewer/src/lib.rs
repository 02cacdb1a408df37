//! Turns a recorded match into one web page that needs no other file, and no network.
//!
//! The match is run here, and the page gets its pictures. So it works for any game that
//! implements [`Draw`], and holds none of the game's code.

mod downsampled_list;
mod page_data;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use framelock::draw::Draw;
use framelock::{FrameNumber, Playback, ReplayError};

use page_data::PageData;

const COMPRESSION: u8 = 6;

/// A match as a page.
#[non_exhaustive]
pub struct Page {
    /// The whole page.
    pub html: String,
    /// The last frame that it shows.
    pub last_frame: FrameNumber,
    /// It shows one frame in this many. A long or crowded match has too many for them all.
    pub frame_step: u32,
    /// The same for shots.
    pub shot_step: u32,
    /// Why it stops early, if running the match gave another state than its players had.
    pub fault: Option<String>,
}

impl Page {
    /// Runs `playback` from where it is to frame `to`, or to the match's end if that is sooner.
    pub fn new<G: Draw>(playback: Playback<G>, to: FrameNumber) -> Result<Self, ReplayError> {
        let data = PageData::collect(playback, to)?;
        let json = serde_json::to_vec(&data).expect("it holds only numbers and text");
        // As base64, no name can end the element that holds it.
        let encoded =
            STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&json, COMPRESSION));
        let modules = [include_str!("../page/canvas.js"), include_str!("../page/viewer.js")];
        let lines = modules.into_iter().flat_map(|module| module.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        let html = include_str!("../page/viewer.html")
            .replace("/* style */", include_str!("../page/style.css"))
            .replace("/* script */", &script)
            .replace("/* data */", &encoded);
        let (frame_step, shot_step) = (data.pictures.step, data.shots.step);
        Ok(Self { html, last_frame: data.last_frame, frame_step, shot_step, fault: data.fault })
    }
}
