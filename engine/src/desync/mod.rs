//! What a client finds out when its state differs from the others'.

mod compare;
mod tree;

use std::fmt;

use framelock_protocol::desync::Finding;
use framelock_protocol::limits::MAX_FIELDS;

use crate::{Game, Simulation};
use compare::Differences;

/// One of a client's own desyncs. The relay has the same report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Desync {
    /// The first frame that differed, and the fields.
    pub finding: Finding,
    /// Whether the client has been given a right state. In a dispute that the room's voting rule
    /// cannot settle, it is not.
    pub is_repaired: bool,
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repair = if self.is_repaired { "repaired" } else { "not repaired" };
        write!(f, "a desync {}, {repair}", self.finding)
    }
}

/// Adds to `finding` the fields in which `ours` differs from `theirs`, a state at the same frame.
pub(crate) fn with_fields<G: Game>(
    finding: Finding,
    ours: &Simulation<G>,
    theirs: &Simulation<G>,
) -> Finding {
    let mut differences = Differences::new(MAX_FIELDS);
    differences.add("", &tree::of(ours.game()), &tree::of(theirs.game()));
    let [our_part, their_part] = [ours, theirs].map(|it| tree::of(&it.engine_state()));
    differences.add("(engine)", &our_part, &their_part);
    let compared_at = Some(ours.frames());
    Finding { compared_at, fields: differences.fields, more_fields: differences.more, ..finding }
}
