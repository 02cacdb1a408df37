//! One worker's rooms: which datagram and which timer belongs to which.

mod output;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::link::{self, ConnectionId, Gate};
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::{Entropy, MatchId, Time};
use slotmap::{DefaultKey as RoomKey, SlotMap};

use crate::context::Context;
use crate::lobby::Lobby;
use crate::peer::Peer;
use crate::room::{Place, Room};
use crate::{Config, Counters, LogFile, Store};
use output::Writes;

/// A relay's logic, to be driven by a socket loop or by a test.
///
/// Give it each datagram with [`handle`](Self::handle), call [`advance`](Self::advance) at its
/// [`deadline`](Self::deadline), and after either [`send`](Self::send) what it has to say.
/// The calls may come in any order, as long as the time never goes back.
pub struct Relay {
    cx: Context,
    lobby: Lobby,
    rooms: SlotMap<RoomKey, Timed>,
    places: HashMap<ConnectionId, (RoomKey, Place)>,
    /// Rooms whose match has not ended.
    by_name: HashMap<String, RoomKey>,
    by_match: HashMap<MatchId, RoomKey>,
    /// An entry counts only while it equals its room's `wake_at`.
    timers: BinaryHeap<Reverse<(Time, RoomKey)>>,
    /// Rooms with something for their file, each once.
    unwritten: Vec<RoomKey>,
    /// Empty between calls, and kept for its memory.
    writes: Writes,
    has_had_a_room: bool,
}

struct Timed {
    room: Room,
    wake_at: Time,
    is_unwritten: bool,
}

impl Relay {
    /// A relay with no rooms.
    ///
    /// `seed` must be secret, since its keys come from it. `unix_time` is the wall clock at
    /// [`Time::ZERO`], and only dates the matches.
    pub fn new(
        config: Config,
        store: impl Store + 'static,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let mut entropy = Entropy::new(seed);
        Self {
            lobby: Lobby::new(Gate::new(entropy.fork())),
            cx: Context::new(config, Box::new(store), entropy, unix_time),
            rooms: SlotMap::new(),
            places: HashMap::new(),
            by_name: HashMap::new(),
            by_match: HashMap::new(),
            timers: BinaryHeap::new(),
            unwritten: Vec::new(),
            writes: Writes::default(),
            has_had_a_room: false,
        }
    }

    /// Takes up a match from a file that [`Store::unfinished`] gave. Its clients then come back
    /// by themselves. A torn tail is cut off; a file with any other flaw is left as it is.
    pub fn reopen(&mut self, now: Time, file: Box<dyn LogFile>) -> io::Result<()> {
        self.cx.now = now;
        let room = Room::reopen(&mut self.cx, file)?;
        if self.by_match.contains_key(&room.match_id()) {
            return Err(io::Error::other("another file holds the same match"));
        }
        let key = self.insert(room);
        self.tidy(key);
        Ok(())
    }

    /// Takes in a datagram. A bad one is counted and dropped.
    pub fn handle(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) {
        self.cx.now = now;
        let Some(id) = ConnectionId::of(datagram) else {
            return self.lobby.handle_unsealed(&mut self.cx, from, datagram);
        };
        if let Some(&(key, place)) = self.places.get(&id) {
            self.rooms[key].room.handle(&mut self.cx, place, from, datagram);
            return self.tidy(key);
        }
        let is_secret = |room: &str, match_id: Option<MatchId>| {
            let key = match_id.map_or(self.by_name.get(room), |id| self.by_match.get(&id));
            key.is_some_and(|&key| self.rooms[key].room.is_secret())
        };
        if let Some((peer, request)) =
            self.lobby.handle_sealed(&mut self.cx, id, (from, datagram), is_secret)
        {
            self.join(peer, *request);
        }
    }

    /// Does all that is due: frames first, then a few handshakes.
    pub fn advance(&mut self, now: Time) {
        self.cx.now = now;
        while let Some(&Reverse((at, key))) = self.timers.peek()
            && at <= now
        {
            self.timers.pop();
            if let Some(timed) = self.rooms.get_mut(key).filter(|timed| timed.wake_at == at) {
                timed.wake_at = Time::NEVER;
                timed.room.advance(&mut self.cx);
                self.tidy(key);
            }
        }
        self.lobby.advance(&mut self.cx, |id| self.places.contains_key(&id));
    }

    /// When [`advance`](Self::advance) next has work. It may be in the past.
    pub fn deadline(&self) -> Time {
        self.timers.peek().map_or(Time::NEVER, |timer| timer.0.0).min(self.lobby.deadline())
    }

