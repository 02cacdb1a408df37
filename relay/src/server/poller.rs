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

use mio::{Events, Interest, Poll, Token, Waker};

/// The least time from one turn to the next, and so about the most that a frame is put off.
const STRIDE: Duration = Duration::from_millis(1);
/// The most that a datagram is put off. The system's wait for one is only good to a millisecond.
const NEAR: Duration = Duration::from_millis(2);
/// After this many short waits the socket is no longer watched, until the next long one. The kernel
/// takes a lock for every datagram of a watched socket, sent or received.
const BUSY_WAITS: u32 = 8;

/// Cuts a wait short, from another thread.
pub(super) struct Interrupt(Waker);

pub(super) struct Poller {
    poll: Poll,
    events: Events,
    socket: mio::net::UdpSocket,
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
        let (poll, mut socket) = (Poll::new()?, mio::net::UdpSocket::from_std(socket.try_clone()?));
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        let waker = Waker::new(poll.registry(), Token(1))?;
        Ok((
            Self { poll, events: Events::with_capacity(2), socket, short_waits: 0 },
            Arc::new(Interrupt(waker)),
        ))
    }

    /// Runs `receive`. Once that has found the socket empty, the next datagram ends a wait.
    pub(super) fn try_io(&self, receive: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.socket.try_io(receive)
    }

    /// Sleeps after a turn that `began` then. It may return before the `deadline`.
    pub(super) fn wait(&mut self, began: Instant, deadline: Instant) -> io::Result<()> {
        let now = Instant::now();
        if deadline <= now + NEAR {
            self.short_waits = self.short_waits.saturating_add(1);
            if self.short_waits == BUSY_WAITS {
                self.poll.registry().deregister(&mut self.socket)?;
            }
            thread::sleep(deadline.max(began + STRIDE).saturating_duration_since(now));
            return Ok(());
        }
        if std::mem::take(&mut self.short_waits) >= BUSY_WAITS {
            self.poll.registry().register(&mut self.socket, Token(0), Interest::READABLE)?;
        }
        match self.poll.poll(&mut self.events, Some(deadline - now - NEAR + STRIDE / 2)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            polled => polled,
        }
    }
}
