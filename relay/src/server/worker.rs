//! One worker's loop: receive, do what is due, write, send, sleep.
//!
//! A frame is written before it is sent, and by the same thread, which costs least. So that a
//! stalled disk cannot stop the frames, each worker has a second thread that only watches the
//! clock. If a write takes too long it takes the loop over, and the two swap parts.

use std::io;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::Time;
use mio::Waker;

use super::alarm::Alarm;
use super::platform::Batch;
use super::tunnel::Tunnels;
use crate::{Counters, Relay};

/// Batches received between two looks at the frame timer, so that a flood cannot starve it.
const BATCHES_AT_ONCE: usize = 4;
/// Dropped datagrams are logged as totals, and the date is read, this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// A write that is under way at two looks this far apart has stalled.
const WATCH_INTERVAL: Duration = Duration::from_millis(25);

pub(crate) struct Worker {
    desk: Mutex<Desk>,
    socket: UdpSocket,
    pub(super) tunnels: Tunnels,
    /// For whichever thread runs the loop.
    alarm: Mutex<Alarm>,
    waker: Waker,
    is_stopping: AtomicBool,
    zero: Instant,
    began: Time,
    /// Rises before and after each of the loop's writes, so it is odd during one.
    writes: AtomicU64,
    is_over: AtomicBool,
}

struct Desk {
    relay: Relay,
    /// Set while the thread that does not run the loop does the writing.
    is_disk_stalled: bool,
    /// Datagrams that the socket would not take.
    refused: u64,
    report_at: Time,
    reported: u64,
}

impl Worker {
    /// The relay's clock was at `began` at `zero`.
    pub(super) fn new(
        socket: UdpSocket,
        relay: Relay,
        (zero, began): (Instant, Time),
    ) -> io::Result<Self> {
        let report_at = began + REPORT_INTERVAL;
        let desk =
            Mutex::new(Desk { relay, is_disk_stalled: false, refused: 0, report_at, reported: 0 });
        let ((alarm, waker), (is_stopping, writes, is_over)) =
            (Alarm::new(&socket)?, Default::default());
        Ok(Self {
            desk,
            socket,
            tunnels: Tunnels::default(),
            alarm: alarm.into(),
            waker,
            is_stopping,
            zero,
            began,
            writes,
            is_over,
        })
    }

