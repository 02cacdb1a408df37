//! When the client sends a datagram: on each of the few ticks after a change, and else rarely.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{CLEAN_COPIES, MIN_COPIES};

use super::timing::Timing;
use crate::FrameNumber;

#[derive(Default)]
pub(super) struct SendSchedule {
    /// How many more datagrams must carry the last change.
    repeats: u8,
    sent_at: Time,
    /// The first frame that had no input when the last datagram was sent.
    sent_inputs: FrameNumber,
}

impl SendSchedule {
    /// Something has changed, and must go in this many datagrams for redundancy.
    pub(super) fn repeat(&mut self, copies: u8) {
        self.repeats = self.repeats.max(copies);
    }

    /// `next_input` is the first frame that has no input yet. With `is_needed` every tick has a
    /// datagram, even if nothing has changed.
    pub(super) fn is_due(
        &self,
        now: Time,
        timing: &Timing,
        next_input: FrameNumber,
        is_needed: bool,
    ) -> bool {
        let quiet = now.since(self.sent_at);
        // Ticks follow the inputs while there are any, so that each leaves as soon as it is taken.
        let interval = timing.send_interval();
        let is_tick = next_input.since(self.sent_inputs) >= interval
            || quiet >= timing.tick_rate().duration_of(interval + 1);
        // On a clean link a ping waits for the next datagram.
        let must_ping = timing.is_ping_due(now) && timing.copies() > CLEAN_COPIES;
        quiet >= keepalive_interval(timing.copies())
            || (is_tick && (self.repeats > 0 || is_needed || must_ping))
    }

    pub(super) fn handle_sent(&mut self, now: Time, next_input: FrameNumber) {
        self.repeats = self.repeats.saturating_sub(1);
        (self.sent_at, self.sent_inputs) = (now, next_input);
    }
}

/// The longest between two datagrams when nothing changes. The more a link loses, the shorter it
/// is, so that losses in a row do not look like silence.
fn keepalive_interval(copies: u8) -> Duration {
    Duration::from_millis(match copies {
        ..=CLEAN_COPIES => 145,
        _ if copies <= MIN_COPIES + 1 => 100,
        _ => 50,
    })
}
