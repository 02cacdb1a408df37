//! Who takes part in a trial.

use framelock::FrameNumber;
use framelock::transport::Time;
use framelock_protocol::join::Role;

/// One client, through all its restarts and any substitution.
pub(super) struct Participant {
    pub(super) role: Role,
    pub(super) name: String,
    /// How many play on it.
    pub(super) players: usize,
    /// The actors that were its processes, oldest first.
    pub(super) processes: Vec<usize>,
    /// When its fault is over. A killed process restarts then.
    pub(super) healed_at: Time,
    /// The frames in which a desync was planted in it.
    pub(super) planted: Vec<FrameNumber>,
}

impl Participant {
    /// Its present process, once it has started.
    pub(super) fn actor(&self) -> Option<usize> {
        self.processes.last().copied()
    }
}
