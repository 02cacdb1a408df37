//! What makes a room strict: a frame waits for every live player's input.

use std::time::Duration;

use framelock_protocol::frame::Presence;
use framelock_protocol::live::Halt;
use framelock_protocol::{FrameNumber, Seat, Time};

use super::sequencer::Sequencer;
use crate::room::context::Context;
use crate::room::roster::Roster;

/// A shorter wait is not worth showing to the players.
const NOTICEABLE: Duration = Duration::from_millis(250);

pub(super) struct Barrier {
    /// `None` in a timed room, where the barrier is always open.
    timeout: Option<Duration>,
    /// Since when the open frame has waited, and for whom first.
    wait: Option<(Time, Seat)>,
    /// A bit for each seat that is no longer waited for, until its inputs come in time again.
    given_up: u128,
}

impl Barrier {
    pub(super) fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, wait: None, given_up: 0 }
    }

    /// Whether frame `number`, whose time has come, may close. At the timeout it gives up on
    /// those whose input is missing.
    pub(super) fn opens(
        &mut self,
        cx: &Context<'_>,
        number: FrameNumber,
        roster: &Roster,
        sequencer: &Sequencer,
    ) -> bool {
        let Some(timeout) = self.timeout else { return true };
        let since = self.wait.take().map_or(cx.now, |(since, _)| since);
        for (seat, holder) in roster.seated() {
            let queue = sequencer.seat(seat);
            // One who was live is waited for through a silence or a reconnect.
            let was_live = queue.presence() == Presence::Live && holder.is_attending();
            if queue.has_input(number) {
                self.given_up &= !(1 << seat.0);
            } else if self.has_given_up(seat)
                || !(was_live || holder.presence(cx) == Presence::Live)
            {
                continue;
            } else if cx.now.since(since) >= timeout {
                self.given_up |= 1 << seat.0;
            } else {
                self.wait.get_or_insert((since, seat));
            }
        }
        self.wait.is_none()
    }

    pub(super) fn has_given_up(&self, seat: Seat) -> bool {
        self.given_up & 1 << seat.0 != 0
    }

    /// The seat whose input the open frame is waiting for.
    pub(super) fn awaited(&self) -> Option<Seat> {
        self.wait.map(|(_, seat)| seat)
    }

    pub(super) fn stop_waiting(&mut self) {
        self.wait = None;
    }

    pub(super) fn halt(&self, now: Time) -> Option<Halt> {
        let (since, seat) = self.wait?;
        (now.since(since) >= NOTICEABLE).then_some(Halt::Awaiting(seat))
    }
}
