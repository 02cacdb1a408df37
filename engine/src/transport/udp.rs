//! The transport of a real game.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use framelock_protocol::Entropy;
use socket2::{Domain, Socket, Type};

use super::{Time, Transport, system_seed};

/// Addresses of one name that are tried at once.
const MAX_ADDRESSES: usize = 4;
const RESOLVE_INTERVAL: Duration = Duration::from_secs(1);
/// Room for a full window of catch-up between two drawn frames. The system may grant less.
const RECEIVE_BUFFER: usize = 1 << 20;
/// Errors passed over in one receive. Windows reports each unanswered datagram as one.
const MAX_ERRORS: usize = 16;

/// UDP to a relay known by `HOST:PORT`, with the system's clock and entropy.
pub struct Udp {
    name: String,
    addresses: Vec<SocketAddr>,
    resolving: Option<JoinHandle<io::Result<Vec<SocketAddr>>>>,
    resolved_at: Instant,
    /// For IPv4 and for IPv6, each opened when it is first needed.
    sockets: [Option<UdpSocket>; 2],
    relay: SocketAddr,
    last_sender: SocketAddr,
    entropy: Entropy,
    zero: Instant,
}

impl Udp {
    /// Resolves `address`, which may block, and opens a socket. Later lookups do not block.
    pub fn new(address: &str) -> io::Result<Self> {
        let addresses = resolve(address)?;
        let mut udp = Self {
            name: address.to_owned(),
            resolving: None,
            resolved_at: Instant::now(),
            sockets: [None, None],
            relay: addresses[0],
            last_sender: addresses[0],
            addresses: addresses.clone(),
            entropy: Entropy::new(system_seed()?),
            zero: Instant::now(),
        };
        let opened = addresses.into_iter().map(|to| udp.socket(to).map(drop));
        opened.reduce(Result::or).transpose()?;
        Ok(udp)
    }

    fn socket(&mut self, to: SocketAddr) -> io::Result<&UdpSocket> {
        match &mut self.sockets[usize::from(to.is_ipv6())] {
            Some(socket) => Ok(socket),
            empty => Ok(empty.insert(open(to)?)),
        }
    }

    fn send_to(&mut self, to: SocketAddr, datagram: &[u8]) {
        // To the client, a network that is down is one more way of losing a datagram.
        if let Err(error) = self.socket(to).and_then(|socket| socket.send_to(datagram, to)) {
            tracing::debug!(%to, %error, "cannot send");
        }
    }

    /// Keeps the addresses fresh, in case the relay has moved.
    fn resolve_again(&mut self) {
        if let Some(lookup) = self.resolving.take_if(|lookup| lookup.is_finished())
            && let Ok(Ok(addresses)) = lookup.join()
        {
            self.addresses = addresses;
        }
        let is_name = self.name.parse::<SocketAddr>().is_err();
        if is_name && self.resolving.is_none() && self.resolved_at.elapsed() >= RESOLVE_INTERVAL {
            self.resolved_at = Instant::now();
            let name = self.name.clone();
            self.resolving = thread::Builder::new().spawn(move || resolve(&name)).ok();
        }
    }
}

impl Transport for Udp {
    fn now(&self) -> Time {
        Time::ZERO + self.zero.elapsed()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.entropy.bytes()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let (size, from) = self.sockets.iter().flatten().find_map(|socket| {
            (0..MAX_ERRORS)
                .map(|_| socket.recv_from(buffer))
                .take_while(|result| !matches!(result, Err(error) if error.kind() == io::ErrorKind::WouldBlock))
                .find_map(Result::ok)
        })?;
        self.last_sender = from;
        Some(size)
    }

    fn send(&mut self, datagram: &[u8]) {
        self.send_to(self.relay, datagram);
    }

    fn dial(&mut self, datagram: &[u8]) {
        self.resolve_again();
        for to in self.addresses.clone() {
            self.send_to(to, datagram);
        }
    }

    fn connected(&mut self) {
        self.relay = self.last_sender;
    }

    fn suspend(&mut self) {
        self.sockets = [None, None];
    }
}

/// At least one address.
fn resolve(name: &str) -> io::Result<Vec<SocketAddr>> {
    let addresses: Vec<_> = name.to_socket_addrs()?.take(MAX_ADDRESSES).collect();
    match addresses.is_empty() {
        true => Err(io::Error::new(io::ErrorKind::NotFound, "the name has no address")),
        false => Ok(addresses),
    }
}

fn open(to: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(to), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    // Best effort: without it, catching up is only slower.
    let _ = socket.set_recv_buffer_size(RECEIVE_BUFFER);
    let any = match to {
        SocketAddr::V4(_) => SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)),
        SocketAddr::V6(_) => SocketAddr::from((Ipv6Addr::UNSPECIFIED, 0)),
    };
    socket.bind(&any.into())?;
    Ok(socket.into())
}
