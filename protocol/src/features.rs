//! What one end of a link can do beyond the first release of protocol version 1.

use serde::{Deserialize, Serialize};

/// A set of features. The client names its own in the join, and the relay in the welcome. Neither
/// sends what the other has not named, and each ignores bits that it does not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features(u32);

impl Features {
    /// Several players on one link.
    pub const LOCAL_PLAYERS: Self = Self(1);
    /// A room's rule for substitutes, and [`Refusal::SeatTaken`](crate::message::Refusal).
    pub const SUBSTITUTES: Self = Self(2);
    /// [`ToRelay::Panic`](crate::message::ToRelay::Panic).
    pub const PANIC_REPORTS: Self = Self(4);
    /// [`Refusal::OtherOrigin`](crate::message::Refusal).
    pub const ORIGIN_CHECK: Self = Self(8);
    /// Following a match to another relay: see [`fleet`](crate::fleet).
    pub const FLEET: Self = Self(16);
    /// Those of this build.
    pub const ALL: Self = Self(31);

    /// All of it but `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it includes all of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
