//! The real relay and real clients, joined by simulated links in virtual time.
//!
//! Everything follows from one seed, so any run can be repeated.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use framelock::transport::Time;
use framelock::{Client, ConnectError, Game, Header, Join, MatchId, Rng};
use framelock_protocol::Entropy;
use framelock_relay::{Backend, Config, Counters, LogFile, MemoryStore, Relay, Store};
use serde_json::Value;

use crate::disk::SimulatedDisk;
use crate::network::{Conditions, Wire, WireState};
use crate::runner::Runner;

/// The date of a virtual match: the first moment of 2026.
const UNIX_TIME: Duration = Duration::from_secs(1_767_225_600);

pub struct World<G: Game> {
    pub relay: Relay,
    /// Set if the relay's calls to its store take virtual time.
    disk: Option<SimulatedDisk>,
    pub now: Time,
    /// The relay does nothing, and its datagrams wait, until then.
    pub relay_frozen_until: Time,
    /// While it is down, datagrams for it are lost.
    pub is_relay_down: bool,
    /// For the next relay that starts.
    pub config: Config,
    pub actors: Vec<Actor<G>>,
    pub rng: Rng,
    /// Every link, with those of killed processes, whose last datagrams may be under way.
    wires: Vec<Wire>,
    /// For the next process that starts.
    pub assets: Arc<G::Assets>,
    ports: u16,
    /// When the relay's clock was at zero.
    relay_began: Time,
    /// The totals of the relays that were killed.
    past: Counters,
    /// A new relay takes up those that have no log yet, as it would from their files.
    bookings: Vec<Booking>,
}

struct Booking {
    json: String,
    id: MatchId,
    /// Where its origin's match is.
    store: MemoryStore,
    room: String,
    /// Until its match has a log, the booking keeps these.
    kicked: Vec<String>,
}

/// One process.
pub struct Actor<G: Game> {
    pub runner: Runner<G>,
    pub wire: Wire,
    pub(crate) join: Join,
    /// The time between its drawn frames.
    pub interval: Duration,
    /// Its next update. Setting it later freezes the process.
    pub wake_at: Time,
    /// How many it has had.
    pub updates: u64,
}

impl<G: Game> Actor<G> {
    pub fn link(&self) -> MutexGuard<'_, WireState> {
        self.wire.state()
    }

    pub fn draw_at(&mut self, fps: u32) {
        self.interval = Duration::from_secs(1) / fps;
    }

    /// As `kill -9`: no more updates, and no goodbye.
    pub fn kill(&mut self) {
        self.wake_at = Time::NEVER;
        self.link().cut_until(Time::NEVER);
    }

    pub fn is_killed(&self) -> bool {
        self.wake_at == Time::NEVER
    }
}

impl<G: Game> World<G> {
    pub fn new(seed: u64, assets: Arc<G::Assets>, store: impl Store + 'static) -> Self {
        let mut rng = Rng::new(seed, 0);
        Self {
            relay: Relay::new(Config::default(), store, relay_seed(&mut rng), UNIX_TIME),
            disk: None,
            is_relay_down: false,
            config: Config::default(),
            relay_began: Time::ZERO,
            past: Counters::default(),
            bookings: Vec::new(),
            now: Time::ZERO,
            relay_frozen_until: Time::ZERO,
            actors: Vec::new(),
            rng,
            wires: Vec::new(),
            assets,
            ports: 0,
        }
    }

    /// The totals of every relay so far.
    pub fn counters(&self) -> Counters {
        let mut totals = self.past;
        totals += self.relay.counters();
        totals
    }

    /// As `kill -9`, at the worst moment: the relay has written what it was about to send.
    pub fn kill_relay(&mut self) {
        if self.is_relay_down {
            return;
        }
        self.now = self.now.max(self.relay_deadline().min(self.now + Duration::from_millis(20)));
        self.advance_disk();
        self.relay.advance(self.relay_time());
        self.relay.send(|_| ());
        self.advance_disk();
        self.disk.iter().for_each(SimulatedDisk::forget_calls);
        self.is_relay_down = true;
    }

