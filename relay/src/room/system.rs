//! The backend's commands, on their way into frames: one in each, in order.

use std::collections::VecDeque;

use framelock_protocol::frame::FrameWriter;
use framelock_protocol::limits::MAX_COMMAND;

/// Commands that may wait. One more is refused.
const MAX_WAITING: usize = 64;

#[derive(Default)]
pub(super) struct SystemLane {
    waiting: VecDeque<Vec<u8>>,
    /// How many the frames hold.
    pub(super) landed: u32,
}

impl SystemLane {
    /// False if its `number` has been taken before: it is a repeat, and changes nothing.
    pub(super) fn take(
        &mut self,
        number: Option<u32>,
        payload: &[u8],
    ) -> Result<bool, &'static str> {
        let next = self.landed + self.waiting.len() as u32;
        match number.unwrap_or(next) {
            number if number < next => return Ok(false),
            number if number > next => return Err("an earlier command is missing"),
            _ if self.waiting.len() == MAX_WAITING => return Err("too many commands are waiting"),
            _ if payload.len() > MAX_COMMAND => return Err("a command is over the size limit"),
            _ => self.waiting.push_back(payload.to_vec()),
        }
        Ok(true)
    }

    /// Counts the oldest as landed, and returns it.
    pub(super) fn land(&mut self) -> Option<Vec<u8>> {
        self.landed += 1;
        self.waiting.pop_front()
    }

    pub(super) fn write(&mut self, frame: &mut FrameWriter<'_>) {
        if !self.waiting.is_empty() {
            self.land().iter().for_each(|payload| frame.system(payload));
        }
    }
}
