//! Telling whether a client's frames are the log's, after a restart that may have lost some.

use std::collections::VecDeque;

use framelock_protocol::FrameNumber;
use framelock_protocol::join::Epoch;

/// Epochs that are remembered. A client that last heard of an older one starts afresh.
const MAX_EPOCHS: usize = 64;

pub(super) struct Epochs {
    current: Epoch,
    /// Each with the frames that the log had when the next began.
    past: VecDeque<(Epoch, FrameNumber)>,
}

impl Epochs {
    pub(super) fn new() -> Self {
        Self { current: Epoch::default(), past: VecDeque::new() }
    }

    pub(super) fn current(&self) -> Epoch {
        self.current
    }

    pub(super) fn begin(&mut self, epoch: Epoch, frames: FrameNumber) {
        if self.past.len() == MAX_EPOCHS {
            self.past.pop_front();
        }
        self.past.push_back((std::mem::replace(&mut self.current, epoch), frames));
    }

    /// Whether the log, which has `closed` frames, has the first `frames` of `epoch`.
    pub(super) fn has(&self, epoch: Epoch, frames: FrameNumber, closed: FrameNumber) -> bool {
        let mut known = self.past.iter().copied().chain([(self.current, closed)]);
        known.any(|(known, length)| known == epoch && frames <= length)
    }
}
