//! What the control API needs of a [`DiskStore`]: bookings, the feed, and lookups.

use std::io;
use std::time::Duration;

use framelock_protocol::MatchId;
use tokio::sync::watch;

use super::catalog::FeedPage;
use super::device::if_found;
use super::file::DiskFile;
use super::health::DiskFault;
use super::live::Stage;
use super::name::LogName;
use super::syncer::SyncStats;
use super::webhook_cursors::WebhookStats;
use super::{DiskStore, Parts, folder};
use crate::store::LogFile;

/// Bytes that are read of a booking. It has room for the largest origin, and for every name that a
/// room can kick and mute.
const MAX_BOOKING: u64 = 32 << 20;
/// How long [`BackendStore::update_feed`] waits for the matches that have just ended.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(30);

/// A call may block, unless it says that it does not.
#[derive(Clone)]
pub(crate) struct BackendStore(DiskStore);

/// The `.booking` file of a match that has no log yet.
pub(crate) struct StoredBooking {
    pub(crate) name: LogName,
    pub(crate) bytes: Vec<u8>,
    pub(crate) age: Duration,
}

pub(crate) struct StoreStatus {
    pub(crate) fault: Option<DiskFault>,
    pub(crate) syncs: SyncStats,
    pub(crate) is_index_complete: bool,
    pub(crate) webhook: WebhookStats,
}

impl StoredBooking {
    pub(crate) fn is_named_for(&self, room: &str, id: MatchId) -> bool {
        self.name == LogName::new(room, id)
    }

    pub(crate) fn name(&self) -> String {
        self.name.to_string()
    }
}

impl BackendStore {
    pub(crate) fn new(store: &DiskStore) -> Self {
        Self(store.clone())
    }

    fn parts(&self) -> &Parts {
        &self.0.parts
    }

    /// From now on ended matches are added to the feed, and the disk is probed. It does not block.
    pub(crate) fn start_feed(&self) {
        if self.parts().catalog.enable_feed() {
            self.0.background.start_probing();
        }
    }

    /// It does not block.
    pub(crate) fn status(&self) -> StoreStatus {
        let Parts { syncer, probe, catalog, webhook_cursors, .. } = self.parts();
        let (syncs, webhook) = (syncer.stats(), *webhook_cursors.stats());
        StoreStatus {
            fault: probe.fault(&syncs),
            syncs,
            is_index_complete: catalog.is_complete(),
            webhook,
        }
    }

    pub(crate) fn save_booking(&self, room: &str, id: MatchId, bytes: &[u8]) -> io::Result<()> {
        let (Parts { folder, live, .. }, name) = (self.parts(), LogName::new(room, id));
        live.add(&name, || folder.change(|| folder.device.write(&folder.booking(&name), bytes)))
    }

    /// A room that its players made has no booking, and gets none.
    pub(crate) fn extend_booking(&self, room: &str, id: MatchId, bytes: &[u8]) -> io::Result<()> {
        let folder = &self.parts().folder;
        let file = folder.device.open_to_write(folder.booking(&LogName::new(room, id)));
        if_found(file)?.map_or(Ok(()), |file| file.write_all_at(file.metadata()?.len(), bytes))
    }

    /// For a booking whose room was never made.
    pub(crate) fn cancel_booking(&self, room: &str, id: MatchId) {
        let (Parts { folder, live, .. }, name) = (self.parts(), LogName::new(room, id));
        folder.remove_booking(&name);
        live.remove(&name);
    }

    /// The bookings that wait for their match. One that cannot be read is logged and left.
    pub(crate) fn bookings(&self) -> Vec<StoredBooking> {
        let names =
            self.parts().live.filter(|it, stage| (stage == Stage::Open).then(|| it.clone()));
        let read = |name: LogName| {
            let path = self.parts().folder.booking(&name);
            self.read_booking(name).unwrap_or_else(|error| {
                tracing::error!(path = folder::show(&path), %error, "cannot restore a booking");
                None
            })
        };
        names.into_iter().filter_map(read).collect()
    }

