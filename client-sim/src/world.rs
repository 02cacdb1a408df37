//! The real relay and real clients, joined by simulated links in virtual time.
//!
//! Everything follows from one seed, so any run can be repeated.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use framelock::transport::Time;
use framelock::{Client, ConnectError, Game, Header, Join, Rng};
use framelock_relay::{Config, Counters, LogFile, Relay, Store};

use crate::disk::SimulatedDisk;
use crate::network::{Conditions, Wire, WireState};
use crate::runner::Runner;

/// The date of a virtual match: the first moment of 2026.
const UNIX_TIME: Duration = Duration::from_secs(1_767_225_600);

pub(crate) struct World<G: Game> {
    pub(crate) relay: Relay,
    /// Set if the relay's calls to its store take virtual time.
    disk: Option<SimulatedDisk>,
    pub(crate) now: Time,
    /// The relay does nothing, and its datagrams wait, until then.
    pub(crate) relay_frozen_until: Time,
    /// While it is down, datagrams for it are lost.
    pub(crate) is_relay_down: bool,
    /// For the next relay that starts.
    pub(crate) config: Config,
    pub(crate) actors: Vec<Actor<G>>,
    pub(crate) rng: Rng,
    /// Every link, with those of killed processes, whose last datagrams may be under way.
    wires: Vec<Wire>,
    /// For the next process that starts.
    pub(crate) assets: Arc<G::Assets>,
    ports: u16,
    /// When the relay's clock was at zero.
    relay_began: Time,
    /// The totals of the relays that were killed.
    past: Counters,
}

/// One process.
pub(crate) struct Actor<G: Game> {
    pub(crate) runner: Runner<G>,
    pub(crate) wire: Wire,
    /// The time between its drawn frames.
    pub(crate) interval: Duration,
    /// Its next update. Setting it later freezes the process.
    pub(crate) wake_at: Time,
    /// How many it has had.
    pub(crate) updates: u64,
}

impl<G: Game> Actor<G> {
    pub(crate) fn link(&self) -> MutexGuard<'_, WireState> {
        self.wire.state()
    }

    pub(crate) fn draw_at(&mut self, fps: u32) {
        self.interval = Duration::from_secs(1) / fps;
    }

    /// As `kill -9`: no more updates, and no goodbye.
    pub(crate) fn kill(&mut self) {
        self.wake_at = Time::NEVER;
        self.link().cut_until(Time::NEVER);
    }

    pub(crate) fn is_killed(&self) -> bool {
        self.wake_at == Time::NEVER
    }
}

impl<G: Game> World<G> {
    pub(crate) fn new(seed: u64, assets: Arc<G::Assets>, store: impl Store + 'static) -> Self {
        let mut rng = Rng::new(seed, 0);
        Self {
            relay: Relay::new(Config::default(), store, relay_seed(&mut rng), UNIX_TIME),
            disk: None,
            is_relay_down: false,
            config: Config::default(),
            relay_began: Time::ZERO,
            past: Counters::default(),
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
    pub(crate) fn counters(&self) -> Counters {
        let mut totals = self.past;
        totals += self.relay.counters();
        totals
    }

    /// As `kill -9`, at the worst moment: the relay has written what it was about to send.
    pub(crate) fn kill_relay(&mut self) {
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
    #[cfg(test)]
    pub(crate) fn start_relay(&mut self, mut store: impl Store + 'static) -> io::Result<()> {
        let files = store.unfinished()?;
        let (seed, date) = (relay_seed(&mut self.rng), UNIX_TIME + self.now.since(Time::ZERO));
        self.disk = None;
        self.replace_relay(Relay::new(self.config.clone(), store, seed, date), files)
    }

    /// Starts a new relay, which takes up the unfinished matches on `disk` and never waits for it.
    pub(crate) fn start_relay_on(&mut self, disk: &SimulatedDisk) -> io::Result<()> {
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
        files.into_iter().try_for_each(|(_, file)| self.relay.reopen(Time::ZERO, file))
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
    pub(crate) fn new_address(&mut self) -> SocketAddr {
        self.ports += 1;
        (Ipv4Addr::LOCALHOST, self.ports).into()
    }

    /// A link to the relay, for something other than an actor.
    pub(crate) fn wire(&mut self, conditions: Conditions) -> Wire {
        let seed = u64::from(self.rng.next_u32());
        let wire = Wire::new(self.now, self.new_address(), conditions, seed);
        self.wires.push(wire.clone());
        wire
    }

    /// Starts a process that draws at 60 frames a second.
    pub(crate) fn start(
        &mut self,
        join: Join,
        link: Conditions,
    ) -> Result<&mut Actor<G>, ConnectError> {
        let wire = self.wire(link);
        let client = Client::with_transport(wire.clone(), join, Arc::clone(&self.assets))?;
        let interval = Duration::from_secs(1) / 60;
        // No two screens refresh in step.
        let wake_at =
            self.now + Duration::from_micros(self.rng.below(interval.as_micros() as u32).into());
        self.actors.push(Actor {
            runner: Runner::new(client),
            wire,
            interval,
            wake_at,
            updates: 0,
        });
        Ok(self.actors.last_mut().expect("it was just pushed"))
    }

    #[cfg(test)]
    pub(crate) fn forget_actors(&mut self) {
        self.actors.clear();
        self.wires.clear();
    }

    /// Whether every process has ended or was killed.
    pub(crate) fn is_over(&self) -> bool {
        self.actors.iter().all(|actor| actor.is_killed() || actor.runner.has_ended())
    }

    /// Runs until `done`, which is asked after everything that happens. False if `limit` passes.
    pub(crate) fn run_until(
        &mut self,
        limit: Duration,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> bool {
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
    fn step(&mut self, limit: Time) {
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
