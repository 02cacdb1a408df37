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
pub(in crate::room) struct Pause {
    by: Seat,
    began: Time,
    /// When it must end at the latest.
    limit: Time,
    /// When it ends, which is sooner once its owner has said so.
    until: Time,
}

impl Pauses {
    pub(super) fn new(settings: &RoomSettings) -> Self {
        let granted = settings.pause_time();
        let time = |seat| if settings.pausers.includes(seat) { granted } else { Duration::ZERO };
        Self { left: (0..settings.seats).map(Seat).map(time).collect(), granted }
    }

    /// `None` if the seat may not pause, or has no time left.
    pub(super) fn begin(&self, now: Time, by: Seat) -> Option<Pause> {
        let left = *self.left.get(by.index()).filter(|left| !left.is_zero())?;
        Some(Pause { by, began: now, limit: now + left, until: now + left })
    }

    pub(super) fn apply_time_left(&mut self, seat: Seat, ms: u32) {
        if let Some(left) = self.left.get_mut(seat.index()) {
            *left = Duration::from_millis(ms.into()).min(*left);
        }
    }

    /// What the seat must be told, if the settings alone would mislead it.
    pub(super) fn balance(&self, seat: Seat) -> Option<ToClient> {
        let left = self.left[seat.index()];
        (left < self.granted).then_some(ToClient::PauseLeft(left.as_millis() as u32))
    }
}

impl Pause {
    pub(super) fn by(self) -> Seat {
        self.by
    }

    pub(super) fn is_over(self, now: Time) -> bool {
        now >= self.until
    }

    /// Its owner ends it, or takes that back.
    pub(super) fn set_paused(&mut self, now: Time, is_paused: bool) {
        self.until = if is_paused { self.limit } else { now };
    }

    /// The milliseconds that its owner has left if it ends now.
    pub(super) fn time_left(self, now: Time) -> u32 {
        let used = now.since(self.began).max(MIN_PAUSE);
        self.limit.since(self.began).saturating_sub(used).as_millis() as u32
    }

    pub(super) fn halt(self, now: Time) -> Halt {
        Halt::Paused(self.by, self.until.since(now).as_millis() as u32)
    }
}
