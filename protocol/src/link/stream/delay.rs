//! Telling a queue from jitter, by the round trips of bulk data.

use std::time::Duration;

use super::round_trip::RoundTrip;
use crate::Time;

/// Seconds of queueing that count as congestion.
const TARGET: f64 = 0.02;
/// In multiples of the jitter: how far a sample may be above the shortest, and how far the mean of
/// one sample may be wrong.
const SPREAD: f64 = 3.0;
const MEAN_ERROR: f64 = 2.5;
/// The base is that of this period and the last, so that it follows a new route.
const BASE_PERIOD: Duration = Duration::from_secs(5);

/// All values are seconds.
pub(super) struct QueueDelay {
    /// The samples since the last judgement.
    shortest: f64,
    sum: f64,
    count: u32,
    latest: f64,
    /// The round trip with no queue, in this period and the last.
    base: [Base; 2],
    base_expires_at: Time,
}

#[derive(Clone, Copy)]
struct Base {
    shortest: f64,
    mean: f64,
}

const UNKNOWN: Base = Base { shortest: f64::MAX, mean: f64::MAX };

impl QueueDelay {
    pub(super) fn new() -> Self {
        Self {
            shortest: f64::MAX,
            sum: 0.0,
            count: 0,
            latest: 0.0,
            base: [UNKNOWN; 2],
            base_expires_at: Time::ZERO,
        }
    }

    pub(super) fn samples(&self) -> u32 {
        self.count
    }

    pub(super) fn add(&mut self, sample: Duration) {
        self.shortest = self.shortest.min(sample.as_secs_f64());
        self.sum += sample.as_secs_f64();
        self.count += 1;
        self.latest = sample.as_secs_f64();
    }

    /// Whether the last sample alone suggests a queue.
    pub(super) fn is_rising(&self, round_trip: &RoundTrip) -> bool {
        let base = self.base.iter().map(|it| it.shortest).fold(self.shortest, f64::min);
        self.latest > base + TARGET + SPREAD * round_trip.jitter().as_secs_f64()
    }

    /// Uses up the samples, of which there must be one. Returns the queue if they show one.
    ///
    /// Both their minimum and their mean must have risen. The minimum leaves out the receiver's
    /// wait for its next update. The mean is the surer under jitter.
    pub(super) fn judge(&mut self, now: Time, round_trip: &RoundTrip) -> Option<f64> {
        if now >= self.base_expires_at {
            self.base = [UNKNOWN, self.base[0]];
            self.base_expires_at = now + BASE_PERIOD.max(8 * round_trip.smoothed());
        }
        let (count, jitter) = (f64::from(self.count), round_trip.jitter().as_secs_f64());
        let (shortest, mean, error) =
            (self.shortest, self.sum / count, MEAN_ERROR * jitter / count.sqrt());
        (self.shortest, self.sum, self.count) = (f64::MAX, 0.0, 0);
        let [this, last] = &mut self.base;
        this.shortest = this.shortest.min(shortest);
        this.mean = this.mean.min(mean + error);
        let base_shortest = this.shortest.min(last.shortest);
        // The first samples may already have waited in a queue.
        let base_mean = this.mean.min(last.mean).min(base_shortest + SPREAD * jitter);
        let queue = (shortest - base_shortest).min(mean - error - base_mean);
        (queue > TARGET).then_some(queue)
    }
}
