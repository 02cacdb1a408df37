//! Between datagrams and rooms: handshakes, limits, the connection table and the outbox.
//! Like a room, it has no socket, clock or thread of its own.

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

pub(crate) use limits::{ConnectionLimits, Kind};
pub(crate) use relay::Gauges;
pub use relay::Relay;

slotmap::new_key_type! {
    /// Names a room within one worker.
    struct RoomKey;
}
