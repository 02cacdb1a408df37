//! What a relay has done and dropped.

use std::ops::AddAssign;

use framelock_protocol::link::Rejected;

/// Totals since a relay started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames closed, in all rooms.
    pub frames: u64,
    /// Times that a room's schedule slipped because the relay itself was late.
    pub slips: u64,
    /// Datagrams dropped because they were in none of our formats.
    pub malformed: u64,
    /// Datagrams dropped because they named no connection, or failed authentication.
    pub unauthenticated: u64,
    /// Datagrams dropped because they had arrived before.
    pub duplicate: u64,
    /// Datagrams and side messages dropped at a limit, or because the socket refused them.
    pub overflow: u64,
    /// States that clients gave: for keyframes, joiners, repairs and evidence.
    pub snapshots: u64,
    /// Times that a client's state was found to differ.
    pub desyncs: u64,
    /// Unfinished matches that were taken up from their logs.
    pub reopened: u64,
    /// Appends to a log that the disk refused. While they fail, that match is not durable.
    pub failed_writes: u64,
}

impl Counters {
    pub(crate) fn reject(&mut self, reason: Rejected) {
        *match reason {
            Rejected::Malformed => &mut self.malformed,
            Rejected::Forged => &mut self.unauthenticated,
            Rejected::Duplicate => &mut self.duplicate,
        } += 1;
    }
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        self.slips += other.slips;
        self.malformed += other.malformed;
        self.unauthenticated += other.unauthenticated;
        self.duplicate += other.duplicate;
        self.overflow += other.overflow;
        self.snapshots += other.snapshots;
        self.desyncs += other.desyncs;
        self.reopened += other.reopened;
        self.failed_writes += other.failed_writes;
    }
}