    /// Starts a new relay, which takes up the unfinished matches in `store`.
    pub fn start_relay(&mut self, mut store: impl Store + 'static) -> io::Result<()> {
        let files = store.unfinished()?;
        let (seed, date) = (relay_seed(&mut self.rng), UNIX_TIME + self.now.since(Time::ZERO));
        self.disk = None;
        self.replace_relay(Relay::new(self.config.clone(), store, seed, date), files)
    }

    /// Starts a new relay, which takes up the unfinished matches on `disk` and never waits for it.
    pub fn start_relay_on(&mut self, disk: &SimulatedDisk) -> io::Result<()> {
        let files = disk.clone().unfinished()?;
        let (seed, date) = (relay_seed(&mut self.rng), UNIX_TIME + self.now.since(Time::ZERO));
        let relay =
            Relay::with_executor(self.config.clone(), (disk.clone(), disk.clone()), seed, date);
        self.disk = Some(disk.clone());
        self.replace_relay(relay, files)
    }

    fn replace_relay(
        &mut self,
        relay: Relay,
        files: Vec<(Header, Box<dyn LogFile>)>,
    ) -> io::Result<()> {
        (self.past, self.relay) = (self.counters(), relay);
        (self.relay_began, self.is_relay_down) = (self.now, false);
        self.bookings.retain(|it| files.iter().all(|(header, _)| header.match_id != it.id));
        files.into_iter().try_for_each(|(_, file)| self.relay.reopen(Time::ZERO, file))?;
        for Booking { json, id, store, room, kicked } in &self.bookings {
            let (relay, now) = (&mut self.relay, Time::ZERO);
            Backend { relay, now }.rebook(json, *id, store).map_err(io::Error::other)?;
            for name in kicked {
                Backend { relay, now }.kick(room, name).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }

    /// For one request of the backend.
    pub(crate) fn backend(&mut self) -> Result<Backend<'_>, String> {
        let (now, is_down) = (self.relay_time(), self.is_relay_down);
        self.advance_disk();
        (!is_down)
            .then_some(Backend { relay: &mut self.relay, now })
            .ok_or("the relay is down".into())
    }

    /// Books a room, and returns it as JSON. An origin's match is looked for in `store`.
    pub(crate) fn book(&mut self, json: &str, store: &MemoryStore) -> Result<Value, String> {
        let date = UNIX_TIME + self.now.since(Time::ZERO);
        let id =
            MatchId::new(date.as_millis() as u64, &mut Entropy::new(relay_seed(&mut self.rng)));
        let room = self.backend()?.book(json, id, store)?;
        let id = room["match_id"].as_str().and_then(|id| id.parse().ok()).unwrap_or(id);
        let (json, name) = (json.to_owned(), room["room"].as_str().unwrap_or_default().to_owned());
        self.bookings.push(Booking {
            json,
            id,
            store: store.clone(),
            room: name,
            kicked: Vec::new(),
        });
        Ok(room)
    }

    pub(crate) fn kick(&mut self, room: &str, name: &str) -> Result<Value, String> {
        let described = self.backend()?.kick(room, name)?;
        let booking = self.bookings.iter_mut().rfind(|it| it.room == room);
        booking.into_iter().for_each(|it| it.kicked.push(name.to_owned()));
        Ok(described)
    }

    fn advance_disk(&self) {
        self.disk.iter().for_each(|disk| disk.advance(self.now));
    }

    fn relay_time(&self) -> Time {
        Time::ZERO + self.now.since(self.relay_began)
    }

    fn relay_deadline(&self) -> Time {
        match self.is_relay_down {
            true => Time::NEVER,
            false => self.relay_began + self.relay.deadline().since(Time::ZERO),
        }
    }

    /// An address that nobody has had.
    pub fn new_address(&mut self) -> SocketAddr {
        self.ports += 1;
        (Ipv4Addr::LOCALHOST, self.ports).into()
    }

    /// A link to the relay, for something other than an actor.
    pub fn wire(&mut self, conditions: Conditions) -> Wire {
        let seed = u64::from(self.rng.next_u32());
        let wire = Wire::new(self.now, self.new_address(), conditions, seed);
        self.wires.push(wire.clone());
        wire
    }

    /// Starts a process that draws at 60 frames a second.
    pub fn start(&mut self, join: Join, link: Conditions) -> Result<&mut Actor<G>, ConnectError> {
        let wire = self.wire(link);
        let client = Client::with_transport(wire.clone(), join.clone(), Arc::clone(&self.assets))?;
        let interval = Duration::from_secs(1) / 60;
        // No two screens refresh in step.
        let wake_at =
            self.now + Duration::from_micros(self.rng.below(interval.as_micros() as u32).into());
        self.actors.push(Actor {
            runner: Runner::new(client),
            wire,
            join,
            interval,
            wake_at,
            updates: 0,
        });
        Ok(self.actors.last_mut().expect("it was just pushed"))
    }

    pub fn forget_actors(&mut self) {
        self.actors.clear();
        self.wires.clear();
    }

    /// The processes that have not ended and were not killed, with their indexes.
    pub(crate) fn running(&self) -> impl Iterator<Item = (usize, &Runner<G>)> {
        let alive = self.actors.iter().enumerate().filter(|(_, actor)| !actor.is_killed());
        alive.map(|(index, actor)| (index, &actor.runner)).filter(|(_, it)| !it.has_ended())
    }

    pub fn is_over(&self) -> bool {
        self.running().next().is_none()
    }

    /// Runs until `done`, which is asked after everything that happens. False if `limit` passes.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&mut Self) -> bool) -> bool {
        let deadline = self.now + limit;
        while !done(self) {
            if self.now >= deadline {
                return false;
            }
            self.step(deadline);
        }
        true
    }

