//! A relay inside a player's process.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZero;

use framelock_relay::{Config, MemoryStore, Server, Store};

use crate::{ConnectError, Header, Join, Replay};

/// Dropping it ends the match for everyone.
pub(super) struct Host {
    server: Server,
    store: Box<dyn Store + Sync>,
}

impl Host {
    pub(super) fn start(address: &str, join: &Join) -> Result<Self, ConnectError> {
        let started = match join.open_store(Ok)? {
            Some(store) => Self::serve(address, join, store),
            None => Self::serve(address, join, MemoryStore::default()),
        };
        started.map_err(|cause| ConnectError::Address { address: address.to_owned(), cause })
    }

    fn serve(
        address: &str,
        join: &Join,
        store: impl Store + Sync + Clone + 'static,
    ) -> io::Result<Self> {
        // Where a name has both kinds, IPv4 is the one that every guest can reach.
        let address = address.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
        let address = address.ok_or_else(|| io::Error::other("the name has no address"))?;
        let mut config = Config::default();
        config.host = Some((join.room.clone(), join.player.name.clone()));
        config.ready_timeout = join.ready_timeout.unwrap_or(config.ready_timeout);
        let server = Server::start(address, NonZero::<usize>::MIN, &config, &store)?;
        Ok(Self { server, store: Box::new(store) })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Where the host's own client finds it.
    pub(super) fn own_address(&self) -> SocketAddr {
        match self.address() {
            SocketAddr::V4(any) if any.ip().is_unspecified() => {
                (Ipv4Addr::LOCALHOST, any.port()).into()
            }
            SocketAddr::V6(any) if any.ip().is_unspecified() => {
                (Ipv6Addr::LOCALHOST, any.port()).into()
            }
            address => address,
        }
    }

    pub(super) fn recording(&mut self, header: &Header) -> Option<Replay> {
        let (answer, lookup) = std::sync::mpsc::channel();
        self.store.find(
            &header.room,
            Some(header.match_id),
            Box::new(move |it| _ = answer.send(it)),
        );
        let mut file = lookup.recv().ok()?.ok()??;
        let mut bytes = vec![0; usize::try_from(file.size()).ok()?];
        file.read_at(0, &mut bytes).ok()?;
        Replay::from_bytes(bytes).ok()
    }
}
