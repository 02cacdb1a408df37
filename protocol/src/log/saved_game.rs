//! A saved game: a log with no frames, whose origin is the saved state.

use super::{End, EndReason, Record, write_header};
use crate::message::StateHash;
use crate::snapshot::{Label, Trust};
use crate::{Header, Origin, Player};

/// One state of a recorded match, for a new match to go on from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedGame {
    header: Header,
    state: StateHash,
    snapshot: Vec<u8>,
}

impl SavedGame {
    /// `state` of the match with this header, in which `players` have the seats.
    pub fn new(
        header: &Header,
        players: Vec<Option<Player>>,
        (state, snapshot): (StateHash, Vec<u8>),
    ) -> Self {
        let origin = Some(Origin { match_id: header.match_id, state });
        Self { header: Header { players, origin, ..header.clone() }, state, snapshot }
    }

    /// The recorded match's header, with the players of that state, and the state as its origin.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The first record of a match that goes on from it. Whoever creates a room chooses what it
    /// begins with, so nobody need vouch for the state.
    pub fn keyframe(&self) -> Record<'_> {
        Record::Keyframe(Label { state: self.state, trust: Trust::Refereed }, &self.snapshot)
    }

    /// The bytes of its `.flk` file.
    pub fn to_file(&self) -> Vec<u8> {
        let mut file = Vec::new();
        let mut position = write_header(&self.header, &mut file);
        position.write(&self.keyframe(), &mut file);
        position.write(&Record::End(End { reason: EndReason::Stopped, outcome: None }), &mut file);
        file
    }
}
