//! Our commands, each kept until a frame from the relay holds it.

use std::collections::VecDeque;

use framelock_protocol::frame::Command;
use framelock_protocol::limits::{COMMAND_WINDOW, COMMAND_WINDOW_BYTES};
use framelock_protocol::live::{MAX_COMMANDS, Uplink};
use framelock_protocol::message::ToRelay;
use framelock_protocol::{Allowance, Time};

use crate::{CommandError, FrameNumber, Sight};

/// Commands that may wait. One more is refused.
pub(crate) const MAX_QUEUED: usize = 1024;
/// Bytes of payloads that each datagram may repeat. With more in flight, the stream takes them.
const MAX_REPEATED: usize = 256;
/// The most that a command takes in a datagram beside its payload.
const OVERHEAD: usize = 17;
/// Bytes a second at which a backlog is let out: half of a player's upload limit.
const RATE: u32 = 16 * 1024;
const BURST: u32 = 1024;

pub(super) struct Commands {
    queue: VecDeque<Pending>,
    /// The sequence number of the front of the queue.
    first: u32,
    /// How many at the front have been sent.
    in_flight: usize,
    in_flight_bytes: usize,
    /// Every command before this number is with the relay, or on the present link's stream.
    streamed: u32,
    allowance: Allowance,
    pub(super) issued: u64,
    pub(super) applied: u64,
}

struct Pending {
    frame: FrameNumber,
    sight: Sight,
    payload: Vec<u8>,
}

impl Commands {
    pub(super) fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            first: 0,
            in_flight: 0,
            in_flight_bytes: 0,
            streamed: 0,
            allowance: Allowance::new(RATE, BURST),
            issued: 0,
            applied: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn push(
        &mut self,
        frame: FrameNumber,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        if self.queue.len() >= MAX_QUEUED {
            return Err(CommandError::QueueFull);
        }
        self.queue.push_back(Pending { frame, sight, payload });
        self.issued += 1;
        Ok(())
    }

    /// Those from number `first` on that are meant for `frame` or an earlier one.
    pub(super) fn due(&self, first: u32, frame: FrameNumber) -> impl Iterator<Item = Command<'_>> {
        // While an earlier holder's commands have yet to land, ours wait.
        let skipped = first.checked_sub(self.first).map_or(usize::MAX, |count| count as usize);
        let due = self.queue.iter().skip(skipped).take_while(move |it| it.frame <= frame);
        due.map(|Pending { sight, payload, .. }| Command { sight: *sight, payload })
    }

    /// Takes the number that a new link's relay expects next.
    pub(super) fn welcome(&mut self, next: u32) {
        // Until one is sent, ours follow those of whoever held the seat before.
        if self.applied == 0 && self.in_flight == 0 {
            self.first = next;
        }
        self.streamed = next;
    }

    /// Drops those that are among the seat's first `landed` commands.
    pub(super) fn confirm(&mut self, landed: u32) {
        while self.first < landed
            && self.in_flight > 0
            && let Some(command) = self.queue.pop_front()
        {
            self.in_flight -= 1;
            self.in_flight_bytes -= command.payload.len();
            self.first += 1;
            self.applied += 1;
        }
    }

    /// Puts more in flight, as the window and the rate allow. True if there were any.
    pub(super) fn release(&mut self, now: Time, landed: u32) -> bool {
        let before = self.in_flight;
        // An earlier holder's commands share the relay's window, and we do not know their size.
        while landed >= self.first
            && let Some(size) = self.queue.get(self.in_flight).map(|next| next.payload.len())
            && self.in_flight < COMMAND_WINDOW
            && self.in_flight_bytes + size <= COMMAND_WINDOW_BYTES
            && self.allowance.is_open(now)
        {
            self.allowance.spend(now, size + OVERHEAD);
            self.in_flight += 1;
            self.in_flight_bytes += size;
        }
        self.in_flight > before
    }

    /// If those in flight do not all fit in `room` bytes of a datagram, hands them all to the
    /// stream. The relay then never sees a gap on the stream, and needs no buffer for reordering.
    pub(super) fn spill(&mut self, room: usize, mut send: impl FnMut(&ToRelay)) {
        let count = self.unstreamed().count();
        let size: usize = self.unstreamed().map(|(_, it)| it.payload.len()).sum();
        if count > MAX_COMMANDS || size > MAX_REPEATED || size + count * OVERHEAD > room {
            for (number, Pending { frame, sight, payload }) in self.unstreamed() {
                send(&ToRelay::Command {
                    number,
                    frame: *frame,
                    sight: *sight,
                    payload: payload.clone(),
                });
            }
            self.streamed = self.first.saturating_add(self.in_flight as u32);
        }
    }

    /// The number of the first that is not on the stream; `None` if all have landed.
    pub(super) fn first_unstreamed(&self) -> Option<u32> {
        (!self.is_empty()).then_some(self.first.max(self.streamed))
    }

    /// Adds those that travel by datagram. [`spill`](Self::spill) has made them fit.
    pub(super) fn fill<'a>(&'a self, uplink: &mut Uplink<'a>) {
        uplink.commands.extend(self.unstreamed().map(|(_, Pending { frame, sight, payload })| {
            (*frame, Command { sight: *sight, payload })
        }));
    }

    fn unstreamed(&self) -> impl Iterator<Item = (u32, &Pending)> {
        let in_flight = (self.first..=u32::MAX).zip(self.queue.range(..self.in_flight));
        in_flight.filter(|&(number, _)| number >= self.streamed)
    }
}
