//! The snapshots that a room can hand out.

use std::collections::VecDeque;
use std::sync::Arc;

use framelock_protocol::log::{Position, Retraction};
use framelock_protocol::snapshot::{FIRST_KEYFRAME, Label, keyframe_interval};
use framelock_protocol::{FrameNumber, Header, TickRate, Time};

use super::journal::Journal;

#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) label: Label,
    pub(super) size: u32,
    pub(super) body: Body,
    /// A place in the log, at its frame or before.
    pub(super) position: Position,
}

#[derive(Clone)]
pub(super) enum Body {
    Memory(Arc<[u8]>),
    /// At this offset.
    Log(u64),
}

pub(super) struct Shelf {
    /// The state that a match with an origin begins with.
    pub(super) origin: Option<Snapshot>,
    /// Oldest first: the newest that the spectators may see, and all after it.
    keyframes: VecDeque<Snapshot>,
    /// One that is newer than those, and was not due as a keyframe.
    latest: Option<Snapshot>,
    /// The state from which the next keyframe may be.
    pub(super) keyframe_due: FrameNumber,
    rate: TickRate,
    delay: u32,
    origin_frame: Option<FrameNumber>,
}

impl Snapshot {
    pub(super) fn frames(&self) -> FrameNumber {
        self.label.state.frames
    }

    /// Up to `most` bytes from `from` on; `None` if the disk will not give them now.
    pub(super) fn read(
        &self,
        now: Time,
        journal: &mut Journal,
        from: u32,
        most: u32,
    ) -> Option<Vec<u8>> {
        let size = most.min(self.size - from) as usize;
        match &self.body {
            Body::Memory(bytes) => Some(bytes[from as usize..][..size].to_vec()),
            Body::Log(offset) => journal.bytes(now, offset + u64::from(from), size),
        }
    }
}

impl Shelf {
    pub(super) fn new(header: &Header) -> Self {
        let rate = header.settings.tick_rate;
        Self {
            origin: None,
            keyframes: VecDeque::new(),
            latest: None,
            keyframe_due: header.first_frame() + rate.frames_in(FIRST_KEYFRAME),
            rate,
            delay: rate.frames_in(header.settings.spectator_delay()),
            origin_frame: header.origin.map(|origin| origin.state.frames),
        }
    }

    /// Whether the match has an origin that has not been given yet.
    pub(super) fn lacks_origin(&self) -> bool {
        self.origin_frame.is_some() && self.origin.is_none()
    }

    /// Newest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Snapshot> {
        self.latest.iter().chain(self.keyframes.iter().rev()).chain(&self.origin)
    }

    /// Keeps a snapshot that has been checked, as a keyframe if one is due and it is no larger
    /// than `largest`.
    pub(super) fn put(
        &mut self,
        label: Label,
        position: Position,
        bytes: Vec<u8>,
        journal: &mut Journal,
        largest: usize,
    ) {
        let (frames, size) = (label.state.frames, bytes.len() as u32);
        let is_due = frames >= self.keyframe_due;
        if (Some(frames) == self.origin_frame || (is_due && bytes.len() <= largest))
            && let Some(offset) = journal.keyframe(label, &bytes)
        {
            return self.put_logged(Snapshot { label, size, body: Body::Log(offset), position });
        }
        if is_due {
            self.postpone(frames, size);
        }
        self.latest = Some(Snapshot { label, size, body: Body::Memory(bytes.into()), position });
    }

    pub(super) fn put_logged(&mut self, snapshot: Snapshot) {
        let frames = snapshot.frames();
        if Some(frames) == self.origin_frame {
            return self.origin = Some(snapshot);
        }
        self.postpone(frames, snapshot.size);
        self.keyframes.push_back(snapshot);
        while self.keyframes.get(1).is_some_and(|next| next.frames() + self.delay <= frames) {
            self.keyframes.pop_front();
        }
        self.latest = None;
    }

    pub(super) fn retract(&mut self, retraction: Retraction) {
        self.latest.take_if(|latest| retraction.voids(latest.label));
        let before = self.keyframes.len();
        self.keyframes.retain(|keyframe| !retraction.voids(keyframe.label));
        if self.keyframes.len() < before {
            self.keyframe_due = retraction.through;
        }
    }

    fn postpone(&mut self, frames: FrameNumber, size: u32) {
        self.keyframe_due = frames + self.rate.frames_in(keyframe_interval(size as usize));
    }
}
