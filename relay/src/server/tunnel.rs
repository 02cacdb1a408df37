//! Datagrams that reach a worker by another way than its socket.
//!
//! The relay knows a tunnel by an address that no datagram can come from: the client's own, so
//! that the limits for an address hold, in an IPv6 scope that no interface has.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::worker::Worker;
use crate::store::lock;

const SCOPE: u32 = u32::MAX;
/// Datagrams that wait for a worker's next turn. More are dropped and counted.
const MAX_ARRIVALS: usize = 2048;

/// Takes a datagram for the client without blocking, or says that it had no room for it.
type Exit = Box<dyn Fn(&[u8]) -> bool + Send>;

#[derive(Default)]
pub(super) struct Tunnels {
    arrivals: Mutex<Vec<(SocketAddr, Vec<u8>)>>,
    exits: Mutex<HashMap<u32, Exit>>,
    next: AtomicU32,
    dropped: AtomicU64,
}

/// One client's way to a worker. Dropping it closes it.
pub(crate) struct Tunnel {
    worker: Arc<Worker>,
    address: SocketAddrV6,
}

impl Tunnels {
    pub(super) fn take_arrivals(&self) -> Vec<(SocketAddr, Vec<u8>)> {
        std::mem::take(&mut lock(&self.arrivals))
    }

    /// False if `to` is an address for the socket.
    pub(super) fn carry(&self, to: SocketAddr, datagram: &[u8]) -> bool {
        let SocketAddr::V6(to) = to else { return false };
        if to.scope_id() == SCOPE
            && lock(&self.exits).get(&to.flowinfo()).is_some_and(|exit| !exit(datagram))
        {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
        to.scope_id() == SCOPE
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }
}

impl Tunnel {
    pub(crate) fn open(worker: Arc<Worker>, client: SocketAddr, exit: Exit) -> Self {
        let ip = match client.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let mut exits = lock(&worker.tunnels.exits);
        // The count wraps, and an old tunnel may still have a number.
        let number = loop {
            let number = worker.tunnels.next.fetch_add(1, Ordering::Relaxed);
            if !exits.contains_key(&number) {
                break number;
            }
        };
        exits.insert(number, exit);
        drop(exits);
        Self { worker, address: SocketAddrV6::new(ip, client.port(), number, SCOPE) }
    }

    pub(crate) fn deliver(&self, datagram: Vec<u8>) {
        let mut arrivals = lock(&self.worker.tunnels.arrivals);
        if arrivals.len() == MAX_ARRIVALS {
            self.worker.tunnels.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        arrivals.push((self.address.into(), datagram));
        if arrivals.len() == 1 {
            self.worker.wake();
        }
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        lock(&self.worker.tunnels.exits).remove(&self.address.flowinfo());
    }
}
