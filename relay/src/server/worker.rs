//! One worker's loop: receive, do what is due, append to the logs, send, sleep.
//!
//! The loop makes its own appends, which costs least. When the disk is slow it hands them to a
//! thread pool instead. So that one call which hangs cannot stop the frames, a standby thread
//! watches the clock: it takes the loop over, and the two threads swap parts.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use framelock_protocol::Time;

use super::append_pool::AppendPool;
use super::clock::Clock;
use super::platform::{self, Batch};
use super::poller::{Interrupt, Poller};
use super::socket::Socket;
use super::tunnel::{Tunnel, Tunnels};
use crate::counters::Counters;
use crate::net::Relay;
use crate::store::lock;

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
    /// Tunnels for the loop to take. Each holds a permit, which bounds them.
    new_tunnels: Mutex<Vec<(SocketAddr, Box<dyn Tunnel>)>>,
    dropped_by_system: Box<dyn Fn() -> u64 + Send + Sync>,
    /// For whichever thread runs the loop.
    poller: Mutex<Poller>,
    interrupt: Arc<Interrupt>,
    /// For each thread: it rises before and after an append, so it is odd during one.
    appends: [AtomicU64; 2],
    /// Whether it has matches to reopen before its loop begins.
    is_starting: AtomicBool,
    is_stopping: AtomicBool,
    is_over: AtomicBool,
}

struct State {
    relay: Relay,
    clock: Clock,
    socket: Socket,
    tunnels: Tunnels,
    /// Which of the two threads runs the loop.
    leader: usize,
    pool: AppendPool,
    report_at: Time,
    reported: u64,
    /// Set once it has stopped serving, and only waits for its logs.
    flush_until: Option<Time>,
}

impl Worker {
    pub(super) fn new(
        (socket, address): (UdpSocket, SocketAddr),
        relay: Relay,
        mut clock: Clock,
        is_starting: bool,
    ) -> io::Result<Self> {
        let (poller, interrupt) = Poller::new(&socket)?;
        relay.notify(Arc::clone(&interrupt).into());
        let dropped_by_system = Box::new(platform::dropped_by_system(&socket));
        let socket = Socket::new(socket, address);
        // This sets the socket's options, before anyone is told its address.
        socket.batch()?;
        let state = State {
            relay,
            clock,
            socket,
            tunnels: Tunnels::new(poller.registry()?),
            leader: 0,
            pool: AppendPool::default(),
            report_at: clock.read().0 + REPORT_INTERVAL,
            reported: 0,
            flush_until: None,
        };
        Ok(Self {
            state: state.into(),
            new_tunnels: Mutex::default(),
            dropped_by_system,
            poller: poller.into(),
            interrupt,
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
        let now = state.now();
        let result = work(&mut state.relay, now);
        drop(state);
        // The relay may now have something to send.
        self.wake();
        result
    }

    /// It does not wait for the worker.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP opens one"))]
    pub(crate) fn add_tunnel(&self, client: SocketAddr, tunnel: Box<dyn Tunnel>) {
        lock(&self.new_tunnels).push((client, tunnel));
        self.wake();
    }

    pub(crate) fn counters(&self) -> Counters {
        let socket_drops = (self.dropped_by_system)();
        Counters { socket_drops, ..lock(&self.state).totals() }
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
                state.start_pool();
                return true;
            }
        }
        false
    }

    /// Runs the loop. True if the worker has stopped, and false if the other thread took over.
    fn serve(&self, thread: usize) -> io::Result<bool> {
        let mut batch = lock(&self.state).socket.batch()?;
        loop {
            let mut state = lock(&self.state);
            let is_flushing = state.flush_until.is_some();
            let is_drained = is_flushing || self.receive(&mut state, &mut batch)?;
            let now = state.now();
            state.advance(now, self.is_stopping.load(Ordering::Acquire));
            let Some(mut state) = self.append(thread, state, now) else { return Ok(false) };
            let State { relay, socket, tunnels, .. } = &mut *state;
            relay.send_cleared(|all| {
                socket.send(&mut batch, &mut all.filter(|&(to, it)| !tunnels.send(now, to, it)));
            });
            if now >= state.report_at {
                state.report(now);
            }
            let Some(deadline) = state.deadline(now) else {
                state.tunnels.close_all();
                return Ok(true);
            };
            let (began, next) =
                (state.clock.instant(now), state.clock.expect_turn_at(deadline.max(now)));
            drop(state);
            if is_drained && deadline > now {
                lock(&self.poller).wait(began, next)?;
            }
        }
    }

    /// True if it has emptied the socket.
    fn receive(&self, state: &mut State, batch: &mut Option<Batch>) -> io::Result<bool> {
        let (now, mut poller) = (state.now(), lock(&self.poller));
        let State { relay, socket, tunnels, .. } = state;
        if !tunnels.is_empty() {
            poller.take_events(|number, is_closing| tunnels.handle_event(number, is_closing))?;
        }
        // After the events, since taking those can swallow the interrupt for these.
        lock(&self.new_tunnels).drain(..).for_each(|(client, it)| tunnels.insert(client, it));
        tunnels.receive(now, |from, datagram| relay.handle(now, from, datagram));
        Ok(socket.receive(now, (batch, &mut poller), |all| relay.handle_batch(now, all)))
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
                    state.start_pool();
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
    fn now(&mut self) -> Time {
        let (now, frozen) = self.clock.read();
        if !frozen.is_zero() {
            self.relay.handle_freeze(frozen);
        }
        now
    }

    fn start_pool(&mut self) {
        let now = self.now();
        self.pool.start(now);
    }

    fn totals(&self) -> Counters {
        let counters = self.relay.counters();
        let overflow = counters.overflow + self.socket.refused() + self.tunnels.dropped();
        Counters { overflow, ..counters }
    }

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
            let sockets = self.socket.deadline().min(self.tunnels.deadline());
            return Some(self.relay.deadline().min(sockets).min(self.report_at));
        };
        let has_unwritten = self.relay.room_table().iter().any(|room| room.has_unwritten());
        (has_unwritten && now < until).then(|| now + WATCH_INTERVAL)
    }

    fn report(&mut self, now: Time) {
        self.report_at = now + REPORT_INTERVAL;
        self.relay.set_date(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let Counters { malformed, unauthenticated, overflow, .. } = self.totals();
        let total = malformed + unauthenticated + overflow;
        if std::mem::replace(&mut self.reported, total) < total {
            tracing::warn!(malformed, unauthenticated, overflow, "datagrams dropped so far");
        }
    }
}
