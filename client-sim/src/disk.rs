//! A disk in virtual time, which can be slow, hang, fail or fill up.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use framelock::transport::Time;
use framelock::{Header, MatchId};
use framelock_relay::{Answer, Executor, Job, LogFile, MemoryStore, Store};

/// A store, and the executor that makes a relay's calls to it. Clones share one disk.
#[derive(Clone)]
pub struct SimulatedDisk {
    store: MemoryStore,
    state: Arc<Mutex<DiskState>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DiskFaults {
    /// How long each call takes.
    pub delay: Duration,
    /// No call returns while this is set.
    pub is_hung: bool,
    pub is_full: bool,
    pub is_unreadable: bool,
    pub fails_to_sync: bool,
    pub garbles_next_read: bool,
}

#[derive(Default)]
pub struct DiskState {
    pub faults: DiskFaults,
    /// Calls that the relay made on its own thread, where a real disk would stop every room.
    pub blocking_calls: u64,
    now: Time,
    /// Each with the time at which it returns.
    jobs: Vec<(Time, Job)>,
    is_in_job: bool,
}

struct File(Box<dyn LogFile>, SimulatedDisk);

impl SimulatedDisk {
    pub fn new(store: MemoryStore) -> Self {
        Self { store, state: Arc::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, DiskState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When the next call returns.
    pub fn deadline(&self) -> Time {
        let state = self.state();
        let returns = state.jobs.iter().map(|&(at, _)| at).filter(|_| !state.faults.is_hung);
        returns.min().unwrap_or(Time::NEVER)
    }

    /// Makes the calls that return by `now`.
    pub fn advance(&self, now: Time) {
        let mut state = self.state();
        let is_hung = state.faults.is_hung;
        let due: Vec<(Time, Job)> =
            state.jobs.extract_if(.., |it| !is_hung && it.0 <= now).collect();
        (state.now, state.is_in_job) = (now, true);
        drop(state);
        due.into_iter().for_each(|(_, job)| job());
        self.state().is_in_job = false;
    }

    /// The calls under way never happen, because their process has gone.
    pub fn forget_calls(&self) {
        self.state().jobs.clear();
    }

    fn call(&self, fails: impl FnOnce(&DiskFaults) -> bool) -> io::Result<()> {
        let mut state = self.state();
        state.blocking_calls += u64::from(!state.is_in_job);
        if fails(&state.faults) {
            Err(io::Error::other("the simulated disk fails"))
        } else {
            Ok(())
        }
    }

    fn wrap(&self, file: Box<dyn LogFile>) -> Box<dyn LogFile> {
        Box::new(File(file, self.clone()))
    }
}

impl Executor for SimulatedDisk {
    fn spawn(&self, job: Job) {
        let mut state = self.state();
        let returns_at = state.now + state.faults.delay;
        state.jobs.push((returns_at, job));
    }
}

impl Store for SimulatedDisk {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        self.call(|faults| faults.is_full)?;
        self.store.create(header, start).map(|file| self.wrap(file))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        let disk = self.clone();
        let wrap = move |file: Option<_>| file.map(|file| disk.wrap(file));
        self.store.find(room, match_id, Box::new(|found| answer(found.map(wrap))));
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        let files = self.store.unfinished()?;
        Ok(files.into_iter().map(|(header, file)| (header, self.wrap(file))).collect())
    }
}

impl LogFile for File {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.1.call(|faults| faults.is_full).and_then(|()| self.0.append(bytes))
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.0.truncate(size)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.call(|faults| faults.is_unreadable).and_then(|()| self.0.read_at(offset, buffer))?;
        if std::mem::take(&mut self.1.state().faults.garbles_next_read) {
            buffer[9] ^= 1;
        }
        Ok(())
    }

    fn is_syncing(&self) -> bool {
        !self.1.state().faults.fails_to_sync
    }
}
