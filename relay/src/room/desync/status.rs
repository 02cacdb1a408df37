//! What a room knows of whether one client's state is right. Plain data, private to this part.

use std::time::Duration;

use framelock_protocol::desync::Dissent;
use framelock_protocol::message::StateHash;
use framelock_protocol::{FrameNumber, Time};

use crate::room::place::Place;

/// A client is repaired this many times in a row, and removed at the next desync.
const MAX_REPAIRS: u8 = 3;
/// A desync that comes this long after the last one's repair is not in a row with it.
const STREAK_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct SyncStatus {
    /// Its last state that is known to have been right.
    pub(super) since: FrameNumber,
    /// Its votes up to this state were cast before its last repair, and are not held against it.
    pub(super) repaired_at: FrameNumber,
    pub(super) case: Option<Box<Case>>,
    /// Whether it is party to a difference that the voting rule could not settle.
    pub(super) is_disputing: bool,
    /// A spectator's hash, which waits for the players to agree on theirs.
    pub(super) unchecked: Option<StateHash>,
    /// The state at which it has stopped, and waits to be cleared.
    pub(super) concluding: Option<FrameNumber>,
    /// How many it has had since the relay started.
    pub(super) desyncs: u32,
    streak: u8,
    counted_at: Time,
}

/// One desync, from the first hash that differed until the repair.
pub(super) struct Case {
    pub(super) dissent: Dissent,
    pub(super) opened: Time,
    /// When a transfer that it waits for last moved, or else when it was opened. Its timeouts
    /// count from this, since a large state takes minutes to transfer.
    pub(super) progress_at: Time,
    /// Those who had another state, and have not failed to give evidence.
    pub(super) witnesses: Vec<Place>,
    pub(super) stage: Stage,
    pub(super) is_reported: bool,
}

#[derive(PartialEq)]
pub(super) enum Stage {
    /// The client has a new connection, and must be told again.
    Untold,
    /// It is running its frames again.
    Checking,
    /// That explained nothing. These are its states, for a witness to compare.
    Inquiring(Vec<StateHash>),
    /// It has been sent what evidence there is.
    Answered,
    /// It has a right state, from a snapshot or its own check.
    Repairing,
}

impl SyncStatus {
    pub(super) fn new(first_frame: FrameNumber) -> Self {
        Self { since: first_frame, ..Self::default() }
    }

    /// `uploaded_at` is when a donor's last piece came, and `is_downloading` whether this client
    /// is being sent a snapshot.
    pub(super) fn handle_transfers(&mut self, now: Time, uploaded_at: Time, is_downloading: bool) {
        let Some(case) = &mut self.case else { return };
        let awaits_upload = match case.stage {
            Stage::Inquiring(_) => true,
            Stage::Answered => case.dissent.is_outvoted,
            _ => false,
        };
        if is_downloading {
            case.progress_at = now;
        } else if awaits_upload {
            case.progress_at = case.progress_at.max(uploaded_at);
        }
        if case.dissent.is_outvoted {
            self.counted_at = self.counted_at.max(case.progress_at);
        }
    }

    /// A substitute does not answer for the last holder's desyncs.
    pub(super) fn forget_faults(&mut self) {
        (self.desyncs, self.streak) = (0, 0);
    }

    /// Counts a desync in which it was wrong. False if that is one too many in a row.
    pub(super) fn count_fault(&mut self, now: Time) -> bool {
        if now.since(std::mem::replace(&mut self.counted_at, now)) >= STREAK_TIMEOUT {
            self.streak = 0;
        }
        self.streak = self.streak.saturating_add(1);
        self.streak <= MAX_REPAIRS
    }
}
