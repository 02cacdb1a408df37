//! Congestion control: how fast a stream may send.
//!
//! It is delay-based, in the manner of Google Congestion Control. The rate grows while the round
//! trip stays near its minimum. When a queue builds, the rate falls to a little under what the path
//! delivered, and is held there for a moment. So the queue stays short, and the live datagrams that
//! share it are not delayed. Loss counts only where it is above the path's usual loss.

use std::time::Duration;

use super::delay::QueueDelay;
use super::loss::LossMonitor;
use super::round_trip::{ACKNOWLEDGEMENT_DELAY, RoundTrip};
use crate::Time;

/// The bytes that may be in flight before anything is acknowledged.
const INITIAL_WINDOW: f64 = 3072.0;
/// Bytes a second.
const MIN_RATE: f64 = 2000.0;
const MAX_INITIAL_RATE: f64 = 40_000.0;
/// What each acknowledged byte adds to a round's allowance. The most about doubles it in each
/// round trip, which is slow start. The least applies near the path's capacity.
const MAX_GAIN: f64 = 1.2;
const MIN_GAIN: f64 = 0.06;
/// The shares of the capacity that are used while a long queue drains, and after that.
const DRAINING: f64 = 0.7;
const DRAINED: f64 = 0.92;
/// A queue is to drain within a round trip or this long.
const DRAIN_TIME: Duration = Duration::from_millis(300);
/// A queue that drains is under this share of its length a round trip later.
const SHRUNK: f64 = 0.85;
/// When the path carries this multiple of its capacity, that has grown. Until then the rate stays
/// under the second multiple.
const OUTGROWN: f64 = 1.12;
const MAX_PROBE: f64 = 1.2;
/// The least time and the fewest samples from which the path is judged.
const MIN_INTERVAL: Duration = Duration::from_millis(45);
const MIN_SAMPLES: u32 = 2;
const JITTERS_IN_INTERVAL: u32 = 5;
/// After slow start, a round lasts at least this long and carries this many bytes.
const MIN_ROUND: Duration = Duration::from_millis(100);
const MIN_ROUND_BYTES: usize = 3072;
/// More loss than this is not made up for.
const MAX_USUAL_LOSS: f64 = 0.4;
/// The delivery rate is that of about this many bytes, or of one interval if that has more.
const RATE_MEMORY: f64 = 4096.0;

pub(super) struct Congestion {
    /// Bytes a second: what is sent, and what the path carried when it was last congested.
    rate: f64,
    capacity: f64,
    /// What it carried in the last interval, with its usual loss.
    carried: f64,
    gain: f64,
    /// It bounds the window at first, when the rate is only a guess.
    delivered: u64,
    delivered_at: Time,
    delay: QueueDelay,
    /// Whether the last round trip suggested a queue.
    is_rising: bool,
    loss: LossMonitor,
    /// When the path was last judged, and what it had delivered by then.
    judged: Option<(Time, u64)>,
    /// Recent bytes, and the seconds in which they were delivered.
    delivery: (f64, f64),
    /// The last reduction. Segments sent before it say nothing about the present rate.
    reduced_at: Time,
    /// What to go back to if the loss that caused it turns out to be the path's own.
    undo: Option<Undo>,
    /// Set while each judgement in a row has found a queue.
    episode: Option<Episode>,
    round_began: Time,
}

#[derive(Clone, Copy)]
struct Episode {
    judgements: u32,
    /// The queue at the last one, and the rate before the first.
    queue: f64,
    rate: f64,
}

struct Undo {
    rate: f64,
    capacity: f64,
    gain: f64,
    loss: f64,
}

/// One transmission of a segment.
#[derive(Clone, Copy)]
pub(super) struct Transmission {
    pub(super) sent_at: Time,
    /// The bytes of its datagram.
    pub(super) size: usize,
    /// Whether more was waiting behind it. If not, it does not test the rate.
    pub(super) is_limited: bool,
    /// Whether the rate held data back. If not, there is no need for a higher one.
    pub(super) was_paced: bool,
}

