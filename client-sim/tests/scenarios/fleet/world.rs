//! Several relays, their database and their clients, in virtual time and from one seed.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};

use framelock::Rng;
use framelock::transport::{Endpoint, RelayAddress, Time, Transport};
use framelock_relay::{Backend, Config, DatabaseLink, MemoryDatabase, SimulatedMember};
use framelock_sim::internals::{Path, Runner};

use crate::story::*;

const STEP: Duration = Duration::from_millis(2);
/// Steps between a client's updates.
const UPDATE_STEPS: u64 = 8;

pub(crate) struct Fleet {
    pub now: Time,
    pub rng: Rng,
    pub database: MemoryDatabase,
    pub relays: Vec<Node>,
    pub clients: Vec<Player>,
    sockets: Vec<Socket>,
    steps: u64,
}

pub(crate) struct Node {
    /// `None` once it is dead, and its disk with it.
    pub member: Option<SimulatedMember>,
    pub database: DatabaseLink,
    /// Until then it does nothing, and its clock stands still.
    pub frozen_until: Time,
    pub is_draining: bool,
    clock: Time,
}

pub(crate) struct Player {
    pub runner: Runner<Ledger>,
    pub socket: Socket,
    pub is_killed: bool,
    /// The longest that it has waited for a frame since this was last reset.
    pub stall: Duration,
    received: (FrameNumber, Time),
}

#[derive(Clone)]
pub(crate) struct Socket(Arc<Mutex<SocketState>>);

pub(crate) struct SocketState {
    pub link: Conditions,
    pub follows_fleets: bool,
    pub cut_until: Time,
    pub bytes_down: u64,
    /// The relay whose address the game was given.
    given: usize,
    now: Time,
    rng: Rng,
    /// Up and down, for each relay.
    paths: BTreeMap<usize, [Path; 2]>,
}

pub(crate) fn address(index: usize) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, index as u16).into()
}

impl Fleet {
    /// Three relays that have been up for long enough to adopt.
    pub(crate) fn new(seed: u64) -> Self {
        let (rng, database) = (Rng::new(seed, 0), MemoryDatabase::default());
        let (relays, clients, sockets) = Default::default();
        let mut fleet = Self { now: Time::ZERO, rng, database, relays, clients, sockets, steps: 0 };
        (0..3).for_each(|_| _ = fleet.start_relay());
        fleet.run_for(secs(4));
        fleet
    }

    pub(crate) fn start_relay(&mut self) -> usize {
        let node = self.new_node(self.relays.len());
        self.relays.push(node);
        self.relays.len() - 1
    }

    fn new_node(&mut self, index: usize) -> Node {
        let at = RelayAddress { udp: address(index).to_string(), websocket: None };
        let seed = std::array::from_fn(|_| self.rng.next_u32() as u8);
        Node {
            member: Some(SimulatedMember::new(Config::default(), at, seed, secs(0))),
            database: DatabaseLink::Up,
            frozen_until: Time::ZERO,
            is_draining: false,
            clock: Time::ZERO,
        }
    }

    /// Replaces a relay by a new one with its address and an empty disk.
    pub(crate) fn restart_relay(&mut self, index: usize) {
        self.relays[index] = self.new_node(index);
    }

    pub(crate) fn socket(&mut self, given: usize, link: Conditions) -> Socket {
        let (now, rng) = (self.now, Rng::new(self.rng.next_u32().into(), 0));
        let (cut_until, bytes_down, paths) = Default::default();
        let state = SocketState {
            link,
            follows_fleets: true,
            cut_until,
            bytes_down,
            given,
            now,
            rng,
            paths,
        };
        self.sockets.push(Socket(Arc::new(state.into())));
        self.sockets.last().unwrap().clone()
    }

    /// Starts a client that knows only one relay's address.
    pub(crate) fn join(&mut self, given: usize, join: Join, link: Conditions) -> usize {
        let socket = self.socket(given, link);
        self.join_with(socket, join)
    }

