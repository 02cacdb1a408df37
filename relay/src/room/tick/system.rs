//! The backend's commands, on their way into frames: one in each, in order.

use std::collections::VecDeque;

use framelock_protocol::limits::MAX_COMMAND;

/// Commands that may wait. One more is refused.
const MAX_WAITING: usize = 64;

#[derive(Default)]
pub(super) struct SystemCommands {
    waiting: VecDeque<Vec<u8>>,
    landed: u32,
}

impl SystemCommands {
    /// How many the frames hold.
    pub(super) fn landed(&self) -> u32 {
        self.landed
    }

    /// The one for the next frame.
    pub(super) fn next(&self) -> Option<&[u8]> {
        self.waiting.front().map(Vec::as_slice)
    }

    /// False if its `number` has been taken before: it is a repeat, and changes nothing.
    pub(super) fn check(&self, number: Option<u32>, payload: &[u8]) -> Result<bool, &'static str> {
        let next = self.landed.saturating_add(self.waiting.len() as u32);
        match number.unwrap_or(next) {
            number if number < next => Ok(false),
            number if number > next => Err("an earlier command is missing"),
            _ if self.waiting.len() == MAX_WAITING => Err("too many commands are waiting"),
            _ if payload.len() > MAX_COMMAND => Err("a command is over the size limit"),
            _ => Ok(true),
        }
    }

    pub(super) fn apply_ordered(&mut self, payload: &[u8]) -> Result<(), &'static str> {
        self.check(None, payload).map(|_| self.waiting.push_back(payload.to_vec()))
    }

    pub(super) fn apply_landed(&mut self) {
        self.landed = self.landed.saturating_add(1);
        self.waiting.pop_front();
    }
}
