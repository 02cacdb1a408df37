//! What a room knows of whether one client's state is right.

use std::time::Duration;

use framelock_protocol::desync::Dissent;
use framelock_protocol::message::StateHash;
use framelock_protocol::{FrameNumber, Time};

use super::member::Place;

/// A client is repaired this many times in a row, and removed at the next desync.
const MAX_REPAIRS: u8 = 3;
/// Desyncs that are further apart than this are not in a row.
const FORGIVEN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Standing {
    /// Its last state that is known to have been right.
    pub(super) since: FrameNumber,
    /// Its votes up to this state were cast before its last repair.
    pub(super) pardoned: FrameNumber,
    pub(super) case: Option<Box<Case>>,
    /// Whether it is party to a difference that the voting rule could not settle.
    pub(super) is_disputing: bool,
    /// A spectator's hash, which waits for the players to agree on theirs.
    pub(super) unchecked: Option<StateHash>,
    /// The state at which it has stopped, and waits to be cleared.
    pub(super) concluding: Option<FrameNumber>,
    /// How many it has had since the relay started.
    pub(super) desyncs: u32,
    strikes: u8,
    struck_at: Time,
}

/// One desync, from the first hash that differed until the repair.
pub(super) struct Case {
    pub(super) dissent: Dissent,
    pub(super) opened: Time,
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

impl Standing {
    /// Counts a desync. False if it is one too many.
    pub(super) fn strike(&mut self, now: Time) -> bool {
        if now.since(std::mem::replace(&mut self.struck_at, now)) >= FORGIVEN_AFTER {
            self.strikes = 0;
        }
        self.strikes = self.strikes.saturating_add(1);
        self.strikes <= MAX_REPAIRS
    }
}
