//! The snapshots that a room can hand out.

use std::collections::VecDeque;

use framelock_protocol::log::{Position, Retraction};
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{FIRST_KEYFRAME, Label, keyframe_interval};
use framelock_protocol::{FrameNumber, Header, TickRate};

use crate::room::action::Action;
use crate::room::log::Snapshot;

pub(super) struct SnapshotCache {
    /// The state that a match with an origin begins with, and its snapshot once that has come.
    origin_state: Option<StateHash>,
    origin: Option<Snapshot>,
    /// Oldest first: the newest that the spectators may see, and all after it.
    keyframes: VecDeque<Snapshot>,
    /// One that is newer than those, and was not due as a keyframe.
    latest: Option<Snapshot>,
    /// The state from which the next keyframe may be.
    keyframe_due: FrameNumber,
    /// For the keyframe that is about to be applied: where its frame is in the log. It only
    /// saves a search, so a restart does without.
    keyframe_position: Position,
    rate: TickRate,
    delay: u32,
}

impl SnapshotCache {
    pub(super) fn new(header: &Header) -> Self {
        let rate = header.settings.tick_rate;
        Self {
            origin_state: header.origin.map(|origin| origin.state),
            origin: None,
            keyframes: VecDeque::new(),
            latest: None,
            keyframe_due: header.first_frame() + rate.frames_in(FIRST_KEYFRAME),
            keyframe_position: Position::default(),
            rate,
            delay: rate.frames_in(header.settings.spectator_delay()),
        }
    }

    /// The state that the match begins with, if it has an origin that has not been given yet.
    pub(super) fn missing_origin(&self) -> Option<StateHash> {
        self.origin_state.filter(|_| self.origin.is_none())
    }

    pub(super) fn is_keyframe_due(&self, frames: FrameNumber) -> bool {
        frames >= self.keyframe_due
    }

    /// Newest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Snapshot> {
        self.latest.iter().chain(self.keyframes.iter().rev()).chain(&self.origin)
    }

    /// Keeps a snapshot that has been checked. It becomes a keyframe if one is due and it is no
    /// larger than `largest`, which is `None` for a log that takes no more records.
    pub(super) fn put(
        &mut self,
        (label, position): (Label, Position),
        bytes: Vec<u8>,
        largest: Option<usize>,
    ) -> Option<Action> {
        let frames = label.state.frames;
        let is_due = self.is_keyframe_due(frames);
        if largest.is_some_and(|it| self.is_origin(frames) || (is_due && bytes.len() <= it)) {
            self.keyframe_position = position;
            return Some(Action::CommitKeyframe(label, bytes));
        }
        if is_due {
            self.postpone(frames, bytes.len());
        }
        self.latest = Some(Snapshot::in_memory(label, bytes, position));
        None
    }

    /// For the keyframe record that ends at `after`.
    pub(super) fn apply_keyframe(&mut self, label: Label, bytes: &[u8], after: Position) {
        let (frames, position) = (label.state.frames, std::mem::take(&mut self.keyframe_position));
        let snapshot = Snapshot::in_log(label, bytes, after, position);
        if self.is_origin(frames) {
            return self.origin = Some(snapshot);
        }
        self.postpone(frames, bytes.len());
        self.keyframes.push_back(snapshot);
        while self.keyframes.get(1).is_some_and(|next| next.frames() + self.delay <= frames) {
            self.keyframes.pop_front();
        }
        self.latest = None;
    }

    pub(super) fn apply_retraction(&mut self, retraction: Retraction) {
        self.latest.take_if(|latest| retraction.voids(latest.label()));
        let before = self.keyframes.len();
        self.keyframes.retain(|keyframe| !retraction.voids(keyframe.label()));
        if self.keyframes.len() < before {
            self.keyframe_due = retraction.through;
        }
    }

    fn is_origin(&self, frames: FrameNumber) -> bool {
        self.origin_state.is_some_and(|origin| origin.frames == frames)
    }

    fn postpone(&mut self, frames: FrameNumber, size: usize) {
        self.keyframe_due = frames + self.rate.frames_in(keyframe_interval(size));
    }
}
