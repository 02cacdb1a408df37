//! One relay's place in its fleet: what all of the fleet's parts in it share.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::database::{Database, Heartbeat, RelayId};
use super::leases::{Held, MAX_BATCH, Stage, next_chunks};
use super::store::FleetStore;
use super::view::View;
use crate::net::Lookup;
use crate::store::lock;

/// Between heartbeats. Each carries all that is new in the logs.
pub(crate) const SYNC_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Member {
    pub(crate) id: RelayId,
    /// For the tags of frames.
    pub(crate) secret: [u8; 32],
    pub(crate) store: FleetStore,
    view: Mutex<View>,
    moves: Mutex<Moves>,
    /// The rooms that HTTP requests wait for. The limit on connections bounds them.
    requests: Mutex<BTreeSet<Lookup>>,
}

/// Matches that have changed owners since the relay started.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moves {
    /// From a relay that was dead.
    pub(crate) adopted: u64,
    pub(crate) handed_over: u64,
    /// To a relay that took this one for dead.
    pub(crate) lost: u64,
}

pub(crate) struct FleetStatus {
    pub(crate) has_database: bool,
    /// With this one.
    pub(crate) relays: usize,
    /// Bytes of logs that the database lacks.
    pub(crate) backlog: u64,
    /// Matches in the feed that wait for the archive or the webhook.
    pub(crate) unarchived: usize,
    pub(crate) moves: Moves,
}

impl Member {
    pub(crate) fn new(own: Heartbeat, secret: [u8; 32], store: FleetStore) -> Self {
        let (id, view) = (own.id, View::new(own));
        Self {
            id,
            secret,
            store,
            view: view.into(),
            moves: Mutex::default(),
            requests: Mutex::default(),
        }
    }

    pub(crate) fn moves(&self) -> MutexGuard<'_, Moves> {
        lock(&self.moves)
    }

    /// The coordinator looks each up once, as if a client had asked.
    pub(crate) fn requests(&self) -> MutexGuard<'_, BTreeSet<Lookup>> {
        lock(&self.requests)
    }

    pub(crate) fn status(&self) -> FleetStatus {
        let (all, view) = (self.store.leases.select(|_| true), self.view());
        FleetStatus {
            has_database: view.has_database(),
            relays: view.peers.len() + 1,
            backlog: all.iter().map(Held::backlog).sum(),
            unarchived: all.iter().filter(|held| held.stage == Stage::Ended).count(),
            moves: *self.moves(),
        }
    }

    pub(crate) fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.view)
    }

    /// Sends a heartbeat with about `batch` bytes of the logs, and looks at the other relays. Call
    /// it every [`SYNC_INTERVAL`].
    pub(crate) fn sync(&self, database: &mut dyn Database, batch: u64) {
        let live = self.store.leases.select(|it| matches!(it.stage, Stage::Live | Stage::Leaving));
        let own = self.view().next_heartbeat(live.len());
        let peers = self.send(database, Some(&own), (&live, batch)).and_then(|()| database.peers());
        let mut view = self.view();
        match (&peers, view.has_database()) {
            (Ok(_), false) => tracing::info!("the database answers again"),
            (Err(error), true) => {
                tracing::error!(%error, "cannot reach the database; matches play on, and their logs wait");
            }
            _ => {}
        }
        view.handle_peers(peers.ok());
    }

    /// Sends the next chunk of each of these logs, and marks the matches that others have taken.
    pub(crate) fn replicate(&self, database: &mut dyn Database, all: &[Held]) -> io::Result<()> {
        self.send(database, None, (all, MAX_BATCH))
    }

    fn send(
        &self,
        database: &mut dyn Database,
        heartbeat: Option<&Heartbeat>,
        (matches, batch): (&[Held], u64),
    ) -> io::Result<()> {
        let (leases, chunks) = (&self.store.leases, next_chunks(matches, batch));
        let lost = database.sync(heartbeat, &chunks)?;
        // First, so that nobody takes a log that was refused for one that is stored.
        lost.into_iter().for_each(|lease| leases.set_stage(lease, Stage::Deposed));
        for chunk in chunks {
            leases.handle_replicated(chunk.lease, chunk.offset + chunk.bytes.len() as u64);
        }
        Ok(())
    }
}
