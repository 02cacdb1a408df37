//! Whether one direction of a link is full. More redundancy would then only lose more.

use std::collections::VecDeque;
use std::time::Duration;

use framelock_protocol::Time;

const PERIOD: Duration = Duration::from_millis(500);
const PERIODS: usize = 20;
/// Seconds by which even the quickest of the recent datagrams must be delayed.
const MIN_QUEUE: f64 = 0.035;
/// The same as a multiple of their spread. A full queue is steady, and jitter is not.
const STEADINESS: f64 = 2.0;
/// As long as losses are remembered, or they would raise the redundancy again.
const HOLD: Duration = Duration::from_secs(10);

pub(super) struct Queueing {
    /// The periods for which a queue must stand.
    standing: usize,
    /// The shortest and the longest delay of each recent period, in seconds, newest first.
    periods: VecDeque<(f64, f64)>,
    period_ends: Time,
    full_until: Time,
}

impl Queueing {
    pub(super) fn new(standing: usize) -> Self {
        Self { standing, periods: VecDeque::new(), period_ends: Time::ZERO, full_until: Time::ZERO }
    }

    /// A standing queue counts only together with loss, since a longer route looks the same.
    pub(super) fn add(&mut self, now: Time, delay: f64, has_loss: bool) {
        if let Some((low, high)) = self.periods.front_mut().filter(|_| now < self.period_ends) {
            return (*low, *high) = (low.min(delay), high.max(delay));
        }
        if has_loss && self.has_standing_queue() {
            self.full_until = now + HOLD;
        }
        self.periods.truncate(PERIODS - 1);
        self.periods.push_front((delay, delay));
        self.period_ends = now + PERIOD;
    }

    pub(super) fn is_full(&self, now: Time) -> bool {
        now < self.full_until
    }

    fn has_standing_queue(&self) -> bool {
        let range = |count| {
            self.periods.iter().take(count).copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        range(self.standing).zip(range(PERIODS)).is_some_and(|((low, high), (base, _))| {
            low - base > MIN_QUEUE.max(STEADINESS * (high - low))
        })
    }
}
