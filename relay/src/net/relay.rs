//! One worker's logic. It only routes: each datagram, timer and order goes to its room.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use arrayvec::ArrayVec;
use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::join::{Epoch, JoinRequest, Role};
use framelock_protocol::limits::{MAX_DATAGRAM, MAX_NAME};
use framelock_protocol::link::{ConnectionId, Gate, Packet};
use framelock_protocol::message::{Close, Refusal, ToClient};
use framelock_protocol::{Entropy, Features, FrameNumber, MatchId, Time};
use serde_json::Value;

use super::RoomKey;
use super::admission::{Destination, Scope, authorize_join};
use super::connection::Connection;
use super::context::{FleetContext, NetContext};
use super::events::{Caller, Event, RoomAppend};
use super::limits::{ConnectionLimits, Kind, Permit};
use super::lookup::{Lookup, Resolution, Tails};
use super::outbox::Outbox;
use super::pending::PendingConnections;
use super::rooms::{Ended, Origin, RoomTable};
use super::routes::Routes;
use super::table::{ConnectionTable, Followers, Route};
use crate::authority::Authority;
use crate::config::Config;
use crate::counters::Counters;
use crate::room::{Arrival, Booking, Context, Environment, Hold, Order, OrderError, Room};
use crate::store::{Executor, Job, LogFile, Storage, Store};

const MAX_BATCH: usize = 64;

/// A relay's logic, to be driven by a socket loop or by a test.
///
/// Give it each datagram with [`handle`](Self::handle), call [`advance`](Self::advance) at its
/// [`deadline`](Self::deadline), and after either [`send`](Self::send) what it has to say.
/// The calls may come in any order, as long as the time never goes back.
pub struct Relay {
    cx: NetContext,
    pending: PendingConnections,
    connections: ConnectionTable,
    rooms: RoomTable,
}

/// How things stand now.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gauges {
    pub(crate) rooms: usize,
    pub(crate) connections: usize,
    pub(crate) undurable: usize,
    pub(crate) is_draining: bool,
}

impl Relay {
    /// A relay with no rooms. It calls `store` on the caller's thread.
    ///
    /// `seed` must be secret, since its keys come from it. `unix_time` is the wall clock at
    /// [`Time::ZERO`], and only dates the matches.
    pub fn new(
        config: Config,
        store: impl Store + 'static,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let limits = ConnectionLimits::new(&config);
        Self::with_limits(limits, config, Storage::inline(store), seed, unix_time)
    }

    /// A relay that has `executor` make its disk calls. It lets a test play a slow disk.
    #[doc(hidden)]
    pub fn with_executor(
        config: Config,
        (store, executor): (impl Store + Clone + 'static, impl Executor + 'static),
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let limits = ConnectionLimits::new(&config);
        Self::with_limits(limits, config, Storage::background(store, executor), seed, unix_time)
    }

    /// One that shares `limits` with other workers.
    pub(crate) fn with_limits(
        limits: ConnectionLimits,
        config: Config,
        storage: Storage,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let mut entropy = Entropy::new(seed);
        let pending = PendingConnections::new(Gate::new(entropy.fork()));
        let env = Environment::new(config, storage, entropy, unix_time);
        let (outbox, events) = (Outbox::default(), Arc::default());
        Self {
            cx: NetContext { now: Time::ZERO, env, limits, outbox, events, fleet: None },
            pending,
            connections: ConnectionTable::default(),
            rooms: RoomTable::default(),
        }
    }

    /// Takes up a match from a file that [`Store::unfinished`] gave. Its clients then come back
    /// by themselves. A torn tail is cut off; a file with any other flaw is left as it is.
    #[doc(alias = "recover")]
    pub fn reopen(&mut self, now: Time, file: Box<dyn LogFile>) -> io::Result<()> {
        self.cx.now = now;
        let room = self.without_room(|cx| Room::recover(cx, file))?;
        if self.rooms.by_match(room.match_id()).is_some() {
            return Err(io::Error::other("another file holds the same match"));
        }
        let permit = self.cx.limits.readmit_room();
        let key = self.rooms.insert(&self.cx, room, Origin::Recovered, permit);
        self.with_room(key, |_, _| ());
        Ok(())
    }

    /// Takes in a datagram. A bad one is counted and dropped.
    pub fn handle(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) {
        let route = self.connections.route(datagram);
        self.receive(now, (from, datagram), route, &mut [0; MAX_DATAGRAM]);
    }