    /// Moves to the next moment at which anything happens, `limit` at the latest, and does it.
    pub(crate) fn step(&mut self, limit: Time) {
        let arrivals = self.wires.iter().map(|wire| wire.state().next_arrival());
        let arrivals = arrivals.chain(self.disk.iter().map(SimulatedDisk::deadline));
        let relay_at = arrivals.fold(self.relay_deadline(), Time::min).max(self.relay_frozen_until);
        let next = self.actors.iter().map(|actor| actor.wake_at).fold(relay_at, Time::min);
        self.now = next.clamp(self.now, limit);
        if relay_at <= self.now {
            self.run_relay();
        }
        for actor in self.actors.iter_mut().filter(|actor| actor.wake_at <= self.now) {
            actor.link().now = self.now;
            actor.runner.update();
            actor.updates += 1;
            let busy_until = actor.link().now;
            actor.wake_at = busy_until.max(self.now + actor.interval);
        }
    }

    fn run_relay(&mut self) {
        self.advance_disk();
        let relay_time = self.relay_time();
        let Self { relay, wires, now, is_relay_down, .. } = self;
        let mut addresses = Vec::with_capacity(wires.len());
        for wire in &*wires {
            let mut link = wire.state();
            while let Some((from, datagram)) = link.arrive(*now) {
                if !*is_relay_down {
                    relay.handle(relay_time, from, &datagram);
                }
            }
            addresses.push(link.addresses());
        }
        if *is_relay_down {
            return;
        }
        relay.advance(relay_time);
        relay.send(|datagrams| {
            for (to, datagram) in datagrams {
                if let Some(index) = addresses.iter().position(|it| it.contains(&Some(to))) {
                    wires[index].state().deliver(*now, to, datagram);
                }
            }
        });
    }
}

fn relay_seed(rng: &mut Rng) -> [u8; 32] {
    std::array::from_fn(|_| rng.next_u32() as u8)
}
