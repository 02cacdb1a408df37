//! A stream's estimate of the round trip, as in RFC 6298.

use std::time::Duration;

/// A client acknowledges only when its game draws, and a relay when its room ticks.
pub(super) const ACKNOWLEDGEMENT_DELAY: Duration = Duration::from_millis(35);
/// How far a sample can pull the average, so that one outage does not slow every retransmission.
const MAX_RISE: Duration = Duration::from_millis(500);
const JITTER_SAMPLES: u32 = 32;
const MIN_ROUND_TRIP: Duration = Duration::from_millis(1);

pub(super) struct RoundTrip {
    smoothed: Duration,
    variation: Duration,
    /// The mean difference between one sample and the next, as in RFC 3550. Only falls are
    /// measured, since a growing queue makes rises.
    jitter: Duration,
    samples: u32,
    is_in_burst: bool,
    /// The most by which a segment was lately overtaken.
    reordering: Duration,
    latest: Duration,
    shortest: Option<Duration>,
}

impl RoundTrip {
    /// `guess` stands until the first sample.
    pub(super) fn new(guess: Duration) -> Self {
        let guess = guess.max(MIN_ROUND_TRIP);
        let (variation, jitter) = (guess / 4, Duration::ZERO);
        Self {
            smoothed: guess,
            variation,
            jitter,
            samples: 0,
            is_in_burst: false,
            reordering: jitter,
            latest: guess,
            shortest: None,
        }
    }

    /// `is_followed` if the next segment was waiting when this one left.
    pub(super) fn add(&mut self, sample: Duration, is_followed: bool) {
        let sample = sample.clamp(MIN_ROUND_TRIP, 2 * self.smoothed + MAX_RISE);
        if self.shortest.is_none() {
            *self = Self::new(sample);
        }
        self.variation = (3 * self.variation + self.smoothed.abs_diff(sample)) / 4;
        self.smoothed = (7 * self.smoothed + sample) / 8;
        // A queue drains between two bursts, which is no jitter.
        if std::mem::replace(&mut self.is_in_burst, is_followed) {
            self.samples = (self.samples + 1).min(JITTER_SAMPLES);
            let fall = self.latest.saturating_sub(sample);
            self.jitter = ((self.samples - 1) * self.jitter + 2 * fall) / self.samples;
        }
        self.reordering -= self.reordering / 256;
        self.latest = sample;
        self.shortest = Some(self.shortest.map_or(sample, |it| it.min(sample)));
    }

    pub(super) fn smoothed(&self) -> Duration {
        self.smoothed
    }

    pub(super) fn jitter(&self) -> Duration {
        self.jitter.max(self.reordering / 3)
    }

    /// A segment has arrived after one that was sent so much later.
    pub(super) fn add_reordering(&mut self, by: Duration) {
        self.reordering = self.reordering.max(by.min(self.smoothed));
    }

    /// `None` until the first sample.
    pub(super) fn shortest(&self) -> Option<Duration> {
        self.shortest
    }

    /// The age at which a segment counts as lost, once a later one has been acknowledged.
    pub(super) fn loss_delay(&self) -> Duration {
        let round_trip = self.smoothed.max(self.latest);
        round_trip + (round_trip / 16).max(3 * self.jitter())
    }

    /// The same when nothing later has been acknowledged.
    pub(super) fn timeout(&self) -> Duration {
        self.smoothed.max(self.latest) + (4 * self.variation).max(ACKNOWLEDGEMENT_DELAY)
    }
}
