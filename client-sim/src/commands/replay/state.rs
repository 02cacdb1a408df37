//! `replay state` and `replay diff`: a match's states, by the names of their fields.

use anyhow::{Context, Result};
use framelock::untyped::Node;
use framelock::{FrameNumber, Game, Simulation};
use serde::Serialize;
use serde_json::json;

use crate::output::{self, Output};

/// Not a `Value`, which would sort the game's fields.
#[derive(Serialize)]
struct State {
    frames: FrameNumber,
    hash: String,
    state: Node,
    engine: Node,
}

pub(super) fn print<G: Game>(simulation: &Simulation<G>, output: Output) -> Result<()> {
    let [state, engine] = simulation.trees(usize::MAX).context("the state is too large")?;
    let (frames, hash) = (simulation.frames(), simulation.hash()?.to_string());
    let encode = if output.json { serde_json::to_string } else { serde_json::to_string_pretty };
    output::print(encode(&State { frames, hash, state, engine })?)
}

pub(super) fn print_changes<G: Game>(
    before: &Simulation<G>,
    after: &Simulation<G>,
    output: Output,
) -> Result<()> {
    let (at, to, fields) = (before.frames(), after.frames(), before.changes_to(after));
    let changes =
        fields.iter().map(|it| json!({ "path": it.path, "from": it.value, "to": it.expected }));
    let lines = fields.iter().map(|it| format!("\n{}: {} -> {}", it.path, it.value, it.expected));
    let count = match fields.len() {
        1 => "1 field differs".to_owned(),
        count => format!("{count} fields differ"),
    };
    output.result(
        &json!({ "at": at, "to": to, "changes": Vec::from_iter(changes) }),
        format!("{count} between frames {at} and {to}{}", String::from_iter(lines)),
    )
}
