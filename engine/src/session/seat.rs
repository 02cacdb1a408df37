//! A seat that this client plays: the inputs and commands that it gives to the frames.

use framelock_protocol::frame::Command;
use framelock_protocol::join::Welcome;
use framelock_protocol::live::{Inputs, Uplink};
use framelock_protocol::message::ToRelay;
use framelock_protocol::{InputBytes, Malformed, Time};

use super::commands::CommandQueue;
use super::frames::FrameStream;
use super::inputs::{self, InputLog};
use super::timing::Timing;
use crate::{CommandError, FrameNumber, Header, Seat, Sight};

/// The most that an uplink takes beside its input changes and commands.
const UPLINK_OVERHEAD: usize = 26;

pub(crate) struct LocalSeat {
    /// `None` before the first welcome, and for a spectator or a referee.
    number: Option<Seat>,
    inputs: InputLog,
    commands: CommandQueue,
}

impl LocalSeat {
    pub(super) fn new() -> Self {
        Self { number: None, inputs: InputLog::default(), commands: CommandQueue::new() }
    }

    pub(crate) fn number(&self) -> Option<Seat> {
        self.number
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
    pub(crate) fn oldest_command(&self) -> Option<FrameNumber> {
        self.commands.oldest()
    }

    pub(super) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// How many commands were queued, and how many of them have come back in frames.
    pub(super) fn command_counts(&self) -> (u64, u64) {
        self.commands.counts()
    }

    /// The first frame that has no input yet.
    pub(super) fn next_input(&self) -> FrameNumber {
        self.inputs.next()
    }

    /// Whether the match has this seat.
    pub(super) fn fits(&self, header: &Header) -> bool {
        self.number.is_none_or(|seat| seat.0 < header.settings.seats)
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

    /// Takes the seat that a welcome names. Once the header has come, it cannot change.
    pub(super) fn handle_welcome(
        &mut self,
        welcome: &Welcome,
        is_player: bool,
        frames: &FrameStream,
    ) -> Result<(), Malformed> {
        let has_changed = frames.header().is_some() && self.number != welcome.seat;
        if has_changed || welcome.seat.is_some() != is_player {
            return Err(Malformed("the relay gave us a seat that cannot be ours"));
        }
        self.number = welcome.seat;
        self.commands.handle_welcome(welcome.next_command);
        if welcome.is_forked {
            self.inputs = InputLog::default();
            self.commands.make_all_due();
        }
        Ok(())
    }

    /// Forgets the inputs and commands that the received frames have settled.
    pub(super) fn handle_frames(&mut self, frames: &FrameStream) {
        self.commands.confirm(self.landed(frames));
        self.inputs.forget_before(frames.received());
    }

    /// Puts more commands in flight, as the window and the rate allow. True if there were any.
    pub(super) fn release_commands(&mut self, now: Time, frames: &FrameStream) -> bool {
        self.commands.release(now, self.landed(frames))
    }

    /// Chooses the commands for datagrams of `capacity` bytes, and gives `send` those that must
    /// go by the stream.
    pub(super) fn route_commands(
        &mut self,
        capacity: usize,
        copies: u8,
        received: FrameNumber,
        send: impl FnMut(&ToRelay),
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

    /// How many of the seat's commands the received frames hold, whoever gave them.
    fn landed(&self, frames: &FrameStream) -> u32 {
        self.number.map_or(0, |seat| frames.commands(seat))
    }
}
