//! Where in a log to start looking for a frame.

use framelock_protocol::FrameNumber;
use framelock_protocol::log::Position;

/// Positions that are kept. At the limit every other one goes, so the index never grows.
const MAX_POSITIONS: usize = 64;
const FIRST_STRIDE: u32 = 256;

pub(super) struct Index {
    /// The position of the first frame, and of every `stride`th after it.
    positions: Vec<Position>,
    stride: u32,
    frame_bytes: u64,
}

impl Index {
    pub(super) fn new(start: Position) -> Self {
        Self { positions: vec![start], stride: FIRST_STRIDE, frame_bytes: 0 }
    }

    pub(super) fn first_frame(&self) -> FrameNumber {
        self.positions[0].frames
    }

    /// The bytes of all frames so far, as they travel.
    pub(super) fn frame_bytes(&self) -> u64 {
        self.frame_bytes
    }

    /// Takes note of a frame, and of the position after it.
    pub(super) fn add(&mut self, frame: &[u8], after: Position) {
        self.frame_bytes += frame.len() as u64 + 1;
        let first = self.first_frame();
        if after.frames.since(first).is_multiple_of(self.stride) {
            self.positions.push(after);
            if self.positions.len() > MAX_POSITIONS {
                self.stride *= 2;
                self.positions
                    .retain(|position| position.frames.since(first).is_multiple_of(self.stride));
            }
        }
    }

    /// A position at `frame` or before it.
    pub(super) fn before(&self, frame: FrameNumber) -> Position {
        self.positions[(frame.since(self.first_frame()) / self.stride) as usize]
    }
}
