//! The recent peaks of a delay, from which a jitter buffer is sized.

use std::time::Duration;

use framelock_protocol::Time;

const PERIOD: Duration = Duration::from_millis(500);
const PERIODS: usize = 16;
/// With fewer periods than this, even the worst one counts.
const ENOUGH: usize = 4;
/// Seconds of jitter worth buffering for. Beyond that, a stall does less harm than the delay.
const MAX_SPREAD: f64 = 0.25;
/// The delay has changed for good when this many peaks in a row are above all earlier ones, or
/// below them, by so many seconds. A spike or an outage touches two periods at most.
const RISE_PERIODS: usize = 3;
const FALL_PERIODS: usize = 4;
const MIN_CHANGE: f64 = 0.04;
/// Slewing would take over 2 s for a larger change.
const MAX_SLEWED: f64 = 0.1;

/// The highest sample of each of the last half-seconds that had any.
#[derive(Default)]
pub(super) struct RecentPeaks {
    peaks: Vec<f64>,
    period_ends: Time,
    is_settled: bool,
    /// How many lasting changes were too large to slew to.
    jumps: u32,
    /// Kept, since it is read far more often than a peak changes.
    typical: Option<f64>,
}

impl RecentPeaks {
    pub(super) fn add(&mut self, now: Time, sample: f64) {
        match self.peaks.last_mut() {
            Some(peak) if now < self.period_ends && sample <= *peak => return,
            Some(peak) if now < self.period_ends => *peak = peak.max(sample),
            _ => {
                self.period_ends = now + PERIOD;
                self.peaks.drain(..self.peaks.len().saturating_sub(PERIODS - 1));
                self.peaks.push(sample);
                self.is_settled |= self.peaks.len() > PERIODS / 2;
                self.forget_before_change();
            }
        }
        self.typical = self.find_typical();
    }

    fn forget_before_change(&mut self) {
        let split = |recent: usize| self.peaks.split_at(self.peaks.len().saturating_sub(recent));
        let is_above = |high: &[f64], low: &[f64]| {
            high.iter().all(|high| low.iter().all(|low| high - low > MIN_CHANGE))
        };
        // The period before the recent ones may hold the change itself.
        let ((before_rise, risen), (before_fall, fallen)) =
            (split(RISE_PERIODS), split(FALL_PERIODS));
        let outdated = match before_rise.split_last() {
            Some((_, earlier @ [_, ..])) if is_above(risen, earlier) => before_rise.len(),
            _ if before_fall.len() >= ENOUGH && is_above(before_fall, fallen) => before_fall.len(),
            _ => 0,
        };
        let (old, new) = (self.peaks[0], self.peaks[outdated]);
        self.jumps = self.jumps.wrapping_add(u32::from((new - old).abs() > MAX_SLEWED));
        self.peaks.drain(..outdated);
    }

    /// It changes when a timeline should jump to its target.
    pub(super) fn jumps(&self) -> u32 {
        self.jumps
    }

    /// Whether it has seen enough for a worse sample to be rare.
    pub(super) fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// The second highest peak, so that one outage does not add delay for seconds afterwards.
    pub(super) fn typical(&self) -> Option<f64> {
        self.typical
    }

    fn find_typical(&self) -> Option<f64> {
        let lowest = self.peaks.iter().copied().reduce(f64::min)?;
        let (highest, second) =
            self.peaks.iter().fold((lowest, lowest), |(first, second), &peak| {
                (first.max(peak), second.max(peak.min(first)))
            });
        Some(if self.peaks.len() < ENOUGH { highest } else { second }.min(lowest + MAX_SPREAD))
    }
}
