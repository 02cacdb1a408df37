//! Today's crates against each release's packets, values and source.
//!
//! `tests/system/releases.rs` has the checks that need the commands.

use std::fs;
use std::path::PathBuf;

use framelock::{Game, Replay};
use framelock_compatibility::{Recording, Story, assert_same, values};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const RELEASES: [&str; 1] = ["4a06bb4"];

/// The released programs. Nothing calls them: the check is that they compile.
#[allow(warnings, clippy::duplicate_mod, reason = "released source is never edited")]
#[path = "../4a06bb4"]
mod programs {
    #[path = "arena/examples/host.rs"]
    mod host;
    #[path = "arena/examples/local.rs"]
    mod local;
    #[path = "arena/examples/online.rs"]
    mod online;
    #[path = "arena/examples/replay.rs"]
    mod replay;
    #[path = "skirmish/src/main.rs"]
    mod skirmish;
}

fn in_each_release(name: &str) -> [PathBuf; RELEASES.len()] {
    RELEASES.map(|release| [ROOT, release, name].iter().collect())
}

fn recordings() -> impl Iterator<Item = Recording> {
    let paths = [Story::Open, Story::Keyed].map(|story| in_each_release(&story.file_name()));
    paths.into_iter().flatten().map(|path| Recording::from_bytes(&fs::read(path).unwrap()))
}

#[test]
fn released_clients_play_on_todays_relay() {
    for recording in recordings() {
        println!("{:?}", recording.story());
        assert_same(&recording.released_relay(), &recording.todays_relay());
    }
}

#[test]
fn todays_clients_play_on_a_released_relay() {
    for recording in recordings() {
        println!("{:?}", recording.story());
        assert_same(&recording.released_clients(), &recording.todays_clients());
    }
}

#[test]
fn state_types_keep_their_released_bytes_and_text() {
    let lines = |text: String| text.lines().map(str::to_owned).collect();
    for path in in_each_release("values.txt") {
        assert_same(&lines(fs::read_to_string(path).unwrap()), &lines(values()));
    }
}

/// Playback compares its state with each hash that the players reported.
fn assert_plays<G: Game>(name: &str, assets: G::Assets) {
    let replay = Replay::open(format!("{ROOT}/../../replays/{name}")).unwrap();
    let mut playback = replay.play::<G>(assets).unwrap();
    while playback.step().unwrap() {}
    assert!(playback.simulation().frames() == replay.frames() && playback.hashes_checked() > 0);
}

#[test]
fn released_games_play_their_replays_on_todays_engine() {
    assert_plays::<framelock_arena::Arena>("ten-players.flk", framelock_arena::Map::standard());
    assert_plays::<skirmish::Skirmish>("skirmish.flk", skirmish::Terrain::standard());
}
