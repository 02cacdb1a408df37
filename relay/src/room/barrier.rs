//! What makes a room strict: a frame waits for every live player's input.

use std::time::Duration;

use framelock_protocol::frame::Presence;
use framelock_protocol::live::Halt;
use framelock_protocol::{FrameNumber, Seat, Time};

use super::member::Members;
use super::sequencer::Sequencer;
use crate::context::Context;

/// A shorter wait is not worth showing to the players.
const NOTICEABLE: Duration = Duration::from_millis(250);

pub(super) struct Barrier {
    /// `None` in a timed room, where the barrier is always open.
    timeout: Option<Duration>,
    /// Since when the open frame has waited, and for whom first.
    wait: Option<(Time, Seat)>,
}

impl Barrier {
    pub(super) fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, wait: None }
    }

    /// Whether frame `number`, whose time has come, may close. At the timeout it gives up on
    /// those whose input is missing.
    pub(super) fn opens(
        &mut self,
        cx: &Context,
        number: FrameNumber,
        members: &mut Members,
        sequencer: &mut Sequencer,
    ) -> bool {
        let Some(timeout) = self.timeout else { return true };
        let since = self.wait.take().map_or(cx.now, |(since, _)| since);
        for (seat, member) in members.seated() {
            let lane = sequencer.lane(seat);
            // One who was live is waited for through a silence or a reconnect.
            let was_live = lane.presence == Presence::Live && member.is_attending();
            if lane.has_input(number) {
                lane.is_given_up = false;
            } else if !lane.is_given_up && (was_live || member.presence(cx) == Presence::Live) {
                lane.is_given_up = cx.now.since(since) >= timeout;
                self.wait = self.wait.or((!lane.is_given_up).then_some((since, seat)));
            }
        }
        self.wait.is_none()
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