    pub(crate) fn join_with(&mut self, socket: Socket, join: Join) -> usize {
        let client = Client::with_transport(socket.clone(), join, Arc::new(0)).unwrap();
        let (mut runner, received) = (Runner::new(client), (FrameNumber(0), self.now));
        runner.enable_trace();
        self.clients.push(Player { runner, socket, is_killed: false, stall: ms(0), received });
        self.clients.len() - 1
    }

    /// A match on relay 0 that is under way, in which client N has seat N.
    pub(crate) fn live(seed: u64, seats: usize, link: Conditions) -> Self {
        let mut fleet = Self::new(seed);
        for index in 0..seats {
            fleet.join(0, player(index, seats), link);
            fleet.until(|it| it.client(index).seat().is_some());
        }
        fleet.until_live();
        fleet.run_for(secs(1));
        fleet
    }

    pub(crate) fn client(&mut self, index: usize) -> &mut Client<Ledger> {
        &mut self.clients[index].runner.client
    }

    pub(crate) fn playing(&mut self) -> impl Iterator<Item = &mut Player> {
        self.clients.iter_mut().filter(|it| !it.is_killed && !it.runner.has_ended())
    }

    pub(crate) fn backend<T>(&self, relay: usize, ask: impl FnOnce(Backend<'_>) -> T) -> Option<T> {
        let Node { member, clock, .. } = &self.relays[relay];
        Some(member.as_ref()?.with_relay(|relay| ask(Backend { relay, now: *clock })))
    }

    /// The relays that have a match in this room.
    pub(crate) fn owners(&self, room: &str) -> Vec<usize> {
        (0..self.relays.len())
            .filter(|&it| self.backend(it, |it| it.room(room)).flatten().is_some())
            .collect()
    }

    pub(crate) fn set_database(&mut self, link: DatabaseLink) {
        self.relays.iter_mut().for_each(|it| it.database = link);
    }

    pub(crate) fn run_for(&mut self, length: Duration) {
        let until = self.now + length;
        while self.now < until {
            self.step();
        }
    }

    #[track_caller]
    pub(crate) fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let limit = self.now + secs(90);
        while !done(self) {
            let statuses =
                || Vec::from_iter(self.clients.iter().map(|it| it.runner.client.status()));
            assert!(self.now < limit, "{:?}", statuses());
            self.step();
        }
    }

    #[track_caller]
    pub(crate) fn until_live(&mut self) {
        self.until(|it| it.playing().all(|it| it.runner.client.status() == Status::Live));
    }

    /// The longest that any client has waited for a frame since the last call.
    pub(crate) fn take_stall(&mut self) -> Duration {
        self.playing().map(|it| std::mem::take(&mut it.stall)).max().unwrap()
    }

    /// Ends each match, and checks that all who played to its end have the state that its one log
    /// in the feed leads to. Returns those logs.
    #[track_caller]
    pub(crate) fn finish(&mut self, rooms: usize) -> Vec<Replay> {
        self.until_live();
        self.run_for(secs(2));
        let finishers: Vec<_> = self.playing().map(|it| it.socket.0.clone()).collect();
        self.playing().for_each(|it| _ = it.runner.client.command(&note(WIN)));
        self.until(|it| it.playing().count() == 0);
        self.until(|it| it.database.ended_logs().len() >= rooms);
        let logs = self.database.ended_logs();
        let replays: Vec<_> = logs.into_iter().map(|it| Replay::from_bytes(it).unwrap()).collect();
        assert_eq!(replays.len(), rooms);
        for it in self
            .clients
            .iter()
            .filter(|it| finishers.iter().any(|of| Arc::ptr_eq(of, &it.socket.0)))
        {
            let id = it.runner.client.header().unwrap().match_id;
            let replay = replays.iter().find(|it| it.header().match_id == id).unwrap();
            let mut playback = replay.play::<Ledger>(0).unwrap();
            while playback.step().unwrap() {}
            assert_eq!(it.runner.result().unwrap().1, playback.simulation().hash().unwrap());
            assert_eq!(replay.end_reason(), Some(EndReason::Agreed));
        }
        replays
    }

