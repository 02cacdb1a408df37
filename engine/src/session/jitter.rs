//! How much the time that frames take to arrive has varied lately. Times here are seconds.

use std::time::Duration;

use framelock_protocol::Time;

/// The figure covers the present period and the one before.
const PERIOD: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Jitter {
    /// The least and the greatest delay of each, the newer first.
    periods: [Option<(f64, f64)>; 2],
    began: Time,
    /// Since the update before this one.
    unwatched: f64,
}

impl Jitter {
    pub(super) fn handle_update(&mut self, now: Time, elapsed: Duration) {
        self.unwatched = elapsed.as_secs_f64();
        if now.since(self.began) >= PERIOD {
            let last = self.periods[0].filter(|_| now.since(self.began) < 2 * PERIOD);
            (self.periods, self.began) = ([None, last], now);
        }
    }

    /// A datagram is seen only at an update, and may have come at any time since the one before.
    /// That wait is the game's and not the network's, so it does not count.
    pub(super) fn add(&mut self, delay: f64) {
        let (least, most) = self.periods[0].unwrap_or((f64::MAX, f64::MIN));
        self.periods[0] = Some((least.min(delay), most.max(delay - self.unwatched)));
    }

    pub(super) fn spread(&self) -> Duration {
        let all = self.periods.into_iter().flatten();
        let (least, most) = all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        Duration::try_from_secs_f64(most - least).unwrap_or_default()
    }
}
