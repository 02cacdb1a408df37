//! The recent peaks of a delay, from which a jitter buffer is sized.

use std::time::Duration;

use framelock_protocol::Time;

const PERIOD: Duration = Duration::from_millis(500);
const PERIODS: usize = 16;
/// With fewer periods than this, even the worst one counts.
const ENOUGH: usize = 4;
/// Seconds of jitter worth buffering for. Beyond that, a stall does less harm than the delay.
const MAX_SPREAD: f64 = 0.25;

/// The highest sample of each of the last half-seconds that had any.
#[derive(Default)]
pub(super) struct RecentPeaks {
    peaks: Vec<f64>,
    period_ends: Time,
}

impl RecentPeaks {
    pub(super) fn add(&mut self, now: Time, sample: f64) {
        match self.peaks.last_mut() {
            Some(peak) if now < self.period_ends => *peak = peak.max(sample),
            _ => {
                self.period_ends = now + PERIOD;
                self.peaks.drain(..self.peaks.len().saturating_sub(PERIODS - 1));
                self.peaks.push(sample);
            }
        }
    }

    /// Whether it has seen enough for a worse sample to be rare.
    pub(super) fn is_settled(&self) -> bool {
        self.peaks.len() > PERIODS / 2
    }

    /// The second highest peak, so that one outage does not add delay for seconds afterwards.
    pub(super) fn typical(&self) -> Option<f64> {
        let lowest = self.peaks.iter().copied().reduce(f64::min)?;
        let (highest, second) =
            self.peaks.iter().fold((lowest, lowest), |(first, second), &peak| {
                (first.max(peak), second.max(peak.min(first)))
            });
        Some(if self.peaks.len() < ENOUGH { highest } else { second }.min(lowest + MAX_SPREAD))
    }
}
