//! What the operator can ask of one worker.

use std::collections::HashSet;
use std::time::Duration;

use framelock_protocol::message::Refusal;
use framelock_protocol::{MatchId, Time};
use serde_json::Value;

use super::Relay;
use crate::Config;
use crate::census::{Census, Kind, Permit};
use crate::room::{Booking, Order, OrderError, Room};

/// Ends that wait to be catalogued. With more, the whole folder is looked through.
const MAX_ENDED: usize = 4096;

/// The matches whose end record has reached its file since anyone last asked, and the booked
/// ones that were dropped without one.
#[derive(Default)]
pub(crate) struct Ended {
    pub(crate) matches: Vec<(String, MatchId)>,
    pub(crate) has_overflowed: bool,
}

impl Ended {
    pub(super) fn note(&mut self, room: &Room) {
        self.has_overflowed |= self.matches.len() == MAX_ENDED;
        if !self.has_overflowed {
            self.matches.push((room.name().to_owned(), room.match_id()));
        }
    }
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
    pub(crate) fn book(&mut self, now: Time, booking: Booking) -> Result<Value, OrderError> {
        self.cx.now = now;
        if self.by_name.contains_key(&booking.room) {
            return Err(OrderError::Conflict("that room has another match"));
        }
        let permit = match self.cx.is_draining {
            true => Err(Refusal::Draining),
            false => self.cx.census.admit(&self.cx.config, Kind::Room, None),
        };
        let (permit, room) = (
            permit.map_err(OrderError::Unavailable)?,
            Room::book(&mut self.cx, booking, Duration::ZERO),
        );
        let description = room.describe(&self.cx);
        self.insert_booked(room, permit);
        Ok(description)
    }

    /// Takes up a booking that was accepted `age` ago, whatever the limits. A reopened match in
    /// its room had ended by then, so the booking gets the name.
    pub(crate) fn rebook(&mut self, now: Time, booking: Booking, age: Duration) {
        self.cx.now = now;
        self.by_name.remove(&booking.room);
        let room = Room::book(&mut self.cx, booking, age);
        self.insert_booked(room, self.cx.census.readmit_room());
    }

    fn insert_booked(&mut self, room: Room, permit: Permit) {
        let key = self.insert(room, permit);
        self.rooms[key].is_booked = true;
        self.tidy(key);
    }

    /// Returns the room as it stands afterwards.
    pub(crate) fn order(
        &mut self,
        now: Time,
        room: &str,
        order: Order,
    ) -> Result<Value, OrderError> {
        self.cx.now = now;
        let key = *self.by_name.get(room).ok_or(OrderError::NoSuchRoom)?;
        let room = &mut self.rooms[key].room;
        let description = room.obey_operator(&mut self.cx, order).map(|()| room.describe(&self.cx));
        self.tidy(key);
        description
    }

    pub(crate) fn describe_room(&self, name: &str) -> Option<Value> {
        Some(self.rooms[*self.by_name.get(name)?].room.describe(&self.cx))
    }

    pub(crate) fn describe_match(&self, id: MatchId) -> Option<Value> {
        Some(self.rooms[*self.by_match.get(&id)?].room.describe(&self.cx))
    }

    /// Whether it has this match, whose file is not yet complete.
    pub(crate) fn is_unfinished(&self, id: MatchId) -> bool {
        self.by_match.get(&id).is_some_and(|&key| !self.rooms[key].is_noted)
    }

    /// The matches that are in `ended`, or will be.
    pub(crate) fn unreported(&self) -> HashSet<MatchId> {
        let live = self.rooms.values().filter(|it| !it.is_noted).map(|it| it.room.match_id());
        live.chain(self.ended.matches.iter().map(|(_, id)| *id)).collect()
    }

    /// The first `most` names after `after`, of the rooms in which `player` has a seat.
    pub(crate) fn room_names(&self, after: &str, player: Option<&str>, most: usize) -> Vec<String> {
        let rooms = self.by_name.iter().filter(|(name, _)| name.as_str() > after);
        let rooms =
            rooms.filter(|&(_, &key)| player.is_none_or(|it| self.rooms[key].room.seats(it)));
        let mut names: Vec<&String> = rooms.map(|(name, _)| name).collect();
        if names.len() > most {
            names.select_nth_unstable(most);
        }
        names.into_iter().take(most).cloned().collect()
    }

    pub(crate) fn gauges(&self) -> Gauges {
        Gauges {
            rooms: self.by_name.len(),
            connections: self.places.len(),
            undurable: self.rooms.values().filter(|timed| !timed.room.is_durable()).count(),
            is_draining: self.cx.is_draining,
        }
    }

    pub(crate) fn limits(&self) -> (Census, Config) {
        (self.cx.census.clone(), self.cx.config.clone())
    }

    /// `None` on an open relay.
    pub(crate) fn authority(&self) -> Option<std::sync::Arc<dyn crate::authority::Authority>> {
        self.cx.authority.clone()
    }
}
