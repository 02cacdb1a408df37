//! What a client's address says beyond its IP and port.
//!
//! The relay's logic knows a client by one `SocketAddr`, and sends its answers there. The server
//! keeps the way back in the two fields that IPv6 adds, so it needs no table of clients.

use std::net::{IpAddr, SocketAddr, SocketAddrV6};

/// A scope that no interface has, so that no datagram can come from it.
const TUNNEL_SCOPE: u32 = u32::MAX;

/// How a client's datagrams reach the relay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// By UDP, to the local address with this number. 0 leaves the choice to the system.
    Udp(u32),
    /// By the WebSocket with this number.
    Tunnel(u32),
}

impl Via {
    pub(crate) fn of(address: SocketAddr) -> Self {
        match address {
            SocketAddr::V4(_) => Self::Udp(0),
            SocketAddr::V6(it) if it.scope_id() == TUNNEL_SCOPE => Self::Tunnel(it.flowinfo()),
            SocketAddr::V6(it) => Self::Udp(it.flowinfo()),
        }
    }

    /// The client's own IP is kept, so that the limits for an address hold.
    pub(crate) fn mark(self, client: SocketAddr) -> SocketAddr {
        let (ip, scope) = match client {
            SocketAddr::V4(it) => (it.ip().to_ipv6_mapped(), 0),
            SocketAddr::V6(it) => (*it.ip(), it.scope_id()),
        };
        match self {
            Self::Udp(local) => SocketAddrV6::new(ip, client.port(), local, scope).into(),
            Self::Tunnel(number) => {
                SocketAddrV6::new(ip, client.port(), number, TUNNEL_SCOPE).into()
            }
        }
    }
}

/// A marked address as a socket of `local`'s family takes it.
pub(crate) fn unmark(address: SocketAddr, local: IpAddr) -> SocketAddr {
    match address {
        SocketAddr::V6(it) if local.is_ipv6() => {
            SocketAddrV6::new(*it.ip(), it.port(), 0, it.scope_id()).into()
        }
        _ => SocketAddr::new(address.ip().to_canonical(), address.port()),
    }
}

/// The address by which a relay knows a WebSocket. It lets a test play one in virtual time.
#[doc(hidden)]
pub fn tunnel_address(client: SocketAddr, number: u32) -> SocketAddr {
    Via::Tunnel(number).mark(client)
}
