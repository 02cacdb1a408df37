//! The clock for timeouts. It leaves out the time in which the process was frozen.

use std::time::Duration;

use framelock_protocol::Time;

/// Of a longer gap between two updates, only this much counts. A hidden tab is updated about
/// this often.
const MAX_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct AwakeClock {
    updated_at: Option<Time>,
    awake: Time,
}

impl AwakeClock {
    pub(super) fn update(&mut self, now: Time) {
        let gap = now.since(self.updated_at.replace(now).unwrap_or(now));
        self.awake = self.awake + gap.min(MAX_GAP);
    }

    /// Its reading at the last update.
    pub(super) fn now(&self) -> Time {
        self.awake
    }
}
