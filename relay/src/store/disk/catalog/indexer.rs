//! Brings the index up to date with the feed and the folder, and the feed with the index.

use std::io;

use serde::Deserialize;

use super::feed::Feed;
use super::index::{FeedBatch, Index};
use super::summary::outcome_of;
use crate::store::disk::folder::{self, Folder};
use crate::store::disk::live::{Ended, LiveMatches, Stage};
use crate::store::disk::lock_file::LockFile;
use crate::store::disk::name::LogName;

/// Bytes of the feed, and logs, in one transaction. Large ones write each page less often.
const FEED_BATCH: u64 = 16 << 20;
const LOG_BATCH: usize = 50_000;
/// Pending logs that are added to the feed between two syncs of it.
const PENDING_BATCH: usize = 256;

/// One round of work. Only one runs at a time.
pub(super) struct Indexer<'a> {
    pub(super) folder: &'a Folder,
    pub(super) lock_file: &'a LockFile,
    pub(super) live: &'a LiveMatches,
    pub(super) feed: &'a Feed,
    pub(super) index: &'a Index,
    pub(super) is_stopping: &'a dyn Fn() -> bool,
}

/// What the index needs of a line.
#[derive(Deserialize)]
struct Seats {
    players: Vec<Player>,
    /// It adds those whom a substitute replaced. A line of the first release has none.
    #[serde(default)]
    holders: Vec<Player>,
}

#[derive(Deserialize)]
struct Player {
    name: String,
}

