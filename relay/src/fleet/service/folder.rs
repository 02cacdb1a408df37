//! A fleet relay's own folder. It holds a match's log only while the relay has work on it.

use std::io;
use std::sync::Arc;

use framelock_protocol::{Header, MatchId, check_name};

use super::storage::SharedStorage;
use crate::fleet::leases::{Leases, Stage};
use crate::fleet::store::LocalLogs;
use crate::store::{Answer, BackendStore, DiskStore, LogFile, Pool, Store};

/// Logs that are fetched for downloads at once, and that wait for a turn. One more is refused.
const FETCH_THREADS: usize = 4;
const MAX_WAITING: usize = 64;

pub(super) struct LocalFolder {
    store: DiskStore,
    shared: Arc<SharedStorage>,
    leases: Arc<Leases>,
    fetches: Pool,
}

impl LocalFolder {
    pub(super) fn new(store: DiskStore, shared: Arc<SharedStorage>, leases: Arc<Leases>) -> Self {
        Self { store, shared, leases, fetches: Pool::new("fleet-fetch", FETCH_THREADS) }
    }
}

impl LocalLogs for LocalFolder {
    fn create(&self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        self.store.clone().create(header, start)
    }

    fn open(&self, room: &str, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>> {
        BackendStore::new(&self.store).open_in_room(room, id)
    }

    fn remove(&self, room: &str, id: MatchId) -> io::Result<()> {
        BackendStore::new(&self.store).discard(room, id)
    }

    fn find(&self, room: &str, id: Option<MatchId>, answer: Answer) {
        // The database would fail on some such names.
        if check_name("the room's name", room).is_err() {
            answer(Ok(None));
        } else if self.fetches.waiting() < MAX_WAITING {
            // Its own copy is the newest, and needs no database.
            let own = self.leases.select(|held| match id {
                Some(id) => held.id() == id && matches!(held.stage, Stage::Live | Stage::Ended),
                None => held.room == room && held.stage == Stage::Live && held.has_log(),
            });
            let own = own.last().map(|held| held.id());
            let (folder, shared) = (BackendStore::new(&self.store), Arc::clone(&self.shared));
            let room = room.to_owned();
            self.fetches.spawn(move || {
                let own = own.and_then(|id| folder.open_in_room(&room, id).ok()?);
                answer(own.map_or_else(|| shared.open_log(Some(&room), id), |log| Ok(Some(log))));
            });
        }
    }
}
