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
    }
}
