//! One worker's rooms, by name, by match and by when each is next due.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::ops::Index;
use std::task::Waker;

use framelock_protocol::fleet::RelayAddress;
use framelock_protocol::live::Uplink;
use framelock_protocol::{MatchId, Time};
use slotmap::SlotMap;

use super::RoomKey;
use super::context::NetContext;
use super::events::{Caller, RoomAppend};
use super::inbox::Inbox;
use super::limits::Permit;
use crate::room::{Place, Room};

/// Ends that wait for the feed. A further one gets there later, when its log is closed.
const MAX_ENDED: usize = 4096;

#[derive(Default)]
pub(crate) struct RoomTable {
    entries: SlotMap<RoomKey, Entry>,
    /// Rooms whose match has not ended.
    by_name: HashMap<String, RoomKey>,
    by_match: HashMap<MatchId, RoomKey>,
    /// A timer counts only while it equals its room's `wake_at`.
    timers: BinaryHeap<Reverse<(Time, RoomKey)>>,
    /// Rooms with something for their file, each once.
    appends: VecDeque<RoomKey>,
    ended: Ended,
    /// Matches that were dropped with an incomplete file while it drained. It gets no new rooms
    /// then, which bounds this.
    lost: Vec<(String, MatchId)>,
    is_draining: bool,
    has_had_a_created_room: bool,
}

struct Entry {
    room: Room,
    waker: Waker,
    inbox: Inbox,
    /// A copy of [`Room::awaits_input`], which saves a look at the room for each datagram.
    awaits_input: bool,
    wake_at: Time,
    is_in_appends: bool,
    /// Whether its end has been put in `ended`.
    is_reported: bool,
    origin: Origin,
    mobility: Mobility,
    _permit: Permit,
}

/// In a fleet: whether a room can move to another relay, and where to.
#[derive(Default)]
pub(super) struct Mobility {
    /// Whether it has had a player who cannot follow. That one may only be reconnecting.
    pub(super) is_pinned: bool,
    pub(super) moving_to: Option<Box<RelayAddress>>,
}

/// How a room came to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Created,
    Booked,
    Recovered,
}

/// The matches whose end record has reached its file since anyone last asked, and the booked
/// ones that were dropped without one.
#[derive(Default)]
pub(crate) struct Ended {
    pub(crate) matches: Vec<(String, MatchId)>,
}

impl Ended {
    fn push(&mut self, room: &Room) {
        if self.matches.len() < MAX_ENDED {
            self.matches.push((room.name().to_owned(), room.match_id()));
        }
    }
}

impl RoomTable {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Room> {
        self.entries.values().map(|entry| &entry.room)
    }

    pub(crate) fn get(&self, id: MatchId) -> Option<&Room> {
        Some(&self[self.by_match(id)?])
    }

    /// Whether it has this match, whose file is not yet complete.
    pub(crate) fn is_unfinished(&self, id: MatchId) -> bool {
        self.by_match(id).is_some_and(|key| !self.entries[key].is_reported)
    }

    /// The first `most` names after `after`, of the rooms in which `player` has a seat.
    pub(crate) fn names(&self, after: &str, player: Option<&str>, most: usize) -> Vec<String> {
        let rooms = self.by_name.iter().filter(|(name, _)| name.as_str() > after);
        let rooms = rooms.filter(|&(_, &key)| player.is_none_or(|it| self[key].has_seat_for(it)));
        let mut names: Vec<&String> = rooms.map(|(name, _)| name).collect();
        if names.len() > most {
            names.select_nth_unstable(most);
        }
        names.into_iter().take(most).cloned().collect()
    }

    /// The matches whose files would lack something if the relay stopped now.
    pub(crate) fn incomplete(&self) -> Vec<(String, MatchId)> {
        let held = self.iter().filter(|room| room.has_unwritten());
        held.map(|it| (it.name().to_owned(), it.match_id())).chain(self.lost.clone()).collect()
    }

    pub(super) fn take_ended(&mut self) -> Ended {
        std::mem::take(&mut self.ended)
    }

    pub(super) fn keys(&self) -> Vec<RoomKey> {
        self.entries.keys().collect()
    }

    /// How many rooms have a match that has not ended.
    pub(super) fn named(&self) -> usize {
        self.by_name.len()
    }

    pub(super) fn by_name(&self, name: &str) -> Option<RoomKey> {
        self.by_name.get(name).copied()
    }

    pub(super) fn by_match(&self, id: MatchId) -> Option<RoomKey> {
        self.by_match.get(&id).copied()
    }

    /// Call [`update`](Self::update) after changing it.
    pub(super) fn get_mut(&mut self, key: RoomKey) -> Option<(&mut Room, &mut Inbox, &Waker)> {
        self.entries.get_mut(key).map(|entry| (&mut entry.room, &mut entry.inbox, &entry.waker))
    }

