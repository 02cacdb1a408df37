//! How a worker sleeps between two turns.
//!
//! Being woken costs more than a datagram does. So a worker whose next frame is near is not woken
//! by datagrams: it takes them all at that frame, and does a millisecond of frames at a time.

use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Registry, Token, Waker};

/// The least time from one turn to the next, and so about the most that a frame is put off.
const STRIDE: Duration = Duration::from_millis(1);
/// The most that a datagram is put off.
const NEAR: Duration = Duration::from_millis(2);
/// How late the system's wait for a socket may end. On Windows it goes by a timer that ticks every
/// 15.6 ms, while a plain sleep is precise.
const POLL_RESOLUTION: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 1 });
/// After this many short waits the socket is no longer watched, until the next long one. The kernel
/// takes a lock for every datagram of a watched socket, sent or received.
const BUSY_WAITS: u32 = 8;
/// Events taken in one call. The rest come in the next turn.
const MAX_EVENTS: usize = 1024;

const SOCKET: Token = Token(0);
const INTERRUPT: Token = Token(1);
pub(super) const FIRST_FREE_TOKEN: u32 = 2;

/// Cuts a wait short, from another thread.
pub(super) struct Interrupt(Waker);

pub(super) struct Poller {
    poll: Poll,
    events: Events,
    socket: Option<mio::net::UdpSocket>,
    /// Waits in a row that were too short to watch the socket for.
    short_waits: u32,
}

impl Wake for Interrupt {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    /// If this fails, the wait still ends at its deadline.
    fn wake_by_ref(self: &Arc<Self>) {
        _ = self.0.wake();
    }
}

impl Poller {
    pub(super) fn new(socket: &UdpSocket) -> io::Result<(Self, Arc<Interrupt>)> {
        let (poll, events) = (Poll::new()?, Events::with_capacity(MAX_EVENTS));
        let waker = Waker::new(poll.registry(), INTERRUPT)?;
        let mut poller = Self { poll, events, socket: None, short_waits: 0 };
        poller.watch(socket).map(|()| (poller, Arc::new(Interrupt(waker))))
    }

    /// For other sockets that should end a wait.
    pub(super) fn registry(&self) -> io::Result<Registry> {
        self.poll.registry().try_clone()
    }

    pub(super) fn watch(&mut self, socket: &UdpSocket) -> io::Result<()> {
        let mut socket = mio::net::UdpSocket::from_std(socket.try_clone()?);
        self.poll.registry().register(&mut socket, SOCKET, Interest::READABLE)?;
        (self.socket, self.short_waits) = (Some(socket), 0);
        Ok(())
    }

    pub(super) fn forget_socket(&mut self) {
        self.socket.take().iter_mut().for_each(|it| _ = self.poll.registry().deregister(it));
    }

    /// Runs `receive`. Once that has found the socket empty, the next datagram ends a wait.
    pub(super) fn try_io(&self, receive: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.socket.as_ref().ok_or(io::ErrorKind::WouldBlock)?.try_io(receive)
    }

    /// Hands over the tokens of the other sockets that are ready, each with whether it is closing.
    pub(super) fn take_events(&mut self, mut handle: impl FnMut(u32, bool)) -> io::Result<()> {
        if self.events.is_empty() {
            self.poll_for(Duration::ZERO)?;
        }
        for event in &self.events {
            handle(event.token().0 as u32, event.is_read_closed() || event.is_error());
        }
        self.events.clear();
        Ok(())
    }

    /// Sleeps after a turn that `began` then. It may return before the `deadline`.
    pub(super) fn wait(&mut self, began: Instant, deadline: Instant) -> io::Result<()> {
        let (now, registry) = (Instant::now(), self.poll.registry());
        if deadline <= now + POLL_RESOLUTION + STRIDE {
            self.short_waits = self.short_waits.saturating_add(1);
            if let Some(socket) = self.socket.as_mut().filter(|_| self.short_waits == BUSY_WAITS) {
                registry.deregister(socket)?;
            }
            let end = deadline.min(now + NEAR).max(began + STRIDE);
            thread::sleep(end.saturating_duration_since(now));
            return Ok(());
        }
        let was_busy = std::mem::take(&mut self.short_waits) >= BUSY_WAITS;
        if let Some(socket) = self.socket.as_mut().filter(|_| was_busy) {
            registry.register(socket, SOCKET, Interest::READABLE)?;
        }
        self.poll_for(deadline - now - POLL_RESOLUTION - STRIDE / 2)
    }

    fn poll_for(&mut self, time: Duration) -> io::Result<()> {
        match self.poll.poll(&mut self.events, Some(time)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            polled => polled,
        }
    }
}
