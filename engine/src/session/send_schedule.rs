//! When the client sends a datagram: on each of the few ticks after a change, and else rarely.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{CLEAN_COPIES, MIN_COPIES};

use super::timing::Timing;
use crate::FrameNumber;

/// The time beyond a round trip that an answer to a reported gap may take.
const GAP_WAIT: Duration = Duration::from_millis(50);
/// Between datagrams on a WebSocket that has stalled.
const STALLED_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct SendSchedule {
    /// How many more datagrams must carry the last change.
    repeats: u8,
    sent_at: Time,
    /// The first frame that had no input when the last datagram was sent.
    sent_inputs: FrameNumber,
    gap_reported_at: Option<Time>,
}

impl SendSchedule {
    /// Something has changed, and must go in this many datagrams for redundancy.
    pub(super) fn repeat(&mut self, copies: u8) {
        self.repeats = self.repeats.max(copies);
    }

    /// How many `missing` frames to ask for now. The relay answers each time, so a link that is
    /// full or loses nothing asks once in a round trip.
    pub(super) fn gap_to_report(&self, now: Time, timing: &Timing, missing: u32) -> u32 {
        let wait = timing.round_trip().unwrap_or_default() + GAP_WAIT;
        let is_answer_due = self.gap_reported_at.is_some_and(|at| now.since(at) < wait);
        if is_answer_due && (timing.is_reliable() || timing.is_downlink_full(now)) {
            0
        } else {
            missing
        }
    }

    /// `next_input` is the first frame that has no input yet. With `is_needed` every tick has a
    /// datagram, even if nothing has changed.
    pub(super) fn is_due(
        &self,
        now: Time,
        timing: &Timing,
        (next_input, is_needed): (FrameNumber, bool),
        outage: Option<Duration>,
    ) -> bool {
        let quiet = now.since(self.sent_at);
        // TCP would keep them all, and deliver them late and ahead of those that matter.
        if timing.is_reliable() && outage.is_some() {
            return quiet >= STALLED_INTERVAL;
        }
        // Ticks follow the inputs while there are any, so that each leaves as soon as it is taken.
        let interval = timing.send_interval();
        let is_tick = next_input.since(self.sent_inputs) >= interval
            || quiet >= timing.tick_rate().duration_of(interval + 1);
        // On a clean link a ping waits for the next datagram.
        let must_ping = timing.is_ping_due(now) && timing.copies() > CLEAN_COPIES;
        quiet >= keepalive_interval(timing.copies())
            || (is_tick && (self.repeats > 0 || is_needed || must_ping))
    }

    pub(super) fn handle_sent(
        &mut self,
        now: Time,
        timing: &Timing,
        next_input: FrameNumber,
        missing: u32,
    ) {
        self.repeats = if timing.is_reliable() { 0 } else { self.repeats.saturating_sub(1) };
        if missing > 0 {
            self.gap_reported_at = Some(now);
        }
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
