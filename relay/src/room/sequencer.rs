//! Turning what the seats have sent into frames.

use std::collections::VecDeque;

use framelock_protocol::frame::{Command, Entry, FrameWriter, Presence};
use framelock_protocol::limits::{
    COMMAND_OVERHEAD, COMMAND_WINDOW, COMMAND_WINDOW_BYTES, FRAME_COMMAND_BUDGET, MAX_COMMAND,
};
use framelock_protocol::live::Inputs;
use framelock_protocol::{
    Allowance, FrameNumber, Header, InputBytes, Malformed, Player, Seat, Sight, Time,
};

use super::system::SystemLane;

/// Bytes of commands a second that one seat may land, so that it delays only its own.
const SEAT_COMMAND_RATE: u32 = 16 * 1024;
const SEAT_COMMAND_BURST: u32 = 256;
/// Input changes waiting for their frames. At the limit the oldest is dropped.
const MAX_UPCOMING: usize = 128;
/// A command meant for a frame further ahead than this lands that far ahead.
const MAX_LEAD: u32 = 256;

pub(super) struct Sequencer {
    lanes: Vec<Lane>,
    pub(super) system: SystemLane,
    /// Whose commands are looked at first. It moves on whenever the budget runs out.
    first_served: usize,
}

/// One seat's side of the frames.
pub(super) struct Lane {
    /// A player whom no frame has announced yet.
    pub(super) joining: Option<Player>,
    /// The presence for the next frame.
    pub(super) presence: Presence,
    /// Whether a strict room has stopped waiting for it, until its inputs come in time again.
    pub(super) is_given_up: bool,
    /// What the frames so far add up to. In an origin the presence is unknown to the relay.
    announced: (Option<Presence>, InputBytes),
    /// The latest input whose frame has come.
    input: InputBytes,
    upcoming: VecDeque<(FrameNumber, InputBytes)>,
    /// The first frame whose input has not come.
    pub(super) inputs_until: FrameNumber,
    commands: VecDeque<Queued>,
    /// The queued commands' bytes, end to end.
    payloads: Vec<u8>,
    next_command: u32,
    allowance: Allowance,
    /// How many of `commands` go into the frame being closed.
    landing: usize,
    changes: u32,
    late_changes: u32,
}

struct Queued {
    frame: FrameNumber,
    sight: Sight,
    size: usize,
}

impl Sequencer {
    pub(super) fn new(header: &Header) -> Self {
        let presence = header.origin.is_none().then_some(Presence::NotArrived);
        Self {
            lanes: header.players.iter().map(|_| Lane::new(presence)).collect(),
            system: SystemLane::default(),
            first_served: 0,
        }
    }

    pub(super) fn lane(&mut self, seat: Seat) -> &mut Lane {
        &mut self.lanes[seat.index()]
    }

    pub(super) fn has_commands(&self) -> bool {
        self.lanes.iter().any(Lane::has_commands)
    }

    /// How often a seat's input has changed, and how often that came after its frame had closed.
    #[cfg(feature = "http")]
    pub(super) fn punctuality(&self, seat: Seat) -> (u32, u32) {
        let lane = &self.lanes[seat.index()];
        (lane.changes, lane.late_changes)
    }

    /// Writes frame `number` to `out` from whatever has arrived. It waits for nothing.
    pub(super) fn close(&mut self, now: Time, number: FrameNumber, out: &mut Vec<u8>) {
        self.choose_commands(now, number);
        let mut frame = FrameWriter::new(number, out);
        for (seat, lane) in (0..).map(Seat).zip(&mut self.lanes) {
            lane.write(seat, number, &mut frame);
        }
        self.system.write(&mut frame);
    }

    fn choose_commands(&mut self, now: Time, number: FrameNumber) {
        let seats = self.lanes.len();
        let mut spent = 0;
        for index in (self.first_served..seats).chain(0..self.first_served) {
            let lane = &mut self.lanes[index];
            while let Some(next) = lane.commands.get(lane.landing)
                && next.frame <= number
                && lane.allowance.is_open(now)
            {
                lane.allowance.spend(now, next.size + COMMAND_OVERHEAD);
                spent += next.size + COMMAND_OVERHEAD;
                lane.landing += 1;
                if spent >= FRAME_COMMAND_BUDGET {
                    return self.first_served = (index + 1) % seats;
                }
            }
        }
    }
}