    fn read_booking(&self, name: LogName) -> io::Result<Option<StoredBooking>> {
        let folder = &self.parts().folder;
        if folder.device.metadata(&folder.log(&name))?.is_some() {
            return Ok(None);
        }
        let Some(file) = if_found(folder.device.open(folder.booking(&name)))? else {
            return Ok(None);
        };
        let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
        Ok(Some(StoredBooking { name, bytes: file.read_up_to(0, MAX_BOOKING)?, age }))
    }

    /// Has a match added to the feed, now that its log is complete or it will get none. The store
    /// would find that out by itself only once the log is closed. It does not block.
    pub(crate) fn handle_ended(&self, room: &str, id: MatchId) {
        let (Parts { folder, live, archive, .. }, name) = (self.parts(), LogName::new(room, id));
        if folder.lock_file().is_none() {
            // A host's relay claims no folder, so its match has no marker.
            live.insert(&name, Stage::Open);
        }
        archive.handle_closed(name);
    }

    /// Whether a match is on its way into the feed. It does not block.
    pub(crate) fn is_adding_to_feed(&self, room: &str, id: MatchId) -> bool {
        self.parts().live.stage(&LogName::new(room, id)) == Some(Stage::Finishing)
    }

    /// Returns once the feed has every ended match that the store knows of.
    pub(crate) fn update_feed(&self) -> io::Result<()> {
        let Parts { archive, catalog, .. } = self.parts();
        archive.flush(FLUSH_TIMEOUT).and(catalog.update(&|| false))
    }

    /// Up to `limit` outcomes from the cursor `after` on; `None` if `after` is no cursor.
    pub(crate) fn outcomes(
        &self,
        after: u64,
        limit: usize,
        player: Option<&str>,
    ) -> io::Result<Option<FeedPage>> {
        self.parts().catalog.read_feed(after, limit, player)
    }

    /// It changes whenever the feed grows. It does not block.
    pub(crate) fn watch_feed(&self) -> watch::Receiver<()> {
        self.parts().catalog.watch_feed()
    }

    /// A match's log, as far as it has got.
    pub(crate) fn open_log(&self, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>> {
        let Parts { folder, live, catalog, .. } = self.parts();
        let open =
            |names: Vec<LogName>| names.iter().find_map(|it| folder.open_log(it).transpose());
        // The live ones first: a match that leaves them meanwhile is in the index by then.
        let log = open(live.with_id(id))
            .or_else(|| catalog.logs_with_id(id).map_or_else(|error| Some(Err(error)), open));
        log.map(|log| Ok(Box::new(DiskFile::existing(log?)?) as _)).transpose()
    }

    /// The same without a search.
    pub(crate) fn open_in_room(
        &self,
        room: &str,
        id: MatchId,
    ) -> io::Result<Option<Box<dyn LogFile>>> {
        self.parts().webhook_cursors.open_log(&LogName::new(room, id))
    }

    /// Every log whose header can be read, with its room. This reads the whole folder.
    pub(crate) fn all_logs(&self) -> io::Result<Vec<(String, MatchId)>> {
        let folder = &self.parts().folder;
        let header = |name: LogName| folder::read_header(&folder.open_log(&name).ok()??).ok()?.ok();
        let all = folder.logs()?.map(|name| Ok(header(name?).map(|it| (it.room, it.match_id))));
        all.filter_map(Result::transpose).collect()
    }

    /// Whether the webhook has events of this match left to post.
    pub(crate) fn is_posting(&self, room: &str, id: MatchId) -> bool {
        let cursors = &self.parts().webhook_cursors;
        cursors.is_active() && cursors.exists(&LogName::new(room, id))
    }

    /// Removes all that it has of a match that is kept elsewhere, whether or not that has ended.
    pub(crate) fn discard(&self, room: &str, id: MatchId) -> io::Result<()> {
        let (Parts { folder, live, catalog, webhook_cursors, .. }, name) =
            (self.parts(), LogName::new(room, id));
        let mut removed = Ok(());
        if folder.device.metadata(&folder.log(&name))?.is_some() {
            webhook_cursors.remove(&name);
            catalog.delete(std::slice::from_ref(&name), |it| removed = folder.remove_match(it))?;
            live.remove(&name);
        }
        removed
    }

    /// As [`start_feed`](Self::start_feed), for a relay whose feed is elsewhere. Call it once.
    pub(crate) fn start_probing(&self) {
        self.0.background.start_probing();
    }
}
