//! One WebSocket, as a worker serves it. Each binary message is one datagram.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::time::Duration;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{ConnectionId, ROUTE_OFFSET};
use framelock_protocol::{Time, TokenBucket};
use mio::net::TcpStream;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Bytes, Error, Message, WebSocket};

use crate::net::Permit;
use crate::server::Tunnel;

/// Messages that are read in a second, and at once. The rest wait in the client's own socket.
const MESSAGE_RATE: u32 = 1000;
const MESSAGE_BURST: u32 = 256;
/// Until the relay has a link on a socket, each of its messages counts as this many.
const UNLINKED_COST: usize = 10;
/// The library clears this much for each read, and most messages are under 64 bytes.
const READ_BUFFER: usize = 256;
const WRITE_BUFFER: usize = 2 * MAX_DATAGRAM;
/// Bytes that may be read ahead of the last whole message, and what each message earns beside
/// its own. The library reads empty fragments for as long as they come.
const READ_AHEAD: usize = 16 * 1024;
const FRAMING: usize = 32;

pub(super) struct WebSocketTunnel {
    socket: WebSocket<Stream>,
    /// The message that told its route, until a worker takes it.
    first: Option<Bytes>,
    limit: TokenBucket,
    is_linked: bool,
    /// While the socket is full, datagrams are dropped. A queue would only make them late.
    is_full: bool,
    max_silence: Duration,
    /// When it last carried a sealed answer, since anyone can get a challenge; or else came to its
    /// worker.
    answered_at: Time,
    _permit: Permit,
}

/// What the library reads and writes.
struct Stream {
    /// `None` until the first message has come.
    tcp: Option<TcpStream>,
    /// What was read before that.
    early: VecDeque<u8>,
    /// How many more bytes may be read.
    credit: usize,
    /// Whether a short read has shown the socket to be empty. That saves the call that says so.
    is_drained: bool,
    is_closing: bool,
}

impl WebSocketTunnel {
    pub(super) fn new(permit: Permit, max_silence: Duration) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .write_buffer_size(0)
            .max_write_buffer_size(WRITE_BUFFER)
            .max_message_size(Some(MAX_DATAGRAM))
            .max_frame_size(Some(MAX_DATAGRAM));
        let early = VecDeque::new();
        let stream =
            Stream { tcp: None, early, credit: READ_AHEAD, is_drained: false, is_closing: false };
        Self {
            socket: WebSocket::from_raw_socket(stream, Role::Server, Some(config)),
            first: None,
            limit: TokenBucket::new(MESSAGE_RATE, MESSAGE_BURST),
            is_linked: false,
            is_full: false,
            max_silence,
            answered_at: Time::NEVER,
            _permit: permit,
        }
    }

    /// Takes the socket's first bytes, and returns the route once they hold a datagram.
    pub(super) fn find_route(&mut self, bytes: &[u8]) -> io::Result<Option<u8>> {
        self.socket.get_mut().early.extend(bytes);
        match self.read()? {
            None => Ok(None),
            Some(Message::Binary(first)) if first.len() > ROUTE_OFFSET => {
                Ok(Some(self.first.insert(first)[ROUTE_OFFSET]))
            }
            Some(_) => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// From now on it reads and writes this.
    pub(super) fn attach(&mut self, tcp: std::net::TcpStream) {
        self.socket.get_mut().tcp = Some(TcpStream::from_std(tcp));
    }

    fn read(&mut self) -> io::Result<Option<Message>> {
        match self.socket.read() {
            Ok(message) => {
                let credit = &mut self.socket.get_mut().credit;
                *credit = READ_AHEAD.min(*credit + FRAMING + message.len());
                Ok(Some(message))
            }
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

impl Tunnel for WebSocketTunnel {
    fn stream(&mut self) -> Option<&mut TcpStream> {
        self.socket.get_mut().tcp.as_mut()
    }

    fn handle_event(&mut self, is_closing: bool) {
        let stream = self.socket.get_mut();
        (stream.is_drained, stream.is_closing) = (false, stream.is_closing || is_closing);
        self.is_full = self.is_full && self.socket.flush().is_err();
    }

    fn receive(&mut self, now: Time, handle: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        if let Some(first) = self.first.take() {
            self.answered_at = now;
            handle(&first);
        }
        while self.limit.is_open(now) {
            match self.read()? {
                None => return Ok(false),
                Some(Message::Binary(datagram)) => handle(&datagram),
                Some(Message::Text(_)) => return Err(io::ErrorKind::InvalidData.into()),
                // The library answers pings and closes at the next call.
                Some(_) => {}
            }
            self.limit.spend(now, if self.is_linked { 1 } else { UNLINKED_COST });
        }
        Ok(true)
    }

    fn send(&mut self, now: Time, datagram: &[u8]) -> bool {
        if self.is_full {
            return false;
        }
        if ConnectionId::of(datagram).is_some() {
            (self.is_linked, self.answered_at) = (true, now);
        }
        // What the socket does not take of it is sent at the next event.
        self.is_full = self.socket.send(Message::Binary(Bytes::copy_from_slice(datagram))).is_err();
        true
    }

    fn has_expired(&self, now: Time) -> bool {
        now.since(self.answered_at) >= self.max_silence
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = match &mut self.tcp {
            _ if !self.early.is_empty() => self.early.read(buffer)?,
            Some(tcp) if !self.is_drained => {
                self.early.shrink_to_fit();
                let size = tcp.read(buffer)?;
                // Windows reports the next bytes only after a read that would block.
                self.is_drained = cfg!(unix) && size < buffer.len() && !self.is_closing;
                size
            }
            _ => return Err(io::ErrorKind::WouldBlock.into()),
        };
        self.credit = self.credit.checked_sub(size).ok_or(io::ErrorKind::QuotaExceeded)?;
        Ok(size)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.as_mut().ok_or(io::ErrorKind::WouldBlock)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
