//! A snapshot that a room can send: in memory, or as a keyframe in the log.

use std::sync::Arc;

use framelock_protocol::FrameNumber;
use framelock_protocol::log::{LONG_TAIL, Position};
use framelock_protocol::snapshot::Label;

#[derive(Clone)]
pub(in crate::room) struct Snapshot {
    label: Label,
    size: u32,
    body: Body,
    position: Position,
}

#[derive(Clone)]
pub(super) enum Body {
    Memory(Arc<[u8]>),
    /// At this offset.
    Log(u64),
}

impl Snapshot {
    pub(in crate::room) fn in_memory(label: Label, bytes: Vec<u8>, position: Position) -> Self {
        Self { label, size: bytes.len() as u32, body: Body::Memory(bytes.into()), position }
    }

    /// That of the keyframe record which ends at `after`.
    pub(in crate::room) fn in_log(
        label: Label,
        bytes: &[u8],
        after: Position,
        position: Position,
    ) -> Self {
        let body = Body::Log(after.offset - (bytes.len() + LONG_TAIL) as u64);
        Self { label, size: bytes.len() as u32, body, position }
    }

    pub(in crate::room) fn label(&self) -> Label {
        self.label
    }

    pub(in crate::room) fn frames(&self) -> FrameNumber {
        self.label.state.frames
    }

    pub(in crate::room) fn size(&self) -> u32 {
        self.size
    }

    /// A position in the log at its frame or before, from which to look for the next frames.
    pub(in crate::room) fn position(&self) -> Position {
        self.position
    }

    pub(super) fn body(&self) -> &Body {
        &self.body
    }
}
