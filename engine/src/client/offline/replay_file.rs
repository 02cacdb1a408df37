//! The copy of a local match's log in a folder. Play goes on whether or not it can be written.

use std::io;

use framelock_relay::{DiskStore, LocalRoom, LogFile, Store};

pub(super) struct ReplayFile {
    file: Box<dyn LogFile>,
    /// It syncs the file, and so is dropped after it.
    _store: DiskStore,
    is_failing: bool,
}

impl ReplayFile {
    pub(super) fn create(mut store: DiskStore, room: &LocalRoom) -> io::Result<Self> {
        let file = room.read_log(|log| store.create(room.header(), log))?;
        Ok(Self { file, _store: store, is_failing: false })
    }

    /// Appends what the file lacks of the log. After an error it does so only if `may_retry`.
    pub(super) fn update(&mut self, room: &LocalRoom, may_retry: bool) {
        if self.is_failing && !may_retry {
            return;
        }
        let written = room.read_log(|log| self.file.append(&log[self.file.size() as usize..]));
        if let (false, Err(error)) = (self.is_failing, &written) {
            tracing::error!(%error, "cannot write the replay; playing on from memory");
        }
        self.is_failing = written.is_err();
    }
}
