//! The math, the toolkit and the golden matches. Every platform and build must give these results.
//!
//! The exit code is the number of the first check that fails, since bare WebAssembly cannot print.

mod checksum;
mod math;
#[cfg(feature = "physics")]
mod physics;
mod toolkit;

use std::error::Error;
use std::process::ExitCode;

use framelock::{Game, Replay};
use framelock_arena::{Arena, Map};
use moba::{Content, Moba};
use skirmish::{Skirmish, Terrain};

const INDEX: &str = include_str!("../../../replays/README.md");

macro_rules! golden {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../../replays/", $name)).as_slice())),*] };
}

const MATCHES: [(&str, &[u8]); 6] = golden!(
    "ten-players.flk",
    "comings-and-goings.flk",
    "cut-short.flk",
    "troubled.flk",
    "skirmish.flk",
    "moba.flk"
);

type Checked = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let sums = [math::check()].into_iter().chain(toolkit::checks());
    #[cfg(feature = "physics")]
    let sums = sums.chain([physics::physics2d::check(), physics::physics3d::check()]);
    let rows = INDEX.lines().filter(|line| line.contains(".flk` |"));
    let mut first_failure = None;
    for (number, checked) in (1..).zip(sums.map(|sum| Ok(sum?)).chain(rows.map(check_match))) {
        if let Err(error) = checked {
            eprintln!("check {number} failed: {error}");
            first_failure.get_or_insert(number);
        }
    }
    first_failure.map_or(ExitCode::SUCCESS, ExitCode::from)
}

fn check_match(row: &str) -> Checked {
    let file = MATCHES.iter().find(|(name, _)| row.starts_with(&format!("| `{name}`")));
    let (name, bytes) = file.ok_or("the index has a match that this program lacks")?;
    let replay = Replay::from_bytes(bytes.to_vec())?;
    let hashes = match replay.header().game.as_str() {
        Arena::ID => last_hashes::<Arena>(&replay, Map::standard())?,
        Moba::ID => last_hashes::<Moba>(&replay, Content::standard())?,
        _ => last_hashes::<Skirmish>(&replay, Terrain::standard())?,
    };
    match hashes.iter().all(|hash| row.contains(hash)) {
        true => Ok(()),
        false => Err(format!("{name} ends on {hashes:?}").into()),
    }
}

/// By running every frame, and by loading the last keyframe, which another platform saved.
fn last_hashes<G: Game>(replay: &Replay, assets: G::Assets) -> Result<[String; 2], Box<dyn Error>> {
    let mut run = replay.play::<G>(assets)?;
    let mut sought = run.clone();
    while run.step()? {}
    sought.seek(replay.frames())?;
    Ok([run.simulation().hash()?.to_string(), sought.simulation().hash()?.to_string()])
}

#[test]
fn this_platform_gives_the_pinned_results() {
    assert_eq!(INDEX.matches(".flk` |").count(), MATCHES.len());
    assert_eq!(main(), ExitCode::SUCCESS);
}