impl Congestion {
    pub(super) fn new(now: Time, round_trip: &RoundTrip) -> Self {
        Self {
            rate: (INITIAL_WINDOW / round_trip.smoothed().as_secs_f64())
                .clamp(MIN_RATE, MAX_INITIAL_RATE),
            capacity: 0.0,
            carried: f64::MAX,
            gain: MAX_GAIN,
            delivered: 0,
            delivered_at: now,
            is_rising: false,
            delay: QueueDelay::new(),
            loss: LossMonitor::default(),
            judged: None,
            delivery: (0.0, 0.0),
            reduced_at: now,
            undo: None,
            episode: None,
            round_began: now,
        }
    }

    /// Whether it has yet to find the path's capacity.
    pub(super) fn is_starting(&self) -> bool {
        self.capacity == 0.0
    }

    /// The bytes that may be sent in `time`.
    pub(super) fn bytes_in(&self, time: Duration) -> usize {
        (self.pace() * time.as_secs_f64()) as usize
    }

    pub(super) fn time_for(&self, bytes: usize) -> Duration {
        Duration::from_secs_f64(bytes as f64 / self.pace())
    }

    /// The most bytes in flight. It stops the sender when acknowledgements do.
    pub(super) fn window(&self, round_trip: &RoundTrip) -> usize {
        let flight = round_trip.smoothed().mul_f32(1.25) + 2 * ACKNOWLEDGEMENT_DELAY;
        let proven = INITIAL_WINDOW + self.delivered as f64 * MAX_GAIN;
        self.bytes_in(flight).min(proven as usize)
    }

    /// `sample` is `None` if only a later segment's acknowledgement has covered it.
    pub(super) fn handle_delivery(
        &mut self,
        now: Time,
        sent: Transmission,
        sample: Option<Duration>,
        round_trip: &RoundTrip,
    ) {
        self.delivered += sent.size as u64;
        if !sent.is_limited {
            // The pause that follows is not the path's doing.
            self.judged = None;
        }
        if !self.tests_rate(sent) {
            return;
        }
        if self.judged.is_none_or(|(at, _)| at == now) {
            self.judged = Some((now, self.delivered));
        }
        sample.into_iter().for_each(|sample| self.delay.add(sample));
        self.loss.add(false, self.rate <= self.capacity);
        (self.delivered_at, self.is_rising) = (now, self.delay.is_rising(round_trip));
        if sent.was_paced && !self.loss.is_testing() && !self.is_rising {
            self.rate += self.gain * sent.size as f64 / self.round(round_trip).as_secs_f64();
        }
    }

    pub(super) fn limit_rate(&mut self, most: f64) {
        self.rate = self.rate.min(most).max(MIN_RATE);
    }

    pub(super) fn handle_loss(&mut self, sent: Transmission) {
        if self.tests_rate(sent) {
            self.loss.add(true, self.rate <= self.capacity);
        }
    }

    /// Judges what has been acknowledged and lost, of segments sent up to `latest_sent_at`.
    pub(super) fn update(&mut self, now: Time, latest_sent_at: Time, round_trip: &RoundTrip) {
        let Some((judged_at, delivered)) = self.judged else { return };
        let interval = MIN_INTERVAL.max(JITTERS_IN_INTERVAL * round_trip.jitter());
        if self.delivered_at.since(judged_at) < interval || self.delay.samples() < MIN_SAMPLES {
            return;
        }
        self.judged = Some((self.delivered_at, self.delivered));
        self.measure_delivery(self.delivered - delivered, self.delivered_at.since(judged_at));
        let queue = self.delay.judge(now, round_trip);
        match (self.own_queue(queue), self.loss.judge()) {
            (None, None) => self.increase(now, latest_sent_at, round_trip),
            (queue, loss) => self.decrease(now, (queue, loss), round_trip),
        }
    }

