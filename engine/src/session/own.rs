//! What the player gives to the frames: inputs and commands.

use framelock_protocol::InputBytes;
use framelock_protocol::frame::Command;

use super::Session;
use crate::{CommandError, FrameNumber, Sight};

impl Session {
    /// What we gave to a frame that has not arrived: its input, and the commands from number
    /// `next_command` on that should have landed by then.
    pub(crate) fn given(
        &self,
        frame: FrameNumber,
        next_command: u32,
    ) -> (Option<&InputBytes>, impl Iterator<Item = Command<'_>>) {
        (self.inputs.at(frame), self.commands.due(next_command, frame))
    }

    /// The frame that the oldest command which has not come back was meant for.
    pub(crate) fn oldest_command(&self) -> Option<FrameNumber> {
        self.commands.oldest()
    }

    /// The first frame in which a command given now could land. After a freeze, only the clock
    /// knows how far the match has gone.
    pub(crate) fn earliest_landing(&self) -> FrameNumber {
        let due = self.targets(self.now()).map_or(0, |targets| targets.input as u32);
        self.inputs.next().max(self.closed).max(FrameNumber(due))
    }

    /// Gives `input` to each frame before `end` that has none yet.
    pub(crate) fn hold(&mut self, input: &InputBytes, end: FrameNumber) {
        if self.inputs.hold(input, end) {
            self.cadence.repeat(self.timing.copies);
        }
    }

    /// Queues a command for the first frame that has no input yet.
    pub(crate) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        self.commands.push(self.inputs.next(), sight, payload)
    }
}
