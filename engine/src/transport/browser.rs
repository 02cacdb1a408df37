//! The transport of a game in a browser.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use framelock_protocol::Entropy;
use send_wrapper::SendWrapper;
use web_sys::js_sys::{self, ArrayBuffer, Uint8Array};
use web_sys::wasm_bindgen::JsCast;
use web_sys::wasm_bindgen::closure::Closure;
use web_sys::{BinaryType, MessageEvent};
use web_time::Instant;

use super::learned::Learned;
use super::{Endpoint, RelayAddress, Time, Transport, system_seed};

/// Datagrams that wait for an update, as in a tab that is not drawn. The oldest is dropped.
const MAX_WAITING: usize = 1024;
/// Bytes that wait for the network. More are dropped, since they would arrive too late.
const MAX_BUFFERED: u32 = 128 * 1024;
/// A socket is replaced once it has been closed, silent or connecting for this long. The first
/// grows with each socket in a row that fails, up to the second.
const CLOSED_FOR: Duration = Duration::from_millis(400);
const SILENT_FOR: Duration = Duration::from_secs(3);
const CONNECTING_FOR: Duration = Duration::from_secs(8);
/// A WebSocket to a relay's `/ws`, with the browser's clock and entropy. It opens a new socket
/// when one fails, and must stay on the thread that made it.
pub struct WebSocket {
    given: Socket,
    /// Those to a fleet's other relays.
    learned: Learned<Socket>,
    entropy: Entropy,
    zero: Instant,
}

/// One URL, and the connection that it has at present.
struct Socket {
    url: String,
    connection: SendWrapper<Option<Connection>>,
    failures: u32,
}

struct Connection {
    socket: web_sys::WebSocket,
    waiting: Rc<RefCell<VecDeque<Vec<u8>>>>,
    /// When it last gave a datagram, or else opened, or else was made.
    active_at: Instant,
    has_opened: bool,
    _on_message: Closure<dyn FnMut(MessageEvent)>,
}

impl WebSocket {
    /// Starts to connect to `url`, such as `wss://relay.example/ws`.
    pub fn new(url: &str) -> io::Result<Self> {
        let mut given = Socket::new(url)?;
        *given.connection = Some(Connection::open(url)?);
        let (learned, entropy) = (Learned::default(), Entropy::new(system_seed()?));
        Ok(Self { given, learned, entropy, zero: Instant::now() })
    }

    fn sockets(&mut self) -> impl Iterator<Item = (Endpoint, &mut Socket)> {
        let all = [(0, &mut self.given)].into_iter().chain(self.learned.iter_mut());
        all.map(|(index, socket)| (endpoint(index), socket))
    }
}

/// A browser does not tell the address.
const fn endpoint(index: u8) -> Endpoint {
    Endpoint::websocket(Endpoint::CUSTOM.address, index)
}

impl Socket {
    fn new(url: &str) -> io::Result<Self> {
        // A browser would take anything else for a path on the page's own server.
        if !url.starts_with("ws://") && !url.starts_with("wss://") {
            return Err(io::Error::other("in a browser it must begin with wss:// or ws://"));
        }
        Ok(Self { url: url.to_owned(), connection: SendWrapper::new(None), failures: 0 })
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let connection = self.connection.as_mut()?;
        let datagram = connection.waiting.borrow_mut().pop_front()?;
        (connection.active_at, self.failures) = (Instant::now(), 0);
        let size = datagram.len().min(buffer.len());
        buffer[..size].copy_from_slice(&datagram[..size]);
        Some(size)
    }

    fn send(&mut self, datagram: &[u8]) {
        if let Some(Connection { socket, .. }) = &*self.connection
            && socket.ready_state() == web_sys::WebSocket::OPEN
            && socket.buffered_amount() < MAX_BUFFERED
        {
            let _ = socket.send_with_u8_array(datagram);
        }
    }

    fn dial(&mut self, datagram: &[u8]) {
        if let Some(connection) = &mut *self.connection
            && connection.socket.ready_state() == web_sys::WebSocket::OPEN
            && !std::mem::replace(&mut connection.has_opened, true)
        {
            connection.active_at = Instant::now();
        }
        if self.connection.as_ref().is_none_or(|connection| connection.has_failed(self.failures)) {
            self.failures = self.failures.saturating_add(1);
            *self.connection = Connection::open(&self.url).ok();
        }
        self.send(datagram);
    }
}

impl Connection {
    fn open(url: &str) -> io::Result<Self> {
        let socket = web_sys::WebSocket::new(url).map_err(|error| {
            io::Error::other(String::from(error.unchecked_into::<js_sys::Error>().message()))
        })?;
        let waiting = Rc::new(RefCell::new(VecDeque::new()));
        let queue = Rc::clone(&waiting);
        let on_message = Closure::<dyn FnMut(_)>::new(move |event: MessageEvent| {
            let Ok(bytes) = event.data().dyn_into::<ArrayBuffer>() else { return };
            let mut queue = queue.borrow_mut();
            if queue.len() == MAX_WAITING {
                queue.pop_front();
            }
            // A longer one is no datagram, and what is kept of it is still too long for one.
            let most = framelock_protocol::limits::MAX_DATAGRAM as u32 + 1;
            queue.push_back(Uint8Array::new(&bytes).subarray(0, most).to_vec());
        });
        socket.set_binary_type(BinaryType::Arraybuffer);
        socket.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        Ok(Self {
            socket,
            waiting,
            active_at: Instant::now(),
            has_opened: false,
            _on_message: on_message,
        })
    }

    fn has_failed(&self, failures: u32) -> bool {
        let timeout = match self.socket.ready_state() {
            web_sys::WebSocket::CONNECTING => CONNECTING_FOR,
            web_sys::WebSocket::OPEN => SILENT_FOR,
            _ => CLOSED_FOR.saturating_mul(failures.saturating_add(1)).min(SILENT_FOR),
        };
        self.active_at.elapsed() >= timeout
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.socket.set_onmessage(None);
        let _ = self.socket.close();
    }
}

impl Transport for WebSocket {
    fn now(&self) -> Time {
        Time::ZERO + self.zero.elapsed()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.entropy.bytes()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.given.receive(buffer)
    }

    fn send(&mut self, datagram: &[u8]) {
        self.given.send(datagram);
    }

    fn dial(&mut self, datagram: &[u8]) {
        self.given.dial(datagram);
    }

    fn suspend(&mut self) {
        self.sockets().for_each(|(_, socket)| *socket.connection = None);
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        vec![endpoint(0)]
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        self.sockets().find_map(|(from, socket)| Some((socket.receive(buffer)?, from)))
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.sockets().filter(|it| it.0 == to).for_each(|(_, socket)| socket.send(datagram));
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.sockets().filter(|it| it.0 == to).for_each(|(_, socket)| socket.dial(datagram));
    }

    fn close_all_but(&mut self, kept: Endpoint) {
        self.sockets().filter(|it| it.0 != kept).for_each(|(_, it)| *it.connection = None);
    }

    fn follows_fleets(&self) -> bool {
        true
    }

    fn endpoints_of(&mut self, relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        let url = relay.websocket.as_ref()?;
        let index = match *url == self.given.url {
            true => 0,
            false => self.learned.entry(url, || Socket::new(url).ok())?.0,
        };
        Some(vec![endpoint(index)])
    }
}
