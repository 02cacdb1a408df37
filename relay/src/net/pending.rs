//! Handshakes, and the connections that have no place in a room.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::net::SocketAddr;

use framelock_protocol::join::{Epoch, JoinRequest};
use framelock_protocol::link::{ConnectionId, Gate, Hello, Rejected, Screened};
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::{FrameNumber, MatchId, Time};

use super::connection::{Connection, Handshake};
use super::context::NetContext;
use super::download::DownloadCount;
use super::limits::Kind;
use super::lookup::{Lookup, Resolution, Tails};
use super::rooms::RoomTable;
use super::table::ConnectionTable;
use super::unplaced::{Received, Unplaced};

/// Proven hellos waiting for their turn. More are dropped, and their senders try again.
const MAX_HELLOS: usize = 1024;
/// Connections without a place. At the limit the oldest that has not said what it wants goes. If
/// there is none, hellos are refused and closes are not repeated.
const MAX_PENDING: usize = 4096;
/// Handshakes between two looks at the frame timer. Each takes a fraction of a millisecond.
const HANDSHAKES_AT_ONCE: usize = 2;

/// Tells a repeated hello from a new one.
type Attempt = (SocketAddr, [u8; 8]);

pub(super) struct PendingConnections {
    gate: Gate,
    hellos: VecDeque<(SocketAddr, Hello)>,
    /// The accept that was sent to each new connection, to send again if its hello is repeated.
    accepts: HashMap<Attempt, Vec<u8>>,
    connections: BTreeMap<ConnectionId, (Box<Unplaced>, Option<Attempt>)>,
    /// The last handshakes with their serials, oldest first. Some have moved on since.
    newest: VecDeque<(ConnectionId, u64)>,
    downloads: DownloadCount,
    sweep_at: Time,
}

impl PendingConnections {
    pub(super) fn new(gate: Gate) -> Self {
        Self {
            gate,
            hellos: VecDeque::new(),
            accepts: HashMap::new(),
            connections: BTreeMap::new(),
            newest: VecDeque::new(),
            downloads: DownloadCount::default(),
            sweep_at: Time::NEVER,
        }
    }

    pub(super) fn deadline(&self) -> Time {
        if self.hellos.is_empty() { self.sweep_at } else { Time::ZERO }
    }

    pub(super) fn handle_unsealed(
        &mut self,
        cx: &mut NetContext,
        from: SocketAddr,
        datagram: &[u8],
    ) {
        // Workers share the limits, and each may have left out another length of a freeze.
        let (shared_now, counters) = (cx.now + cx.env.frozen, &mut cx.env.counters);
        match self.gate.screen(cx.now, from, datagram) {
            Err(_) => counters.reject(Rejected::Malformed),
            Ok(Screened::Reply(reply)) => cx.outbox.push(from, &reply),
            Ok(Screened::Proven(_)) if self.hellos.len() >= MAX_HELLOS => counters.overflow += 1,
            Ok(Screened::Proven(hello)) => match self.accepts.get(&(from, hello.attempt())) {
                Some(accept) => cx.outbox.push(from, accept),
                None if cx.limits.allows_handshake(shared_now, &cx.env.config, from.ip()) => {
                    self.hellos.push_back((from, hello));
                }
                None => counters.over_rate += 1,
            },
        }
    }

    /// Gives up the connection if it asks for a place.
    pub(super) fn handle_sealed(
        &mut self,
        cx: &mut NetContext,
        rooms: &RoomTable,
        id: ConnectionId,
        datagram: (SocketAddr, &[u8]),
    ) -> Option<(Connection, Box<JoinRequest>)> {
        let Some((unplaced, _)) = self.connections.get_mut(&id) else {
            cx.env.counters.reject(Rejected::Forged);
            return None;
        };
        match unplaced.handle(cx, datagram, (rooms, &self.downloads))? {
            Received::Nothing => self.sweep_at = self.sweep_at.min(unplaced.deadline(cx.now)),
            Received::Close => _ = self.remove(id),
            Received::Join(request) => return Some((self.remove(id)?, request)),
        }
        None
    }

    /// The disk has answered a download.
    pub(super) fn handle_read(&mut self, cx: &mut NetContext, id: ConnectionId) {
        if let Some((unplaced, _)) = self.connections.get_mut(&id) {
            unplaced.advance(cx);
        }
    }

    /// Tells a connection why it is closed, and repeats that for a while.
    pub(super) fn close(&mut self, cx: &mut NetContext, connection: Connection, reason: Close) {
        let closed = Unplaced::closed(cx, connection, reason);
        if self.connections.len() < MAX_PENDING {
            self.insert(cx.now, closed, None);
        }
    }

    /// Keeps a connection until the fleet has said where its room is.
    pub(super) fn wait(
        &mut self,
        cx: &NetContext,
        connection: Connection,
        join: (Lookup, JoinRequest),
    ) {
        self.insert(cx.now, Unplaced::waiting(cx, connection, join), None);
    }

    pub(super) fn lookups(&self) -> BTreeSet<Lookup> {
        self.connections.values().filter_map(|(it, _)| it.lookup().cloned()).collect()
    }

