//! The record of ended matches: the feed of their outcomes, and an index for finding them.
//!
//! The index only saves time. Until it is complete, and whenever it fails, each lookup reads the
//! folder or the feed instead.

mod feed;
mod index;
mod indexer;
mod page;
mod summary;

use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use framelock_protocol::MatchId;
use tokio::sync::watch;

use super::device::is_full;
use super::folder::Folder;
use super::live::{Ended, LiveMatches, Stage};
use super::name::LogName;
use crate::store::lock;
use feed::Feed;
use index::Index;
use indexer::Indexer;
pub(crate) use page::FeedPage;
use summary::outcome_of;
pub(crate) use summary::{DesyncReports, summarize};

/// The matches in this many bytes at the feed's end may have ended a moment ago.
const RECENT_BYTES: u64 = 1 << 20;
/// If others keep changing the folder, reading it takes one part in this many of the time.
const SCAN_SHARE: u32 = 100;

pub(super) struct Catalog {
    folder: Arc<Folder>,
    live: Arc<LiveMatches>,
    feed: Feed,
    /// Only a relay with an HTTP interface keeps a feed, since its lines outlive retention.
    has_feed: AtomicBool,
    index: Mutex<Arc<Index>>,
    /// Whether the index has had every ended match at some time in this run.
    is_complete: AtomicBool,
    /// Held by whoever changes the index.
    schedule: Mutex<Schedule>,
}

#[derive(Default)]
struct Schedule {
    /// The folder is not read again before this.
    scan_after: Option<Instant>,
    has_created_feed: bool,
}

impl Catalog {
    pub(super) fn new(folder: Arc<Folder>, live: Arc<LiveMatches>) -> Self {
        let (feed, index) = (Feed::new(folder.clone()), Arc::new(Index::at(&folder)).into());
        let (has_feed, is_complete, schedule) = Default::default();
        Self { folder, live, feed, has_feed, index, is_complete, schedule }
    }

    /// False if it was enabled already.
    pub(super) fn enable_feed(&self) -> bool {
        !self.has_feed.swap(true, Ordering::Relaxed)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.is_complete.load(Ordering::Acquire)
    }

    /// A match is no longer live, and the index could not be given it.
    pub(super) fn handle_missed_match(&self) {
        self.folder.lock_file().inspect(|it| it.outdate_index());
        self.is_complete.store(false, Ordering::Release);
    }

    /// The matches in the index, and those in the feed but for its latest. If either cannot be
    /// read, there are fewer.
    pub(super) fn known_to_have_ended(&self) -> HashSet<MatchId> {
        let mut known = self.index().ids_outside_feed().unwrap_or_default();
        if let Ok(reader) = self.feed.reader() {
            let end = reader.size().unwrap_or(0).saturating_sub(RECENT_BYTES);
            let lines = reader.lines(0).map_while(Result::ok).take_while(|it| it.offset < end);
            known.extend(lines.filter_map(|line| line.match_id()));
        }
        HashSet::from_iter(known)
    }

    /// Adds a match that has just ended. False if it got no line.
    pub(super) fn add_to_feed(&self, name: &LogName) -> io::Result<bool> {
        if !self.has_feed.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let Some(outcome) = outcome_of(&self.folder, name)? else { return Ok(false) };
        // The line can be read by now, so trying again would repeat it.
        if let Err(error) = self.feed.append(Some(&outcome.to_string()))?.sync() {
            tracing::error!(%error, "cannot sync the feed to the disk");
        }
        Ok(true)
    }

    /// Brings the index and the feed up to date, building the index anew if need be.
    pub(super) fn update(&self, is_stopping: &dyn Fn() -> bool) -> io::Result<()> {
        let Some(lock_file) = self.folder.lock_file() else { return Ok(()) };
        let mut schedule = lock(&self.schedule);
        self.feed.write_held()?;
        let has_feed = self.has_feed.load(Ordering::Relaxed);
        if has_feed && !std::mem::replace(&mut schedule.has_created_feed, true) {
            // So that it can be followed from the start. The first outcome would create it too.
            let _ = self.feed.append(None);
        }
        let index = self.repaired_index()?;
        let Self { folder, live, feed, .. } = self;
        let indexer =
            Indexer { folder, lock_file: &lock_file, live, feed, index: &index, is_stopping };
        let is_current = index.progress()?.revision >= lock_file.revision();
        self.is_complete.fetch_or(is_current, Ordering::AcqRel);
        indexer.index_ended()?;
        let began = Instant::now();
        if !self.is_complete() || !is_current && schedule.scan_after.is_none_or(|at| began >= at) {
            indexer.index_folder()?;
            schedule.scan_after = Some(began + began.elapsed() * SCAN_SHARE);
            if !self.is_complete.swap(true, Ordering::AcqRel) {
                tracing::info!("the index of ended matches is complete");
            }
        }
        if has_feed { indexer.fill_feed() } else { Ok(()) }
    }

