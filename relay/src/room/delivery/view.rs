//! A match as one client may know it.

use framelock_protocol::FrameNumber;
use framelock_protocol::live::Halt;
use framelock_protocol::log::EndReason;

use crate::room::log::{RecentFrames, Tags};

#[derive(Clone, Copy)]
pub(super) struct MatchView<'a> {
    /// It may hold frames from `closed` on, which must not be sent.
    pub(super) recent: &'a RecentFrames,
    pub(super) tags: Option<&'a Tags>,
    pub(super) closed: FrameNumber,
    /// The closed frames whose time to be sent has come.
    pub(super) published: FrameNumber,
    pub(super) send_interval: u32,
    pub(super) match_time: Option<i64>,
    pub(super) halt: Option<Halt>,
    /// Set once `closed` is the match's length.
    pub(super) end: Option<EndReason>,
}