    /// The totals so far.
    pub fn counters(&self) -> Counters {
        Counters {
            overflow: self.cx.counters.overflow + self.cx.outbox.dropped,
            ..self.cx.counters
        }
    }

    /// How many rooms it holds, with those that only serve the end of a finished match.
    pub fn rooms(&self) -> usize {
        self.rooms.len()
    }

    #[cfg(feature = "server")]
    pub(crate) fn has_host(&self) -> bool {
        self.cx.config.host.is_some()
    }

    /// Ends every match because its host has left. It is done once every log is complete,
    /// which takes 2 s at most.
    #[cfg(feature = "server")]
    pub(crate) fn wind_up(&mut self, now: Time) -> bool {
        if !std::mem::replace(&mut self.cx.has_host_left, true) {
            self.cx.now = now;
            for key in self.rooms.keys().collect::<Vec<_>>() {
                self.rooms[key].room.advance(&mut self.cx);
                self.tidy(key);
            }
        }
        self.rooms.values().all(|timed| timed.room.is_sealed())
    }

    fn join(&mut self, peer: Peer, request: JoinRequest) {
        let id = peer.link.id();
        let key = match self.find_room(id, &request) {
            Ok(key) => key,
            Err(reason) => return self.refuse(peer, reason),
        };
        let room = &mut self.rooms[key].room;
        match room.choose_place(&self.cx, &request, peer.serial) {
            Ok(place) => {
                self.places.insert(id, (key, place));
                room.admit(&mut self.cx, place, peer, request);
            }
            Err(reason) => self.refuse(peer, reason),
        }
        self.tidy(key);
    }

    fn refuse(&mut self, peer: Peer, reason: Close) {
        tracing::info!(address = %peer.address(), ?reason, "refused a join");
        self.lobby.dismiss(&mut self.cx, peer, reason);
    }

    fn find_room(&mut self, id: ConnectionId, request: &JoinRequest) -> Result<RoomKey, Close> {
        let invalid = |cause: String| Close::Refused(Refusal::Invalid(cause));
        let no_match = Close::Refused(Refusal::NoSuchMatch);
        request.check().map_err(|cause| invalid(cause.to_string()))?;
        // Otherwise two workers could each hold a room of this name.
        if id.route() != link::route(&request.room) {
            return Err(invalid("the handshake's route is not the room's".into()));
        }
        if let Some(resume) = request.resume {
            return self.by_match.get(&resume.match_id).copied().ok_or(no_match);
        }
        if let Some(&key) = self.by_name.get(&request.room) {
            return Ok(key);
        }
        if request.role == Role::Spectator {
            return Err(Close::Refused(Refusal::NoSuchRoom));
        }
        if let Some((room, host)) = &self.cx.config.host {
            if *room != request.room || self.has_had_a_room || self.cx.has_host_left {
                return Err(no_match);
            }
            // A guest who is quicker than the host tries again.
            if *host != request.player.name {
                return Err(Close::TimedOut);
            }
        }
        if self.rooms.len() >= self.cx.config.max_rooms {
            return Err(Close::Refused(Refusal::RelayFull));
        }
        self.has_had_a_room = true;
        let room = Room::new(&mut self.cx, request);
        Ok(self.insert(room))
    }

    /// Of two unfinished matches in one room, the later gets its name.
    fn insert(&mut self, room: Room) -> RoomKey {
        let (name, match_id) = (room.name().to_owned(), room.match_id());
        let is_latest = !room.has_ended()
            && self.by_name.get(&name).is_none_or(|&it| self.rooms[it].room.match_id() < match_id);
        let key = self.rooms.insert(Timed { room, wake_at: Time::NEVER, is_unwritten: false });
        if is_latest {
            self.by_name.insert(name, key);
        }
        self.by_match.insert(match_id, key);
        key
    }

    /// Brings the indexes up to date with whatever a room just did.
    fn tidy(&mut self, key: RoomKey) {
        while let Some((peer, reason)) = self.cx.dismissed.pop() {
            self.places.remove(&peer.link.id());
            self.lobby.dismiss(&mut self.cx, peer, reason);
        }
        let Timed { room, wake_at, is_unwritten } = &mut self.rooms[key];
        if room.wants_write(self.cx.now) && !std::mem::replace(is_unwritten, true) {
            self.unwritten.push(key);
        }
        if room.has_ended() && self.by_name.get(room.name()) == Some(&key) {
            self.by_name.remove(room.name());
        }
        match room.deadline() {
            Some(deadline) if deadline < *wake_at => {
                *wake_at = deadline;
                self.timers.push(Reverse((deadline, key)));
            }
            Some(_) => {}
            None => {
                self.by_match.remove(&room.match_id());
                self.rooms.remove(key);
            }
        }
    }
}
