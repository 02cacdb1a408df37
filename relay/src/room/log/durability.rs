//! The write-ahead rule: what a room says may leave only once its log's append has returned,
//! or once the match has been marked undurable.

use std::time::Duration;

use framelock_protocol::{MatchId, Time};

/// How long datagrams wait for an append. After that the match plays on from memory.
const MAX_HOLD: Duration = Duration::from_millis(50);
/// An append that is quicker than this ends a stall.
const QUICK_APPEND: Duration = Duration::from_millis(25);
/// A disk that keeps stalling is logged this often for each match.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// What some datagrams wait for: the log as it was when they were made.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    offset: u64,
    since: Time,
}

/// Leave to send the datagrams of a [`Hold`]. Only this module can make one.
pub(crate) struct Clearance(());

pub(super) struct Durability {
    match_id: MatchId,
    /// The size of the file; 0 until it has been created.
    written: u64,
    is_failing: bool,
    is_stalled: bool,
    is_unsynced: bool,
    /// Whether bytes were dropped before they were written, so the file can never be whole.
    has_gap: bool,
    warn_at: Time,
}

impl Hold {
    /// When it ends at the latest.
    pub(crate) fn deadline(self) -> Time {
        self.since + MAX_HOLD
    }
}

impl Durability {
    pub(super) fn new(match_id: MatchId) -> Self {
        Self {
            match_id,
            written: 0,
            is_failing: false,
            is_stalled: false,
            is_unsynced: false,
            has_gap: false,
            warn_at: Time::ZERO,
        }
    }

    /// Whether a crash or a power cut would cost no more than it does on a sound disk.
    pub(super) fn is_durable(&self) -> bool {
        self.is_writing_ahead() && !self.is_unsynced
    }

    fn is_writing_ahead(&self) -> bool {
        !(self.is_failing || self.is_stalled || self.has_gap)
    }

    /// For datagrams that are made while the log has `size` bytes; `None` if those are written.
    pub(super) fn hold(&self, now: Time, size: u64) -> Option<Hold> {
        (self.written < size).then_some(Hold { offset: size, since: now })
    }

    /// `None` while the datagrams must wait.
    pub(super) fn clear(&mut self, now: Time, hold: Hold) -> Option<Clearance> {
        if self.written < hold.offset && self.is_writing_ahead() {
            if now < hold.deadline() {
                return None;
            }
            self.is_stalled = true;
            if now >= self.warn_at {
                self.warn_at = now + WARNING_INTERVAL;
                let match_id = self.match_id;
                tracing::warn!(%match_id, "the disk has stalled; the match plays on from memory, and is not durable");
            }
        }
        Some(Clearance(()))
    }

    /// The file has grown to `size` bytes, by a call that `took` so long.
    pub(super) fn handle_written(&mut self, size: u64, took: Duration) {
        self.written = size;
        self.is_stalled &= took >= QUICK_APPEND;
        if std::mem::take(&mut self.is_failing) {
            tracing::info!(match_id = %self.match_id, "the log is being written again");
        }
    }

    pub(super) fn handle_error(&mut self, error: &std::io::Error) {
        if !std::mem::replace(&mut self.is_failing, true) {
            let match_id = self.match_id;
            tracing::error!(%match_id, %error, "cannot write the log; the match plays on from memory, and is not durable");
        }
    }

    pub(super) fn handle_gap(&mut self) {
        self.has_gap = true;
    }

    pub(super) fn handle_sync_status(&mut self, is_syncing: bool) {
        let match_id = self.match_id;
        match (std::mem::replace(&mut self.is_unsynced, !is_syncing), is_syncing) {
            (false, false) => {
                tracing::error!(%match_id, "the log does not reach the disk; the match is not durable")
            }
            (true, true) => tracing::info!(%match_id, "the log reaches the disk again"),
            _ => {}
        }
    }
}
