//! Runs the control API off the HTTP thread. Each kind of work has threads of its own, so a
//! request that needs no disk never waits behind one that does.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::reply::Failure;
use crate::control::{Needs, Step, StepResult};
use crate::store::{Pool, lock};

/// Threads for each kind of work that only borrows a worker's rooms for a moment.
const QUICK_THREADS: usize = 2;
/// Threads for each kind of disk work. More jobs wait in their connection.
pub(super) const DISK_THREADS: usize = 32;
/// Disk jobs are refused while every thread of their kind has been busy for this long. Waiting,
/// they would use up the connections that other requests need.
const STALL_TIME: Duration = Duration::from_secs(2);
/// For [`Needs::Pause`].
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(super) enum Work {
    /// Health checks and metrics, so that a busy backend does not make the relay look dead.
    Probe,
    Rooms,
    Read,
    Write,
    /// The next piece of a reply that comes from a file.
    Download,
}

pub(super) struct Scheduler([Queue; 5]);

struct Queue {
    pool: Pool,
    /// A job outlives a client that hangs up, so the limit on connections does not bound them.
    places: Arc<Semaphore>,
    last_start: Mutex<Instant>,
}

impl Scheduler {
    pub(super) fn new() -> Self {
        let queue = |name, threads| Queue {
            pool: Pool::new(name, threads),
            places: Semaphore::new(threads).into(),
            last_start: Instant::now().into(),
        };
        Self([
            queue("http-probe", QUICK_THREADS),
            queue("http-rooms", QUICK_THREADS),
            queue("http-read", DISK_THREADS),
            queue("http-write", DISK_THREADS),
            queue("http-download", DISK_THREADS),
        ])
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: Work,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let queue = &self.0[work as usize];
        let place = tokio::select! {
            biased;
            place = queue.wait_for_place() => place?,
            () = queue.wait_for_stall(), if !matches!(work, Work::Probe | Work::Rooms) => {
                return Err(Failure::unavailable("the disk has stalled"));
            }
        };
        let (sender, result) = oneshot::channel();
        queue.pool.spawn(move || {
            let _ = sender.send(job());
            drop(place);
        });
        Ok(result.await.map_err(|_| io::Error::other("the request's thread panicked"))?)
    }

    /// Runs a request of the control API, each step on the threads that it calls for.
    pub(super) async fn run_steps<T: Send + 'static>(
        &self,
        first: impl FnOnce() -> StepResult<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let mut step = self.run(Work::Rooms, first).await??;
        loop {
            step = match step {
                Step::Done(result) => return Ok(result),
                Step::Next(Needs::Read, rest) => self.run(Work::Read, rest).await??,
                Step::Next(Needs::Write, rest) => self.run(Work::Write, rest).await??,
                Step::Next(Needs::Pause, rest) => {
                    tokio::time::sleep(PAUSE).await;
                    self.run(Work::Rooms, rest).await??
                }
            };
        }
    }
}

impl Queue {
    async fn wait_for_place(&self) -> io::Result<OwnedSemaphorePermit> {
        let place = Arc::clone(&self.places).acquire_owned().await.map_err(io::Error::other)?;
        *lock(&self.last_start) = Instant::now();
        Ok(place)
    }

    async fn wait_for_stall(&self) {
        loop {
            let deadline = *lock(&self.last_start) + STALL_TIME;
            if Instant::now() >= deadline && self.places.available_permits() == 0 {
                return;
            }
            tokio::time::sleep_until(deadline.max(Instant::now() + PAUSE).into()).await;
        }
    }
}
