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
    state: Mutex<State>,
}

struct State {
    /// The folder's modification time when the relay last looked.
    modified: u64,
    changes_under_way: usize,
    revision: u64,
    /// Whether every live match has a marker. Until then nothing is written.
    is_trusted: bool,
}

impl LockFile {
    /// The lock lasts until it is dropped.
    pub(super) fn acquire(device: &Device, folder: &Path) -> io::Result<Self> {
        let file = device.open_or_create(folder.join(".lock"))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::new(io::ErrorKind::ResourceBusy, "another relay is using the folder")
            }
            TryLockError::Error(error) => error,
        })?;
        let text = String::from_utf8(file.read_up_to(0, 63)?).unwrap_or_default();
        let numbers: Vec<u64> = text.split_whitespace().map_while(|it| it.parse().ok()).collect();
        let stamp = <[u64; 3]>::try_from(numbers).ok().filter(|it| it[2] < u64::MAX / 2);
        let (modified, revision) = (modified(folder)?, stamp.map_or(0, |it| it[2]));
        let is_trusted = stamp.is_some_and(|[from, to, _]| (from..=to).contains(&modified));
        let mut state = State { modified, changes_under_way: 0, revision, is_trusted };
        if !is_trusted {
            state.outdate_index();
        }
        Ok(Self { file, folder: folder.to_owned(), state: state.into() })
    }

    /// Whether the markers name every live match.
    pub(super) fn is_trusted(&self) -> bool {
        lock(&self.state).is_trusted
    }

    /// Call it once every live match has a marker.
    pub(super) fn trust(&self) {
        let mut state = lock(&self.state);
        state.is_trusted = true;
        self.record(&mut state);
    }

    /// Runs `change`, which adds files to the folder or removes some.
    pub(super) fn change<T>(&self, change: impl FnOnce() -> T) -> T {
        let mut state = lock(&self.state);
        self.notice_others(&mut state);
        state.changes_under_way += 1;
        let now = nanoseconds(SystemTime::now());
        self.write(&state, state.modified, now + CHANGE_TIME);
        drop(state);
        let result = change();
        let mut state = lock(&self.state);
        state.changes_under_way -= 1;
        self.record(&mut state);
        result
    }

    /// Outdates the index if someone else has changed the folder while the relay runs.
    pub(super) fn check(&self) {
        let mut state = lock(&self.state);
        if self.notice_others(&mut state) {
            self.record(&mut state);
        }
    }

    /// The index has every ended match only if its own revision is this one, or the next.
    #[cfg(feature = "http")]
    pub(super) fn revision(&self) -> u64 {
        lock(&self.state).revision
    }

    /// Follows the index from revision `from` to the next, so that an older copy is seen as such.
    #[cfg(feature = "http")]
    pub(super) fn advance_revision(&self, from: u64) {
        let mut state = lock(&self.state);
        if state.revision == from {
            state.revision += 1;
            self.notice_others(&mut state);
            self.record(&mut state);
        }
    }

    /// Notes that the index lacks a change.
    pub(super) fn outdate_index(&self) {
        let mut state = lock(&self.state);
        state.outdate_index();
        self.record(&mut state);
    }

    fn notice_others(&self, state: &mut State) -> bool {
        let has_changed = state.changes_under_way == 0
            && modified(&self.folder).is_ok_and(|time| time != state.modified);
        if has_changed {
            state.outdate_index();
        }
        has_changed
    }

    fn record(&self, state: &mut State) {
        if state.changes_under_way == 0
            && let Ok(time) = modified(&self.folder)
        {
            state.modified = time;
            self.write(state, time, time);
        }
    }

    fn write(&self, state: &State, from: u64, to: u64) {
        if state.is_trusted {
            let line = format!("{from:020} {to:020} {:020}\n", state.revision);
            // If this fails the times do not match, and the next start reads the whole folder.
            let _ = self.file.write_all_at(0, line.as_bytes());
        }
    }
}

impl State {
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
