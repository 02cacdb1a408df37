//! The last step for a match that has ended: its log goes to its final place, and the relay gives
//! the lease up. Until then another relay would take that work over.

use std::io;
use std::time::{Duration, Instant};

use super::postgres::{Connection, catalog};
use super::storage::SharedStorage;
use crate::fleet::leases::{Held, Stage};
use crate::fleet::member::Member;
use crate::store::{BackendStore, read_all};

pub(super) const INTERVAL: Duration = Duration::from_millis(250);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const CLEAN_UP_INTERVAL: Duration = Duration::from_secs(600);

pub(super) struct Archiver<'a> {
    pub(super) member: &'a Member,
    pub(super) shared: &'a SharedStorage,
    pub(super) folder: &'a BackendStore,
    pub(super) database: Connection,
    pub(super) cleaned_at: Instant,
    /// The one that failed last, after which the next round begins, so that it blocks no other.
    pub(super) failed: Option<framelock_protocol::MatchId>,
}

impl Archiver<'_> {
    /// Returns how long to wait for the next round.
    pub(super) fn advance(&mut self) -> Duration {
        if self.cleaned_at.elapsed() >= CLEAN_UP_INTERVAL
            && catalog::forget_relays(&mut self.database).is_ok()
        {
            self.cleaned_at = Instant::now();
        }
        let mut ended = self.member.store.leases.select(|held| held.stage == Stage::Ended);
        ended.retain(|held| !self.folder.is_posting(&held.room, held.id()));
        ended.sort_by_key(|held| Some(held.id()) <= self.failed);
        for held in ended {
            if let Err(error) = self.close(&held) {
                tracing::error!(match_id = %held.id(), %error, "cannot archive a match; trying again soon");
                self.failed = Some(held.id());
                return RETRY_INTERVAL;
            }
        }
        INTERVAL
    }

    fn close(&mut self, held: &Held) -> io::Result<()> {
        let (id, store) = (held.id(), &self.member.store);
        // Without a local copy the lease is dropped, and the match is taken up again.
        if let Some(mut file) = store.logs.open(&held.room, id)? {
            let log = read_all(&mut *file)?;
            match &self.shared.archive {
                Some(archive) => archive
                    .put(id, log)
                    .and_then(|()| catalog::close(&mut self.database, held.lease, None))?,
                None => catalog::close(&mut self.database, held.lease, Some(&log))?,
            }
            store.logs.remove(&held.room, id)?;
        }
        store.leases.remove(id);
        Ok(())
    }
}
