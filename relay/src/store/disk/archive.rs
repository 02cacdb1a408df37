//! What becomes of a match after its end: the feed, the index, and at last retention.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use framelock_protocol::MatchId;

use super::catalog::Catalog;
use super::device::Handle;
use super::folder::{self, Folder};
use super::live::{Ended, LiveMatches, Stage};
use super::name::{self, LogName};
use crate::store::{LINGER, Pool};

/// Ended matches that are read and synced at once. The rest wait, one job each.
const MAX_THREADS: usize = 8;
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// Old matches that retention holds in memory at once.
const RETENTION_BATCH: usize = 65_536;

pub(super) struct Archive {
    folder: Arc<Folder>,
    live: Arc<LiveMatches>,
    catalog: Arc<Catalog>,
    pool: Pool,
}

impl Archive {
    pub(super) fn new(folder: Arc<Folder>, live: Arc<LiveMatches>, catalog: Arc<Catalog>) -> Self {
        Self { folder, live, catalog, pool: Pool::new("archive", MAX_THREADS) }
    }

    /// Takes note that the relay writes no more to a match. It does not block.
    pub(super) fn handle_closed(self: &Arc<Self>, name: LogName) {
        if self.live.update(&name, |stage| (stage == Stage::Open).then_some(Stage::Finishing)) {
            self.spawn_finish(name);
        }
    }

    /// Tries again the matches that could not be finished, and are due by `now`.
    pub(super) fn retry(self: &Arc<Self>, now: Instant) {
        let is_due = |stage| matches!(stage, Stage::RetryAt(at) if at <= now);
        for name in self.live.filter(|name, stage| is_due(stage).then(|| name.clone())) {
            if self.live.update(&name, |stage| is_due(stage).then_some(Stage::Finishing)) {
                self.spawn_finish(name);
            }
        }
    }

    /// Tries every failed match again, and waits until none is being finished.
    #[cfg(feature = "http")]
    pub(super) fn flush(self: &Arc<Self>, timeout: Duration) -> io::Result<()> {
        self.retry(Instant::now() + RETRY_INTERVAL);
        let pending = self.live.filter(|it, stage| (stage == Stage::Finishing).then(|| it.clone()));
        let deadline = Instant::now() + timeout;
        for name in pending {
            while self.live.stage(&name) == Some(Stage::Finishing) && Instant::now() < deadline {
                self.pool.wait_until_idle(Duration::from_millis(10));
            }
            if let Some(Stage::Finishing | Stage::RetryAt(_)) = self.live.stage(&name) {
                return Err(io::Error::other(format!("{name} is not in the feed yet")));
            }
        }
        Ok(())
    }

    pub(super) fn wait_until_idle(&self, timeout: Duration) -> bool {
        self.pool.wait_until_idle(timeout)
    }

    fn spawn_finish(self: &Arc<Self>, name: LogName) {
        let archive = Arc::clone(self);
        self.pool.spawn(move || {
            let stage = archive.finish(&name).unwrap_or_else(|error| {
                tracing::error!(%name, %error, "cannot add to the feed; trying again soon");
                Some(Stage::RetryAt(Instant::now() + RETRY_INTERVAL))
            });
            match stage {
                Some(stage) => _ = archive.live.update(&name, |_| Some(stage)),
                None => archive.live.remove(&name),
            }
        });
    }

    /// The match's next stage; `None` if it never began, or somebody has moved its log away.
    fn finish(&self, name: &LogName) -> io::Result<Option<Stage>> {
        let Some(log) = self.folder.open_log(name)? else {
            self.folder.remove_booking(name);
            return Ok(None);
        };
        let Some(at) = folder::ended_at(&log)? else { return Ok(Some(Stage::Open)) };
        self.folder.remove_booking(name);
        let is_in_feed = self.catalog.add_to_feed(name)?;
        Ok(Some(Stage::Ended(Ended { at, is_in_feed, is_indexed: false })))
    }

