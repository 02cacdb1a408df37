//! Our commands, each kept until a frame from the relay holds it.

use std::collections::VecDeque;

use framelock_protocol::frame::Command;
use framelock_protocol::limits::{COMMAND_WINDOW, COMMAND_WINDOW_BYTES};
use framelock_protocol::live::{MAX_COMMANDS, Uplink};
use framelock_protocol::{Time, TokenBucket};

use crate::{CommandError, FrameNumber, Sight};

/// Commands that may wait. One more is refused.
pub(crate) const MAX_QUEUED: usize = 1024;
/// Bytes of payloads that each datagram may repeat. With more in flight, it has the newest.
const MAX_REPEATED: usize = 256;
/// Frames after its own in which a command that is no longer repeated should have landed.
const OVERDUE: u32 = 4;
/// The most that a command takes in a datagram beside its payload.
const OVERHEAD: usize = 17;
/// Bytes a second at which a backlog is let out: half of a player's upload limit.
const RATE: u32 = 16 * 1024;
const BURST: u32 = 1024;

pub(super) struct CommandQueue {
    queue: VecDeque<Pending>,
    /// The sequence number of the front of the queue.
    first: u32,
    /// How many at the front have been sent.
    in_flight: usize,
    in_flight_bytes: usize,
    /// Every command before this number is with the relay, or on the present link's stream.
    streamed: u32,
    /// Those in flight from this number on are repeated in each datagram.
    repeated: u32,
    rate_limit: TokenBucket,
    issued: u64,
    applied: u64,
}

struct Pending {
    frame: FrameNumber,
    sight: Sight,
    payload: Vec<u8>,
    /// How many datagrams have held it.
    copies: u8,
}

impl CommandQueue {
    pub(super) fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            first: 0,
            in_flight: 0,
            in_flight_bytes: 0,
            streamed: 0,
            repeated: 0,
            rate_limit: TokenBucket::new(RATE, BURST),
            issued: 0,
            applied: 0,
        }
    }

    fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// How many were pushed, and how many of them have come back in frames.
    pub(super) fn counts(&self) -> (u64, u64) {
        (self.issued, self.applied)
    }

    pub(super) fn oldest(&self) -> Option<FrameNumber> {
        self.queue.front().map(|it| it.frame)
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
        self.queue.push_back(Pending { frame, sight, payload, copies: 0 });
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
    pub(super) fn handle_welcome(&mut self, next: u32) {
        // Until one is sent, ours follow those of whoever held the seat before.
        if self.applied == 0 && self.in_flight == 0 {
            self.first = next;
        }
        // The log has lost some that we saw land. The rest follow those that it still has.
        if next < self.first {
            (self.first, self.repeated) = (next, next);
        }
        self.streamed = next;
    }

    /// The frames that they were meant for may be far ahead of a log that lost some.
    pub(super) fn make_all_due(&mut self) {
        self.queue.iter_mut().for_each(|it| it.frame = FrameNumber(0));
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
            && self.rate_limit.is_open(now)
        {
            self.rate_limit.spend(now, size + OVERHEAD);
            self.in_flight += 1;
            self.in_flight_bytes += size;
        }
        self.in_flight > before
    }

    /// Chooses the newest that fit in `room` bytes of a datagram. If an older one has had too
    /// few `copies`, or is not in the `received` frames although it should be, all go to the
    /// stream. The relay then never sees a gap there, and needs no buffer for reordering.
    pub(super) fn route(
        &mut self,
        room: usize,
        copies: u8,
        received: FrameNumber,
        mut send: impl FnMut(u32, (FrameNumber, Sight), Vec<u8>),
    ) {
        let (mut payloads, mut size) = (0, 0);
        let newest = self.unstreamed().rev().take(MAX_COMMANDS).take_while(|(_, it)| {
            (payloads, size) = (payloads + it.payload.len(), size + it.payload.len() + OVERHEAD);
            payloads <= MAX_REPEATED && size <= room
        });
        let end = self.first.saturating_add(self.in_flight as u32);
        self.repeated = end.saturating_sub(newest.count() as u32);
        if self.unstreamed().any(|(number, it)| {
            number < self.repeated && (it.copies < copies || it.frame + OVERDUE < received)
        }) {
            for (number, Pending { frame, sight, payload, .. }) in self.unstreamed() {
                send(number, (*frame, *sight), payload.clone());
            }
            (self.streamed, self.repeated) = (end, end);
        }
    }

    /// Adds those that [`route`](Self::route) chose for datagrams, if `is_routed`.
    pub(super) fn fill<'a>(&'a mut self, uplink: &mut Uplink<'a>, is_routed: bool) {
        let first = self.repeated.max(self.first);
        uplink.first_command = (!self.is_empty()).then_some(first);
        let count = if is_routed { self.in_flight } else { 0 };
        let repeated = self.queue.range_mut(..count).skip((first - self.first) as usize);
        for Pending { frame, sight, payload, copies } in repeated {
            *copies = copies.saturating_add(1);
            uplink.commands.push((*frame, Command { sight: *sight, payload }));
        }
    }

    fn unstreamed(&self) -> impl DoubleEndedIterator<Item = (u32, &Pending)> {
        let in_flight = self.queue.range(..self.in_flight).enumerate();
        let numbered = in_flight.map(|(index, it)| (self.first.saturating_add(index as u32), it));
        numbered.filter(|&(number, _)| number >= self.streamed)
    }
}
