//! A relay's name, and the addresses that it has at present.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The addresses of one name that are tried. Further ones are left out.
const MAX_ADDRESSES: usize = 16;
const RESOLVE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Name {
    /// As `HOST:PORT`.
    text: String,
    addresses: Vec<SocketAddr>,
    lookup: Option<JoinHandle<io::Result<Vec<SocketAddr>>>>,
    resolved_at: Option<Instant>,
}

impl Name {
    /// Unless it is an IP address, it has none until it is looked up.
    pub(super) fn new(text: String) -> Self {
        let addresses = text.parse().into_iter().collect();
        Self { text, addresses, lookup: None, resolved_at: None }
    }

    /// Looks it up, which may block.
    pub(super) fn resolve(&mut self) -> io::Result<()> {
        self.resolved_at = Some(Instant::now());
        resolve(&self.text).map(|addresses| self.addresses = addresses)
    }

    /// The addresses from the last lookup. It starts another without blocking, in case the relay
    /// has moved.
    pub(super) fn addresses(&mut self) -> &[SocketAddr] {
        if let Some(lookup) = self.lookup.take_if(|lookup| lookup.is_finished())
            && let Ok(Ok(addresses)) = lookup.join()
        {
            self.addresses = addresses;
        }
        let is_due = self.lookup.is_none()
            && self.resolved_at.is_none_or(|at| at.elapsed() >= RESOLVE_INTERVAL);
        if is_due && self.text.parse::<SocketAddr>().is_err() {
            self.resolved_at = Some(Instant::now());
            let text = self.text.clone();
            self.lookup = thread::Builder::new().spawn(move || resolve(&text)).ok();
        }
        &self.addresses
    }
}

/// At least one address.
fn resolve(name: &str) -> io::Result<Vec<SocketAddr>> {
    match interleave_families(name.to_socket_addrs()?.collect()) {
        none if none.is_empty() => {
            Err(io::Error::new(io::ErrorKind::NotFound, "the name has no address"))
        }
        addresses => Ok(addresses),
    }
}

/// IPv6 and IPv4 take turns, so that a family that is broken costs one attempt (RFC 8305).
fn interleave_families(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let mut counts = [0, 0];
    let mut ranked: Vec<(usize, SocketAddr)> = Vec::new();
    for address in addresses {
        counts[usize::from(address.is_ipv6())] += 1;
        ranked.push((counts[usize::from(address.is_ipv6())], address));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).take(MAX_ADDRESSES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_families_take_turns_beginning_with_the_systems_choice() {
        let parse = |list: &str| list.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<_>>();
        let given = parse("[::1]:1 [::1]:2 [::1]:3 127.0.0.1:4 127.0.0.1:5");
        let tried = parse("[::1]:1 127.0.0.1:4 [::1]:2 127.0.0.1:5 [::1]:3");
        assert_eq!(interleave_families(given), tried);
    }
}
