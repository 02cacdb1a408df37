//! `replay verify`, `replay seek` and `replay play`: running a match again.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail};
use framelock::{FrameNumber, Game, Hash, Playback, Replay, Seat};
use framelock_protocol::log::{LogReader, Record};
use serde_json::json;

use crate::output::{Output, progress};

/// Frames between two updates of the progress bar.
const STRIDE: u32 = 10_000;

pub(crate) struct Verified {
    pub(crate) frames: FrameNumber,
    pub(crate) hash: Hash,
    /// For each seat.
    pub(crate) commands: Vec<u32>,
    hashes_checked: usize,
}

/// Runs a match from its first frame to frame `to`, or to its end.
pub(crate) fn verify<G: Game>(
    replay: &Replay,
    assets: &Arc<G::Assets>,
    to: Option<FrameNumber>,
) -> Result<Verified> {
    let mut playback = replay.play::<G>(Arc::clone(assets))?;
    let last = to.unwrap_or(FrameNumber(u32::MAX));
    let bar = progress("frames", last.min(replay.frames()).0);
    while playback.simulation().frames() < last && playback.step()? {
        let frames = playback.simulation().frames().0;
        if frames.is_multiple_of(STRIDE) {
            bar.set_position(frames.into());
        }
    }
    ensure_at(&playback, to)?;
    Verified::of(&playback)
}

/// The bytes of each frame.
pub(crate) fn frames_of(replay: &Replay) -> Result<Vec<&[u8]>> {
    let records = LogReader::open(replay.bytes())?.1.flatten();
    Ok(records
        .filter_map(|it| if let Record::Frame(frame) = it { Some(frame) } else { None })
        .collect())
}

/// Goes through the keyframes to frame `to`, or to the end.
pub(crate) fn seek<G: Game>(
    replay: &Replay,
    assets: &Arc<G::Assets>,
    to: Option<FrameNumber>,
) -> Result<Playback<G>> {
    let mut playback = replay.play::<G>(Arc::clone(assets))?;
    playback.seek(to.unwrap_or(replay.frames()))?;
    ensure_at(&playback, to).map(|()| playback)
}

fn ensure_at<G: Game>(playback: &Playback<G>, to: Option<FrameNumber>) -> Result<()> {
    let frames = playback.simulation().frames();
    match to {
        Some(to) if frames < to => bail!("cannot go to frame {to}: the match has {frames} frames"),
        Some(to) if frames > to => bail!("cannot go to frame {to}: the match begins at {frames}"),
        _ => Ok(()),
    }
}

pub(super) fn print_seeks<G: Game>(
    replay: &Replay,
    assets: &Arc<G::Assets>,
    targets: &[u32],
    output: Output,
) -> Result<()> {
    let mut playback = replay.play::<G>(Arc::clone(assets))?;
    for frames in targets.iter().copied().map(FrameNumber) {
        playback.seek(frames)?;
        ensure_at(&playback, Some(frames))?;
        let (hash, from) = (playback.simulation().hash()?, playback.simulated_from());
        let json = json!({ "frames": frames, "hash": hash.to_string(), "simulated_from": from });
        output
            .result(&json, format!("frame {frames}: hash {hash}, simulated from frame {from}"))?;
    }
    Ok(())
}

pub(super) fn play<G: Game>(mut playback: Playback<G>, speed: f64, output: Output) -> Result<()> {
    let (rate, began) = (playback.simulation().tick_rate(), Instant::now());
    let start = rate.duration_of(playback.simulation().frames().0);
    while playback.step()? {
        let time = rate.duration_of(playback.simulation().frames().0);
        thread::sleep((time - start).div_f64(speed).saturating_sub(began.elapsed()));
        for event in playback.events() {
            let (frame, what) = (event.frame, format!("{:?}", event.what));
            let text = format!("{:8.2} s  frame {frame}: {what}", time.as_secs_f64());
            output.result(&json!({ "frame": frame, "event": what }), text)?;
        }
    }
    Verified::of(&playback)?.print(playback.replay(), output)
}

impl Verified {
    fn of<G: Game>(playback: &Playback<G>) -> Result<Self> {
        let simulation = playback.simulation();
        let seats = (0..).map(Seat).take(simulation.players().len());
        Ok(Self {
            frames: simulation.frames(),
            hash: simulation.hash()?,
            commands: seats.map(|seat| simulation.commands(seat)).collect(),
            hashes_checked: playback.hashes_checked(),
        })
    }

    pub(super) fn print(&self, replay: &Replay, output: Output) -> Result<()> {
        let Self { frames, hash, commands, hashes_checked } = self;
        let json = json!({
            "frames": frames,
            "hash": hash.to_string(),
            "commands": commands,
            "complete": replay.end_reason().is_some(),
            "hashes_checked": hashes_checked,
            "torn_bytes": replay.torn_bytes(),
        });
        let text = format!(
            "frames    {frames}\nhash      {hash}\ncommands  {commands:?}\n\
             checked   {hashes_checked} recorded hashes\nmatch     {}",
            super::ending(replay)
        );
        output.result(&json, text)
    }
}