    /// Removes the markers of the matches that a restart would no longer take up.
    pub(super) fn remove_old_markers(&self) {
        let old = self.live.filter(|name, stage| match stage {
            Stage::Ended(ended) if ended.at.elapsed().is_ok_and(|age| age >= LINGER) => {
                Some((name.clone(), ended.is_indexed))
            }
            _ => None,
        });
        if old.iter().any(|(_, is_indexed)| !is_indexed) {
            self.catalog.handle_missed_match();
        }
        old.iter().for_each(|(name, _)| self.live.remove(name));
    }

    /// The match of `room` with this id, or else its latest.
    pub(super) fn search(&self, room: &str, id: Option<MatchId>) -> io::Result<Option<Handle>> {
        let open = |name: &LogName| {
            let Some(log) = self.folder.open_log(name)? else { return Ok(None) };
            // Long names share a slug, so the header decides.
            let is_of_room = folder::read_header(&log)?.is_ok_and(|header| header.room == room);
            io::Result::Ok(is_of_room.then_some(log))
        };
        if let Some(id) = id {
            return open(&LogName::new(room, id));
        }
        // The live ones first: a match that leaves them meanwhile is in the index by then.
        let slug = name::slug(room);
        let mut live = self.live.filter(|name, _| (name.slug == slug).then(|| name.clone()));
        let mut before = None;
        loop {
            let mut names = self.latest_logs(&slug, before)?;
            before = names.last().map(|name| name.id);
            names.extend(live.extract_if(.., |name| before.is_none_or(|id| name.id > id)));
            names.sort_unstable();
            let found = names.iter().rev().find_map(|name| open(name).transpose());
            if found.is_some() || before.is_none() {
                return found.transpose();
            }
        }
    }

    /// Some of a room's logs, latest first, with ids below `before`.
    fn latest_logs(&self, slug: &str, before: Option<MatchId>) -> io::Result<Vec<LogName>> {
        if let Some(names) = self.catalog.latest_logs(slug, before) {
            return Ok(names);
        }
        let is_wanted = |it: &LogName| it.slug == slug && before.is_none_or(|id| it.id < id);
        let names = self.folder.logs()?.filter(|name| name.as_ref().map_or(true, is_wanted));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable_by(|a, b| b.cmp(a));
        Ok(names)
    }

    /// Deletes the matches that ended over `age` ago, and returns how many.
    ///
    /// It goes by the folder and not by the index, which a full disk may keep from opening.
    pub(super) fn delete_older_than(&self, age: Duration) -> io::Result<usize> {
        let is_due = |name: &LogName| self.has_ended_before(name, age).unwrap_or(false);
        let mut due = self.folder.logs()?.flatten().filter(is_due).peekable();
        let mut deleted = 0;
        while due.peek().is_some() {
            let batch = due.by_ref().take(RETENTION_BATCH).filter(|name| self.reserve(name));
            let batch: Vec<_> = batch.collect();
            let result = self.catalog.delete(&batch, |name| match self.folder.remove_match(name) {
                Ok(()) => {
                    self.live.remove(name);
                    deleted += 1;
                }
                Err(error) => tracing::error!(%name, %error, "cannot delete an old match"),
            });
            batch.iter().for_each(|name| self.unreserve(name));
            result?;
        }
        Ok(deleted)
    }

    fn has_ended_before(&self, name: &LogName, age: Duration) -> io::Result<bool> {
        let path = self.folder.log(name);
        let Some(metadata) = self.folder.device.metadata(&path)? else { return Ok(false) };
        Ok(metadata.modified()?.elapsed().is_ok_and(|it| it > age)
            && folder::ended_at(&self.folder.device.open(path)?)?.is_some())
    }

    /// Keeps other threads from adding a match to the feed. False if one is doing so.
    fn reserve(&self, name: &LogName) -> bool {
        let mut is_free = true;
        self.live.update(name, |stage| {
            is_free = stage != Stage::Finishing;
            matches!(stage, Stage::Open | Stage::RetryAt(_)).then_some(Stage::Finishing)
        });
        is_free
    }

    fn unreserve(&self, name: &LogName) {
        let retry = Stage::RetryAt(Instant::now());
        self.live.update(name, |stage| (stage == Stage::Finishing).then_some(retry));
    }
}
