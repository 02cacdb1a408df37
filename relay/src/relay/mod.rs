//! One worker's rooms: which datagram and which timer belongs to which.

#[cfg(feature = "http")]
mod admin;
mod entry;
mod output;
#[cfg(all(test, feature = "http"))]
mod tests;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::link::{ConnectionId, Gate};
use framelock_protocol::{Entropy, MatchId, Time};
use slotmap::{DefaultKey as RoomKey, SlotMap};

use crate::authority::Reader;
use crate::census::{Census, Permit};
use crate::context::Context;
use crate::lobby::Lobby;
use crate::room::{Place, Room};
use crate::{Config, Counters, LogFile, Store};
#[cfg(feature = "http")]
pub(crate) use admin::Gauges;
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
    /// The relay picks these keys, so a quick hash is safe.
    places: foldhash::HashMap<ConnectionId, (RoomKey, Place)>,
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
    #[cfg(feature = "http")]
    pub(crate) ended: admin::Ended,
}

struct Timed {
    room: Room,
    wake_at: Time,
    is_unwritten: bool,
    /// Whether the feed has been told of its end.
    #[cfg(feature = "http")]
    is_noted: bool,
    #[cfg(feature = "http")]
    is_booked: bool,
    _permit: Permit,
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
        Self::beside(Census::new(&config), config, Box::new(store), seed, unix_time)
    }

    /// One whose limits count together with those of the other workers that have this census.
    pub(crate) fn beside(
        census: Census,
        config: Config,
        store: Box<dyn Store>,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let mut entropy = Entropy::new(seed);
        Self {
            lobby: Lobby::new(Gate::new(entropy.fork())),
            cx: Context::new(config, census, store, entropy, unix_time),
            rooms: SlotMap::new(),
            places: HashMap::default(),
            by_name: HashMap::new(),
            by_match: HashMap::new(),
            timers: BinaryHeap::new(),
            unwritten: Vec::new(),
            writes: Writes::default(),
            has_had_a_room: false,
            #[cfg(feature = "http")]
            ended: admin::Ended::default(),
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
        let key = self.insert(room, self.cx.census.readmit_room());
        self.tidy(key);
        Ok(())
    }

    /// Takes in a datagram. A bad one is counted and dropped.
    pub fn handle(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) {
        self.cx.now = now;
        self.cx.counters.datagrams_in += 1;
        self.cx.counters.bytes_in += datagram.len() as u64;
        let Some(id) = ConnectionId::of(datagram) else {
            return self.lobby.handle_unsealed(&mut self.cx, from, datagram);
        };
        if let Some(&(key, place)) = self.places.get(&id) {
            self.rooms[key].room.handle(&mut self.cx, place, from, datagram);
            return self.tidy(key);
        }
        let check_reader = |room: &str, match_id: Option<MatchId>, reader: &Reader| {
            let key = match_id.map_or(self.by_name.get(room), |id| self.by_match.get(&id));
            key.map_or(Ok(()), |&key| self.rooms[key].room.check_reader(reader))
        };
        if let Some((peer, request)) =
            self.lobby.handle_sealed(&mut self.cx, id, (from, datagram), check_reader)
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

    /// Changes the keys. Connections stay as they are, and each is given a ticket for the newest.
    #[cfg(feature = "keys")]
    pub fn set_keys(&mut self, keys: crate::Keys) {
        self.cx.authority = Some(std::sync::Arc::new(keys));
        self.cx.key_generation += 1;
    }

    /// From now on it refuses new rooms. Returns how many matches are ending or have a player.
    pub fn drain(&mut self) -> usize {
        self.cx.is_draining = true;
        self.rooms.values().filter(|timed| timed.room.is_in_use()).count()
    }

    /// The date moves against the clock when it is corrected, or the machine sleeps.
    #[cfg(feature = "server")]
    pub(crate) fn set_date(&mut self, now: Time, unix_time: Duration) {
        self.cx.unix_time_at_zero = unix_time.saturating_sub(now.since(Time::ZERO));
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

    /// Of two unfinished matches in one room, the later gets its name.
    fn insert(&mut self, room: Room, _permit: Permit) -> RoomKey {
        let (name, match_id) = (room.name().to_owned(), room.match_id());
        let is_latest = !room.has_ended()
            && self.by_name.get(&name).is_none_or(|&it| self.rooms[it].room.match_id() < match_id);
        let key = self.rooms.insert(Timed {
            #[cfg(feature = "http")]
            is_noted: room.is_sealed(),
            #[cfg(feature = "http")]
            is_booked: false,
            room,
            wake_at: Time::NEVER,
            is_unwritten: false,
            _permit,
        });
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
        #[cfg(feature = "http")]
        if let Timed { room, is_noted: is_noted @ false, .. } = &mut self.rooms[key]
            && room.is_sealed()
            && room.is_written()
        {
            *is_noted = true;
            self.ended.note(room);
        }
        let Timed { room, wake_at, is_unwritten, .. } = &mut self.rooms[key];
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
                #[cfg(feature = "http")]
                if let Timed { room, is_booked: true, is_noted: false, .. } = &self.rooms[key]
                    && !room.has_begun()
                {
                    self.ended.note(room);
                }
                self.rooms.remove(key);
            }
        }
    }
}
