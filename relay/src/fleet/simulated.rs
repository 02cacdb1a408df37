//! A fleet's relay with no threads, and its database in memory, for tests in virtual time. It is
//! for the test harness, and no part of the API.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Wake;
use std::time::Duration;

use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::{Entropy, Header, MatchId, Time};

use super::coordinator::Coordinator;
use super::database::{Heartbeat, RelayId};
use super::leases::{MAX_BATCH, Stage};
use super::member::{Member, SYNC_INTERVAL};
use super::memory::MemoryDatabase;
use super::store::{FleetStore, LocalLogs};
use crate::config::Config;
use crate::counters::Counters;
use crate::net::{Relay, RelayHandle, Relays};
use crate::store::{Answer, LogFile, MemoryStore, Store, lock};

/// One relay of a simulated fleet. Its times are on its own clock.
pub struct SimulatedMember {
    relay: Arc<Lent>,
    member: Arc<Member>,
    coordinator: Coordinator,
    has_lookup: Arc<Flag>,
    has_log: Arc<Flag>,
    sync_at: Time,
    turn_at: Time,
}

struct Lent(Mutex<(Relay, Time)>);

#[derive(Default)]
struct Flag(AtomicBool);

/// A store for each match, so that one can be removed.
#[derive(Default)]
struct MemoryLogs(Mutex<BTreeMap<MatchId, MemoryStore>>);

impl SimulatedMember {
    /// A relay at `address`, whose folder is empty.
    pub fn new(config: Config, address: RelayAddress, seed: [u8; 32], unix_time: Duration) -> Self {
        let (mut entropy, [has_lookup, has_log]) =
            (Entropy::new(seed), [(); 2].map(|()| Arc::new(Flag::default())));
        let own = Heartbeat {
            id: RelayId(i64::from_le_bytes(entropy.bytes())),
            address,
            http: None,
            region: String::new(),
            rooms: 0,
            max_rooms: config.max_rooms as u32,
            is_draining: false,
        };
        let (logs, replicate) = (Arc::new(MemoryLogs::default()), has_log.clone().into());
        let store = FleetStore { logs, leases: Arc::default(), replicate };
        let mut relay = Relay::new(config, store.clone(), entropy.bytes(), unix_time);
        let member = Arc::new(Member::new(own, [0x5a; 32], store));
        relay.join_fleet(member.secret, member.view().routes(), has_lookup.clone().into());
        let relay = Arc::new(Lent((relay, Time::ZERO).into()));
        let relays = Relays::new([relay.clone() as Arc<dyn RelayHandle>]);
        let coordinator = Coordinator::new(member.clone(), relays, entropy.bytes(), Vec::new());
        Self {
            relay,
            member,
            coordinator,
            has_lookup,
            has_log,
            sync_at: Time::ZERO,
            turn_at: Time::ZERO,
        }
    }

    /// For its datagrams, and for a backend's requests.
    pub fn with_relay<T>(&self, work: impl FnOnce(&mut Relay) -> T) -> T {
        work(&mut lock(&self.relay.0).0)
    }

    /// When to call [`advance`](Self::advance). It may be in the past.
    pub fn deadline(&self) -> Time {
        match self.has_lookup.0.load(Ordering::Relaxed) || self.has_log.0.load(Ordering::Relaxed) {
            true => Time::ZERO,
            false => self.sync_at.min(self.turn_at),
        }
    }

    /// Does what the fleet's threads would.
    pub fn advance(&mut self, now: Time, database: &mut MemoryDatabase) {
        lock(&self.relay.0).1 = now;
        if self.has_log.0.swap(false, Ordering::Relaxed) || now >= self.sync_at {
            self.sync_at = now + SYNC_INTERVAL;
            self.member.sync(database, MAX_BATCH);
        }
        if self.has_lookup.0.swap(false, Ordering::Relaxed) || now >= self.turn_at {
            let unix_ms = database.now().since(Time::ZERO).as_millis() as u64;
            self.turn_at = now + self.coordinator.advance(now, unix_ms, database);
        }
    }

    /// As on SIGTERM. Returns how many matches it still has to move or to finish.
    pub fn drain(&mut self) -> usize {
        self.member.view().own.is_draining = true;
        self.with_relay(Relay::drain);
        self.member.store.leases.select(|held| held.stage != Stage::Ended).len()
    }
}

impl RelayHandle for Lent {
    fn lend(&self, work: &mut dyn FnMut(&mut Relay, Time)) {
        let (relay, now) = &mut *lock(&self.0);
        work(relay, *now);
    }

    fn is_starting(&self) -> bool {
        false
    }

    fn totals(&self) -> Counters {
        lock(&self.0).0.counters()
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl LocalLogs for MemoryLogs {
    fn create(&self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        lock(&self.0).entry(header.match_id).or_default().create(header, start)
    }

    fn open(&self, _: &str, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>> {
        Ok(lock(&self.0).get(&id).and_then(|store| store.open_match(id)))
    }

    fn remove(&self, _: &str, id: MatchId) -> io::Result<()> {
        lock(&self.0).remove(&id);
        Ok(())
    }

    fn find(&self, room: &str, id: Option<MatchId>, answer: Answer) {
        answer(id.map_or(Ok(None), |id| self.open(room, id)));
    }
}
