//! A native client's WebSockets. Each binary message is one datagram.

mod connect;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;

use std::io;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tungstenite::{Error, Message};

use super::Endpoint;
use connect::Socket;
pub(super) use connect::Url;

/// The wait before a socket that has failed is replaced. It grows with each failure in a row.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// An open socket is replaced when it is dialled after this much silence, beside the time that
/// it took to open. A change of network kills TCP without a word.
const MAX_SILENCE: Duration = Duration::from_secs(1);

/// At most one for each endpoint.
#[derive(Default)]
pub(super) struct WebSockets(Vec<Connection>);

struct Connection {
    endpoint: Endpoint,
    state: State,
    /// When it last gave a datagram, or else changed its state.
    active_at: Instant,
    failures: u32,
}

enum State {
    /// With the hello that is sent as soon as it opens.
    Connecting(JoinHandle<io::Result<Socket>>, Vec<u8>),
    /// With the time that it took to open.
    Open(Box<Socket>, Duration),
    Closed,
}

impl WebSockets {
    /// Sends a hello, and opens a socket for it if need be.
    pub(super) fn dial(&mut self, to: Endpoint, url: &Url, hello: &[u8]) {
        let index = self.0.iter().position(|it| it.endpoint == to).unwrap_or_else(|| {
            let (state, active_at) = (State::Closed, Instant::now());
            self.0.push(Connection { endpoint: to, state, active_at, failures: 0 });
            self.0.len() - 1
        });
        self.0[index].dial(url, hello);
    }

    pub(super) fn send(&mut self, to: Endpoint, datagram: &[u8]) {
        self.0.iter_mut().filter(|it| it.endpoint == to).for_each(|it| it.send(datagram));
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        self.0.iter_mut().find_map(|it| Some((it.receive(buffer)?, it.endpoint)))
    }

    pub(super) fn close_all_but(&mut self, kept: Endpoint) {
        self.0.retain(|it| it.endpoint == kept);
    }
}

impl Connection {
    fn dial(&mut self, url: &Url, hello: &[u8]) {
        let quiet = self.active_at.elapsed();
        match &mut self.state {
            State::Connecting(_, waiting) => *waiting = hello.to_vec(),
            State::Open(_, opening) if quiet < MAX_SILENCE + *opening => self.send(hello),
            State::Closed if quiet < (RETRY_INTERVAL * self.failures).min(MAX_RETRY_INTERVAL) => {}
            _ => {
                let (url, address) = (url.clone(), self.endpoint.address);
                match thread::Builder::new().spawn(move || url.connect(address)) {
                    Ok(thread) => self.enter(State::Connecting(thread, hello.to_vec())),
                    Err(error) => self.fail(&error),
                }
            }
        }
    }

    fn send(&mut self, datagram: &[u8]) {
        if let State::Open(socket, _) = &mut self.state
            && let Err(error) = socket.send(Message::Binary(datagram.to_vec().into()))
            && !is_passing(&error)
        {
            // What the relay said before it closed is still to be read.
            tracing::debug!(%error, "cannot send on a WebSocket");
        }
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.finish_connecting();
        let State::Open(socket, _) = &mut self.state else { return None };
        socket.get_mut().tcp().allow_reads();
        loop {
            match socket.read() {
                Ok(Message::Binary(datagram)) => {
                    (self.active_at, self.failures) = (Instant::now(), 0);
                    let size = datagram.len().min(buffer.len());
                    buffer[..size].copy_from_slice(&datagram[..size]);
                    return Some(size);
                }
                Ok(_) => {}
                Err(error) if is_passing(&error) => {
                    // A write that the socket would not take is left in the library's buffer.
                    _ = socket.flush();
                    return None;
                }
                Err(error) => {
                    self.fail(&error);
                    return None;
                }
            }
        }
    }

    fn finish_connecting(&mut self) {
        if matches!(&self.state, State::Connecting(thread, _) if thread.is_finished())
            && let State::Connecting(thread, hello) =
                std::mem::replace(&mut self.state, State::Closed)
        {
            match thread.join().unwrap_or_else(|_| Err(io::Error::other("connecting panicked"))) {
                Ok(socket) => self.enter(State::Open(Box::new(socket), self.active_at.elapsed())),
                Err(error) => self.fail(&error),
            }
            self.send(&hello);
        }
    }

    fn fail(&mut self, error: &dyn std::error::Error) {
        // The game sees only that the relay is out of reach, so a bad certificate is named here.
        if self.failures == 0 {
            tracing::warn!(address = %self.endpoint.address, %error, "a WebSocket failed");
        }
        self.failures = (self.failures + 1).min(100);
        self.enter(State::Closed);
    }

    fn enter(&mut self, state: State) {
        (self.state, self.active_at) = (state, Instant::now());
    }
}

fn is_passing(error: &Error) -> bool {
    match error {
        Error::Io(error) => {
            matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
        }
        other => matches!(other, Error::WriteBufferFull(_)),
    }
}
