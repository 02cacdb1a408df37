//! What a session passes up, because only the layer that knows the game can act on it.

use framelock_protocol::desync::Dissent;
use framelock_protocol::snapshot::{Label, Purpose, Wanted};

use crate::FrameNumber;

pub(crate) enum SessionEvent {
    /// There is a new link, and the relay has forgotten what was said on the last.
    Welcomed,
    /// The frames so far may not be the match's. They come again from the first.
    StartOver,
    /// A whole snapshot; `None` if the bytes are not the state that the label names.
    Snapshot(Label, Purpose, Option<Vec<u8>>),
    /// The relay asks for one of our states. The answer must carry this number.
    StateWanted(u32, Wanted),
    /// One of our hashes differs from the other players'.
    Desync(Dissent),
    /// No other player has a state to compare ours with.
    NoEvidence,
    /// The relay has no objection to our states up to this one.
    Cleared(FrameNumber),
}
