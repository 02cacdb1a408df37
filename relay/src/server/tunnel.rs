//! A worker's clients that come over TCP. The worker reads and writes their sockets itself, so they
//! are spread over the cores as rooms are, and no queue stands between a frame and its socket.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::Time;
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};

use super::poller::FIRST_FREE_TOKEN;
use crate::net::Via;

/// Datagrams taken in one turn, so that a flood cannot starve the frame timer. The rest wait in
/// their sockets.
const MAX_DATAGRAMS: usize = 2048;
/// How soon a tunnel that is over its rate is read again.
const THROTTLE_INTERVAL: Duration = Duration::from_millis(10);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);

/// One client's connection, which carries datagrams. No method blocks.
pub(crate) trait Tunnel: Send {
    fn stream(&mut self) -> Option<&mut TcpStream>;

    /// Its socket may have become readable or writable. `is_closing` if the client has hung up.
    fn handle_event(&mut self, is_closing: bool);

    /// Hands over the datagrams that have come. True if its rate limit has left some unread.
    fn receive(&mut self, now: Time, handle: &mut dyn FnMut(&[u8])) -> io::Result<bool>;

    /// False if the datagram was dropped.
    fn send(&mut self, now: Time, datagram: &[u8]) -> bool;

    /// Whether it has been of no use for too long.
    fn has_expired(&self, now: Time) -> bool;
}

pub(super) struct Tunnels {
    registry: Registry,
    /// The relay picks these keys, so a quick hash is safe.
    open: foldhash::HashMap<u32, Entry>,
    next: u32,
    /// Those with something to read, each once.
    ready: VecDeque<u32>,
    throttled: Vec<u32>,
    unthrottle_at: Time,
    sweep_at: Time,
    dropped: u64,
}

struct Entry {
    tunnel: Box<dyn Tunnel>,
    address: SocketAddr,
    /// Whether it is in `ready` or `throttled`.
    is_listed: bool,
}

impl Tunnels {
    pub(super) fn new(registry: Registry) -> Self {
        Self {
            registry,
            open: foldhash::HashMap::default(),
            next: 0,
            ready: VecDeque::new(),
            throttled: Vec::new(),
            unthrottle_at: Time::ZERO,
            sweep_at: Time::ZERO,
            dropped: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// The datagrams that a socket had no room for.
    pub(super) fn dropped(&self) -> u64 {
        self.dropped
    }

    pub(super) fn deadline(&self) -> Time {
        match self {
            _ if !self.ready.is_empty() => Time::ZERO,
            _ if !self.throttled.is_empty() => self.unthrottle_at,
            _ if !self.is_empty() => self.sweep_at,
            _ => Time::NEVER,
        }
    }

    pub(super) fn insert(&mut self, client: SocketAddr, mut tunnel: Box<dyn Tunnel>) {
        // The count wraps, and an old tunnel may still have a number.
        while self.next < FIRST_FREE_TOKEN || self.open.contains_key(&self.next) {
            self.next = self.next.wrapping_add(1);
        }
        let (number, interest) = (self.next, Interest::READABLE | Interest::WRITABLE);
        self.next = number.wrapping_add(1);
        let Some(stream) = tunnel.stream() else { return };
        if let Err(error) = self.registry.register(stream, Token(number as usize), interest) {
            return tracing::warn!(%error, "cannot watch a WebSocket");
        }
        let address = Via::Tunnel(number).mark(client);
        self.open.insert(number, Entry { tunnel, address, is_listed: false });
        self.handle_event(number, false);
    }

    pub(super) fn handle_event(&mut self, number: u32, is_closing: bool) {
        if let Some(entry) = self.open.get_mut(&number) {
            entry.tunnel.handle_event(is_closing);
            if !std::mem::replace(&mut entry.is_listed, true) {
                self.ready.push_back(number);
            }
        }
    }

    pub(super) fn receive(&mut self, now: Time, mut handle: impl FnMut(SocketAddr, &[u8])) {
        if now >= self.unthrottle_at {
            self.unthrottle_at = now + THROTTLE_INTERVAL;
            self.ready.extend(self.throttled.drain(..));
        }
        let mut count = 0;
        while count < MAX_DATAGRAMS
            && let Some(number) = self.ready.pop_front()
        {
            let Some(Entry { tunnel, address, is_listed }) = self.open.get_mut(&number) else {
                continue;
            };
            let received = tunnel.receive(now, &mut |datagram| {
                count += 1;
                handle(*address, datagram);
            });
            match received {
                Ok(true) => self.throttled.push(number),
                Ok(false) => *is_listed = false,
                Err(_) => self.close(number),
            }
        }
        if now >= self.sweep_at {
            self.sweep_at = now + SWEEP_INTERVAL;
            let expired = self.open.iter().filter(|(_, it)| it.tunnel.has_expired(now));
            expired
                .map(|(&number, _)| number)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|it| self.close(it));
        }
    }

    /// False if `to` is an address for the UDP socket.
    pub(super) fn send(&mut self, now: Time, to: SocketAddr, datagram: &[u8]) -> bool {
        let Via::Tunnel(number) = Via::of(to) else { return false };
        if self.open.get_mut(&number).is_some_and(|it| !it.tunnel.send(now, datagram)) {
            self.dropped += 1;
        }
        true
    }

    pub(super) fn close_all(&mut self) {
        self.open.keys().copied().collect::<Vec<_>>().into_iter().for_each(|it| self.close(it));
    }

    fn close(&mut self, number: u32) {
        if let Some(mut entry) = self.open.remove(&number)
            && let Some(stream) = entry.tunnel.stream()
        {
            _ = self.registry.deregister(stream);
        }
    }
}