    pub(super) fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        self.wake();
    }

    /// If this fails, the loop still wakes by its deadline.
    pub(super) fn wake(&self) {
        let _ = self.waker.wake();
    }

    /// Serves until it is stopped, on this thread and one more.
    pub(super) fn run(&self) -> io::Result<Counters> {
        thread::scope(|scope| {
            let second = thread::Builder::new().name("standby".into());
            let second = second.spawn_scoped(scope, || self.take_turns(false))?;
            let first = self.take_turns(true);
            second.thread().unpark();
            first.and(second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        // What a stall held back.
        self.desk().relay.send(|_| ());
        Ok(self.counters())
    }

    /// Lends the relay to another thread between two turns of the loop. `work` must be quick.
    pub(crate) fn with_relay<T>(&self, work: impl FnOnce(&mut Relay, Time) -> T) -> T {
        let mut desk = self.desk();
        let result = work(&mut desk.relay, self.now());
        drop(desk);
        // The relay may now have something to send.
        self.wake();
        result
    }

    pub(crate) fn counters(&self) -> Counters {
        self.totals(&self.desk())
    }

    fn totals(&self, desk: &Desk) -> Counters {
        let counters = desk.relay.counters();
        Counters { overflow: counters.overflow + desk.refused + self.tunnels.dropped(), ..counters }
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        lock(&self.desk)
    }

    fn take_turns(&self, mut has_loop: bool) -> io::Result<()> {
        let _ends_both = SetOnDrop(&self.is_over);
        while has_loop || self.wait_for_stall() {
            if self.serve()? {
                break;
            }
            self.write_until_quick();
            has_loop = false;
        }
        Ok(())
    }

    /// False if the worker stops first.
    fn wait_for_stall(&self) -> bool {
        while !self.is_over.load(Ordering::Relaxed) {
            let before = self.writes.load(Ordering::Relaxed);
            thread::park_timeout(WATCH_INTERVAL);
            let is_stuck = || before % 2 == 1 && self.writes.load(Ordering::Relaxed) == before;
            if is_stuck()
                && let mut desk = self.desk()
                && is_stuck()
            {
                tracing::warn!(
                    "the disk has stalled; matches play on from memory, and are not durable"
                );
                self.writes.fetch_add(1, Ordering::Relaxed);
                desk.is_disk_stalled = true;
                return true;
            }
        }
        false
    }

    fn write_until_quick(&self) {
        loop {
            let (mut writes, began) = (self.desk().relay.take_writes(), Instant::now());
            writes.run();
            let is_quick = began.elapsed() < WATCH_INTERVAL / 2;
            let mut desk = self.desk();
            desk.relay.finish_writes(writes);
            if is_quick {
                desk.is_disk_stalled = false;
                return tracing::info!("the disk keeps up again");
            }
        }
    }

    /// Runs the loop. True if the worker has stopped, and false if the other thread took over.
    fn serve(&self) -> io::Result<bool> {
        let mut batch = Batch::new();
        loop {
            let is_stopping = self.is_stopping.load(Ordering::Acquire);
            let mut desk = self.desk();
            let is_drained = self.receive(&mut desk.relay, &mut batch);
            let now = self.now();
            desk.relay.advance(now);
            // A player's relay never comes back, so it leaves no match unfinished.
            let is_done = is_stopping && (!desk.relay.has_host() || desk.relay.wind_up(now));
            let Some(mut desk) = self.write(desk) else { return Ok(false) };
            desk.refused += desk.relay.send_unwritten(|all| {
                batch.send(
                    &self.socket,
                    &mut all.filter(|&(to, bytes)| !self.tunnels.carry(to, bytes)),
                )
            });
            if now >= desk.report_at {
                desk.relay.set_date(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
                let totals = self.totals(&desk);
                desk.report_drops(now, totals);
            }
            if is_done {
                return Ok(true);
            }
            let deadline = desk.relay.deadline().min(desk.report_at);
            drop(desk);
            if is_drained && deadline > now {
                let [now, deadline] = [now, deadline].map(|it| self.zero + it.since(self.began));
                lock(&self.alarm).wait(now, deadline)?;
            }
        }
    }

    fn now(&self) -> Time {
        self.began + self.zero.elapsed()
    }

    /// True if it has emptied the socket.
    fn receive(&self, relay: &mut Relay, batch: &mut Batch) -> bool {
        for (from, datagram) in self.tunnels.take_arrivals() {
            relay.handle(self.now(), from, &datagram);
        }
        let alarm = lock(&self.alarm);
        for _ in 0..BATCHES_AT_ONCE {
            let now = self.now();
            let receive =
                || batch.receive(&self.socket, |from, bytes| relay.handle(now, from, bytes));
            match alarm.watching(receive) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return true,
                // Some systems report here that an earlier datagram found nobody listening.
                Err(error) => tracing::debug!(%error, "receiving failed"),
                Ok(()) => {}
            }
        }
        false
    }

    /// Leaves the desk for as long as it writes. `None` if the other thread took over meanwhile.
    fn write<'a>(&'a self, mut desk: MutexGuard<'a, Desk>) -> Option<MutexGuard<'a, Desk>> {
        if desk.is_disk_stalled || !desk.relay.has_writes() {
            return Some(desk);
        }
        let mut writes = desk.relay.take_writes();
        self.writes.fetch_add(1, Ordering::Relaxed);
        drop(desk);
        writes.run();
        let mut desk = self.desk();
        desk.relay.finish_writes(writes);
        (!desk.is_disk_stalled).then(|| {
            self.writes.fetch_add(1, Ordering::Relaxed);
            desk
        })
    }
}

impl Desk {
    fn report_drops(&mut self, now: Time, totals: Counters) {
        self.report_at = now + REPORT_INTERVAL;
        let Counters { malformed, unauthenticated, overflow, .. } = totals;
        let total = malformed + unauthenticated + overflow;
        if std::mem::replace(&mut self.reported, total) < total {
            tracing::warn!(malformed, unauthenticated, overflow, "datagrams dropped so far");
        }
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// However one thread ends, a panic included, the other must not wait for it.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
