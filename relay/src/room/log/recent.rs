//! The last frames of a match, kept as they travel, so that a datagram's body is one slice.

use framelock_protocol::FrameNumber;
use framelock_protocol::frame::FrameRun;

/// When either limit is reached, the older half goes. The log still has it.
const MAX_FRAMES: usize = 128;
const MAX_BYTES: usize = 32 * 1024;

pub(in crate::room) struct RecentFrames {
    first: FrameNumber,
    bytes: Vec<u8>,
    /// Where each frame starts in `bytes`, and then where the last one ends.
    bounds: Vec<u32>,
}

impl RecentFrames {
    /// The first frame pushed is frame `first`.
    pub(in crate::room) fn new(first: FrameNumber) -> Self {
        Self { first, bytes: Vec::new(), bounds: vec![0] }
    }

    /// Forgets every frame. The next one pushed is frame `first`.
    pub(in crate::room) fn restart(&mut self, first: FrameNumber) {
        self.first = first;
        self.bytes.clear();
        self.bounds.truncate(1);
    }

    /// The number of the next frame to be pushed.
    pub(in crate::room) fn end(&self) -> FrameNumber {
        self.first + (self.bounds.len() - 1) as u32
    }

    pub(in crate::room) fn push(&mut self, frame: &[u8]) {
        if self.bounds.len() > MAX_FRAMES || self.bytes.len() >= MAX_BYTES {
            let dropped = self.bounds.len() / 2;
            let cut = self.bounds[dropped];
            self.bytes.drain(..cut as usize);
            self.bounds.drain(..dropped);
            self.bounds.iter_mut().for_each(|bound| *bound -= cut);
            self.first = self.first + dropped as u32;
        }
        FrameRun::push(&mut self.bytes, frame);
        self.bounds.push(self.bytes.len() as u32);
    }

    /// The frames from `first` up to `end`, if they are all here and fit in `capacity` bytes.
    pub(in crate::room) fn run(
        &self,
        first: FrameNumber,
        end: FrameNumber,
        capacity: usize,
    ) -> Option<FrameRun<'_>> {
        let bound =
            |frame: FrameNumber| self.bounds.get(frame.0.checked_sub(self.first.0)? as usize);
        let bytes = self.bytes.get(*bound(first)? as usize..*bound(end)? as usize)?;
        (bytes.len() <= capacity).then_some(FrameRun { first, bytes })
    }
}
