//! `.lock`: it keeps a second relay out, and tells whether anyone else has changed the folder.
//!
//! The markers and the index stand in for reading the whole folder, but an older relay or an
//! operator adds files without updating them. So the relay writes the folder's modification time
//! into this file after each change of its own. Any other time means that someone else was there.
//!
//! The file holds three numbers: the earliest and the latest modification time that are the
//! relay's own, in nanoseconds since 1970, and the [revision](LockFile::revision).

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::device::{Device, Handle};
use crate::store::lock;

/// If the relay is killed during a change, a modification time this many nanoseconds from the
/// change's start is its own. No other relay starts and begins a match so quickly.
const CHANGE_TIME: u64 = 20_000_000;

pub(super) struct LockFile {
    file: Handle,
    folder: PathBuf,
    /// Never held during a disk call.
    state: Mutex<State>,
    /// The line that was last written. Held by the thread that looks at the folder and writes.
    line: Mutex<String>,
}

#[derive(Default)]
struct State {
    /// The folder's modification time when the relay last looked.
    modified: u64,
    /// How many changes the relay has begun, and had when it last looked.
    changes: u64,
    changes_seen: u64,
    changes_under_way: usize,
    /// Whether a thread left its write to the one that was writing.
    is_write_owed: bool,
    revision: u64,
    /// Whether every live match has a marker. Until then the times are written as 0.
    is_trusted: bool,
}

impl LockFile {
    /// The lock lasts until it is dropped.
    pub(super) fn acquire(device: &Device, folder: &Path) -> io::Result<Self> {
        let file = device.open_or_create(folder.join(".lock"))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let cause = "another relay is using the folder";
                return Err(io::Error::new(io::ErrorKind::ResourceBusy, cause));
            }
            // The standard library has no lock there, and an app's folder is its own.
            Err(TryLockError::Error(error))
                if cfg!(target_os = "android") && error.kind() == io::ErrorKind::Unsupported =>
            {
                tracing::warn!("cannot lock the data folder; run only one relay on it");
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let text = String::from_utf8(file.read_up_to(0, 63)?).unwrap_or_default();
        let numbers: Vec<u64> = text.split_whitespace().map_while(|it| it.parse().ok()).collect();
        let stamp = <[u64; 3]>::try_from(numbers).ok().filter(|it| it[2] < u64::MAX / 2);
        let (modified, revision) = (modified(folder)?, stamp.map_or(0, |it| it[2]));
        let is_trusted = stamp.is_some_and(|[from, to, _]| (from..=to).contains(&modified));
        let mut state = State { modified, revision, is_trusted, ..State::default() };
        if !is_trusted {
            state.outdate_index();
        }
        Ok(Self { file, folder: folder.to_owned(), state: state.into(), line: Mutex::default() })
    }

    /// Whether the markers name every live match.
    pub(super) fn is_trusted(&self) -> bool {
        lock(&self.state).is_trusted
    }

    /// Call it once every match that was live at this `revision` has a marker.
    pub(super) fn trust_at(&self, revision: u64) {
        self.update(|state| state.is_trusted |= state.revision == revision);
    }

    /// Runs `change`, which adds files to the folder or removes some. It waits for no other change.
    pub(super) fn change<T>(&self, change: impl FnOnce() -> T) -> T {
        self.try_write();
        let mut state = lock(&self.state);
        state.changes += 1;
        state.changes_under_way += 1;
        drop(state);
        self.try_write();
        let result = change();
        lock(&self.state).changes_under_way -= 1;
        self.try_write();
        result
    }

    /// Outdates the markers and the index if someone else has changed the folder.
    pub(super) fn check(&self) {
        self.try_write();
    }

    /// The index has every ended match only if its own revision is this one, or the next.
    pub(super) fn revision(&self) -> u64 {
        lock(&self.state).revision
    }

    /// Follows the index from revision `from` to the next, so that an older copy is seen as such.
    #[cfg(feature = "http")]
    pub(super) fn advance_revision(&self, from: u64) {
        self.update(|state| state.revision += u64::from(state.revision == from));
    }

    /// Notes that the index lacks a change.
    pub(super) fn outdate_index(&self) {
        self.update(State::outdate_index);
    }

    /// Returns once the file has the change.
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.write(&mut lock(&self.line));
        self.try_write();
    }

    /// Leaves it to the thread that is writing, if one is. A write that is missed all the same is
    /// made at the next check, and until then only costs a start the time to list the folder.
    fn try_write(&self) {
        lock(&self.state).is_write_owed = true;
        for _ in 0..2 {
            if lock(&self.state).is_write_owed
                && let Ok(mut line) = self.line.try_lock()
            {
                self.write(&mut line);
            }
        }
    }

    fn write(&self, written: &mut String) {
        let mut state = lock(&self.state);
        state.is_write_owed = false;
        let (changes, is_quiet) = (state.changes, state.changes_under_way == 0);
        drop(state);
        let time = is_quiet.then(|| modified(&self.folder).ok()).flatten();
        let mut state = lock(&self.state);
        let until = match time.filter(|_| state.changes == changes) {
            Some(time) => state.handle_modified(time),
            None => nanoseconds(SystemTime::now()) + CHANGE_TIME,
        };
        let (from, to) = if state.is_trusted { (state.modified, until) } else { (0, 0) };
        let line = format!("{from:020} {to:020} {:020}\n", state.revision);
        drop(state);
        // If this fails the times do not match, and the next start reads the whole folder.
        if line != *written && self.file.write_all_at(0, line.as_bytes()).is_ok() {
            *written = line;
        }
    }
}

impl Drop for LockFile {
    /// Windows may take its time to release the lock of a file that is only closed.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl State {
    /// Takes the folder's modification time, read while no change was under way, and returns it.
    fn handle_modified(&mut self, time: u64) -> u64 {
        if self.changes == self.changes_seen && time != self.modified {
            self.is_trusted = false;
            self.outdate_index();
        }
        (self.modified, self.changes_seen) = (time, self.changes);
        time
    }

    /// By the clock too, since a lock file that was lost took its count with it.
    fn outdate_index(&mut self) {
        self.revision = nanoseconds(SystemTime::now()).max(self.revision + 2);
    }
}

fn modified(folder: &Path) -> io::Result<u64> {
    fs::metadata(folder)?.modified().map(nanoseconds)
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}