    /// Asks those who wait for a match for what follows the `end` of its log.
    pub(super) fn poll_tails(
        &mut self,
        cx: &mut NetContext,
        id: MatchId,
        end: (Epoch, FrameNumber),
    ) -> Tails {
        let mut tails = Tails::default();
        for (unplaced, _) in self.connections.values_mut() {
            if unplaced.lookup().is_some_and(|lookup| lookup.match_id == Some(id)) {
                unplaced.poll_tail(cx, end, &mut tails);
            }
        }
        tails
    }

    /// Answers those who wait for `lookup`. It gives up the connections that may join here.
    pub(super) fn resolve(
        &mut self,
        cx: &mut NetContext,
        rooms: &RoomTable,
        (lookup, resolution): (&Lookup, &Resolution),
    ) -> Vec<(Connection, Box<JoinRequest>)> {
        let waiting = self.connections.iter_mut().filter(|(_, it)| it.0.lookup() == Some(lookup));
        let joins: Vec<_> = waiting
            .filter_map(|(&id, (it, _))| {
                Some((id, it.resolve(cx, resolution, (rooms, &self.downloads))?))
            })
            .collect();
        let mut joins: Vec<_> =
            joins.into_iter().filter_map(|(id, it)| Some((self.remove(id)?, it))).collect();
        // In the order in which they came, so that a client's newer link replaces its older one.
        joins.sort_by_key(|(connection, _)| connection.handshake().serial);
        joins
    }

    pub(super) fn advance(&mut self, cx: &mut NetContext, placed: &ConnectionTable) {
        for _ in 0..HANDSHAKES_AT_ONCE {
            if let Some((from, hello)) = self.hellos.pop_front() {
                self.accept(cx, placed, from, &hello);
            }
        }
        if cx.now < self.sweep_at {
            return;
        }
        self.sweep_at = Time::NEVER;
        let mut expired = Vec::new();
        for (&id, (unplaced, _)) in &mut self.connections {
            if unplaced.has_expired(cx) {
                expired.push(id);
            } else {
                unplaced.advance(cx);
                self.sweep_at = self.sweep_at.min(unplaced.deadline(cx.now));
            }
        }
        for id in expired {
            self.remove(id);
        }
    }

    fn accept(
        &mut self,
        cx: &mut NetContext,
        placed: &ConnectionTable,
        from: SocketAddr,
        hello: &Hello,
    ) {
        let attempt = (from, hello.attempt());
        if let Some(accept) = self.accepts.get(&attempt) {
            return cx.outbox.push(from, accept);
        }
        let authority = cx.env.authority.clone();
        let secret = hello.key_hint().map(|hint| authority.as_ref()?.secret(hint));
        let permit = match secret {
            Some(None) => Err(Refusal::UnknownKey),
            _ if !self.make_room() => Err(Refusal::RelayFull),
            _ => cx.limits.admit(&cx.env.config, Kind::Connection, Some(from.ip())),
        };
        let permit = match permit {
            Ok(permit) => permit,
            Err(refusal) => {
                cx.env.counters.refusals += 1;
                return cx.outbox.push(from, &hello.refuse(&refusal));
            }
        };
        let is_free = |id| !placed.contains(id) && !self.connections.contains_key(&id);
        let (link, accept) = match self.gate.accept(cx.now, hello, secret.flatten(), is_free) {
            Ok(accepted) => accepted,
            Err(reason) => {
                // The client has the key's first bytes right, and the rest wrong.
                cx.outbox.push(from, &hello.refuse(&Refusal::UnknownKey));
                return cx.env.counters.reject(reason);
            }
        };
        cx.outbox.push(from, &accept);
        self.accepts.insert(attempt, accept);
        cx.env.counters.handshakes += 1;
        if self.newest.len() == MAX_PENDING {
            self.drop_oldest();
        }
        let handshake =
            Handshake { serial: cx.env.counters.handshakes, is_keyed: secret.is_some() };
        self.newest.push_back((link.id(), handshake.serial));
        let connection = Connection::new(link, from, handshake, (permit, cx.limits.window_share()));
        self.insert(cx.now, Unplaced::new(cx, connection), Some(attempt));
    }

    /// A flood of handshakes that lead to nothing must not keep real clients out.
    fn make_room(&mut self) -> bool {
        while self.connections.len() >= MAX_PENDING && !self.newest.is_empty() {
            self.drop_oldest();
        }
        self.connections.len() < MAX_PENDING
    }

    fn drop_oldest(&mut self) {
        if let Some((id, serial)) = self.newest.pop_front()
            && let Some((unplaced, _)) = self.connections.get(&id)
            && !unplaced.is_downloading()
            && unplaced.connection().handshake().serial == serial
        {
            self.remove(id);
        }
    }

    fn insert(&mut self, now: Time, unplaced: Unplaced, attempt: Option<Attempt>) {
        self.sweep_at = self.sweep_at.min(unplaced.deadline(now));
        self.connections.insert(unplaced.connection().link().id(), (Box::new(unplaced), attempt));
    }

    fn remove(&mut self, id: ConnectionId) -> Option<Connection> {
        let (unplaced, attempt) = self.connections.remove(&id)?;
        if let Some(attempt) = attempt {
            self.accepts.remove(&attempt);
        }
        Some(unplaced.into_connection())
    }
}