    /// Does all that is due: frames first, then a few handshakes.
    pub fn advance(&mut self, now: Time) {
        self.handle_events(now);
        while let Some(key) = self.rooms.pop_due(now) {
            self.with_room(key, Room::advance);
        }
        self.pending.advance(&mut self.cx, &self.connections);
    }

    /// When [`advance`](Self::advance) next has work. It may be in the past.
    pub fn deadline(&self) -> Time {
        match self.cx.events.has_any() {
            true => Time::ZERO,
            false => {
                self.rooms.deadline().min(self.pending.deadline()).min(self.cx.outbox.deadline())
            }
        }
    }

    /// Writes what is new to the logs. Then it hands over the datagrams to send, each with its
    /// address, and forgets them. So no client sees a frame that the store has not been given.
    pub fn send<R>(
        &mut self,
        send: impl FnOnce(&mut dyn Iterator<Item = (SocketAddr, &[u8])>) -> R,
    ) -> R {
        while let Some(mut append) = self.pop_append() {
            if let Some(executor) = self.cx.env.storage.executor() {
                executor.spawn(self.append_job(append));
            } else {
                append.run();
                self.finish_append(append);
            }
        }
        self.send_cleared(send)
    }

    /// The totals so far.
    pub fn counters(&self) -> Counters {
        let counters = self.cx.env.counters;
        Counters { overflow: counters.overflow + self.cx.outbox.dropped(), ..counters }
    }

    /// How many rooms it holds, with those that only serve the end of a finished match.
    pub fn rooms(&self) -> usize {
        self.rooms.iter().len()
    }

    /// Changes the keys. Connections stay as they are, and each is given a ticket for the newest.
    #[cfg(feature = "keys")]
    pub fn set_keys(&mut self, keys: crate::keys::Keys) {
        self.cx.env.authority = Some(Arc::new(keys));
        self.cx.env.key_generation += 1;
    }

    /// From now on it refuses new rooms. Returns how many matches are ending, have a player, or
    /// have something that is not yet in their file.
    pub fn drain(&mut self) -> usize {
        self.rooms.drain();
        self.rooms.iter().filter(|room| room.is_in_use()).count()
    }
}

/// What a worker's loop needs, to do [`Relay::send`] in steps.
impl Relay {
    /// `waker` is woken when the disk has answered on another thread.
    pub(crate) fn notify(&self, waker: Waker) {
        self.cx.events.set_notify(waker);
    }

    /// As [`handle`](Self::handle) for each, while the next one's connection loads into the cache.
    pub(crate) fn handle_batch(&mut self, now: Time, datagrams: &[(SocketAddr, &[u8])]) {
        let mut plaintext = [0; MAX_DATAGRAM];
        for batch in datagrams.chunks(MAX_BATCH) {
            // In a loop of its own, so that the CPU overlaps the lookups.
            let routes: ArrayVec<Option<Route>, MAX_BATCH> =
                batch.iter().map(|(_, datagram)| self.connections.route(datagram)).collect();
            for (index, &datagram) in batch.iter().enumerate() {
                if let Some(&Some(next)) = routes.get(index + 1) {
                    self.connections.prefetch_for_receiving(next.link);
                }
                self.receive(now, datagram, routes[index], &mut plaintext);
            }
        }
    }

    /// Takes the answers of the disk.
    pub(crate) fn handle_events(&mut self, now: Time) {
        self.cx.now = now;
        for event in self.cx.events.take() {
            match event {
                Event::Ready(Caller::Room(key)) => _ = self.with_room(key, Room::advance),
                Event::Ready(Caller::Download(id)) => self.pending.handle_read(&mut self.cx, id),
                Event::Appended(append) => self.finish_append(append),
            }
        }
    }

    /// Run it, and give it to [`finish_append`](Self::finish_append); or make it a job.
    pub(crate) fn pop_append(&mut self) -> Option<RoomAppend> {
        self.rooms.pop_append(self.cx.now)
    }

    /// Runs `append` on any thread, and brings the result back as an event.
    pub(crate) fn append_job(&self, mut append: RoomAppend) -> Job {
        let events = Arc::clone(&self.cx.events);
        Box::new(move || {
            append.run();
            events.push(Event::Appended(append));
        })
    }

    pub(crate) fn finish_append(&mut self, append: RoomAppend) {
        let (key, append) = append.into_parts();
        self.with_room(key, |room, cx| room.finish_append(cx, append));
    }

    /// Lets a failed append be tried again when it is time, without advancing any room.
    pub(crate) fn retry_appends(&mut self) {
        for key in self.rooms.keys() {
            self.with_room(key, |_, _| ());
        }
    }

