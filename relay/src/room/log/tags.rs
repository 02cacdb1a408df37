//! The tags of the newest frames, with which players can prove them to a relay that adopts the
//! match.

use std::collections::VecDeque;

use framelock_protocol::fleet::{Tag, TagKey};
use framelock_protocol::join::Epoch;
use framelock_protocol::{FrameNumber, MatchId};

/// One more than the frames that a datagram can be filled from. The oldest is dropped.
const MAX_TAGS: usize = 129;

pub(in crate::room) struct Tags {
    secret: [u8; 32],
    match_id: MatchId,
    key: TagKey,
    /// The number of the next frame.
    end: FrameNumber,
    /// The last is for the frames before `end`.
    tags: VecDeque<Tag>,
}

impl Tags {
    /// For an epoch whose first frame is `first`.
    pub(super) fn new(
        secret: [u8; 32],
        match_id: MatchId,
        epoch: Epoch,
        first: FrameNumber,
    ) -> Self {
        let key = TagKey::new(&secret, match_id, epoch);
        Self { secret, match_id, key, end: first, tags: [Tag::default()].into() }
    }

    pub(super) fn begin_epoch(&mut self, epoch: Epoch, first: FrameNumber) {
        *self = Self::new(self.secret, self.match_id, epoch, first);
    }

    pub(super) fn push(&mut self, frame: &[u8]) {
        let tag = self.key.next(self.tags.back().copied().unwrap_or_default(), self.end, frame);
        if self.tags.len() == MAX_TAGS {
            self.tags.pop_front();
        }
        self.tags.push_back(tag);
        self.end = self.end + 1;
    }

    /// The tag of the frames before `frames`, if that is recent.
    pub(in crate::room) fn before(&self, frames: FrameNumber) -> Option<Tag> {
        self.tags.iter().nth_back(self.end.0.checked_sub(frames.0)? as usize).copied()
    }
}