    /// A queue that does not shrink when the rate does is a longer route, or someone else's.
    fn own_queue(&mut self, queue: Option<f64>) -> Option<f64> {
        let (last, queue) = (self.episode.take(), queue?);
        let Episode { judgements, rate, .. } =
            last.unwrap_or(Episode { judgements: 0, queue, rate: self.rate });
        // A reduction shows only two judgements later, and the first may have been too small.
        if judgements >= 3 && last.is_some_and(|last| queue > SHRUNK * last.queue) {
            self.delay = QueueDelay::new();
            (self.rate, self.gain) = (rate.min(2.0 * self.rate), MAX_GAIN / 4.0);
            return None;
        }
        self.episode = Some(Episode { judgements: judgements + 1, queue, rate });
        Some(queue)
    }

    /// For a `queue` of so many seconds, or a share of `loss`, or both.
    fn decrease(
        &mut self,
        now: Time,
        (queue, loss): (Option<f64>, Option<f64>),
        round_trip: &RoundTrip,
    ) {
        let Self { rate, capacity, gain, .. } = *self;
        self.undo =
            loss.filter(|_| queue.is_none()).map(|loss| Undo { rate, capacity, gain, loss });
        self.loss.restart(self.undo.is_some());
        // An interval in which the sender waited for its window says too little.
        self.capacity = self.carried.max(capacity.min(rate) / 2.0);
        let drain = queue.unwrap_or(0.0) / round_trip.smoothed().max(DRAIN_TIME).as_secs_f64();
        let share = (1.0 - drain).clamp(DRAINING, DRAINED);
        self.rate = (rate * DRAINED).min(self.capacity * share).max(MIN_RATE);
        (self.gain, self.reduced_at, self.round_began, self.judged) = (MIN_GAIN, now, now, None);
    }

    fn increase(&mut self, now: Time, latest_sent_at: Time, round_trip: &RoundTrip) {
        if let Some(loss) = self.loss.poll_test()
            && let Some(undo) = self.undo.take().filter(|undo| loss >= undo.loss / 3.0)
        {
            self.rate = undo.rate.min(4.0 * self.rate);
            (self.capacity, self.gain) = (undo.capacity, undo.gain);
        }
        if !self.loss.is_testing() {
            self.rate = self.rate.max(self.capacity * DRAINED);
        }
        let has_lasted = now.since(self.round_began) >= self.round(round_trip);
        if has_lasted && latest_sent_at >= self.round_began {
            self.round_began = now;
            // The usual loss may be underestimated, and the carried rate with it.
            let has_probed = self.loss.end_round() && self.rate >= MAX_PROBE * self.capacity;
            match has_probed || self.carried > OUTGROWN * self.capacity {
                true => self.gain = (2.0 * self.gain).min(MAX_GAIN),
                false => self.rate = self.rate.min(MAX_PROBE * self.capacity).max(MIN_RATE),
            }
        }
    }

    /// The rate, held down from the first sign of a queue until the path is next judged.
    fn pace(&self) -> f64 {
        if self.is_rising {
            self.rate.min(OUTGROWN * self.carried).max(MIN_RATE)
        } else {
            self.rate
        }
    }

    fn round(&self, round_trip: &RoundTrip) -> Duration {
        match self.gain {
            MAX_GAIN => round_trip.smoothed(),
            _ => round_trip.smoothed().max(MIN_ROUND).max(self.time_for(MIN_ROUND_BYTES)),
        }
    }

    fn tests_rate(&self, sent: Transmission) -> bool {
        sent.is_limited && sent.sent_at >= self.reduced_at
    }

    /// A few segments are too coarse, so it then includes earlier intervals.
    fn measure_delivery(&mut self, bytes: u64, time: Duration) {
        let (old_bytes, old_seconds) = self.delivery;
        let kept = ((RATE_MEMORY - bytes as f64) / old_bytes.max(1.0)).clamp(0.0, 1.0);
        self.delivery = (old_bytes * kept + bytes as f64, old_seconds * kept + time.as_secs_f64());
        self.carried =
            self.delivery.0 / self.delivery.1 / (1.0 - self.loss.usual().min(MAX_USUAL_LOSS));
    }
}
