//! A seat that this client plays: the inputs and commands that it gives to the frames.

use framelock_protocol::frame::Command;
use framelock_protocol::live::{Inputs, Uplink};
use framelock_protocol::{InputBytes, Time};

use super::commands::CommandQueue;
use super::inputs::{self, InputLog};
use super::timing::Timing;
use crate::{CommandError, FrameNumber, Sight};

/// The most that an uplink takes beside its input changes and commands.
const UPLINK_OVERHEAD: usize = 26;

pub(crate) struct LocalSeat {
    inputs: InputLog,
    commands: CommandQueue,
}

impl LocalSeat {
    pub(super) fn new() -> Self {
        Self { inputs: InputLog::default(), commands: CommandQueue::new() }
    }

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
    pub(super) fn oldest_command(&self) -> Option<FrameNumber> {
        self.commands.oldest()
    }

    /// How many commands were queued, and how many of them have come back in frames.
    pub(super) fn command_counts(&self) -> (u64, u64) {
        self.commands.counts()
    }

    /// The first frame that has no input yet.
    pub(super) fn next_input(&self) -> FrameNumber {
        self.inputs.next()
    }

    /// Gives `input` to each frame before `end` that has none. True if it is a change.
    pub(super) fn hold_input(&mut self, input: &InputBytes, end: FrameNumber) -> bool {
        self.inputs.hold(input, end)
    }

    /// Queues a command for the first frame that has no input yet.
    pub(super) fn queue_command(
        &mut self,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        self.commands.push(self.inputs.next(), sight, payload)
    }

    /// Takes the number of the command that a new link's relay expects next.
    pub(super) fn handle_welcome(&mut self, next_command: u32, is_forked: bool) {
        self.commands.handle_welcome(next_command);
        if is_forked {
            self.inputs = InputLog::default();
            self.commands.make_all_due();
        }
    }

    /// Forgets what the `received` frames have settled. They hold `landed` of the seat's commands,
    /// whoever gave them.
    pub(super) fn handle_frames(&mut self, received: FrameNumber, landed: u32) {
        self.commands.confirm(landed);
        self.inputs.forget_before(received);
    }

    /// Puts more commands in flight, as the window and the rate allow. True if there were any.
    pub(super) fn release_commands(&mut self, now: Time, landed: u32) -> bool {
        self.commands.release(now, landed)
    }

    /// Chooses the commands for datagrams of `capacity` bytes, and gives `send` those that must
    /// go by the stream.
    pub(super) fn route_commands(
        &mut self,
        capacity: usize,
        copies: u8,
        received: FrameNumber,
        send: impl FnMut(u32, (FrameNumber, Sight), Vec<u8>),
    ) {
        let room = capacity - UPLINK_OVERHEAD - inputs::DATAGRAM_BUDGET;
        self.commands.route(room, copies, received, send);
    }

    pub(super) fn inputs_to_send(&self, now: Time, timing: &Timing) -> Inputs {
        self.inputs
            .to_send(timing.open_on_arrival(now), timing.lead_ms(now, self.inputs.next().back(1)))
    }

    /// Adds the commands that were chosen for datagrams, if `is_routed`.
    pub(super) fn add_commands<'a>(&'a mut self, uplink: &mut Uplink<'a>, is_routed: bool) {
        self.commands.fill(uplink, is_routed);
    }
}