    /// The index, or an empty one if it is missing, damaged, or was made from another feed.
    fn repaired_index(&self) -> io::Result<Arc<Index>> {
        let index = self.index();
        match self.fits_feed(&index) {
            _ if index.is_lost() => {}
            Ok(false) => {}
            fits => return fits.map(|_| index),
        }
        tracing::info!("building the index of ended matches");
        self.is_complete.store(false, Ordering::Release);
        // Not every system deletes a file that is open.
        drop((index, self.replace_index(Index::at(&self.folder))));
        let created = Index::create(&self.folder)?;
        drop(self.replace_index(created));
        for name in self.live.filter(|name, _| Some(name.clone())) {
            self.live.update(&name, |stage| match stage {
                Stage::Ended(it) => Some(Stage::Ended(Ended { is_indexed: false, ..it })),
                _ => None,
            });
        }
        Ok(self.index())
    }

    fn fits_feed(&self, index: &Index) -> io::Result<bool> {
        let progress = index.progress()?;
        self.feed.reader()?.has_before(progress.feed_end, &progress.last_line)
    }

    fn index(&self) -> Arc<Index> {
        Arc::clone(&lock(&self.index))
    }

    /// Returns the old one, since closing it may block.
    fn replace_index(&self, index: Index) -> Arc<Index> {
        std::mem::replace(&mut lock(&self.index), Arc::new(index))
    }

    /// What `query` gives, if the index is complete and works.
    fn ask<T>(&self, query: impl FnOnce(&Index) -> io::Result<T>) -> Option<T> {
        let (lock_file, index) = (self.folder.lock_file()?, self.index());
        // Just after a start, `update` may not have looked yet.
        let is_current = || index.progress().is_ok_and(|it| it.revision >= lock_file.revision());
        (self.is_complete() || is_current()).then(|| query(&index).ok())?
    }

    /// A few of a room's ended logs, latest first. `None` if the folder must be read for them.
    pub(super) fn latest_logs(&self, slug: &str, before: Option<MatchId>) -> Option<Vec<LogName>> {
        self.ask(|index| index.latest_logs(slug, before))
    }

    pub(super) fn logs_with_id(&self, id: MatchId) -> io::Result<Vec<LogName>> {
        match self.ask(|index| index.logs_with_id(id)) {
            Some(logs) => Ok(logs),
            None => self.folder.logs()?.filter(|it| !matches!(it, Ok(it) if it.id != id)).collect(),
        }
    }

    /// Up to `limit` outcomes from the cursor `after` on; `None` if `after` is no cursor.
    pub(super) fn read_feed(
        &self,
        after: u64,
        limit: usize,
        player: Option<&str>,
    ) -> io::Result<Option<FeedPage>> {
        page::read(self.feed.reader()?, &self.index(), after, limit, player)
    }

    pub(super) fn watch_feed(&self) -> watch::Receiver<()> {
        self.feed.watch()
    }

    /// Calls `delete` for each of these ended logs, once its outcome no longer depends on it.
    pub(super) fn delete(
        &self,
        logs: &[LogName],
        mut delete: impl FnMut(&LogName),
    ) -> io::Result<()> {
        let _changing_index = lock(&self.schedule);
        let lacking = self.missing_from_feed(logs)?;
        // These go first, since they make room for the lines of the rest.
        logs.iter().filter(|log| !lacking.contains(&log.id)).for_each(&mut delete);
        let mut result = Ok(());
        for log in logs.iter().filter(|log| lacking.contains(&log.id)) {
            let saved = self.save_outcome(log).map(|()| delete(log));
            result = result.and(saved);
        }
        if let Some(lock_file) = self.folder.lock_file() {
            let gone = logs.iter().filter(|log| !self.folder.log(log).exists());
            if self.index().remove_logs(&gone.cloned().collect::<Vec<_>>()).is_err() {
                lock_file.outdate_index();
            }
        }
        // If the disk is still full, `update` tries again and reports it.
        let _ = self.feed.write_held();
        result
    }

    /// The ids of those of `logs` that should be in the feed and are not.
    fn missing_from_feed(&self, logs: &[LogName]) -> io::Result<HashSet<MatchId>> {
        if !self.has_feed.load(Ordering::Relaxed) {
            return Ok(HashSet::new());
        }
        let indexed = self.ask(|index| match self.fits_feed(index)? {
            true => index.are_pending(logs),
            false => Ok(Vec::new()),
        });
        let mut pending = indexed.into_iter().flatten();
        let unsure = logs.iter().filter(|_| pending.next().flatten() != Some(false));
        let mut missing: HashSet<_> = unsure.map(|log| log.id).collect();
        let reader = self.feed.reader()?;
        let mut lines = reader.lines(0);
        while !missing.is_empty()
            && let Some(line) = lines.next()
        {
            line?.match_id().inspect(|id| _ = missing.remove(id));
        }
        Ok(missing)
    }

    /// Adds a match to the feed. On a full disk its line waits in memory, and is logged.
    fn save_outcome(&self, name: &LogName) -> io::Result<()> {
        let Some(outcome) = outcome_of(&self.folder, name)? else { return Ok(()) };
        let outcome = outcome.to_string();
        match self.feed.append(Some(&outcome)) {
            Err(error) if is_full(&error) && self.feed.hold(&outcome) => {
                tracing::warn!(
                    outcome,
                    "the disk is full; deleting a log to make room for its line"
                );
                Ok(())
            }
            appended => appended?.sync(),
        }
    }
}
