//! The backend's commands, on their way into frames: one in each, in order.

use std::collections::VecDeque;

use framelock_protocol::frame::FrameWriter;

#[derive(Default)]
pub(super) struct SystemLane {
    waiting: VecDeque<Vec<u8>>,
    /// How many the frames hold.
    pub(super) landed: u32,
}

impl SystemLane {
    /// Commands that may wait. One more is refused.
    #[cfg(feature = "http")]
    const MAX_WAITING: usize = 64;

    /// One whose `number` has been taken before is a repeat, and changes nothing.
    #[cfg(feature = "http")]
    pub(super) fn take(
        &mut self,
        number: Option<u32>,
        payload: Vec<u8>,
    ) -> Result<(), &'static str> {
        let next = self.landed + self.waiting.len() as u32;
        match number.unwrap_or(next) {
            number if number < next => {}
            number if number > next => return Err("an earlier command is missing"),
            _ if self.waiting.len() == Self::MAX_WAITING => {
                return Err("too many commands are waiting");
            }
            _ => self.waiting.push_back(payload),
        }
        Ok(())
    }

    pub(super) fn write(&mut self, frame: &mut FrameWriter<'_>) {
        if let Some(payload) = self.waiting.pop_front() {
            frame.system(&payload);
            self.landed += 1;
        }
    }
}
