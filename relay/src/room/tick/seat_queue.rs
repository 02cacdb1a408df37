//! One seat's inputs and commands, on their way into frames.

use std::collections::VecDeque;

use framelock_protocol::cache::prefetch;
use framelock_protocol::frame::{Command, Entry, FrameWriter, Presence};
use framelock_protocol::limits::{
    COMMAND_OVERHEAD, COMMAND_WINDOW, COMMAND_WINDOW_BYTES, MAX_COMMAND,
};
use framelock_protocol::live::Inputs;
use framelock_protocol::{
    FrameNumber, InputBytes, Malformed, Player, Seat, Sight, Time, TokenBucket,
};

/// Input changes waiting for their frames. At the limit the oldest is dropped.
const MAX_UPCOMING: usize = 128;
/// A command meant for a frame further ahead than this lands that far ahead.
const MAX_LEAD: u32 = 256;

pub(in crate::room) struct SeatQueue {
    /// What the frames so far add up to. In an origin the presence is unknown to the relay.
    logged_presence: Option<Presence>,
    logged_input: InputBytes,
    logged_commands: u32,
    /// A player whom no frame has announced yet.
    joining: Option<Box<Player>>,
    /// The latest input whose frame has come.
    input: InputBytes,
    upcoming: VecDeque<(FrameNumber, InputBytes)>,
    /// The first frame whose input has not come.
    inputs_until: FrameNumber,
    commands: VecDeque<Queued>,
    /// The queued commands' bytes, end to end, after `landed_bytes` of commands that have left.
    payloads: Vec<u8>,
    landed_bytes: usize,
    command_limit: TokenBucket,
    /// How many of `commands` go into the frame being written.
    chosen: usize,
    changes: u32,
    late_changes: u32,
}

struct Queued {
    frame: FrameNumber,
    sight: Sight,
    size: usize,
}

impl SeatQueue {
    pub(super) fn new(logged_presence: Option<Presence>, command_limit: TokenBucket) -> Self {
        Self {
            logged_presence,
            logged_input: InputBytes::default(),
            logged_commands: 0,
            joining: None,
            input: InputBytes::default(),
            upcoming: VecDeque::new(),
            inputs_until: FrameNumber(0),
            commands: VecDeque::new(),
            payloads: Vec::new(),
            landed_bytes: 0,
            command_limit,
            chosen: 0,
            changes: 0,
            late_changes: 0,
        }
    }

    /// Its presence in the last frame.
    pub(in crate::room) fn presence(&self) -> Presence {
        self.logged_presence.unwrap_or_default()
    }

    /// The number of the command that the seat should send next.
    pub(in crate::room) fn next_command(&self) -> u32 {
        self.logged_commands.wrapping_add(self.commands.len() as u32)
    }

    /// The first frame whose input has not come.
    pub(in crate::room) fn inputs_until(&self) -> FrameNumber {
        self.inputs_until
    }

    /// How often its input has changed, and how often that came after its frame had closed.
    pub(in crate::room) fn punctuality(&self) -> (u32, u32) {
        (self.changes, self.late_changes)
    }

    pub(super) fn prefetch_inputs(&self) {
        self.upcoming.front().into_iter().chain(self.upcoming.back()).for_each(prefetch);
    }

    pub(super) fn has_input(&self, frame: FrameNumber) -> bool {
        frame < self.inputs_until
    }

    pub(in crate::room) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// Forgets the inputs of the seat's last connection. Its commands were taken, and stay.
    pub(super) fn handle_reconnect(&mut self) {
        self.input = InputBytes::default();
        self.upcoming.clear();
        self.inputs_until = FrameNumber(0);
    }

    /// Takes a datagram's inputs, unless a newer one overtook it. True if they reach further.
    /// They must have been read with [`inputs_until`](Self::inputs_until) as known.
    pub(super) fn handle_inputs(&mut self, inputs: &Inputs) -> bool {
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

    /// Queues the command if it is the next in sequence. The sender repeats any other.
    pub(super) fn handle_command(
        &mut self,
        open: FrameNumber,
        (number, frame): (u32, FrameNumber),
        Command { sight, payload }: Command<'_>,
    ) -> Result<(), Malformed> {
        if number != self.next_command() {
            return Ok(());
        }
        self.payloads.drain(..std::mem::take(&mut self.landed_bytes));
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
        Ok(())
    }

    /// Picks one more command for frame `number`, if one is due, and returns what it costs.
    pub(super) fn choose_command(&mut self, now: Time, number: FrameNumber) -> Option<usize> {
        let next = self.commands.get(self.chosen)?;
        (next.frame <= number && self.command_limit.is_open(now)).then(|| {
            self.command_limit.spend(now, next.size + COMMAND_OVERHEAD);
            self.chosen += 1;
            next.size + COMMAND_OVERHEAD
        })
    }

    /// Writes how frame `number` differs from the frames so far. Applying it makes that so.
    pub(super) fn write(
        &mut self,
        (seat, number): (Seat, FrameNumber),
        presence: Presence,
        frame: &mut FrameWriter<'_>,
    ) {
        if let Some(player) = &self.joining {
            frame.join(seat, player);
        }
        let (neutral, mut held) = (InputBytes::default(), &self.logged_input);
        // A substitute's presence is their own, even if it is what the seat had.
        let is_arriving = self.joining.is_some() && presence != Presence::NotArrived;
        if is_arriving || self.logged_presence != Some(presence) {
            frame.presence(seat, presence);
            held = &neutral;
        }
        let mut is_late = false;
        while let Some((from, input)) = self.upcoming.pop_front_if(|(from, _)| *from <= number) {
            (self.input, is_late) = (input, from < number);
        }
        if presence == Presence::Live && *held != self.input {
            frame.input(seat, held, &self.input);
            self.changes += 1;
            self.late_changes += u32::from(is_late);
        }
        let mut offset = self.landed_bytes;
        for &Queued { sight, size, .. } in self.commands.range(..std::mem::take(&mut self.chosen)) {
            frame.command(seat, Command { sight, payload: &self.payloads[offset..][..size] });
            offset += size;
        }
    }

    pub(super) fn apply_entry(&mut self, entry: &Entry<'_>) {
        match *entry {
            Entry::Join(_) => self.joining = None,
            Entry::Presence(presence) => {
                (self.logged_presence, self.logged_input) = (Some(presence), InputBytes::default());
            }
            Entry::Input(change) => self.logged_input.apply(change),
            Entry::Command(_) => {
                self.logged_commands = self.logged_commands.wrapping_add(1);
                self.landed_bytes += self.commands.pop_front().map_or(0, |landed| landed.size);
            }
            Entry::System(_) => {}
        }
    }

    pub(super) fn apply_seated(&mut self, player: &Player) {
        self.joining = Some(Box::new(player.clone()));
    }
}
