//! What a client finds out when its state differs from the others'.

mod compare;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod tree;

use std::fmt;
use std::ops::Range;

use framelock_protocol::desync::{Field, Finding};
use framelock_protocol::limits::MAX_FIELDS;

use crate::FrameNumber;
use compare::Differences;
pub use tree::Node;

/// The values of a state that are compared at once. Each takes about 50 bytes meanwhile.
const WINDOW: usize = 1 << 21;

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

/// A match's state as trees of named fields.
pub(crate) struct Description<'a> {
    pub(crate) frames: FrameNumber,
    /// See [`Node::within`].
    pub(crate) game: Box<dyn Fn(Range<usize>) -> (Node, bool) + 'a>,
    /// The generator and the seats.
    pub(crate) engine: Node,
}

impl Description<'_> {
    /// The game's tree and the engine's; `None` if the game has `most` values or more.
    pub(crate) fn into_trees(self, most: usize) -> Option<[Node; 2]> {
        let (game, has_more) = (self.game)(0..most);
        (!has_more).then_some([game, self.engine])
    }
}

/// Every field that differs, with `before` as its value and `after` as the expected one.
pub(crate) fn changes(before: &Description<'_>, after: &Description<'_>) -> Vec<Field> {
    let mut differences = Differences::new(usize::MAX);
    let [old, new] = [before, after].map(|it| (it.game)(0..usize::MAX).0);
    differences.add("", &old, &new);
    differences.add("(engine)", &before.engine, &after.engine);
    differences.fields
}

/// Adds to `finding` the fields in which `ours` differs from `theirs`, a state at the same frame.
pub(crate) fn with_fields(
    finding: Finding,
    ours: &Description<'_>,
    theirs: &Description<'_>,
) -> Finding {
    let mut differences = Differences::new(MAX_FIELDS);
    differences
        .add_in_windows(WINDOW, |window| [(ours.game)(window.clone()), (theirs.game)(window)]);
    differences.add("(engine)", &ours.engine, &theirs.engine);
    let compared_at = Some(ours.frames);
    Finding { compared_at, fields: differences.fields, more_fields: differences.more, ..finding }
}
