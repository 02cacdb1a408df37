//! How far the webhook has got with each match.
//!
//! A match's events are read from its log, so all that is stored is how many have been accepted.
//! That is a file in `webhooks`, from before the log is made until its last event is accepted.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::{fs, io};

use framelock_protocol::MatchId;

use super::device::if_found;
use super::file::DiskFile;
use super::folder::Folder;
use super::live::{LiveMatches, Stage};
use super::name::LogName;
use crate::store::{LogFile, lock};

/// Digits in a cursor.
const MAX_SIZE: u64 = 20;

/// A call may block, unless it says that it does not.
pub(crate) struct WebhookCursors {
    folder: Arc<Folder>,
    live: Arc<LiveMatches>,
    is_enabled: AtomicBool,
    /// The matches that have begun since the sender last asked.
    added: Mutex<Vec<LogName>>,
    /// Whether the markers have been read, and each match that was taken up has its cursor.
    is_recovered: AtomicBool,
    stats: Mutex<WebhookStats>,
    gate: OnceLock<Gate>,
}

/// Returns once what a match's log has now would outlast this relay.
type Gate = Box<dyn Fn(MatchId) -> io::Result<()> + Send + Sync>;

#[derive(Clone, Copy, Default)]
pub(crate) struct WebhookStats {
    pub(crate) accepted: u64,
    pub(crate) failed: u64,
    /// Matches whose log was deleted or damaged before all of its events were accepted.
    pub(crate) abandoned: u64,
    /// Matches whose last post failed.
    pub(crate) retrying: u64,
}

impl WebhookCursors {
    pub(super) fn new(folder: Arc<Folder>, live: Arc<LiveMatches>) -> Self {
        let (is_enabled, added, is_recovered, stats, gate) = Default::default();
        Self { folder, live, is_enabled, added, is_recovered, stats, gate }
    }

    /// In a fleet, where another relay would go on from the database and not from the disk.
    pub(crate) fn set_gate(
        &self,
        gate: impl Fn(MatchId) -> io::Result<()> + Send + Sync + 'static,
    ) {
        _ = self.gate.set(Box::new(gate));
    }

    pub(crate) fn exists(&self, name: &LogName) -> bool {
        self.path(name).exists()
    }

    /// Whether new matches get a cursor. False, with no change, if it is too late for that or has
    /// been done. It does not block.
    pub(crate) fn enable(&self) -> bool {
        self.folder.lock_file().is_none() && !self.is_enabled.swap(true, Ordering::AcqRel)
    }

    /// It does not block.
    pub(crate) fn disable(&self) {
        self.is_enabled.store(false, Ordering::Release);
    }

    /// Whether events may be posted: not before the folder is this relay's. It does not block.
    pub(crate) fn is_active(&self) -> bool {
        self.is_enabled.load(Ordering::Acquire) && self.is_recovered.load(Ordering::Acquire)
    }

    /// Runs `create`, which makes a match's log, once the match has a cursor.
    pub(super) fn add<T>(
        &self,
        name: &LogName,
        create: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        if !self.is_active() {
            return create();
        }
        let undo = |error: &io::Error| {
            if error.kind() != io::ErrorKind::AlreadyExists {
                self.remove(name);
            }
        };
        let created = self.write(name, "").and_then(|()| create()).inspect_err(undo)?;
        lock(&self.added).push(name.clone());
        Ok(created)
    }

    /// Gives a cursor to those of the recovered matches that began without a webhook.
    pub(super) fn recover<'a>(&self, names: impl Iterator<Item = &'a LogName>) {
        let is_enabled = self.is_enabled.load(Ordering::Acquire);
        for name in names.filter(|it| is_enabled && self.is_open(it)) {
            if !self.path(name).exists() {
                self.save(name, 0);
            }
            lock(&self.added).push(name.clone());
        }
        self.is_recovered.store(true, Ordering::Release);
    }

    /// It does not block.
    pub(crate) fn take_added(&self) -> Vec<LogName> {
        std::mem::take(&mut lock(&self.added))
    }

    /// Calls `visit` for every match that has a cursor.
    pub(crate) fn list(&self, mut visit: impl FnMut(LogName)) -> io::Result<()> {
        let folder = self.folder.webhook_cursors();
        for file in if_found(self.folder.device.list(&folder))?.into_iter().flatten() {
            LogName::parse(&file?).into_iter().for_each(&mut visit);
        }
        Ok(())
    }

    /// How many of a match's events have been accepted. A damaged cursor begins again.
    pub(crate) fn load(&self, name: &LogName) -> io::Result<u64> {
        let Some(file) = if_found(self.folder.device.open(self.path(name)))? else { return Ok(0) };
        Ok(String::from_utf8_lossy(&file.read_up_to(0, MAX_SIZE)?).parse().unwrap_or(0))
    }

    /// It is not synced, and an error is only logged: a cursor that is behind only repeats events.
    pub(crate) fn save(&self, name: &LogName, accepted: u64) {
        if let Err(error) = self.write(name, &accepted.to_string()) {
            tracing::warn!(%name, %error, "cannot save how far the webhook has got");
        }
    }

    /// If it fails, the next start removes it.
    pub(crate) fn remove(&self, name: &LogName) {
        let _ = self.folder.device.remove(&self.path(name));
    }

    /// A match's log, as far as it has got.
    pub(crate) fn open_log(&self, name: &LogName) -> io::Result<Option<Box<dyn LogFile>>> {
        self.folder
            .open_log(name)?
            .map(|log| Ok(Box::new(DiskFile::existing(log)?) as _))
            .transpose()
    }

    /// So that a power cut cannot take back an event that has been posted. If the sync fails, the
    /// event is still worth having. False if the log is gone.
    pub(crate) fn sync_log(&self, name: &LogName) -> io::Result<bool> {
        let Some(log) = self.folder.open_log(name)? else { return Ok(false) };
        match self.gate.get() {
            Some(gate) => gate(name.id)?,
            None => _ = log.sync(),
        }
        Ok(true)
    }

    /// Whether a match is booked or being played. It does not block.
    pub(crate) fn is_open(&self, name: &LogName) -> bool {
        self.live.stage(name) == Some(Stage::Open)
    }

    /// It does not block.
    pub(crate) fn stats(&self) -> MutexGuard<'_, WebhookStats> {
        lock(&self.stats)
    }

    fn path(&self, name: &LogName) -> PathBuf {
        self.folder.webhook_cursors().join(name.to_string())
    }

    fn write(&self, name: &LogName, text: &str) -> io::Result<()> {
        let open = || self.folder.device.open_or_create(self.path(name));
        let file = match if_found(open())? {
            Some(file) => file,
            None => {
                self.folder.change(|| fs::create_dir_all(self.folder.webhook_cursors()))?;
                open()?
            }
        };
        file.write_all_at(0, text.as_bytes())?;
        file.truncate(text.len() as u64)
    }
}
