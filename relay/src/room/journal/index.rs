//! Where in a log to start looking for a frame.

use framelock_protocol::FrameNumber;
use framelock_protocol::log::Position;

/// Places that are kept. At the limit every other one goes, so the index never grows.
const MAX_PLACES: usize = 64;
const FIRST_STRIDE: u32 = 256;

pub(in crate::room) struct Index {
    /// The place of the first frame, and of every `stride`th after it.
    places: Vec<Position>,
    stride: u32,
    frame_bytes: u64,
}

impl Index {
    pub(in crate::room) fn new(start: Position) -> Self {
        Self { places: vec![start], stride: FIRST_STRIDE, frame_bytes: 0 }
    }

    pub(super) fn first_frame(&self) -> FrameNumber {
        self.places[0].frames
    }

    /// The bytes of all frames so far, as they travel.
    pub(super) fn frame_bytes(&self) -> u64 {
        self.frame_bytes
    }

    /// Takes note of a frame, and of the place after it.
    pub(in crate::room) fn add(&mut self, frame: &[u8], after: Position) {
        self.frame_bytes += frame.len() as u64 + 1;
        let first = self.first_frame();
        if after.frames.since(first).is_multiple_of(self.stride) {
            self.places.push(after);
            if self.places.len() > MAX_PLACES {
                self.stride *= 2;
                self.places.retain(|place| place.frames.since(first).is_multiple_of(self.stride));
            }
        }
    }

    /// A place at `frame` or before it.
    pub(super) fn before(&self, frame: FrameNumber) -> Position {
        self.places[(frame.since(self.first_frame()) / self.stride) as usize]
    }
}
