//! Whether the disk can take a new match. Asking never waits for the disk.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::device::is_full;
use super::file::MAX_SYNC_LAG;
use super::folder::Folder;
use super::syncer::SyncStats;
use crate::store::lock;

/// Enough to need a block of its own on any file system.
const PROBE: [u8; 4096] = [1; 4096];
/// How long a failed sync counts against the disk.
const FAILURE_MEMORY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DiskFault {
    Full,
    Failing,
    Stalled,
}

/// The result of writing a small file now and then, so that an idle relay knows too.
#[derive(Default)]
pub(super) struct Probe(Mutex<State>);

#[derive(Clone, Copy, Default)]
struct State {
    fault: Option<DiskFault>,
    running_since: Option<Instant>,
}

impl Probe {
    pub(super) fn run(&self, folder: &Folder) {
        lock(&self.0).running_since = Some(Instant::now());
        let error = folder.probe(&PROBE).err();
        let fault = error.as_ref().map(DiskFault::of);
        let before = std::mem::replace(&mut *lock(&self.0), State { fault, running_since: None });
        match error {
            _ if fault == before.fault => {}
            Some(error) => tracing::error!(%error, "cannot write to the data folder"),
            None => tracing::info!("the data folder can be written to again"),
        }
    }

    pub(super) fn fault(&self, syncs: &SyncStats) -> Option<DiskFault> {
        let State { fault, running_since } = *lock(&self.0);
        let has_failed = syncs.failed_at.is_some_and(|at| at.elapsed() < FAILURE_MEMORY);
        let lag = running_since.map_or(syncs.lag, |since| since.elapsed().max(syncs.lag));
        fault
            .or(syncs.append_error.map(|kind| DiskFault::of(&kind.into())))
            .or(has_failed.then_some(DiskFault::Failing))
            .or((lag >= MAX_SYNC_LAG).then_some(DiskFault::Stalled))
    }
}

impl DiskFault {
    fn of(error: &io::Error) -> Self {
        if is_full(error) { Self::Full } else { Self::Failing }
    }
}

impl fmt::Display for DiskFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the disk is full",
            Self::Failing => "the disk refuses writes",
            Self::Stalled => "the disk has stalled",
        })
    }
}
