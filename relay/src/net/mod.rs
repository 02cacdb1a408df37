//! Between datagrams and rooms: handshakes, limits, the connection table and the outbox.
//! Like a room, it has no socket, clock or thread of its own.

mod address;
mod admission;
mod connection;
mod context;
mod download;
mod events;
mod inbox;
mod limits;
mod lookup;
mod meter;
mod outbox;
mod pending;
mod relay;
mod relays;
mod rooms;
mod routes;
mod table;
#[cfg(test)]
mod tests;
mod unplaced;
mod window_budget;

pub use address::tunnel_address;
pub(crate) use address::{Via, unmark};
pub(crate) use limits::{ConnectionLimits, Kind, Permit};
pub(crate) use lookup::{Lookup, Purpose, Resolution, Tails};
pub(crate) use relay::Gauges;
pub use relay::Relay;
pub(crate) use relays::{RelayHandle, Relays, RoomPage};
pub(crate) use routes::Routes;
pub(crate) use table::Followers;

slotmap::new_key_type! {
    /// Names a room within one worker.
    struct RoomKey;
}
