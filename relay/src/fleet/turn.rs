//! What the parts of the coordinator are lent for one turn.

use framelock_protocol::Time;

use super::database::Database;
use super::leases::{Held, Leases};
use super::member::Member;
use crate::net::Relays;

pub(super) struct Turn<'a> {
    pub(super) now: Time,
    pub(super) member: &'a Member,
    pub(super) leases: &'a Leases,
    pub(super) database: &'a mut dyn Database,
    pub(super) relays: &'a Relays,
}

impl Turn<'_> {
    /// Forgets a match that is now another relay's, or nobody's.
    pub(super) fn forget(&self, held: &Held) {
        self.leases.remove(held.id());
        if let Err(error) = self.member.store.logs.remove(&held.room, held.id()) {
            tracing::warn!(match_id = %held.id(), %error, "cannot remove a log's local copy");
        }
    }
}
