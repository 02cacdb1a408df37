//! Disk calls on a thread pool, and when a worker's appends go there too.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use framelock_protocol::Time;

use crate::store::{Executor, Job, Pool};

/// How long the disk is watched before the worker's loop makes its own appends again.
const TRIAL: Duration = Duration::from_secs(1);
/// The most that an append may take on average during that time.
const QUICK_APPEND: Duration = Duration::from_micros(200);
const MAX_THREADS: usize = 500;

/// The process's pool for the rooms' disk calls. It has no threads while idle.
pub(super) struct ThreadPool;

impl Executor for ThreadPool {
    fn spawn(&self, job: Job) {
        static POOL: LazyLock<Pool> = LazyLock::new(|| Pool::new("disk", MAX_THREADS));
        POOL.spawn(job);
    }
}

#[derive(Default)]
pub(super) struct AppendPool {
    /// Set while every append goes to the pool.
    trial_ends_at: Option<Time>,
    timings: Arc<Timings>,
}

#[derive(Default)]
struct Timings {
    appends: AtomicU64,
    micros: AtomicU64,
}

impl AppendPool {
    pub(super) fn is_in_use(&self) -> bool {
        self.trial_ends_at.is_some()
    }

    pub(super) fn start(&mut self, now: Time) {
        if self.trial_ends_at.replace(now + TRIAL).is_none() {
            tracing::debug!("the disk is slow; other threads append to the logs");
        }
    }

    pub(super) fn stop_if_quick(&mut self, now: Time) {
        if self.trial_ends_at.is_some_and(|at| now >= at) {
            let Timings { appends, micros } = &*self.timings;
            let [appends, micros] = [appends, micros].map(|it| it.swap(0, Ordering::Relaxed));
            let is_quick = micros < appends * QUICK_APPEND.as_micros() as u64;
            self.trial_ends_at = (!is_quick).then_some(now + TRIAL);
        }
    }

    pub(super) fn spawn(&self, append: Job) {
        let timings = Arc::clone(&self.timings);
        ThreadPool.spawn(Box::new(move || {
            let began = Instant::now();
            append();
            timings.micros.fetch_add(began.elapsed().as_micros() as u64, Ordering::Relaxed);
            timings.appends.fetch_add(1, Ordering::Relaxed);
        }));
    }
}