    /// Hands over the datagrams that no longer wait for a log.
    pub(crate) fn send_cleared<R>(
        &mut self,
        send: impl FnOnce(&mut dyn Iterator<Item = (SocketAddr, &[u8])>) -> R,
    ) -> R {
        let NetContext { now, env, outbox, .. } = &mut self.cx;
        outbox.release(|key, hold| self.rooms.get_mut(key)?.0.clear(*now, hold));
        outbox.send(&mut env.counters, send)
    }

    /// The date moves against the clock when it is corrected, or the machine sleeps.
    pub(crate) fn set_date(&mut self, now: Time, unix_time: Duration) {
        self.cx.env.unix_time_at_zero = unix_time.saturating_sub(now.since(Time::ZERO));
    }

    /// The process was frozen for so long, which the times that it is given leave out.
    pub(crate) fn handle_freeze(&mut self, length: Duration) {
        self.cx.env.frozen += length;
        self.cx.env.unix_time_at_zero += length;
    }

    /// Ends every match because its host has left. True once each has its end record, which
    /// takes 2 s at most.
    pub(crate) fn handle_host_left(&mut self, now: Time) -> bool {
        if !std::mem::replace(&mut self.cx.env.has_host_left, true) {
            self.cx.now = now;
            for key in self.rooms.keys() {
                self.with_room(key, Room::advance);
            }
        }
        self.rooms.iter().all(Room::is_sealed)
    }
}

/// What the control API needs.
impl Relay {
    /// Returns the room's description.
    pub(crate) fn book(&mut self, now: Time, booking: Booking) -> Result<Value, OrderError> {
        if self.rooms.by_name(&booking.room).is_some() {
            return Err(OrderError::Conflict("that room has another match"));
        }
        let permit = match self.rooms.is_draining() {
            true => Err(Refusal::Draining),
            false => self.cx.limits.admit(self.config(), Kind::Room, None),
        };
        let permit = permit.map_err(OrderError::Unavailable)?;
        let key = self.insert_booked(now, (booking, Duration::ZERO), permit);
        self.with_room(key, |room, cx| room.describe(cx)).ok_or(OrderError::NoSuchRoom)
    }

    /// Takes up a booking that was accepted `age` ago, whatever the limits. A reopened match in
    /// its room had ended by then, so the booking gets the name.
    pub(crate) fn rebook(
        &mut self,
        now: Time,
        (booking, orders): (Booking, Vec<Order>),
        age: Duration,
    ) {
        let key = self.insert_booked(now, (booking, age), self.cx.limits.readmit_room());
        for order in orders {
            // It was refused before too, or the room has expired.
            _ = self.with_room(key, |room, cx| room.handle_order(cx, order));
        }
    }

    /// Returns the room's description as it is afterwards.
    pub(crate) fn order(
        &mut self,
        now: Time,
        room: &str,
        order: Order,
    ) -> Result<Value, OrderError> {
        self.cx.now = now;
        let key = self.rooms.by_name(room).ok_or(OrderError::NoSuchRoom)?;
        let described = self
            .with_room(key, |room, cx| room.handle_order(cx, order).map(|()| room.describe(cx)));
        described.unwrap_or(Err(OrderError::NoSuchRoom))
    }

    pub(crate) fn describe_room(&mut self, name: &str) -> Option<Value> {
        self.with_room(self.rooms.by_name(name)?, |room, cx| room.describe(cx))
    }

    pub(crate) fn describe_match(&mut self, id: MatchId) -> Option<Value> {
        self.with_room(self.rooms.by_match(id)?, |room, cx| room.describe(cx))
    }

    pub(crate) fn room_table(&self) -> &RoomTable {
        &self.rooms
    }

    pub(crate) fn take_ended(&mut self) -> Ended {
        self.rooms.take_ended()
    }

    pub(crate) fn gauges(&self) -> Gauges {
        Gauges {
            rooms: self.rooms.named(),
            connections: self.connections.len(),
            undurable: self.rooms.iter().filter(|room| !room.is_durable()).count(),
            is_draining: self.rooms.is_draining(),
        }
    }

    pub(crate) fn config(&self) -> &Config {
        &self.cx.env.config
    }

    pub(crate) fn limits(&self) -> &ConnectionLimits {
        &self.cx.limits
    }

    /// `None` on an open relay.
    pub(crate) fn authority(&self) -> Option<Arc<dyn Authority>> {
        self.cx.env.authority.clone()
    }
}