impl Indexer<'_> {
    /// Indexes the feed's new lines.
    pub(super) fn index_feed(&self) -> io::Result<()> {
        let (reader, mut start) = (self.feed.reader()?, self.index.progress()?.feed_end);
        loop {
            self.check_stop()?;
            let (mut batch, mut last) = (FeedBatch::default(), None);
            for line in reader.lines(start) {
                let line = line?;
                if line.offset - start >= FEED_BATCH {
                    break;
                }
                batch.matches.extend(line.match_id().map(|id| (id, line.offset)));
                if let Ok(Seats { players, holders }) = serde_json::from_slice(&line.bytes) {
                    let named = if holders.is_empty() { players } else { holders };
                    batch.players.extend(named.into_iter().map(|it| (it.name, line.offset)));
                }
                last = Some(line);
            }
            let Some(last) = last else { return Ok(()) };
            self.index.add_lines(batch, last.end(), &last.bytes)?;
            start = last.end();
        }
    }

    /// Indexes the feed's new lines, and the matches that have just ended.
    pub(super) fn index_ended(&self) -> io::Result<()> {
        let ended = self.live.filter(|name, stage| match stage {
            Stage::Ended(ended) if !ended.is_indexed => Some((name.clone(), ended)),
            _ => None,
        });
        // After taking that list, so that the lines of those in it are indexed.
        self.index_feed()?;
        if ended.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = ended.iter().map(|(name, _)| name.clone()).collect();
        let lines = self.index.lines_of(&names)?;
        let pending = ended.iter().zip(lines).map(|(it, line)| !it.1.is_in_feed || line.is_none());
        let rows: Vec<_> = names.into_iter().zip(pending).collect();
        let revision = self.lock_file.revision();
        let is_current = self.index.progress()?.revision >= revision;
        self.index.put_logs(&rows, is_current.then_some(revision + 1))?;
        if is_current {
            self.lock_file.advance_revision(revision);
        }
        for (name, ended) in ended {
            let indexed = Stage::Ended(Ended { is_indexed: true, ..ended });
            self.live.update(&name, |stage| (stage == Stage::Ended(ended)).then_some(indexed));
        }
        Ok(())
    }

    /// Reads the whole folder, adds the logs that the index lacks, and drops those that are gone.
    pub(super) fn index_folder(&self) -> io::Result<()> {
        let (revision, mut logs) = (self.lock_file.revision(), self.folder.logs()?.peekable());
        let mut indexed = 0;
        while logs.peek().is_some() {
            self.check_stop()?;
            indexed +=
                self.add_missing(logs.by_ref().take(LOG_BATCH).collect::<Result<_, _>>()?)?;
        }
        if self.index.count_logs()? > indexed {
            self.remove_missing()?;
        }
        self.index.put_logs(&[], Some(revision))?;
        if !self.lock_file.is_trusted() {
            // A marker may have been refused, by a full disk for one.
            self.live
                .filter(|name, _| Some(name.clone()))
                .iter()
                .try_for_each(|it| self.live.write_marker(it))?;
            self.folder.bookings()?.try_for_each(|name| self.mark(&name?))?;
            self.live.create_folder()?;
            self.lock_file.trust_at(revision);
        }
        Ok(())
    }

    /// Has the next start take a match up.
    fn mark(&self, name: &LogName) -> io::Result<()> {
        self.live.insert(name, Stage::Open);
        self.live.write_marker(name)
    }

    /// Returns how many of `logs` the index has afterwards.
    fn add_missing(&self, mut logs: Vec<LogName>) -> io::Result<u64> {
        logs.sort_unstable();
        let (all, mut rows) = (logs.len(), self.index.are_pending(&logs)?.into_iter());
        logs.retain(|_| rows.next().flatten().is_none());
        let (known, lines) = (all - logs.len(), self.index.lines_of(&logs)?);
        let mut rows = Vec::new();
        for (name, line) in logs.into_iter().zip(lines) {
            self.check_stop()?;
            // A log whose match is in the feed has ended, and need not be opened.
            if self.live.stage(&name).is_none() && (line.is_some() || self.has_ended(&name)) {
                rows.push((name, line.is_none()));
            }
        }
        if !rows.is_empty() {
            self.index.put_logs(&rows, None)?;
        }
        Ok((known + rows.len()) as u64)
    }

    /// A log that has not ended, or cannot be read, is marked for the next start to take up.
    fn has_ended(&self, name: &LogName) -> bool {
        let log = self.folder.open_log(name);
        match log.and_then(|log| log.as_ref().map(folder::ended_at).transpose()) {
            Ok(Some(Some(_))) => return true,
            Ok(None) => {}
            Ok(Some(None)) | Err(_) => _ = self.mark(name),
        }
        false
    }

    fn remove_missing(&self) -> io::Result<()> {
        let mut after = None;
        loop {
            self.check_stop()?;
            let mut logs = self.index.logs_after(after.as_ref(), LOG_BATCH)?;
            let Some(last) = logs.last().cloned() else { return Ok(()) };
            logs.retain(|it| matches!(self.folder.device.metadata(&self.folder.log(it)), Ok(None)));
            self.index.remove_logs(&logs)?;
            after = Some(last);
        }
    }

    /// Adds to the feed the indexed matches that it lacks: those that ended while the relay kept
    /// no feed, or just before a crash.
    pub(super) fn fill_feed(&self) -> io::Result<()> {
        // Those that cannot be read now stay pending, and must not hold up the rest.
        let (mut unread, mut failure) = (Vec::new(), Ok(()));
        while unread.len() < PENDING_BATCH {
            let mut logs = self.index.pending_logs(unread.len() + PENDING_BATCH)?;
            logs.retain(|name| !unread.contains(name));
            if logs.is_empty() {
                break;
            }
            self.index_feed()?;
            let (lines, mut done) = (self.index.lines_of(&logs)?, Vec::new());
            for (name, line) in logs.into_iter().zip(lines) {
                self.check_stop()?;
                match outcome_of(self.folder, &name) {
                    Ok(outcome) => {
                        outcome.map_or(Ok(()), |it| self.append_unless_at(line, &it))?;
                        done.push((name, false));
                    }
                    Err(error) => {
                        failure = Err(io::Error::other(format!("{name}: {error}")));
                        unread.push(name);
                    }
                }
            }
            self.feed.append(None)?.sync()?;
            self.index.put_logs(&done, None)?;
        }
        failure
    }

    /// The line at `offset` has the outcome's id, but an id can be used again after retention.
    fn append_unless_at(&self, offset: Option<u64>, outcome: &serde_json::Value) -> io::Result<()> {
        let reader = self.feed.reader()?;
        let line = offset.and_then(|offset| reader.lines(offset).next()).transpose()?;
        let is_there = line.and_then(|line| line.outcome()).is_some_and(|known| {
            ["room", "started_unix_ms"].iter().all(|&key| known[key] == outcome[key])
        });
        if is_there { Ok(()) } else { self.feed.append(Some(&outcome.to_string())).map(drop) }
    }

    fn check_stop(&self) -> io::Result<()> {
        if (self.is_stopping)() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
