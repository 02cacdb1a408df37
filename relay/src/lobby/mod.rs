//! Connections that have no place in a room: handshakes, newcomers, downloads, and closed ones.

mod guest;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{ConnectionId, Gate, Hello, Packet, Rejected, Screened};
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::{MatchId, Time};

use crate::authority::Reader;
use crate::census::Kind;
use crate::context::Context;
use crate::peer::Peer;
use guest::{Errand, Guest, close};

/// Proven hellos waiting for their turn. More are dropped, and their senders try again.
const MAX_HELLOS: usize = 1024;
/// Connections without a place. At the limit the oldest that has not said what it wants goes. If
/// there is none, hellos are refused and closes are not repeated.
const MAX_GUESTS: usize = 4096;
/// Handshakes between two looks at the frame timer. Each takes a fraction of a millisecond.
const HANDSHAKES_AT_ONCE: usize = 2;

type Attempt = (SocketAddr, [u8; 8]);

pub(crate) struct Lobby {
    gate: Gate,
    hellos: VecDeque<(SocketAddr, Hello)>,
    /// The accept that was sent to each newcomer, to send again if its hello is repeated.
    accepts: HashMap<Attempt, Vec<u8>>,
    guests: BTreeMap<ConnectionId, Guest>,
    /// The last newcomers with their serials, oldest first. Some have moved on since.
    newcomers: VecDeque<(ConnectionId, u64)>,
    /// Each download holds a clone, which counts them.
    downloads: Arc<()>,
    sweep_at: Time,
}

impl Lobby {
    pub(crate) fn new(gate: Gate) -> Self {
        Self {
            gate,
            hellos: VecDeque::new(),
            accepts: HashMap::new(),
            guests: BTreeMap::new(),
            newcomers: VecDeque::new(),
            downloads: Arc::default(),
            sweep_at: Time::NEVER,
        }
    }

    pub(crate) fn deadline(&self) -> Time {
        if self.hellos.is_empty() { self.sweep_at } else { Time::ZERO }
    }

    pub(crate) fn handle_unsealed(&mut self, cx: &mut Context, from: SocketAddr, datagram: &[u8]) {
        match self.gate.screen(cx.now, from, datagram) {
            Err(_) => cx.counters.reject(Rejected::Malformed),
            Ok(Screened::Reply(reply)) => cx.outbox.push(from, &reply),
            Ok(Screened::Proven(_)) if self.hellos.len() >= MAX_HELLOS => cx.counters.overflow += 1,
            Ok(Screened::Proven(hello)) => match self.accepts.get(&(from, hello.attempt())) {
                Some(accept) => cx.outbox.push(from, accept),
                None if cx.census.allows_handshake(cx.now, &cx.config, from.ip()) => {
                    self.hellos.push_back((from, hello));
                }
                None => cx.counters.over_rate += 1,
            },
        }
    }

    /// Returns the guest if it asks for a place. `check_reader` guards the matches in play.
    pub(crate) fn handle_sealed(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        (from, datagram): (SocketAddr, &[u8]),
        check_reader: impl Fn(&str, Option<MatchId>, &Reader) -> Result<(), Refusal>,
    ) -> Option<(Peer, Box<JoinRequest>)> {
        let Some(guest) = self.guests.get_mut(&id) else {
            cx.counters.reject(Rejected::Forged);
            return None;
        };
        let mut plaintext = [0; MAX_DATAGRAM];
        if let Packet::Close(_) = guest.peer.receive(cx, from, datagram, &mut plaintext)? {
            self.remove(id);
            return None;
        }
        if let Some(request) = guest.listen(cx, &self.downloads, check_reader) {
            return self.remove(id).map(|peer| (peer, request));
        }
        guest.serve(cx);
        self.sweep_at = self.sweep_at.min(guest.deadline(cx.now));
        None
    }

    /// Tells a connection why it is closed.
    pub(crate) fn dismiss(&mut self, cx: &mut Context, mut peer: Peer, reason: Close) {
        let errand = close(cx, &mut peer, reason);
        if self.guests.len() < MAX_GUESTS {
            self.admit(cx.now, Guest { peer, attempt: None, errand });
        }
    }

