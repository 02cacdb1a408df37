//! Calling a store without waiting for it.

use std::io;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use framelock_protocol::desync::Report;
use framelock_protocol::{Header, MatchId};

use super::{Answer, SharedFile, Store, lock};

/// Files that one worker may be creating at once. One more is an error.
const MAX_CREATIONS: usize = 256;

/// A call that may block.
#[doc(hidden)]
pub type Job = Box<dyn FnOnce() + Send>;

/// Runs a relay's disk calls away from its thread: on a thread pool, or in virtual time.
#[doc(hidden)]
pub trait Executor: Send {
    /// Has `job` run, and returns without waiting for it.
    fn spawn(&self, job: Job);
}

/// The result of a disk call, once that has returned.
pub(crate) struct Task<T>(Arc<Mutex<Option<T>>>);

impl<T> Task<T> {
    fn new(result: Option<T>) -> Self {
        Self(Arc::new(Mutex::new(result)))
    }

    /// `None` until the call has returned.
    pub(crate) fn take(&self) -> Option<T> {
        lock(&self.0).take()
    }
}

/// A store, as one worker uses it.
///
/// With an executor, a call returns a [`Task`] at once, and a waker tells when that is done.
/// Without one the call is made on the spot, which suits a store in memory.
pub(crate) struct Storage {
    store: Box<dyn Store>,
    background: Option<Background>,
    /// Each creation under way holds a clone, which counts them.
    creations: Arc<()>,
}

struct Background {
    executor: Box<dyn Executor>,
    clone_store: Box<dyn Fn() -> Box<dyn Store> + Send>,
}

impl Storage {
    pub(crate) fn inline(store: impl Store + 'static) -> Self {
        Self { store: Box::new(store), background: None, creations: Arc::default() }
    }

    pub(crate) fn background(
        store: impl Store + Clone + 'static,
        executor: impl Executor + 'static,
    ) -> Self {
        let (inline, executor) = (Self::inline(store.clone()), Box::new(executor));
        let clone_store = Box::new(move || Box::new(store.clone()) as Box<dyn Store>);
        Self { background: Some(Background { executor, clone_store }), ..inline }
    }

    pub(crate) fn executor(&self) -> Option<&dyn Executor> {
        self.background.as_ref().map(|background| &*background.executor)
    }

    /// Creates a match's file, holding the bytes `start`.
    pub(crate) fn create(
        &mut self,
        waker: &Waker,
        header: &Header,
        start: Vec<u8>,
    ) -> Task<io::Result<SharedFile>> {
        let Some(background) = &self.background else {
            return Task::new(Some(self.store.create(header, &start).map(SharedFile::new)));
        };
        if Arc::strong_count(&self.creations) > MAX_CREATIONS {
            return Task::new(Some(Err(io::Error::other("the disk has stalled"))));
        }
        let (mut store, header) = ((background.clone_store)(), header.clone());
        let counted = Arc::clone(&self.creations);
        self.spawn(waker, move || {
            let _counted = counted;
            store.create(&header, &start).map(SharedFile::new)
        })
    }

    /// Reads `size` bytes from `offset` on. `None` while another read of that file is under way, so
    /// that one match's readers take one thread, however many they are.
    pub(super) fn read(
        &self,
        waker: &Waker,
        file: &SharedFile,
        (offset, size): (u64, usize),
    ) -> Option<Task<io::Result<Vec<u8>>>> {
        let file = file.begin_read().then(|| file.clone())?;
        Some(self.spawn(waker, move || file.read(offset, size)))
    }

    pub(crate) fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        self.store.find(room, match_id, answer);
    }

    pub(crate) fn save_report(&mut self, header: &Header, report: &Report) {
        self.store.save_report(header, report);
    }

    fn spawn<T: Send + 'static>(
        &self,
        waker: &Waker,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        let Some(executor) = self.executor() else { return Task::new(Some(call())) };
        let task = Task::new(None);
        let (slot, waker) = (Arc::clone(&task.0), waker.clone());
        executor.spawn(Box::new(move || {
            let result = call();
            *lock(&slot) = Some(result);
            waker.wake();
        }));
        task
    }
}
