//! The matches that a restart must know of: booked, being played, or ended a moment ago.
//!
//! Each has a marker, an empty file in `.live`, so that a start need not read the whole folder.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};
use std::{fs, io};

use super::device::if_found;
use super::folder::Folder;
use super::name::LogName;
use crate::store::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It is booked, or its log has no end record.
    Open,
    /// A thread is checking its end, and adding it to the feed.
    Finishing,
    /// That failed, and is tried again at this time.
    RetryAt(Instant),
    Ended(Ended),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ended {
    pub(super) at: SystemTime,
    /// Whether this run of the relay added it to the feed.
    pub(super) is_in_feed: bool,
    pub(super) is_indexed: bool,
}

/// Its lock is never held during a disk call.
pub(super) struct LiveMatches {
    folder: Arc<Folder>,
    stages: Mutex<BTreeMap<LogName, Stage>>,
}

impl LiveMatches {
    pub(super) fn new(folder: Arc<Folder>) -> Self {
        Self { folder, stages: Mutex::default() }
    }

    /// The markers that are on the disk; `None` if their folder is missing.
    pub(super) fn read_markers(&self) -> io::Result<Option<Vec<LogName>>> {
        let markers = self.folder.markers();
        let Some(files) = if_found(self.folder.device.list(&markers))? else { return Ok(None) };
        let names = files.filter_map(|file| file.map(|it| LogName::parse(&it)).transpose());
        names.collect::<io::Result<_>>().map(Some)
    }

    pub(super) fn create_folder(&self) -> io::Result<()> {
        self.folder.change(|| fs::create_dir_all(self.folder.markers()))
    }

    /// Makes a match's marker, which must exist before any of its files does.
    pub(super) fn write_marker(&self, name: &LogName) -> io::Result<()> {
        let write = |name: &LogName| {
            self.folder.device.open_or_create(self.folder.markers().join(name.to_string()))
        };
        if if_found(write(name))?.is_none() {
            // The disk was too full for the folder at the start, or someone has deleted it.
            self.create_folder()?;
            self.filter(|name, _| Some(name.clone()))
                .iter()
                .try_for_each(|it| write(it).map(drop))?;
            write(name)?;
        }
        Ok(())
    }

    /// Runs `create`, which makes one of a match's files, once the match is marked as open.
    pub(super) fn add<T>(
        &self,
        name: &LogName,
        create: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        if self.folder.lock_file().is_none() {
            return create();
        }
        let is_new = self.insert(name, Stage::Open);
        let created = self.write_marker(name).and_then(|()| create());
        match &created {
            Ok(_) => _ = self.update(name, |_| Some(Stage::Open)),
            Err(_) if is_new => self.remove(name),
            Err(_) => {}
        }
        created
    }

    /// Adds a match in memory alone. False, with no change, if it is there already.
    pub(super) fn insert(&self, name: &LogName, stage: Stage) -> bool {
        let mut stages = lock(&self.stages);
        !stages.contains_key(name) && stages.insert(name.clone(), stage).is_none()
    }

    /// Removes a match and its marker. A marker that stays is removed at the next start.
    pub(super) fn remove(&self, name: &LogName) {
        let _ = self.folder.device.remove(&self.folder.markers().join(name.to_string()));
        lock(&self.stages).remove(name);
    }

    pub(super) fn stage(&self, name: &LogName) -> Option<Stage> {
        lock(&self.stages).get(name).copied()
    }

    /// Moves a match to the stage that `next` gives, and returns whether it gave one.
    pub(super) fn update(&self, name: &LogName, next: impl FnOnce(Stage) -> Option<Stage>) -> bool {
        let mut stages = lock(&self.stages);
        stages.get_mut(name).and_then(|stage| next(*stage).map(|next| *stage = next)).is_some()
    }

    /// What `select` gives for each match, in the order of their ids.
    pub(super) fn filter<T>(&self, mut select: impl FnMut(&LogName, Stage) -> Option<T>) -> Vec<T> {
        lock(&self.stages).iter().filter_map(|(name, stage)| select(name, *stage)).collect()
    }

    #[cfg(feature = "http")]
    pub(super) fn with_id(&self, id: framelock_protocol::MatchId) -> Vec<LogName> {
        let stages = lock(&self.stages);
        let from = stages.range(LogName { id, slug: String::new() }..).map(|(name, _)| name);
        from.take_while(|name| name.id == id).cloned().collect()
    }
}