    /// `is_seated` tells which ids are in use in rooms.
    pub(crate) fn advance(&mut self, cx: &mut Context, is_seated: impl Fn(ConnectionId) -> bool) {
        for _ in 0..HANDSHAKES_AT_ONCE {
            if let Some((from, hello)) = self.hellos.pop_front() {
                self.shake_hands(cx, from, &hello, &is_seated);
            }
        }
        if cx.now < self.sweep_at {
            return;
        }
        self.sweep_at = Time::NEVER;
        let mut expired = Vec::new();
        for (&id, guest) in &mut self.guests {
            if guest.has_expired(cx) {
                expired.push(id);
            } else {
                guest.serve(cx);
                self.sweep_at = self.sweep_at.min(guest.deadline(cx.now));
            }
        }
        for id in expired {
            self.remove(id);
        }
    }

    fn shake_hands(
        &mut self,
        cx: &mut Context,
        from: SocketAddr,
        hello: &Hello,
        is_seated: impl Fn(ConnectionId) -> bool,
    ) {
        let attempt = (from, hello.attempt());
        if let Some(accept) = self.accepts.get(&attempt) {
            return cx.outbox.push(from, accept);
        }
        let authority = cx.authority.clone();
        let secret = hello.key_hint().map(|hint| authority.as_ref()?.secret(hint));
        let permit = match secret {
            Some(None) => Err(Refusal::UnknownKey),
            _ if !self.make_room() => Err(Refusal::RelayFull),
            _ => cx.census.admit(&cx.config, Kind::Connection, Some(from.ip())),
        };
        let permit = match permit {
            Ok(permit) => permit,
            Err(refusal) => {
                cx.counters.refusals += 1;
                return cx.outbox.push(from, &hello.refuse(&refusal));
            }
        };
        let is_free = |id| !is_seated(id) && !self.guests.contains_key(&id);
        let (link, accept) = match self.gate.accept(cx.now, hello, secret.flatten(), is_free) {
            Ok(accepted) => accepted,
            Err(reason) => {
                // The client has the key's first bytes right, and the rest wrong.
                cx.outbox.push(from, &hello.refuse(&Refusal::UnknownKey));
                return cx.counters.reject(reason);
            }
        };
        cx.outbox.push(from, &accept);
        self.accepts.insert(attempt, accept);
        cx.counters.handshakes += 1;
        if self.newcomers.len() == MAX_GUESTS {
            self.drop_oldest_newcomer();
        }
        self.newcomers.push_back((link.id(), cx.counters.handshakes));
        let mut peer = Peer::new(link, from, cx.counters.handshakes, permit);
        peer.is_keyed = secret.is_some();
        let errand = Errand::Unstated { until: cx.now + cx.config.heartbeat_timeout };
        self.admit(cx.now, Guest { peer, attempt: Some(attempt), errand });
    }

    /// A flood of handshakes that lead to nothing must not keep real clients out.
    fn make_room(&mut self) -> bool {
        while self.guests.len() >= MAX_GUESTS && !self.newcomers.is_empty() {
            self.drop_oldest_newcomer();
        }
        self.guests.len() < MAX_GUESTS
    }

    fn drop_oldest_newcomer(&mut self) {
        if let Some((id, serial)) = self.newcomers.pop_front()
            && let Some(Guest {
                peer, errand: Errand::Unstated { .. } | Errand::Closed { .. }, ..
            }) = self.guests.get(&id)
            && peer.serial == serial
        {
            self.remove(id);
        }
    }

    fn admit(&mut self, now: Time, guest: Guest) {
        self.sweep_at = self.sweep_at.min(guest.deadline(now));
        self.guests.insert(guest.peer.link.id(), guest);
    }

    fn remove(&mut self, id: ConnectionId) -> Option<Peer> {
        let guest = self.guests.remove(&id)?;
        if let Some(attempt) = guest.attempt {
            self.accepts.remove(&attempt);
        }
        Some(guest.peer)
    }
}