/// What a fleet needs.
impl Relay {
    /// From now on a request for a room that it lacks waits among the [`lookups`](Self::lookups),
    /// and `waker` is woken.
    pub(crate) fn join_fleet(&mut self, secret: [u8; 32], routes: Routes, waker: Waker) {
        (self.cx.env.fleet_secret, self.cx.env.address) = (Some(secret), Some(routes.own.clone()));
        self.cx.fleet = Some(FleetContext { routes, waker });
    }

    pub(crate) fn set_routes(&mut self, routes: &Routes) {
        if let Some(fleet) = self.cx.fleet.as_mut().filter(|fleet| fleet.routes != *routes) {
            fleet.routes = routes.clone();
            for room in self.rooms.iter() {
                self.connections.tell_followers(room.links(), &routes.message(room.name()));
            }
        }
    }

    pub(crate) fn lookups(&self) -> BTreeSet<Lookup> {
        self.pending.lookups()
    }

    pub(crate) fn poll_tails(
        &mut self,
        now: Time,
        id: MatchId,
        end: (Epoch, FrameNumber),
    ) -> Tails {
        self.cx.now = now;
        self.pending.poll_tails(&mut self.cx, id, end)
    }

    pub(crate) fn resolve(&mut self, now: Time, lookup: &Lookup, resolution: &Resolution) {
        self.cx.now = now;
        let id = if let Resolution::Create(id) = resolution { Some(*id) } else { None };
        for (link, join) in self.pending.resolve(&mut self.cx, &self.rooms, (lookup, resolution)) {
            self.join(link, *join, Scope::Resolved(id));
        }
    }

    /// A match that has ended, or is not here, cannot be followed.
    pub(crate) fn followers(&mut self, id: MatchId) -> Followers {
        let key = self.rooms.by_match(id).filter(|&key| !self.rooms[key].has_ended());
        let key = key.filter(|&key| self.rooms.mobility(key).is_some_and(|it| !it.is_pinned));
        key.map_or(Followers::Unable, |key| self.connections.followers(self.rooms[key].links()))
    }

    /// Has a match's clients open a link to the relay that it will move to.
    pub(crate) fn announce_move(&mut self, id: MatchId, to: RelayAddress) {
        let Some(key) = self.rooms.by_match(id) else { return };
        self.connections.tell_followers(self.rooms[key].links(), &ToClient::Moving(to.clone()));
        if let Some(mobility) = self.rooms.mobility(key) {
            mobility.moving_to = Some(Box::new(to));
        }
    }

    /// Drops a match and sends its clients on, if `may_go` agrees. True if it is gone.
    pub(crate) fn evict(
        &mut self,
        now: Time,
        (id, reason): (MatchId, &Close),
        may_go: impl FnOnce(&Room) -> bool,
    ) -> bool {
        self.cx.now = now;
        let evict =
            |room: &mut Room, cx: &mut Context<'_>| may_go(room).then(|| room.evict(cx, reason));
        self.rooms
            .by_match(id)
            .and_then(|key| self.with_room(key, evict))
            .is_none_or(|it| it.is_some())
    }
}

impl Relay {
    /// `route` may be from before the earlier datagrams of a batch were handled.
    fn receive(
        &mut self,
        now: Time,
        (from, datagram): (SocketAddr, &[u8]),
        route: Option<Route>,
        plaintext: &mut [u8; MAX_DATAGRAM],
    ) {
        let cx = &mut self.cx;
        cx.now = now;
        cx.env.counters.datagrams_in += 1;
        cx.env.counters.bytes_in += datagram.len() as u64;
        let Some(id) = ConnectionId::of(datagram) else {
            return self.pending.handle_unsealed(cx, from, datagram);
        };
        let route = route.or_else(|| self.connections.route(datagram));
        let found = route.and_then(|it| Some((self.connections.get_mut(it.link)?, it)));
        let Some((connection, Route { room: key, place, .. })) = found else {
            if let Some((connection, request)) =
                self.pending.handle_sealed(cx, &self.rooms, id, (from, datagram))
            {
                self.join(connection, *request, Scope::of(&self.cx));
            }
            return;
        };
        let Some(packet) = connection.receive(cx, (from, datagram), plaintext) else { return };
        if matches!(packet, Packet::Live(uplink) if self.rooms.defer(now, (key, place), uplink)) {
            return;
        }
        self.with_room(key, |room, cx| match packet {
            Packet::Live(bytes) => room.handle_live(cx, place, bytes),
            Packet::Stream => room.handle_stream(cx, place),
            Packet::Close(reason) => room.handle_close(cx, place, &reason),
            Packet::Probe(_) | Packet::ProbeReply(_) => {}
        });
    }

