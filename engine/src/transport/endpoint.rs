//! The ways by which a transport can reach a relay.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

/// What carries a client's datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportKind {
    /// UDP.
    Udp,
    /// A WebSocket, with or without TLS. A lost packet delays those behind it.
    WebSocket,
    /// A [`Transport`](super::Transport) of the game's own.
    Custom,
}

impl TransportKind {
    /// Whether it loses no datagram, unless it breaks.
    pub(crate) fn is_reliable(self) -> bool {
        self == Self::WebSocket
    }
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Udp => "udp",
            Self::WebSocket => "websocket",
            Self::Custom => "custom",
        })
    }
}

/// One address at which a relay may be, and how it is reached there.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub kind: TransportKind,
    pub address: SocketAddr,
    /// Tells WebSockets to one address apart.
    pub url: u8,
}

impl Endpoint {
    /// That of a transport which has only one, and does not say what it is.
    pub const CUSTOM: Self = Self {
        kind: TransportKind::Custom,
        address: SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0),
        url: 0,
    };

    pub const fn udp(address: SocketAddr) -> Self {
        Self { kind: TransportKind::Udp, address, url: 0 }
    }

    pub const fn websocket(address: SocketAddr, url: u8) -> Self {
        Self { kind: TransportKind::WebSocket, address, url }
    }

    pub fn is_reliable(self) -> bool {
        self.kind.is_reliable()
    }
}