    fn step(&mut self) {
        (self.now, self.steps) = (self.now + STEP, self.steps + 1);
        (0..self.relays.len()).for_each(|index| self.step_relay(index));
        self.sockets.iter().for_each(|socket| socket.state().now = self.now);
        for (index, it) in (0..).zip(&mut self.clients) {
            if !it.is_killed && (self.steps + index).is_multiple_of(UPDATE_STEPS) {
                it.runner.update();
                let frames = it.runner.client.stats().frames_received;
                if it.received.0 != frames {
                    let before = std::mem::replace(&mut it.received, (frames, self.now));
                    it.stall =
                        it.stall.max(if before.0.0 > 0 { self.now.since(before.1) } else { ms(0) });
                }
            }
        }
    }

    fn step_relay(&mut self, index: usize) {
        let (now, node) = (self.now, &mut self.relays[index]);
        let Some(member) = node.member.as_mut().filter(|_| now >= node.frozen_until) else {
            return;
        };
        node.clock = node.clock + STEP;
        let clock = node.clock;
        let serve = |relay: &mut framelock_relay::Relay| {
            for (from, socket) in self.sockets.iter().enumerate() {
                let mut state = socket.state();
                while let Some(datagram) =
                    state.paths.get_mut(&index).and_then(|[up, _]| up.receive(now))
                {
                    relay.handle(clock, address(from), &datagram);
                }
            }
            relay.advance(clock);
            relay.send(|all| {
                all.for_each(|(to, it)| {
                    self.sockets[usize::from(to.port())].state().carry(index, 1, it)
                })
            });
        };
        member.with_relay(serve);
        if member.deadline() <= clock {
            self.database.prepare(now, node.database);
            member.advance(clock, &mut self.database);
            member.with_relay(serve);
        }
        if node.is_draining && member.drain() == 0 {
            node.member = None;
        }
    }
}

impl Socket {
    pub(crate) fn state(&self) -> MutexGuard<'_, SocketState> {
        self.0.lock().unwrap()
    }
}

impl SocketState {
    fn carry(&mut self, relay: usize, direction: usize, datagram: &[u8]) {
        let new = || [(); 2].map(|()| Path::new(Rng::new(self.rng.next_u32().into(), 0)));
        let path = &mut self.paths.entry(relay).or_insert_with(new)[direction];
        path.cut_until = self.cut_until;
        path.send(self.now, &self.link, datagram);
        self.bytes_down += (direction * datagram.len()) as u64;
    }
}

impl Transport for Socket {
    fn now(&self) -> Time {
        self.state().now
    }

    fn seed(&mut self) -> [u8; 32] {
        std::array::from_fn(|_| self.state().rng.next_u32() as u8)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.receive_from(buffer).map(|(size, _)| size)
    }

    fn send(&mut self, datagram: &[u8]) {
        let to = self.endpoints()[0];
        self.send_to(to, datagram);
    }

    fn endpoints(&mut self) -> Vec<Endpoint> {
        vec![Endpoint::udp(address(self.state().given))]
    }

    fn receive_from(&mut self, buffer: &mut [u8]) -> Option<(usize, Endpoint)> {
        let SocketState { paths, now, .. } = &mut *self.state();
        paths.iter_mut().find_map(|(&relay, [_, down])| {
            Some((down.receive_into(*now, buffer)?, Endpoint::udp(address(relay))))
        })
    }

    fn send_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.state().carry(to.address.port().into(), 0, datagram);
    }

    fn dial_to(&mut self, to: Endpoint, datagram: &[u8]) {
        self.send_to(to, datagram);
    }

    fn follows_fleets(&self) -> bool {
        self.state().follows_fleets
    }

    fn endpoints_of(&mut self, relay: &RelayAddress) -> Option<Vec<Endpoint>> {
        Some(vec![Endpoint::udp(relay.udp.parse().ok()?)])
    }
}

/// The ids of a seat's commands in a log.
pub(crate) fn commands(replay: &Replay, seat: u8) -> Vec<u32> {
    let mut playback = replay.play::<Ledger>(0).unwrap();
    let steps = std::iter::from_fn(|| playback.step().unwrap().then(|| playback.events().to_vec()));
    let ids = steps.flatten().filter_map(|it| match it.what {
        Line::Command(from, id, _) if from == Seat(seat) && id != WIN => Some(id),
        _ => None,
    });
    ids.collect()
}