    pub(super) fn mobility(&mut self, key: RoomKey) -> Option<&mut Mobility> {
        self.entries.get_mut(key).map(|entry| &mut entry.mobility)
    }

    /// Keeps an uplink for its room's next call. False if the room should have it now.
    pub(super) fn defer(
        &mut self,
        now: Time,
        (key, place): (RoomKey, Place),
        uplink: &[u8],
    ) -> bool {
        let entry = &mut self.entries[key];
        !entry.awaits_input && !Uplink::reports_gap(uplink) && entry.inbox.push(now, place, uplink)
    }

    pub(super) fn is_draining(&self) -> bool {
        self.is_draining
    }

    pub(super) fn drain(&mut self) {
        self.is_draining = true;
    }

    pub(super) fn has_had_a_created_room(&self) -> bool {
        self.has_had_a_created_room
    }

    /// A booking always gets its room's name. Of two recovered matches in one room, the later does.
    pub(super) fn insert(
        &mut self,
        cx: &NetContext,
        room: Room,
        origin: Origin,
        permit: Permit,
    ) -> RoomKey {
        let (name, match_id) = (room.name().to_owned(), room.match_id());
        let is_latest = || self.by_name(&name).is_none_or(|it| self[it].match_id() < match_id);
        let gets_name = !room.has_ended() && (origin == Origin::Booked || is_latest());
        let key = self.entries.insert_with_key(|key| Entry {
            is_reported: room.is_sealed(),
            room,
            waker: cx.events.waker(Caller::Room(key)),
            inbox: Inbox::default(),
            awaits_input: false,
            wake_at: Time::NEVER,
            is_in_appends: false,
            origin,
            mobility: Mobility::default(),
            _permit: permit,
        });
        if gets_name {
            self.by_name.insert(name, key);
        }
        self.by_match.insert(match_id, key);
        self.has_had_a_created_room |= origin == Origin::Created;
        key
    }

    pub(super) fn deadline(&self) -> Time {
        self.timers.peek().map_or(Time::NEVER, |&Reverse((at, _))| at)
    }

    /// A room that should be advanced by `now`.
    pub(super) fn pop_due(&mut self, now: Time) -> Option<RoomKey> {
        while self.deadline() <= now {
            let Reverse((at, key)) = self.timers.pop()?;
            if let Some(entry) = self.entries.get_mut(key).filter(|entry| entry.wake_at == at) {
                entry.wake_at = Time::NEVER;
                return Some(key);
            }
        }
        None
    }

    pub(super) fn pop_append(&mut self, now: Time) -> Option<RoomAppend> {
        loop {
            let key = self.appends.pop_front()?;
            let Some(entry) = self.entries.get_mut(key) else { continue };
            entry.is_in_appends = false;
            if let Some(append) = entry.room.take_append(now) {
                return Some(RoomAppend::new(key, append));
            }
        }
    }

    /// Follows whatever a room has just done. Returns it if it is over, and has been removed.
    pub(super) fn update(&mut self, now: Time, key: RoomKey) -> Option<Room> {
        let Entry { room, wake_at, is_in_appends, is_reported, awaits_input, .. } =
            &mut self.entries[key];
        *awaits_input = room.awaits_input();
        if room.wants_append(now) && !std::mem::replace(is_in_appends, true) {
            self.appends.push_back(key);
        }
        if room.has_ended() {
            if self.by_name.get(room.name()) == Some(&key) {
                self.by_name.remove(room.name());
            }
            if room.is_sealed() && !room.has_unwritten() && !std::mem::replace(is_reported, true) {
                self.ended.push(room);
            }
        }
        let Some(deadline) = room.deadline() else { return self.remove(key) };
        if deadline < *wake_at {
            *wake_at = deadline;
            self.timers.push(Reverse((deadline, key)));
        }
        None
    }

    fn remove(&mut self, key: RoomKey) -> Option<Room> {
        let Entry { room, origin, is_reported, .. } = self.entries.remove(key)?;
        let (name, match_id) = (room.name(), room.match_id());
        self.by_match.remove(&match_id);
        if origin == Origin::Booked && !is_reported && !room.has_begun() {
            self.ended.push(&room);
        }
        if room.is_sealed() && room.has_unwritten() {
            tracing::error!(room = name, %match_id, "gave up writing the log; the end of the match is lost");
            self.lost.extend(self.is_draining.then(|| (name.to_owned(), match_id)));
        }
        Some(room)
    }
}

impl Index<RoomKey> for RoomTable {
    type Output = Room;

    fn index(&self, key: RoomKey) -> &Room {
        &self.entries[key].room
    }
}