    fn insert_booked(
        &mut self,
        now: Time,
        (booking, age): (Booking, Duration),
        permit: Permit,
    ) -> RoomKey {
        self.cx.now = now;
        let room = self.without_room(|cx| Room::book(cx, booking, age));
        let key = self.rooms.insert(&self.cx, room, Origin::Booked, permit);
        self.with_room(key, |_, _| ());
        key
    }

    fn join(&mut self, mut connection: Connection, mut request: JoinRequest, scope: Scope) {
        connection.set_features(request.extension.features);
        let (address, serial) = (connection.address(), connection.handshake().serial);
        let key = match authorize_join(&self.cx, (&self.rooms, scope), &connection, &mut request) {
            Ok(Destination::Room(key)) => key,
            Ok(Destination::NewRoom(permit)) => {
                let id = if let Scope::Resolved(id) = scope { id } else { None };
                let room = self.without_room(|cx| Room::create(cx, &request, id));
                self.rooms.insert(&self.cx, room, Origin::Created, permit)
            }
            Ok(Destination::Unknown(lookup)) => {
                return self.pending.wait(&self.cx, connection, (lookup, request));
            }
            Err(reason) => {
                log_refusal(address, &request, &reason);
                return self.pending.close(&mut self.cx, connection, reason);
            }
        };
        connection.set_players(request.players().count());
        let link = self.connections.insert(connection);
        let route = self.cx.fleet.as_ref().map(|fleet| fleet.routes.message(&request.room));
        let moving_to = self.rooms.mobility(key).and_then(|it| it.moving_to.clone());
        for message in route.into_iter().chain(moving_to.map(|to| ToClient::Moving(*to))) {
            self.connections.tell_followers([link].into_iter(), &message);
        }
        let pins =
            request.role != Role::Spectator && !request.extension.features.has(Features::FLEET);
        let arrival = Arrival { link, serial, request };
        let joined = self.with_room(key, |room, cx| {
            room.handle_join(cx, &arrival).map_err(|reason| {
                log_refusal(address, &arrival.request, &reason);
                cx.links.close(link, reason);
            })
        });
        if let Some(Ok(place)) = joined {
            self.connections.place(link, key, place);
            self.rooms.mobility(key).into_iter().for_each(|it| it.is_pinned |= pins);
        }
    }

    /// The only way to lend a room its links, so that all it sends is held until its log has
    /// caught up. `None` if the room is gone.
    fn with_room<T>(
        &mut self,
        key: RoomKey,
        work: impl FnOnce(&mut Room, &mut Context<'_>) -> T,
    ) -> Option<T> {
        let (room, inbox, waker) = self.rooms.get_mut(key)?;
        let (now, first) = (self.cx.now, self.cx.outbox.len());
        let links = &mut self.connections.links(now, &mut self.cx.outbox);
        let mut cx = Context { now, env: &mut self.cx.env, links, waker };
        if !inbox.is_empty() {
            inbox.prefetch();
            room.prefetch(&cx);
        }
        inbox.drain(|arrived_at, place, uplink| {
            cx.now = arrived_at;
            room.handle_live(&mut cx, place, uplink);
        });
        cx.now = now;
        let result = work(room, &mut cx);
        while let Some((connection, reason)) = self.connections.pop_closed() {
            self.pending.close(&mut self.cx, connection, reason);
        }
        if self.cx.outbox.len() > first
            && let Some(hold) = room.hold(now)
        {
            self.cx.outbox.hold(first, key, hold);
        }
        if let Some(mut removed) = self.rooms.update(now, key) {
            let mut give_up = |hold: Hold| removed.clear(hold.deadline(), hold);
            self.cx.outbox.release(|of, hold| if of == key { give_up(hold) } else { None });
        }
        Some(result)
    }

    /// For making a room, which has no links yet and asks the disk for nothing.
    fn without_room<T>(&mut self, work: impl FnOnce(&mut Context<'_>) -> T) -> T {
        let NetContext { now, env, outbox, .. } = &mut self.cx;
        let links = &mut self.connections.links(*now, outbox);
        work(&mut Context { now: *now, env, links, waker: Waker::noop() })
    }
}

fn log_refusal(address: SocketAddr, request: &JoinRequest, reason: &Close) {
    // They may be refused for their length.
    let [room, player] = [&request.room, &request.player.name]
        .map(|name| &name[..name.floor_char_boundary(MAX_NAME)]);
    tracing::info!(room, player, %address, ?reason, "refused a join");
}
