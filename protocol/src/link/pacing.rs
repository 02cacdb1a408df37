//! Congestion control for the stream: how many segments may be in flight.
//!
//! KCP's own congestion window falls to one segment at each loss, which stalls it on a radio link.
//! With no window, KCP floods a slow link. This window follows the delivery rate instead: it is
//! twice what was acknowledged in a round trip. It doubles while the path keeps up, and ignores
//! loss.

const MIN_WINDOW: u32 = 4;
const FIRST_WINDOW: u32 = 16;
pub(super) const MAX_WINDOW: u32 = 128;
/// The shortest round over which delivery is measured. A client acknowledges only when its game
/// draws, so a shorter one would measure noise.
const MIN_ROUND_MS: u32 = 50;

/// Rounds that are remembered. During a retransmission, several in a row deliver nothing.
const ROUNDS: usize = 12;

/// All times are milliseconds of the stream's clock.
pub(super) struct Pacing {
    window: u32,
    shortest_round_trip: Option<u32>,
    /// When data was queued on an idle stream. Its acknowledgement gives a round-trip sample.
    timed_from: Option<u32>,
    round_began: u32,
    delivered: u32,
    /// Whether the window was full in this round. If not, the round did not measure the path.
    was_full: bool,
    /// Segments delivered in each of the last rounds.
    recent: [u32; ROUNDS],
}

impl Pacing {
    pub(super) fn new() -> Self {
        Self {
            window: FIRST_WINDOW,
            shortest_round_trip: None,
            timed_from: None,
            round_began: 0,
            delivered: 0,
            was_full: false,
            recent: [FIRST_WINDOW / 2; ROUNDS],
        }
    }

    /// Segments that may be in flight.
    pub(super) fn window(&self) -> u32 {
        self.window
    }

    pub(super) fn round_trip(&self) -> Option<u32> {
        self.shortest_round_trip
    }

    pub(super) fn left_idle(&mut self, now: u32) {
        self.timed_from = Some(now);
    }

    pub(super) fn acknowledged(&mut self, now: u32, segments: u32) {
        self.delivered += segments;
        if let Some(sample) = self.timed_from.take().map(|from| now - from) {
            self.shortest_round_trip = Some(self.shortest_round_trip.unwrap_or(sample).min(sample));
        }
    }

    pub(super) fn update(&mut self, now: u32, backlog: u32) {
        self.was_full |= backlog >= self.window;
        let Some(round) = self.shortest_round_trip.map(|ms| ms.max(MIN_ROUND_MS)) else { return };
        let elapsed = now - self.round_began;
        if elapsed < round {
            return;
        }
        if self.was_full {
            self.recent.rotate_left(1);
            self.recent[ROUNDS - 1] =
                (u64::from(self.delivered) * u64::from(round) / u64::from(elapsed)) as u32;
            let best = self.recent.into_iter().fold(0, u32::max);
            self.window = (2 * best + 2).clamp(MIN_WINDOW, MAX_WINDOW);
        }
        (self.round_began, self.delivered, self.was_full) = (now, 0, false);
    }
}
