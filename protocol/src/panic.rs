//! A panic in a game's `step`, as a client reports it and as the log keeps it.

use serde::{Deserialize, Serialize};

use crate::header::check_size;
use crate::limits::{MAX_PANIC_INPUTS, MAX_PANIC_MESSAGE};
use crate::{FrameNumber, InvalidValue, Seat};

/// A game's `step` panicked. Every machine that runs this frame will do the same, unless its state
/// differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("the game panicked in frame {frame}: {} (in that frame: {})", plain(.message), plain(.inputs))]
#[non_exhaustive]
pub struct StepPanic {
    /// The frame that was being run.
    pub frame: FrameNumber,
    /// The panic's message.
    pub message: String,
    /// The frame's commands, its changes of players, and each live seat's input, as `Debug` shows
    /// them.
    pub inputs: String,
}

impl StepPanic {
    /// The panic of `frame`.
    #[doc(hidden)]
    pub fn new(frame: FrameNumber, message: String, inputs: String) -> Self {
        Self { frame, message, inputs }
    }

    /// The same with its texts cut to what a relay takes.
    #[doc(hidden)]
    pub fn shortened(&self) -> Self {
        let cut = |text: &str, limit| text[..text.floor_char_boundary(limit)].to_owned();
        let message = cut(&self.message, MAX_PANIC_MESSAGE);
        Self { frame: self.frame, message, inputs: cut(&self.inputs, MAX_PANIC_INPUTS) }
    }

    /// Checks each text against its limit.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        check_size("a panic's message", self.message.len(), MAX_PANIC_MESSAGE)?;
        check_size("a panic's inputs", self.inputs.len(), MAX_PANIC_INPUTS)
    }
}

/// A panic, with the first client that reported it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PanicReport {
    /// The client's name.
    pub client: String,
    /// Its seat; `None` for the referee.
    pub seat: Option<Seat>,
    /// What it reported.
    pub panic: StepPanic,
}

impl PanicReport {
    /// The `Panic` of the HTTP API.
    pub fn to_json(&self) -> serde_json::Value {
        let Self { client, seat, panic: StepPanic { frame, message, inputs } } = self;
        serde_json::json!({
            "client": client,
            "seat": seat,
            "frame": frame,
            "message": message,
            "inputs": inputs,
        })
    }
}

/// The text may be another player's, and must not move a terminal's cursor.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}
