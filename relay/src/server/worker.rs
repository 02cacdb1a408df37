//! One worker's loop: receive, do what is due, append to the logs, send, sleep.
//!
//! The loop makes its own appends, which costs least. When the disk is slow it hands them to a
//! thread pool instead. So that one call which hangs cannot stop the frames, a standby thread
//! watches the clock: it takes the loop over, and the two threads swap parts.

use std::io;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::Time;

use super::append_pool::AppendPool;
use super::platform::Batch;
use super::poller::{Interrupt, Poller};
use super::tunnel::Tunnels;
use crate::counters::Counters;
use crate::net::Relay;
use crate::store::lock;

/// Batches received between two looks at the frame timer, so that a flood cannot starve it.
const BATCHES_AT_ONCE: usize = 4;
/// Dropped datagrams are logged as totals, and the date is read, this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// Once one turn's appends have taken this long, the disk counts as slow.
const MAX_APPEND_TIME: Duration = Duration::from_millis(5);
/// An append that is under way at two looks this far apart has hung.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// How long a worker that stops waits for its logs. A failed append is tried again within it.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(1500);

pub(crate) struct Worker {
    state: Mutex<State>,
    socket: UdpSocket,
    pub(super) tunnels: Tunnels,
    /// For whichever thread runs the loop.
    poller: Mutex<Poller>,
    interrupt: Arc<Interrupt>,
    clock: Clock,
    /// For each thread: it rises before and after an append, so it is odd during one.
    appends: [AtomicU64; 2],
    /// Whether it has matches to reopen before its loop begins.
    is_starting: AtomicBool,
    is_stopping: AtomicBool,
    is_over: AtomicBool,
}

/// A relay's clock, which read `began` at `zero`.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub(super) zero: Instant,
    pub(super) began: Time,
}

struct State {
    relay: Relay,
    /// Which of the two threads runs the loop.
    leader: usize,
    pool: AppendPool,
    /// Datagrams that the socket would not take.
    refused: u64,
    report_at: Time,
    reported: u64,
    /// Set once it has stopped serving, and only waits for its logs.
    flush_until: Option<Time>,
}

impl Clock {
    pub(super) fn now(self) -> Time {
        self.began + self.zero.elapsed()
    }

    fn instant(self, time: Time) -> Instant {
        self.zero + time.since(self.began)
    }
}

impl Worker {
    pub(super) fn new(
        socket: UdpSocket,
        relay: Relay,
        clock: Clock,
        is_starting: bool,
    ) -> io::Result<Self> {
        let (poller, interrupt) = Poller::new(&socket)?;
        relay.notify(Arc::clone(&interrupt).into());
        let state = State {
            relay,
            leader: 0,
            pool: AppendPool::default(),
            refused: 0,
            report_at: clock.began + REPORT_INTERVAL,
            reported: 0,
            flush_until: None,
        };
        Ok(Self {
            state: state.into(),
            socket,
            tunnels: Tunnels::default(),
            poller: poller.into(),
            interrupt,
            clock,
            appends: Default::default(),
            is_starting: is_starting.into(),
            is_stopping: false.into(),
            is_over: false.into(),
        })
    }

