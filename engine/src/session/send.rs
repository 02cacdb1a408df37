//! When a session speaks, and what it says.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{MIN_COPIES, Uplink};

use super::{Session, inputs};
use crate::FrameNumber;

/// The longest between two datagrams when there is no news. On a lossy link it is half this, so
/// that a few losses in a row do not look like silence.
const IDLE_INTERVAL: Duration = Duration::from_millis(100);
/// The most that an uplink takes beside its input changes and commands.
const UPLINK_OVERHEAD: usize = 26;

/// News goes out on each of the next few ticks. Without news, a client rarely speaks.
#[derive(Default)]
pub(super) struct Cadence {
    repeats: u8,
    sent_at: Time,
    /// The first frame that had no input when the last datagram was sent.
    sent_inputs: FrameNumber,
    plaintext: Vec<u8>,
}

impl Cadence {
    pub(super) fn repeat(&mut self, copies: u8) {
        self.repeats = self.repeats.max(copies);
    }
}

impl Session {
    /// Sends whatever is due.
    pub(crate) fn send(&mut self, now: Time) {
        if let Some((joined, link)) = self.joined.as_ref().zip(self.connector.link())
            && self.is_welcome
        {
            let room = link.capacity() - UPLINK_OVERHEAD - inputs::DATAGRAM_BUDGET;
            if self.is_caught_up && self.commands.release(now, joined.inbox.own_commands()) {
                self.cadence.repeat(self.timing.copies);
            }
            let send = |message: &_| self.connector.send_message(message);
            self.commands.route(room, self.timing.copies, joined.inbox.received(), send);
        }
        self.send_piece(now);
        if let Some(goodbye) = self.goodbye.as_mut().filter(|goodbye| !goodbye.is_sent)
            && (self.commands.is_empty() || now >= goodbye.send_at)
        {
            goodbye.is_sent = true;
            self.connector.send_message(&goodbye.message);
        }
        // The stream first: the relay ignores a ping that overtakes the join.
        self.connector.flush(now);
        let joined = self.joined.as_ref().filter(|_| self.download().is_none());
        let missing = joined.map_or(0, |joined| joined.inbox.missing(self.closed));
        if self.is_uplink_due(now, missing) {
            self.send_uplink(now, missing);
        }
    }

    fn is_uplink_due(&self, now: Time, missing: u32) -> bool {
        let Cadence { repeats, sent_at, sent_inputs, .. } = self.cadence;
        let quiet = now.since(sent_at);
        // While inputs flow they set the beat, so that each leaves as soon as it is taken.
        let interval = self.timing.send_interval;
        let is_tick = self.inputs.next().since(sent_inputs) >= interval
            || quiet >= self.timing.rate.duration_of(interval + 1);
        // A strict room must be told of every frame, even that nothing changed in it.
        let is_awaited = self.seat.is_some()
            && self.header().is_some_and(|header| header.settings.strict_ms.is_some())
            && self.timing.clock.match_time(now).is_some();
        let has_news = repeats > 0 || missing > 0 || is_awaited;
        let is_lossy = self.timing.copies > MIN_COPIES + 1;
        quiet >= if is_lossy { IDLE_INTERVAL / 2 } else { IDLE_INTERVAL }
            || (is_tick && (has_news || self.timing.clock.is_ping_due(now)))
    }

    fn send_uplink(&mut self, now: Time, missing: u32) {
        let Some(link) = self.connector.link() else { return };
        let lead_ms = self.timing.lead_ms(now, self.inputs.next().back(1));
        let mut uplink = Uplink {
            // Until it has answered, the relay may not have the frames that we have.
            received: if self.is_welcome { self.received() } else { FrameNumber(0) },
            missing: if self.is_welcome { missing } else { 0 },
            copies: link.copies_wanted(),
            ping: self.timing.clock.ping(now),
            inputs: self.is_caught_up.then(|| self.inputs.to_send(lead_ms)),
            ..Uplink::default()
        };
        self.commands.fill(&mut uplink, self.is_welcome && self.joined.is_some());
        let cadence = &mut self.cadence;
        uplink.encode(&mut cadence.plaintext);
        self.connector.send_live(&cadence.plaintext);
        cadence.repeats = cadence.repeats.saturating_sub(1);
        (cadence.sent_at, cadence.sent_inputs) = (now, self.inputs.next());
    }
}
