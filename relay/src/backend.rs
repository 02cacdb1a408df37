//! A backend's requests to one [`Relay`], with no HTTP and no threads, for tests in virtual time.

use std::time::Duration;

use framelock_protocol::{MatchId, Player, Seat, Time};
use serde_json::Value;

use crate::booking::BookingRequest;
use crate::net::Relay;
use crate::room::{Booking, Order};
use crate::store::MemoryStore;

/// It is for the test harness, and no part of the API. An error is the text that HTTP would give.
pub struct Backend<'a> {
    /// The relay.
    pub relay: &'a mut Relay,
    /// The time on its clock.
    pub now: Time,
}

impl Backend<'_> {
    /// As `POST /v1/rooms`. The match gets `id` unless the JSON names one. An origin's match is
    /// looked for in `store`.
    pub fn book(self, json: &str, id: MatchId, store: &MemoryStore) -> Result<Value, String> {
        self.relay.book(self.now, booking(json, id, store)?).map_err(text)
    }

    /// The same for a booking that a restarted relay finds.
    pub fn rebook(self, json: &str, id: MatchId, store: &MemoryStore) -> Result<(), String> {
        self.relay.rebook(self.now, (booking(json, id, store)?, Vec::new()), Duration::ZERO);
        Ok(())
    }

    /// As `GET /v1/rooms/ROOM`.
    pub fn room(self, room: &str) -> Option<Value> {
        self.relay.describe_room(room)
    }

    /// As `POST /v1/rooms/ROOM/kick`.
    pub fn kick(self, room: &str, name: &str) -> Result<Value, String> {
        self.order(room, Order::Kick(name.to_owned()))
    }

    /// As `POST /v1/rooms/ROOM/substitute`.
    pub fn substitute(self, room: &str, seat: Seat, player: Player) -> Result<Value, String> {
        player.check().map_err(text)?;
        let team = Some(player.team);
        self.order(room, Order::Substitute(seat, player, team))
    }

    /// As `POST /v1/rooms/ROOM/commands`.
    pub fn command(self, room: &str, payload: Vec<u8>) -> Result<Value, String> {
        self.order(room, Order::command(None, payload)?)
    }

    fn order(self, room: &str, order: Order) -> Result<Value, String> {
        self.relay.order(self.now, room, order).map_err(text)
    }
}

fn booking(json: &str, id: MatchId, store: &MemoryStore) -> Result<Booking, String> {
    let mut request: BookingRequest = serde_json::from_str(json).map_err(text)?;
    request.default_id(id);
    request.load(|id| Ok(store.open_match(id))).map_err(text)
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
