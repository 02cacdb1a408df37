//! What a studio's backend does, in a test.

use framelock::{Game, Player, Seat};
use framelock_relay::MemoryStore;

use crate::world::World;

/// The requests of the relay's HTTP interface. Each gives the room's JSON, or the relay's reason
/// for refusing.
pub struct Backend<'a, G: Game> {
    pub(super) world: &'a mut World<G>,
    pub(super) store: &'a MemoryStore,
}

impl<G: Game> Backend<'_, G> {
    /// As `POST /v1/rooms` with this body.
    pub fn book(self, json: &str) -> Result<String, String> {
        self.world.book(json, self.store).map(text)
    }

    /// As `GET /v1/rooms/ROOM`.
    pub fn room(self, room: &str) -> Result<String, String> {
        self.world.backend()?.room(room).map(text).ok_or_else(|| "there is no such room".into())
    }

    /// As `POST /v1/rooms/ROOM/kick`.
    pub fn kick(self, room: &str, name: &str) -> Result<String, String> {
        self.world.kick(room, name).map(text)
    }

    /// As `POST /v1/rooms/ROOM/substitute`.
    pub fn substitute(self, room: &str, seat: Seat, player: Player) -> Result<String, String> {
        self.world.backend()?.substitute(room, seat, player).map(text)
    }

    /// As `POST /v1/rooms/ROOM/commands`.
    pub fn command(self, room: &str, bytes: impl Into<Vec<u8>>) -> Result<String, String> {
        self.world.backend()?.command(room, bytes.into()).map(text)
    }
}

fn text(room: serde_json::Value) -> String {
    room.to_string()
}
