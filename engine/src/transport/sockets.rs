//! The transport of a native game.

use std::io;
use std::time::Instant;

use framelock_protocol::Entropy;

use super::learned::Learned;
use super::name::Name;
use super::udp_sockets::UdpSockets;
use super::websockets::{Url, WebSockets};
use super::{Endpoint, RelayAddress, Time, Transport, TransportKind, system_seed};
use crate::ConnectError;

/// Addresses that one client may be given.
const MAX_NAMES: usize = 16;

/// The system's sockets, clock and entropy, for a relay that is reached at any of several
/// addresses. Each is `HOST:PORT` for UDP, or a `ws://` or `wss://` URL. The last needs the
/// `tls` feature.
///
/// A client prefers UDP. It falls back to a WebSocket when UDP does not get through, also in the
/// middle of a match, and returns to UDP when that works again.
///
/// ```
/// # use framelock::transport::Sockets;
/// let sockets = Sockets::new(["127.0.0.1:7777", "ws://127.0.0.1:7780/ws"])?;
/// let download = framelock::Download::new(sockets, "lobby", None)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sockets {
    /// A name with no URL is for UDP.
    names: Vec<(Name, Option<Url>)>,
    /// Those of a fleet's other relays.
    learned: Learned<(Name, Option<Url>)>,
    udp: UdpSockets,
    websockets: WebSockets,
    /// For a caller that names no endpoints: where it sends, and what it last heard from.
    relay: Option<Endpoint>,
    last_sender: Option<Endpoint>,
    entropy: Entropy,
    zero: Instant,
}

impl Sockets {
    /// Takes 1 to 16 addresses and resolves their names, which may block. Later lookups do not.
    ///
    /// # Errors
    /// If an address is in none of those forms, or if none of them resolves.
    pub fn new(addresses: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, ConnectError> {
        let mut sockets = Self::empty().map_err(ConnectError::System)?;
        let mut outcomes = Vec::new();
        for address in addresses {
            let address = address.as_ref().trim();
            let unusable = |cause| ConnectError::Address { address: address.to_owned(), cause };
            if outcomes.len() == MAX_NAMES {
                return Err(unusable(io::Error::other("a client takes 16 addresses at most")));
            }
            let url = address.contains("://").then(|| Url::parse(address)).transpose();
            let url = url.map_err(unusable)?;
            match sockets.add(url.as_ref().map_or(address.to_owned(), Url::name), url) {
                Err(typo) if typo.kind() == io::ErrorKind::InvalidInput => {
                    return Err(unusable(typo));
                }
                outcome => outcomes.push(outcome.map_err(unusable)),
            }
        }
        let (address, cause) = (String::new(), io::Error::other("the list of addresses is empty"));
        // Of several errors, the first is given.
        let outcome = outcomes.into_iter().rev().reduce(Result::or);
        outcome.unwrap_or(Err(ConnectError::Address { address, cause })).map(|()| sockets)
    }

    pub(super) fn udp(address: &str) -> io::Result<Self> {
        let mut sockets = Self::empty()?;
        sockets.add(address.to_owned(), None).map(|()| sockets)
    }

    fn empty() -> io::Result<Self> {
        Ok(Self {
            names: Vec::new(),
            learned: Learned::default(),
            udp: UdpSockets::default(),
            websockets: WebSockets::default(),
            relay: None,
            last_sender: None,
            entropy: Entropy::new(system_seed()?),
            zero: Instant::now(),
        })
    }

    /// A name that does not resolve is kept, since it may do so later.
    fn add(&mut self, name: String, url: Option<Url>) -> io::Result<()> {
        let mut name = Name::new(name);
        let mut outcome = name.resolve();
        if url.is_none() {
            outcome = outcome.and_then(|()| self.udp.open_for(name.addresses()));
        }
        self.names.push((name, url));
        outcome
    }
}

impl Transport for Sockets {
    fn now(&self) -> Time {
        Time::ZERO + self.zero.elapsed()
    }

    fn seed(&mut self) -> [u8; 32] {
        self.entropy.bytes()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.receive_from(buffer).map(|(size, _)| size)
    }

    fn send(&mut self, datagram: &[u8]) {
        if let Some(to) = self.relay.or_else(|| self.endpoints().into_iter().next()) {
            self.send_to(to, datagram);
        }
    }

    fn dial(&mut self, datagram: &[u8]) {
        self.endpoints().into_iter().for_each(|to| self.dial_to(to, datagram));
    }

    fn connected(&mut self) {
        self.relay = self.last_sender;
    }

    fn suspend(&mut self) {
        (self.udp, self.websockets) = Default::default();
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        (0..).zip(&mut self.names).flat_map(endpoints_of_name).collect()
    }

    fn follows_fleets(&self) -> bool {
        true
    }

    /// It keeps to the kinds of address that the game gave.
    fn endpoints_of(&mut self, relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        let has = |is_url: bool| self.names.iter().any(|(_, url)| url.is_some() == is_url);
        let (udp, url) = (has(false).then_some(&relay.udp), relay.websocket.as_ref());
        let url = url.filter(|_| has(true));
        let by_udp = udp.and_then(|name| {
            self.learned
                .entry(name, || Some((Name::new(name.clone()), None)))
                .map(endpoints_of_name)
        });
        let by_websocket = url.and_then(|text| {
            let parse = || Url::parse(text).ok().map(|url| (Name::new(url.name()), Some(url)));
            self.learned.entry(text, parse).map(endpoints_of_name)
        });
        by_udp.into_iter().chain(by_websocket).reduce(|udp, websocket| [udp, websocket].concat())
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        let by_udp = self.udp.receive(buffer).map(|(size, from)| (size, Endpoint::udp(from)));
        let (size, from) = by_udp.or_else(|| self.websockets.receive(buffer))?;
        self.last_sender = Some(from);
        Some((size, from))
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        match to.kind {
            TransportKind::WebSocket => self.websockets.send(to, datagram),
            _ => self.udp.send(to.address, datagram),
        }
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        let name = self.names.get(usize::from(to.url)).or_else(|| self.learned.get(to.url));
        match (to.kind, name) {
            (TransportKind::WebSocket, Some((_, Some(url)))) => {
                self.websockets.dial(to, url, datagram);
            }
            _ => self.send_to(to, datagram),
        }
    }

    fn close_all_but(&mut self, kept: Endpoint) {
        self.websockets.close_all_but(kept);
    }
}

fn endpoints_of_name((index, (name, url)): (u8, &mut (Name, Option<Url>))) -> Vec<Endpoint> {
    let endpoint = |&address| match url {
        Some(_) => Endpoint::websocket(address, index),
        None => Endpoint::udp(address),
    };
    name.addresses().iter().map(endpoint).collect()
}
