//! What the C library and the WebAssembly module share: the parts of the engine whose Rust form
//! needs a type or a constant that another language cannot give at compile time.

mod history;
mod join;
mod self_test;

use framelock::untyped::{ReplayRunner, Rules};
use framelock::{Replay, ReplayError};

pub use history::{History, MAX_BOXES, rotation_from_bits, rotation_to_bits};
pub use join::{JoinOptions, PlayerOptions, Role};
pub use self_test::{Action, SelfTest};

/// Starts running the bytes of a `.flk` file.
pub fn play<R: Rules>(bytes: &[u8], rules: &R) -> Result<ReplayRunner<R>, String> {
    let text = |error: ReplayError| error.to_string();
    let replay = Replay::from_bytes(bytes.to_vec()).map_err(text)?;
    match (&replay.header().game, rules.id()) {
        (recorded, ours) if recorded == ours => ReplayRunner::new(replay, rules).map_err(text),
        (recorded, ours) => {
            Err(format!("the match was played with {recorded:?}, and this build plays {ours:?}"))
        }
    }
}

/// Runs a `.flk` file to its end, and checks each of its hashes on the way.
pub fn verify<R: Rules>(bytes: &[u8], rules: &R) -> Result<ReplayRunner<R>, String> {
    let mut runner = play(bytes, rules)?;
    while runner.step().map_err(|error| error.to_string())? {}
    Ok(runner)
}