impl Lane {
    fn new(announced: Option<Presence>) -> Self {
        Self {
            joining: None,
            presence: Presence::NotArrived,
            is_given_up: false,
            announced: (announced, InputBytes::default()),
            input: InputBytes::default(),
            upcoming: VecDeque::new(),
            inputs_until: FrameNumber(0),
            commands: VecDeque::new(),
            payloads: Vec::new(),
            next_command: 0,
            allowance: Allowance::new(SEAT_COMMAND_RATE, SEAT_COMMAND_BURST),
            landing: 0,
            changes: 0,
            late_changes: 0,
        }
    }

    pub(super) fn next_command(&self) -> u32 {
        self.next_command
    }

    pub(super) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// Takes in an entry that an earlier run of the relay wrote.
    pub(super) fn recall(&mut self, entry: &Entry<'_>) {
        match *entry {
            Entry::Join(_) => self.joining = None,
            Entry::System(_) => {}
            Entry::Presence(presence) => {
                (self.presence, self.announced) =
                    (presence, (Some(presence), InputBytes::default()));
            }
            Entry::Input(change) => self.announced.1.apply(change),
            Entry::Command(_) => self.next_command = self.next_command.wrapping_add(1),
        }
    }

    /// Forgets the inputs of the seat's last connection. Its commands were taken, and stay.
    pub(super) fn reconnect(&mut self) {
        self.input = InputBytes::default();
        self.upcoming.clear();
        self.inputs_until = FrameNumber(0);
    }

    /// Takes a datagram's inputs, unless a newer one overtook it. True if they reach further.
    /// They must have been read with [`inputs_until`](Self::inputs_until) as known.
    pub(super) fn take_inputs(&mut self, inputs: &Inputs) -> bool {
        let until = inputs.through + 1;
        if inputs.changes.is_empty() || until < self.inputs_until {
            return false;
        }
        for (frame, input) in &inputs.changes {
            if input != self.upcoming.back().map_or(&self.input, |(_, latest)| latest) {
                if self.upcoming.len() == MAX_UPCOMING {
                    self.upcoming.pop_front();
                }
                self.upcoming.push_back((*frame, input.clone()));
            }
        }
        std::mem::replace(&mut self.inputs_until, until) < until
    }

    pub(super) fn has_input(&self, frame: FrameNumber) -> bool {
        frame < self.inputs_until
    }

    /// Queues the command if it is the next in sequence. The sender repeats any other.
    pub(super) fn take_command(
        &mut self,
        open: FrameNumber,
        number: u32,
        frame: FrameNumber,
        Command { sight, payload }: Command<'_>,
    ) -> Result<(), Malformed> {
        if number != self.next_command {
            return Ok(());
        }
        let size = payload.len();
        if size > MAX_COMMAND {
            return Err(Malformed("a command is over the size limit"));
        }
        if self.commands.len() >= COMMAND_WINDOW
            || self.payloads.len() + size > COMMAND_WINDOW_BYTES
        {
            return Err(Malformed("more commands were sent than the window allows"));
        }
        self.commands.push_back(Queued { frame: frame.min(open + MAX_LEAD), sight, size });
        self.payloads.extend_from_slice(payload);
        self.next_command += 1;
        Ok(())
    }

    fn write(&mut self, seat: Seat, number: FrameNumber, frame: &mut FrameWriter<'_>) {
        let (presence, held) = &mut self.announced;
        if let Some(player) = self.joining.take() {
            frame.join(seat, &player);
        }
        if *presence != Some(self.presence) {
            frame.presence(seat, self.presence);
            (*presence, *held) = (Some(self.presence), InputBytes::default());
        }
        let mut is_late = false;
        while let Some((from, input)) = self.upcoming.pop_front_if(|(from, _)| *from <= number) {
            (self.input, is_late) = (input, from < number);
        }
        if self.presence == Presence::Live && *held != self.input {
            frame.input(seat, held, &self.input);
            held.clone_from(&self.input);
            self.changes += 1;
            self.late_changes += u32::from(is_late);
        }
        if self.landing > 0 {
            let mut used = 0;
            for Queued { sight, size, .. } in self.commands.drain(..self.landing) {
                frame.command(seat, Command { sight, payload: &self.payloads[used..][..size] });
                used += size;
            }
            self.payloads.drain(..used);
            self.landing = 0;
        }
    }
}