    pub(super) fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        self.wake();
    }

    pub(super) fn wake(&self) {
        self.interrupt.wake_by_ref();
    }

    /// Releases the standby, once the loop has ended.
    pub(super) fn end_standby(&self) {
        self.is_over.store(true, Ordering::Release);
    }

    pub(super) fn is_starting(&self) -> bool {
        self.is_starting.load(Ordering::Acquire)
    }

    /// Whether thread 0 or 1 is waiting for the disk.
    pub(super) fn is_appending(&self, thread: usize) -> bool {
        self.appends[thread].load(Ordering::Acquire) % 2 == 1
    }

    /// The life of thread 0 or 1. The first begins with the loop, and the second stands by.
    pub(super) fn run(&self, thread: usize) -> io::Result<()> {
        let mut leads = thread == 0;
        self.is_starting.fetch_and(!leads, Ordering::AcqRel);
        while (leads || self.stand_by(thread)) && !self.serve(thread)? {
            leads = false;
        }
        Ok(())
    }

    /// Lends the relay to another thread between two turns of the loop. `work` must be quick.
    pub(crate) fn with_relay<T>(&self, work: impl FnOnce(&mut Relay, Time) -> T) -> T {
        let mut state = lock(&self.state);
        let result = work(&mut state.relay, self.clock.now());
        drop(state);
        // The relay may now have something to send.
        self.wake();
        result
    }

    pub(crate) fn counters(&self) -> Counters {
        self.totals(&lock(&self.state))
    }

    fn totals(&self, state: &State) -> Counters {
        let counters = state.relay.counters();
        Counters {
            overflow: counters.overflow + state.refused + self.tunnels.dropped(),
            ..counters
        }
    }

    /// Waits until the other thread hangs in an append. False if the worker stops first.
    fn stand_by(&self, thread: usize) -> bool {
        let appends = || self.appends[1 - thread].load(Ordering::Acquire);
        while !self.is_over.load(Ordering::Acquire) {
            let before = appends();
            thread::park_timeout(WATCH_INTERVAL);
            let has_hung = || before % 2 == 1 && appends() == before;
            if has_hung()
                && let mut state = lock(&self.state)
                && has_hung()
            {
                state.leader = thread;
                state.pool.start(self.clock.now());
                return true;
            }
        }
        false
    }

    /// Runs the loop. True if the worker has stopped, and false if the other thread took over.
    fn serve(&self, thread: usize) -> io::Result<bool> {
        let mut batch = Batch::new();
        loop {
            let mut state = lock(&self.state);
            let is_flushing = state.flush_until.is_some();
            let is_drained = is_flushing || self.receive(&mut state.relay, &mut batch);
            let now = self.clock.now();
            state.advance(now, self.is_stopping.load(Ordering::Acquire));
            let Some(mut state) = self.append(thread, state, now) else { return Ok(false) };
            state.refused += state.relay.send_cleared(|all| {
                batch.send(&self.socket, &mut all.filter(|&(to, it)| !self.tunnels.carry(to, it)))
            });
            if now >= state.report_at {
                let totals = self.totals(&state);
                state.report(now, totals);
            }
            let Some(deadline) = state.deadline(now) else { return Ok(true) };
            drop(state);
            if is_drained && deadline > now {
                lock(&self.poller).wait(self.clock.instant(now), self.clock.instant(deadline))?;
            }
        }
    }

    /// True if it has emptied the socket.
    fn receive(&self, relay: &mut Relay, batch: &mut Batch) -> bool {
        for (from, datagram) in self.tunnels.take_arrivals() {
            relay.handle(self.clock.now(), from, &datagram);
        }
        let poller = lock(&self.poller);
        for _ in 0..BATCHES_AT_ONCE {
            let now = self.clock.now();
            let receive = || batch.receive(&self.socket, |all| relay.handle_batch(now, all));
            match poller.try_io(receive) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return true,
                // Some systems report here that an earlier datagram found nobody listening.
                Err(error) => tracing::debug!(%error, "receiving failed"),
                Ok(()) => {}
            }
        }
        false
    }

    /// Makes the appends that are due. It gives the lock up for each, and returns `None` if the
    /// other thread has taken over meanwhile.
    fn append<'a>(
        &'a self,
        thread: usize,
        mut state: MutexGuard<'a, State>,
        now: Time,
    ) -> Option<MutexGuard<'a, State>> {
        // The loop makes no append of its own while it has no standby.
        if !self.is_appending(1 - thread) {
            state.pool.stop_if_quick(now);
        }
        let mut began = None;
        while let Some(mut append) = state.relay.pop_append() {
            let mut has_run = false;
            if !state.pool.is_in_use() {
                let began = *began.get_or_insert_with(Instant::now);
                self.appends[thread].fetch_add(1, Ordering::AcqRel);
                drop(state);
                has_run = append.try_run();
                state = lock(&self.state);
                self.appends[thread].fetch_add(1, Ordering::AcqRel);
                if began.elapsed() > MAX_APPEND_TIME {
                    state.pool.start(self.clock.now());
                }
            }
            if has_run {
                state.relay.finish_append(append);
            } else {
                state.pool.spawn(state.relay.append_job(append));
            }
            if state.leader != thread {
                self.wake();
                return None;
            }
        }
        Some(state)
    }
}

impl State {
    fn advance(&mut self, now: Time, is_stopping: bool) {
        if self.flush_until.is_some() {
            self.relay.handle_events(now);
            return self.relay.retry_appends();
        }
        self.relay.advance(now);
        // A player's relay never comes back, so it leaves no match unfinished.
        if is_stopping && (self.relay.config().host.is_none() || self.relay.handle_host_left(now)) {
            self.flush_until = Some(now + FLUSH_TIMEOUT);
        }
    }

    /// When the next turn is due; `None` if there is to be none.
    fn deadline(&self, now: Time) -> Option<Time> {
        let Some(until) = self.flush_until else {
            return Some(self.relay.deadline().min(self.report_at));
        };
        let has_unwritten = self.relay.room_table().iter().any(|room| room.has_unwritten());
        (has_unwritten && now < until).then(|| now + WATCH_INTERVAL)
    }

    fn report(&mut self, now: Time, totals: Counters) {
        self.report_at = now + REPORT_INTERVAL;
        self.relay.set_date(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let Counters { malformed, unauthenticated, overflow, .. } = totals;
        let total = malformed + unauthenticated + overflow;
        if std::mem::replace(&mut self.reported, total) < total {
            tracing::warn!(malformed, unauthenticated, overflow, "datagrams dropped so far");
        }
    }
}
