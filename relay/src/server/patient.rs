//! A store whose stalls cannot stop a worker.
//!
//! Creating a file and reading one are rare, so they are handed to another thread and waited
//! for only briefly. Appends are too frequent for that: see `worker`.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use framelock_protocol::desync::Report;
use framelock_protocol::{Header, MatchId};

use crate::{Answer, LogFile, Store};

/// Less than the lateness that a room's schedule makes up.
const PATIENCE: Duration = Duration::from_millis(40);
/// Jobs behind a stalled one. One more new match is refused.
const MAX_JOBS: usize = 256;

type Job = Box<dyn FnOnce() + Send>;
/// Empty until the file has been created.
type Slot = OnceLock<io::Result<Mutex<Box<dyn LogFile>>>>;

#[derive(Clone)]
pub(super) struct Patient<S> {
    store: S,
    helper: Helper,
}

#[derive(Clone)]
struct Helper {
    jobs: SyncSender<Job>,
    /// Jobs that have not finished. With any, the disk is stalled, and is not waited for.
    pending: Arc<AtomicUsize>,
    /// Until a worker serves, there are no frames to delay.
    is_serving: Arc<AtomicBool>,
}

struct PatientFile {
    slot: Arc<Slot>,
    size: u64,
    helper: Helper,
}

impl<S: Store + Clone + 'static> Patient<S> {
    pub(super) fn new(store: S) -> io::Result<Self> {
        let (jobs, queue) = mpsc::sync_channel::<Job>(MAX_JOBS);
        thread::Builder::new()
            .name("reader".into())
            .spawn(move || queue.iter().for_each(|job| job()))?;
        Ok(Self {
            store,
            helper: Helper { jobs, pending: Arc::default(), is_serving: Arc::default() },
        })
    }

    pub(super) fn start_serving(&self) {
        self.helper.is_serving.store(true, Ordering::Relaxed);
    }

    pub(super) fn wrap(&self, file: Box<dyn LogFile>) -> Box<dyn LogFile> {
        self.helper.wrap(file)
    }
}

impl Helper {
    fn wrap(&self, file: Box<dyn LogFile>) -> Box<dyn LogFile> {
        let (size, helper) = (file.size(), self.clone());
        Box::new(PatientFile { slot: Arc::new(Ok(Mutex::new(file)).into()), size, helper })
    }

    fn is_stalled(&self) -> bool {
        self.pending.load(Ordering::Acquire) > 0
    }

    /// `None` if the job is still to finish.
    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<Option<T>> {
        if !self.is_serving.load(Ordering::Relaxed) {
            return Ok(Some(job()));
        }
        let patience = if self.is_stalled() { Duration::ZERO } else { PATIENCE };
        let ((answer, answered), pending) = (mpsc::sync_channel(1), Arc::clone(&self.pending));
        pending.fetch_add(1, Ordering::AcqRel);
        let sent = self.jobs.try_send(Box::new(move || {
            let result = job();
            pending.fetch_sub(1, Ordering::AcqRel);
            let _ = answer.send(result);
        }));
        if sent.is_err() {
            self.pending.fetch_sub(1, Ordering::AcqRel);
            return Err(io::Error::other("the disk has stalled"));
        }
        Ok(answered.recv_timeout(patience).ok())
    }
}

impl<S: Store + Clone + 'static> Store for Patient<S> {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let (slot, size) = (Arc::<Slot>::default(), start.len() as u64);
        let (mut store, header, start) = (self.store.clone(), header.clone(), start.to_vec());
        let filled = Arc::clone(&slot);
        let created = self.helper.run(move || {
            filled.get_or_init(|| store.create(&header, &start).map(Mutex::new));
            with_file(&filled, |_| Ok(()))
        })?;
        // If it is late, the match begins from memory.
        created.transpose()?;
        Ok(Box::new(PatientFile { slot, size, helper: self.helper.clone() }))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        let helper = self.helper.clone();
        let wrap = move |file: Option<_>| file.map(|file| helper.wrap(file));
        self.store.find(room, match_id, Box::new(|found| answer(found.map(wrap))));
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        self.store.unfinished()
    }

    fn save_report(&mut self, header: &Header, report: &Report) {
        self.store.save_report(header, report);
    }
}

impl LogFile for PatientFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        with_file(&self.slot, |file| file.append(bytes)).map(|()| self.size += bytes.len() as u64)
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        with_file(&self.slot, |file| file.truncate(size)).map(|()| self.size = size)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if self.helper.is_stalled() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let (slot, mut bytes) = (Arc::clone(&self.slot), vec![0; buffer.len()]);
        let read =
            move || with_file(&slot, |file| file.read_at(offset, &mut bytes)).map(|()| bytes);
        buffer.copy_from_slice(&self.helper.run(read)?.ok_or(io::ErrorKind::WouldBlock)??);
        Ok(())
    }
}

/// Blocks until the file has been created.
fn with_file(slot: &Slot, work: impl FnOnce(&mut dyn LogFile) -> io::Result<()>) -> io::Result<()> {
    match slot.wait() {
        Ok(file) => work(&mut **file.lock().unwrap_or_else(PoisonError::into_inner)),
        Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
    }
}
