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
mod meter;
mod outbox;
mod pending;
mod relay;
mod rooms;
mod table;
#[cfg(test)]
mod tests;
mod unplaced;
mod window_budget;

pub use address::tunnel_address;
pub(crate) use address::{Via, unmark};
pub(crate) use limits::{ConnectionLimits, Kind, Permit};
pub(crate) use relay::Gauges;
pub use relay::Relay;

slotmap::new_key_type! {
    /// Names a room within one worker.
    struct RoomKey;
}
