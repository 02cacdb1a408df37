//! What a part of a room asks the room to do. No part changes another directly.

use framelock_protocol::log::{Memo, Record};
use framelock_protocol::message::{Close, ToClient};
use framelock_protocol::snapshot::{Label, Purpose};

use super::log::Snapshot;
use super::place::Place;

/// The room performs a part's actions in order, and each in full before the next.
pub(super) enum Action {
    /// Log this record, and apply it.
    Commit(Record<'static>),
    /// The same for a keyframe, which has bytes of its own.
    CommitKeyframe(Label, Vec<u8>),
    /// Send a message. It is lost if the place has no connection.
    Tell(Place, ToClient),
    Disconnect(Place, Close),
    /// Whether this client has been asked for a snapshot, and so may upload faster.
    ExpectUpload(Place, bool),
    SendSnapshot(Place, Snapshot, Purpose),
    /// No snapshot would speed up this client's catching up.
    DeclineSnapshot(Place),
    /// A witness has answered a desynced client's inquiry, or has failed to.
    AnswerInquiry {
        place: Place,
        witness: Place,
        evidence: Option<(Snapshot, Purpose)>,
    },
    /// No witness can answer this client's inquiry.
    DropInquiry(Place),
}

impl From<Memo> for Action {
    fn from(memo: Memo) -> Self {
        Self::Commit(Record::Memo(memo))
    }
}
