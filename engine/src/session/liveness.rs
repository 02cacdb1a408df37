//! Whether the game is at the present, and the longest that it has waited for a frame there.

use std::time::Duration;

use framelock_protocol::Time;

#[derive(Default)]
pub(super) struct Liveness {
    /// Whether the game is at the present, so that its inputs count.
    is_caught_up: bool,
    /// When a frame last arrived, once the game has been live.
    frame_at: Option<Time>,
    longest_stall: Duration,
}

impl Liveness {
    pub(super) fn is_caught_up(&self) -> bool {
        self.is_caught_up
    }

    pub(super) fn longest_stall(&self) -> Duration {
        self.longest_stall
    }

    /// True if that is a change.
    pub(super) fn set_caught_up(&mut self, is_caught_up: bool) -> bool {
        std::mem::replace(&mut self.is_caught_up, is_caught_up) != is_caught_up
    }

    pub(super) fn handle_update(&mut self, now: Time, has_new_frames: bool, is_paused: bool) {
        // A pause is no stall.
        if is_paused {
            self.frame_at = self.frame_at.and(Some(now));
        }
        if has_new_frames && (self.is_caught_up || self.frame_at.is_some()) {
            let stall = self.frame_at.replace(now).map(|last| now.since(last));
            self.longest_stall = self.longest_stall.max(stall.unwrap_or_default());
        }
    }

    /// The time spent suspended is no stall either.
    pub(super) fn handle_suspension(&mut self) {
        self.frame_at = None;
    }

    pub(super) fn handle_start_over(&mut self) {
        (self.is_caught_up, self.frame_at) = (false, None);
    }
}
