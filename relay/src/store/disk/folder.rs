//! What is where in a data folder. Every call here may block.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use framelock_protocol::desync::{Report, SavedReport};
use framelock_protocol::limits::MAX_MESSAGE_TO_CLIENT;
use framelock_protocol::{Header, log};

use super::device::{Device, Handle};
use super::lock_file::LockFile;
use super::name::LogName;
use crate::store::lock;

/// More than any end record takes.
const MAX_END_RECORD: u64 = 8 * 1024;

pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) device: Device,
    /// Set while a relay has claimed the folder. A player's recording does not claim it.
    lock_file: Mutex<Option<Arc<LockFile>>>,
    has_unsynced_names: AtomicBool,
    is_syncing: AtomicBool,
}

impl Folder {
    pub(super) fn create(path: PathBuf, device: Device) -> io::Result<Self> {
        fs::create_dir_all(&path)?;
        let (lock_file, has_unsynced_names, is_syncing) = Default::default();
        Ok(Self { path, device, lock_file, has_unsynced_names, is_syncing })
    }

    /// Takes the lock that keeps two relays from writing to one match.
    pub(super) fn claim(&self) -> io::Result<Arc<LockFile>> {
        let lock_file = Arc::new(LockFile::acquire(&self.device, &self.path)?);
        Ok(Arc::clone(lock(&self.lock_file).insert(lock_file)))
    }

    pub(super) fn release(&self) {
        lock(&self.lock_file).take();
    }

    pub(super) fn lock_file(&self) -> Option<Arc<LockFile>> {
        lock(&self.lock_file).clone()
    }

    /// Whatever adds a name to the folder or removes one must run inside this.
    pub(super) fn change<T>(&self, change: impl FnOnce() -> T) -> T {
        let result = match self.lock_file() {
            Some(lock_file) => lock_file.change(change),
            None => change(),
        };
        self.has_unsynced_names.store(true, Ordering::Release);
        result
    }

    pub(super) fn log(&self, name: &LogName) -> PathBuf {
        self.path.join(format!("{name}.flk"))
    }

    pub(super) fn booking(&self, name: &LogName) -> PathBuf {
        self.path.join(format!("{name}.booking"))
    }

    /// The folder that holds an empty file for each live match.
    pub(super) fn markers(&self) -> PathBuf {
        self.path.join(".live")
    }

    /// The folder that holds a file for each match that the webhook has not finished.
    pub(super) fn webhook_cursors(&self) -> PathBuf {
        self.path.join("webhooks")
    }

    fn reports(&self, name: &LogName) -> impl Iterator<Item = PathBuf> {
        (1..=u16::MAX).map(move |number| self.path.join(format!("{name}.desync-{number}.json")))
    }

    /// Every log in the folder. This costs as much as the folder is large.
    pub(super) fn logs(&self) -> io::Result<impl Iterator<Item = io::Result<LogName>>> {
        self.names_with(".flk")
    }

    #[cfg(feature = "http")]
    pub(super) fn bookings(&self) -> io::Result<impl Iterator<Item = io::Result<LogName>>> {
        self.names_with(".booking")
    }

    fn names_with(
        &self,
        suffix: &'static str,
    ) -> io::Result<impl Iterator<Item = io::Result<LogName>>> {
        let parse = move |file: String| LogName::parse(file.strip_suffix(suffix)?);
        Ok(self.device.list(&self.path)?.filter_map(move |file| file.map(parse).transpose()))
    }

    /// `None` if there is no such log.
    pub(super) fn open_log(&self, name: &LogName) -> io::Result<Option<Handle>> {
        let path = self.log(name);
        self.device.metadata(&path)?.map(|_| self.device.open(path)).transpose()
    }

    /// Creates a log that holds `start`. After an error there is none.
    pub(super) fn create_log(&self, name: &LogName, start: &[u8]) -> io::Result<Handle> {
        let file = self.change(|| self.device.create_new(self.log(name)))?;
        // The error that matters is the first. An empty file that is left behind harms nothing.
        let undo = |_: &io::Error| _ = self.change(|| self.device.remove(file.path()));
        file.write_all_at(0, start).inspect_err(undo).map(|()| file)
    }

    /// True if names have changed and no sync is under way. The caller must then
    /// [`sync`](Self::sync). It does not block.
    pub(super) fn begin_sync(&self) -> bool {
        self.has_unsynced_names.load(Ordering::Acquire)
            && !self.is_syncing.swap(true, Ordering::AcqRel)
    }

    /// Puts the names of new files on the disk. Not every system can sync a folder.
    pub(super) fn sync(&self) {
        self.has_unsynced_names.swap(false, Ordering::AcqRel);
        for folder in [&self.markers(), &self.webhook_cursors(), &self.path] {
            let _ = self.device.sync_folder(folder);
        }
        self.is_syncing.store(false, Ordering::Release);
    }

    /// Writes a file and removes it, to see whether the disk takes `bytes`.
    pub(super) fn probe(&self, bytes: &[u8]) -> io::Result<()> {
        // A probe in the folder itself would look like somebody else's change.
        let path = match self.markers() {
            markers if markers.is_dir() => markers.join(".probe"),
            _ => self.path.join(format!(".probe-{}", std::process::id())),
        };
        self.device.write(&path, bytes).and_then(|()| self.device.remove(&path))
    }

    /// A booking that this fails to remove goes at the next start, since its match has a log.
    pub(super) fn remove_booking(&self, name: &LogName) {
        let path = self.booking(name);
        if path.exists() {
            let _ = self.change(|| self.device.remove(&path));
        }
    }

    /// Removes a match's files. The log goes last, so that a failure leaves nothing for good.
    pub(super) fn remove_match(&self, name: &LogName) -> io::Result<()> {
        self.remove_booking(name);
        let reports: Vec<_> = self.reports(name).take_while(|path| path.exists()).collect();
        let mut files = reports.into_iter().rev().chain([self.log(name)]);
        files.try_for_each(|path| self.change(|| self.device.remove(&path)))
    }

    /// Saves it under the first free number. It appears whole or not at all, since whoever
    /// watches the folder may read it at once.
    pub(super) fn save_report(&self, header: &Header, report: Report) -> io::Result<()> {
        let name = LogName::new(&header.room, header.match_id);
        let free = self.reports(&name).find(|path| !path.exists());
        let path = free.ok_or(io::ErrorKind::AlreadyExists)?;
        let text = serde_json::to_string_pretty(&SavedReport::new(header, report))? + "\n";
        let draft = path.with_extension("part");
        self.change(|| {
            self.device.write(&draft, text.as_bytes())?;
            fs::rename(&draft, path).inspect_err(|_| _ = self.device.remove(&draft))
        })
    }
}

/// When a log got its end record; `None` if it has none.
pub(super) fn ended_at(log: &Handle) -> io::Result<Option<SystemTime>> {
    let metadata = log.metadata()?;
    let tail = log.read_up_to(metadata.len().saturating_sub(MAX_END_RECORD), MAX_END_RECORD)?;
    log::has_end(&tail).then(|| metadata.modified()).transpose()
}

/// A header fits a message, or was never sent.
pub(super) fn read_header(log: &Handle) -> io::Result<Result<Header, log::LogError>> {
    let start = log.read_up_to(0, MAX_MESSAGE_TO_CLIENT as u64)?;
    Ok(log::read_header(&start).map(|(header, _)| header))
}

/// For a field of a log line.
pub(super) fn show(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}
