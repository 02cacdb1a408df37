//! Matches as `.flk` files in one folder.
//!
//! A match gets a marker (`live`) before its first file. While it is played, `syncer` syncs its
//! log. When it has ended, `archive` adds it to the feed and the index (`catalog`), and a minute
//! later removes the marker. A start (`recovery`) thus reads only the markers.

mod archive;
#[cfg(feature = "http")]
mod backend;
mod background;
#[cfg_attr(feature = "http", path = "catalog/mod.rs")]
#[cfg_attr(not(feature = "http"), path = "no_catalog.rs")]
mod catalog;
mod device;
mod file;
mod folder;
#[cfg(feature = "http")]
mod health;
mod live;
mod lock_file;
mod name;
mod recovery;
mod syncer;
#[cfg(all(test, feature = "http"))]
pub(crate) mod test_disk;
#[cfg(all(test, feature = "http"))]
mod tests;
mod webhook_cursors;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::desync::Report;
use framelock_protocol::{Header, MatchId};

use super::{Answer, LogFile, Pool, Store};
use archive::Archive;
#[cfg(feature = "http")]
pub(crate) use backend::{BackendStore, StoreStatus, StoredBooking};
use background::Background;
use catalog::Catalog;
#[cfg(feature = "http")]
pub(crate) use catalog::{DesyncReports, summarize};
use device::Device;
use file::DiskFile;
use folder::Folder;
#[cfg(feature = "http")]
pub(crate) use health::DiskFault;
use live::LiveMatches;
pub(crate) use name::LogName;
use recovery::Recovered;
use syncer::Syncer;
pub(crate) use webhook_cursors::WebhookCursors;

/// Searches that run at once.
const SEARCH_THREADS: usize = 8;
/// Searches that wait for a thread, and likewise reports. One more search is refused, and one
/// more report is only in its log.
const MAX_WAITING: usize = 64;

/// A folder of matches, each named `ROOM-MATCHID.flk`, with their desync reports beside them as
/// `ROOM-MATCHID.desync-N.json`. Its clones share their threads.
///
/// Appends reach the operating system at once, and the disk within about a second. Dropping
/// the last clone waits until all is on the disk, or for 10 s if the disk hangs.
#[derive(Clone)]
pub struct DiskStore {
    parts: Arc<Parts>,
    background: Arc<Background>,
}

struct Parts {
    folder: Arc<Folder>,
    live: Arc<LiveMatches>,
    catalog: Arc<Catalog>,
    archive: Arc<Archive>,
    syncer: Syncer,
    webhook_cursors: Arc<WebhookCursors>,
    #[cfg(feature = "http")]
    probe: health::Probe,
    searches: Pool,
    /// It has one thread, so that reports are numbered in order.
    reports: Pool,
}

impl DiskStore {
    /// Opens `folder`, creating it if need be, and checks that it takes files.
    pub fn open(folder: impl Into<PathBuf>) -> io::Result<Self> {
        Self::open_on(Device::default(), folder.into())
    }

    fn open_on(device: Device, folder: PathBuf) -> io::Result<Self> {
        let folder = Arc::new(Folder::create(folder, device)?);
        // A relay must start on a full disk, or its retention could never make room.
        folder.probe(&[]).or_else(|it| if device::is_full(&it) { Ok(()) } else { Err(it) })?;
        let live = Arc::new(LiveMatches::new(folder.clone()));
        let catalog = Arc::new(Catalog::new(folder.clone(), live.clone()));
        let parts = Arc::new(Parts {
            archive: Arc::new(Archive::new(folder.clone(), live.clone(), catalog.clone())),
            syncer: Syncer::new(folder.clone()),
            webhook_cursors: Arc::new(WebhookCursors::new(folder.clone(), live.clone())),
            #[cfg(feature = "http")]
            probe: health::Probe::default(),
            searches: Pool::new("search", SEARCH_THREADS),
            reports: Pool::new("reports", 1),
            folder,
            live,
            catalog,
        });
        Ok(Self { background: Arc::new(Background::start(parts.clone())), parts })
    }

    /// Deletes the matches that ended over `age` ago, with their desync reports, and returns how
    /// many. It works on a full disk. It reads the whole folder, so call it from a thread that
    /// may block.
    pub fn delete_older_than(&self, age: Duration) -> io::Result<usize> {
        self.parts.archive.delete_older_than(age)
    }

    /// Waits until all that was appended is on the disk, and each complete log has been offered
    /// to the feed of outcomes. It fails if one of its syncs does, or if the disk takes over 10 s.
    pub fn flush(&self) -> io::Result<()> {
        self.background.flush()
    }

    pub(crate) fn webhook_cursors(&self) -> Arc<WebhookCursors> {
        Arc::clone(&self.parts.webhook_cursors)
    }

    fn synced(&self, name: LogName, file: DiskFile) -> Box<dyn LogFile> {
        self.parts.syncer.track(name, &file);
        Box::new(file)
    }
}

impl Store for DiskStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let name = LogName::new(&header.room, header.match_id);
        let Parts { folder, live, webhook_cursors, .. } = &*self.parts;
        let create = || webhook_cursors.add(&name, || folder.create_log(&name, start));
        let file = live.add(&name, create)?;
        Ok(self.synced(name, DiskFile::new(file, start.len() as u64, true)))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        // Dropping `answer` is the refusal.
        if self.parts.searches.waiting() < MAX_WAITING {
            let (archive, room) = (Arc::clone(&self.parts.archive), room.to_owned());
            let boxed = |log| DiskFile::existing(log).map(|file| Box::new(file) as _);
            self.parts.searches.spawn(move || {
                answer(archive.search(&room, match_id).and_then(|log| log.map(boxed).transpose()));
            });
        }
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        let Parts { folder, live, catalog, .. } = &*self.parts;
        let recovered = recovery::recover(folder, live, || catalog.known_to_have_ended())?;
        self.parts.webhook_cursors.recover(recovered.iter().map(|it| &it.name));
        self.background.start_indexing();
        let open = |Recovered { name, header, file }| {
            Ok((header, self.synced(name, DiskFile::existing(file)?)))
        };
        recovered.into_iter().map(open).collect()
    }

    fn save_report(&mut self, header: &Header, report: &Report) {
        if self.parts.reports.waiting() < MAX_WAITING {
            let (folder, header) = (Arc::clone(&self.parts.folder), header.clone());
            let report = report.clone();
            self.parts.reports.spawn(move || {
                if let Err(error) = folder.save_report(&header, report) {
                    tracing::error!(match_id = %header.match_id, %error, "cannot save a desync report");
                }
            });
        }
    }

    fn as_disk(&self) -> Option<&DiskStore> {
        Some(self)
    }
}
