//! Which of the host's addresses a client has called. A NAT drops an answer from any other.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use crate::net::{Via, unmark};

/// A further address is answered from whichever the system picks.
const MAX_ADDRESSES: usize = 1024;

pub(super) struct LocalAddresses {
    bound: IpAddr,
    /// Address N has the number N + 1.
    called: Vec<IpAddr>,
    numbers: HashMap<IpAddr, u32>,
}

impl LocalAddresses {
    pub(super) fn new(bound: IpAddr) -> Self {
        Self { bound, called: Vec::new(), numbers: HashMap::new() }
    }

    /// Whether the socket has more than one address.
    pub(super) fn is_wildcard(&self) -> bool {
        self.bound.is_unspecified()
    }

    /// The address by which the relay knows a client that has called `local`.
    pub(super) fn mark(&mut self, client: SocketAddr, local: Option<IpAddr>) -> SocketAddr {
        let Some(local) = local.filter(|_| self.is_wildcard()) else { return client };
        // Most hosts are called at one address, which then costs no hash.
        let number = match self.called.first() == Some(&local) {
            true => Some(1),
            false => self.numbers.get(&local).copied(),
        };
        Via::Udp(number.unwrap_or_else(|| self.insert(local))).mark(client)
    }

    /// Where an answer to such an address goes, and where it leaves from.
    pub(super) fn resolve(&self, marked: SocketAddr) -> (SocketAddr, Option<IpAddr>) {
        let Via::Udp(number @ 1..) = Via::of(marked) else {
            return (unmark(marked, self.bound), None);
        };
        (unmark(marked, self.bound), self.called.get(number as usize - 1).copied())
    }

    fn insert(&mut self, local: IpAddr) -> u32 {
        if self.called.len() == MAX_ADDRESSES {
            return 0;
        }
        self.called.push(local);
        self.numbers.insert(local, self.called.len() as u32);
        self.called.len() as u32
    }
}
