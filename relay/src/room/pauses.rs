//! Who has paused the match, and how much time each player has left for that.

use std::time::Duration;

use framelock_protocol::limits::MIN_PAUSE;
use framelock_protocol::live::Halt;
use framelock_protocol::message::ToClient;
use framelock_protocol::{RoomSettings, Seat, Time};

pub(super) struct Pauses {
    /// For each seat.
    left: Vec<Duration>,
    granted: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Pause {
    pub(super) by: Seat,
    began: Time,
    pub(super) until: Time,
}

impl Pauses {
    pub(super) fn new(settings: &RoomSettings) -> Self {
        let granted = settings.pause_time();
        let time = |seat| if settings.pausers.includes(seat) { granted } else { Duration::ZERO };
        Self { left: (0..settings.seats).map(Seat).map(time).collect(), granted }
    }

    /// `None` if the seat may not pause, or has no time left.
    pub(super) fn begin(&self, now: Time, by: Seat) -> Option<Pause> {
        let left = self.left[by.index()];
        (!left.is_zero()).then_some(Pause { by, began: now, until: now + left })
    }

    pub(super) fn latest_end(&self, pause: Pause) -> Time {
        pause.began + self.left[pause.by.index()]
    }

    /// Returns the milliseconds that its owner has left.
    pub(super) fn charge(&mut self, now: Time, pause: Pause) -> u32 {
        let left = &mut self.left[pause.by.index()];
        *left = left.saturating_sub(now.since(pause.began).max(MIN_PAUSE));
        left.as_millis() as u32
    }

    /// Takes what the log says that a seat has left.
    pub(super) fn recall(&mut self, seat: Seat, ms: u32) {
        let left = &mut self.left[seat.index()];
        *left = Duration::from_millis(ms.into()).min(*left);
    }

    /// What the seat must be told, if the settings alone would mislead it.
    pub(super) fn balance(&self, seat: Seat) -> Option<ToClient> {
        let left = self.left[seat.index()];
        (left < self.granted).then_some(ToClient::PauseLeft(left.as_millis() as u32))
    }
}

impl Pause {
    pub(super) fn halt(self, now: Time) -> Halt {
        Halt::Paused(self.by, self.until.since(now).as_millis() as u32)
    }
}
