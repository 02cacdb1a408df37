//! Our held input, frame by frame, until the relay has closed those frames.

use std::collections::VecDeque;

use framelock_protocol::InputBytes;
use framelock_protocol::live::{Inputs, MAX_CHANGES};

use crate::FrameNumber;

/// Bytes of changes in a datagram. With more, the oldest are left out: they are late by now.
pub(super) const DATAGRAM_BUDGET: usize = 256;
/// The most that a change takes in a datagram beside its bytes.
const OVERHEAD: usize = 6;
/// Changes that are kept. At the limit the oldest is dropped.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct InputLog {
    /// Each input with the first frame that it is for.
    changes: VecDeque<(FrameNumber, InputBytes)>,
    /// The first frame that has no input yet. Those before it never change.
    next: FrameNumber,
}

impl InputLog {
    pub(super) fn next(&self) -> FrameNumber {
        self.next
    }

    /// Gives `input` to each frame before `end` that has none. True if it is a change.
    pub(super) fn hold(&mut self, input: &InputBytes, end: FrameNumber) -> bool {
        if end <= self.next {
            return false;
        }
        let from = std::mem::replace(&mut self.next, end);
        if self.changes.back().is_some_and(|(_, held)| held == input) {
            return false;
        }
        if self.changes.len() == MAX_KEPT {
            self.changes.pop_front();
        }
        self.changes.push_back((from, input.clone()));
        true
    }

    /// The input that `frame`, which is still open, was given.
    pub(super) fn at(&self, frame: FrameNumber) -> Option<&InputBytes> {
        self.changes.iter().rev().find(|&&(from, _)| from <= frame).map(|(_, input)| input)
    }

    /// Forgets the inputs that were replaced by frame `open`, the first that may be open.
    pub(super) fn forget_before(&mut self, open: FrameNumber) {
        while self.changes.get(1).is_some_and(|&(from, _)| from <= open) {
            self.changes.pop_front();
        }
    }

    /// Leaves out the changes that are replaced by frame `open`, when the datagram arrives.
    pub(super) fn to_send(&self, open: FrameNumber, lead_ms: u16) -> Inputs {
        let first = self.changes.iter().rposition(|&(from, _)| from <= open).unwrap_or(0);
        let mut size = 0;
        let newest =
            self.changes.range(first..).rev().take(MAX_CHANGES).take_while(|(_, input)| {
                size += input.len() + OVERHEAD;
                size <= DATAGRAM_BUDGET
            });
        let changes = self.changes.range(self.changes.len() - newest.count()..).cloned().collect();
        Inputs { through: self.next.back(1), lead_ms, changes }
    }
}
