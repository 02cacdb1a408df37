//! How many rooms, connections and handshakes there are, for each address and in all.
//!
//! A server's workers share one. It is looked at only when one of those begins or ends.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use framelock_protocol::message::Refusal;
use framelock_protocol::{Time, TokenBucket};

use super::window_budget::{WindowBudget, WindowShare};
use crate::config::Config;
use crate::store::lock;

/// An address that holds nothing is forgotten after this long, when its token bucket is full again.
/// So the table has at most the connections, the rooms and a few seconds of handshakes.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(2);
/// Each takes an open file, and the logs need those too.
const MAX_WEBSOCKETS: usize = 8192;

#[derive(Clone)]
pub(crate) struct ConnectionLimits(Arc<Mutex<Table>>);

struct Table {
    all: Usage,
    addresses: HashMap<IpAddr, Usage>,
    sweep_at: Time,
    windows: WindowBudget,
}

struct Usage {
    /// By [`Kind`].
    held: [usize; 4],
    handshakes: TokenBucket,
    seen_at: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Connection,
    Room,
    /// A TCP connection that speaks HTTP.
    Http,
    WebSocket,
}

/// One of a kind. It counts until it is dropped.
pub(crate) struct Permit {
    limits: ConnectionLimits,
    kind: Kind,
    address: Option<IpAddr>,
}

impl Usage {
    fn new(rate: NonZero<u32>) -> Self {
        Self {
            held: [0; 4],
            handshakes: TokenBucket::new(rate.get(), rate.get()),
            seen_at: Time::ZERO,
        }
    }
}

impl ConnectionLimits {
    pub(crate) fn new(config: &Config) -> Self {
        let all = Usage::new(config.handshake_rate);
        let (addresses, windows) = Default::default();
        Self(Arc::new(Mutex::new(Table { all, addresses, sweep_at: Time::ZERO, windows })))
    }

    pub(super) fn window_share(&self) -> WindowShare {
        WindowShare::new(self.table().windows.clone())
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        lock(&self.0)
    }

    /// Counts a handshake from an address that has proved itself, if it is within the rates.
    pub(crate) fn allows_handshake(&self, now: Time, config: &Config, from: IpAddr) -> bool {
        let Table { all, addresses, sweep_at, .. } = &mut *self.table();
        if now >= *sweep_at {
            *sweep_at = now + FORGOTTEN_AFTER;
            addresses.retain(|_, it| it.held != [0; 4] || now < it.seen_at + FORGOTTEN_AFTER);
        }
        if !all.handshakes.is_open(now) {
            return false;
        }
        if let Some(address) = limited(config, from) {
            let usage = addresses
                .entry(address)
                .or_insert_with(|| Usage::new(config.per_address.handshake_rate));
            if !usage.handshakes.is_open(now) {
                return false;
            }
            usage.handshakes.spend(now, 1);
            usage.seen_at = now;
        }
        all.handshakes.spend(now, 1);
        true
    }

    /// `from` is `None` for the backend.
    pub(crate) fn admit(
        &self,
        config: &Config,
        kind: Kind,
        from: Option<IpAddr>,
    ) -> Result<Permit, Refusal> {
        let limits = config.per_address;
        let (most, each, refusal) = match kind {
            Kind::WebSocket => {
                let most = config.max_connections.min(MAX_WEBSOCKETS);
                (most, limits.connections, Refusal::TooManyConnections)
            }
            Kind::Connection | Kind::Http => {
                (config.max_connections, limits.connections, Refusal::TooManyConnections)
            }
            Kind::Room => (config.max_rooms, limits.rooms, Refusal::TooManyRooms),
        };
        let Table { all, addresses, .. } = &mut *self.table();
        if all.held[kind as usize] >= most {
            return Err(Refusal::RelayFull);
        }
        let address = from.and_then(|from| limited(config, from));
        if let Some(address) = address {
            let usage =
                addresses.entry(address).or_insert_with(|| Usage::new(limits.handshake_rate));
            if usage.held[kind as usize] >= each {
                return Err(refusal);
            }
            usage.held[kind as usize] += 1;
        }
        all.held[kind as usize] += 1;
        Ok(Permit { limits: self.clone(), kind, address })
    }

    /// A reopened match is taken up whatever the limit.
    pub(crate) fn readmit_room(&self) -> Permit {
        self.table().all.held[Kind::Room as usize] += 1;
        Permit { limits: self.clone(), kind: Kind::Room, address: None }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Table { all, addresses, .. } = &mut *self.limits.table();
        let own = self.address.and_then(|address| addresses.get_mut(&address));
        own.into_iter().chain([all]).for_each(|usage| usage.held[self.kind as usize] -= 1);
        // Only a handshake leads to a sweep, and this address has made none.
        if let Some(Entry::Occupied(own)) = self.address.map(|address| addresses.entry(address))
            && own.get().held == [0; 4]
            && own.get().seen_at == Time::ZERO
        {
            own.remove();
        }
    }
}

/// What an address is counted under, if it is counted. One subscriber gets a whole IPv6 /64.
fn limited(config: &Config, address: IpAddr) -> Option<IpAddr> {
    match address.to_canonical() {
        address if address.is_loopback() && config.per_address.spares_loopback => None,
        IpAddr::V6(address) => Some(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
        address => Some(address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_network_counts_as_one_address_and_an_idle_one_is_forgotten() {
        let mut config = Config::default();
        config.per_address.connections = 1;
        let limits = ConnectionLimits::new(&config);
        let admit = |from: &str| limits.admit(&config, Kind::Connection, from.parse().ok());
        let held = ["2001:db8::1", "2001:db8:0:1::1", "192.0.2.1", "::1", "::1"]
            .map(|it| admit(it).unwrap());
        for from in ["2001:db8::2", "::ffff:192.0.2.1"] {
            assert_eq!(admit(from).err(), Some(Refusal::TooManyConnections));
        }
        drop(held);
        assert!(admit("2001:db8::2").is_ok());
        assert!(limits.allows_handshake(
            Time::ZERO + FORGOTTEN_AFTER,
            &config,
            [127, 0, 0, 1].into()
        ));
        assert!(limits.table().addresses.is_empty());
    }

    #[test]
    fn one_address_cannot_use_up_the_handshakes_of_all() {
        let (config, now) = (Config::default(), Time::ZERO + Duration::from_secs(9));
        let limits = ConnectionLimits::new(&config);
        let allowed = |last: u8| {
            (0..5000)
                .filter(|_| limits.allows_handshake(now, &config, [192, 0, 2, last].into()))
                .count()
        };
        assert_eq!([allowed(1), allowed(2)], [65; 2]);
        assert_eq!((3..200).map(allowed).sum::<usize>(), 1001 - 130);
    }
}
