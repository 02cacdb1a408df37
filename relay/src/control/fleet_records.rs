//! The control API's records in a fleet's database.

use std::io;

use framelock_protocol::{MatchId, check_name};
use tokio::sync::watch;

use super::error::ControlError;
use super::records::{OutcomePage, Records};
use crate::fleet::{Database, Fleet, FleetStatus, Lease, Stage, catalog};
use crate::store::{BackendStore, LogFile, StoreStatus};

impl Records for Fleet {
    fn book(
        &self,
        room: &str,
        id: MatchId,
        bytes: &[u8],
        make_room: &mut dyn FnMut() -> bool,
    ) -> Result<(), ControlError> {
        let (leases, lease, connections) =
            (&self.store().leases, Lease::first(id), &self.storage().connections);
        // First, or the coordinator could take the new match for one that was handed over.
        if !leases.insert(lease, room) {
            return Err(ControlError::Conflict("that match id is in use"));
        }
        let created = connections.with(|it| it.create(lease, room, self.member().id, Some(bytes)));
        match created {
            Ok(true) if make_room() => leases.set_stage(lease, Stage::Live),
            Ok(true) => {
                let deleted = connections.with(|it| it.delete(lease));
                leases.remove(id);
                deleted?;
            }
            Ok(false) | Err(_) => leases.remove(id),
        }
        created?.then_some(()).ok_or(ControlError::Conflict("that room has another match"))
    }

    fn extend_booking(&self, _: &str, id: MatchId, bytes: &[u8]) -> io::Result<()> {
        let held = self.store().leases.get(id).ok_or(io::ErrorKind::NotConnected)?;
        self.storage().connections.with(|it| catalog::extend_booking(it, held.lease, bytes))
    }

    /// The coordinator sees that by itself.
    fn handle_ended(&self, _: &str, _: MatchId) {}

    fn is_adding_to_feed(&self, _: &str, id: MatchId) -> bool {
        self.store().leases.get(id).is_some_and(|held| held.stage == Stage::Live)
    }

    fn outcomes(
        &self,
        after: u64,
        limit: usize,
        player: Option<&str>,
    ) -> io::Result<Option<OutcomePage>> {
        // Nobody has such a name, or the empty one, and the database would fail on some.
        let player = player.map(|name| if check_name("", name).is_ok() { name } else { "" });
        let page =
            self.storage().connections.with(|it| catalog::outcomes(it, after, limit, player))?;
        Ok(page.map(|page| OutcomePage {
            next: page.next,
            has_more: page.has_more,
            is_empty: page.entries.is_empty(),
            outcomes: Box::new(page.entries.into_iter().map(|entry| Ok(entry.into()))),
        }))
    }

    fn watch_feed(&self) -> watch::Receiver<()> {
        self.watch_feed()
    }

    fn open_log(&self, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>> {
        // Its own copy is the newest, and needs no database.
        let own = self.store().leases.get(id).map(|held| self.store().logs.open(&held.room, id));
        own.transpose()?
            .flatten()
            .map_or_else(|| self.storage().open_log(None, Some(id)), |log| Ok(Some(log)))
    }

    /// Nothing but the fleet's retention deletes its logs.
    fn update_feed(&self) -> io::Result<()> {
        Ok(())
    }

    fn status(&self) -> (StoreStatus, Option<FleetStatus>) {
        (BackendStore::new(self.disk()).status(), Some(self.member().status()))
    }
}
