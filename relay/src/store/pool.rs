//! Threads for calls that may block. They start when there is work, and end when there is none.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::lock;

/// How long a thread waits for another job before it ends.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// A thread pool. Its queue has no limit of its own: each user bounds what it submits.
pub(crate) struct Pool(Arc<Shared>);

struct Shared {
    name: &'static str,
    max_threads: usize,
    state: Mutex<State>,
    has_work: Condvar,
    is_idle: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    running: usize,
    is_closed: bool,
}

impl Pool {
    pub(crate) fn new(name: &'static str, max_threads: usize) -> Self {
        let (state, has_work, is_idle) = Default::default();
        Self(Arc::new(Shared { name, max_threads, state, has_work, is_idle }))
    }

    /// Runs `job` at once, unless the pool has all its threads and they are busy.
    pub(crate) fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        let state = self.push(Box::new(job));
        let wanted = state.running + state.queue.len();
        self.grow_to(state, wanted);
    }

    /// Queues `job` for the threads that the pool already has, or for its first.
    pub(super) fn enqueue(&self, job: impl FnOnce() + Send + 'static) {
        self.grow_to(self.push(Box::new(job)), 1);
    }

    /// Doubles the threads if jobs are waiting.
    pub(super) fn grow(&self) {
        let state = lock(&self.0.state);
        let wanted = (2 * state.threads).max(1).min(state.running + state.queue.len());
        self.grow_to(state, wanted);
    }

    /// The jobs that have not started.
    pub(crate) fn waiting(&self) -> usize {
        lock(&self.0.state).queue.len()
    }

    /// Waits until every job is done. False if `timeout` passes first.
    pub(super) fn wait_until_idle(&self, timeout: Duration) -> bool {
        let is_busy = |state: &mut State| state.running + state.queue.len() > 0;
        let waited = self.0.is_idle.wait_timeout_while(lock(&self.0.state), timeout, is_busy);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn push(&self, job: Box<dyn FnOnce() + Send>) -> MutexGuard<'_, State> {
        let mut state = lock(&self.0.state);
        state.queue.push_back(job);
        self.0.has_work.notify_one();
        state
    }

    fn grow_to(&self, mut state: MutexGuard<'_, State>, wanted: usize) {
        while state.threads < wanted.min(self.0.max_threads) {
            let (shared, name) = (Arc::clone(&self.0), self.0.name);
            match thread::Builder::new().name(name.into()).spawn(move || shared.work()) {
                Ok(_) => state.threads += 1,
                // The job stays in the queue, and the next one tries again.
                Err(error) => return tracing::error!(name, %error, "cannot start a thread"),
            }
        }
    }
}

impl Drop for Pool {
    /// The jobs that are queued still run.
    fn drop(&mut self) {
        lock(&self.0.state).is_closed = true;
        self.0.has_work.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            let must_wait = |state: &mut State| state.queue.is_empty() && !state.is_closed;
            let waited = self.has_work.wait_timeout_while(state, KEEP_ALIVE, must_wait);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            let Some(job) = state.queue.pop_front() else { break };
            state.running += 1;
            drop(state);
            if panic::catch_unwind(AssertUnwindSafe(job)).is_err() {
                tracing::error!(name = self.name, "a job panicked");
            }
            state = lock(&self.state);
            state.running -= 1;
            if state.running + state.queue.len() == 0 {
                self.is_idle.notify_all();
            }
        }
        state.threads -= 1;
    }
}
