//! The sizes that both ends agree on.

use std::time::Duration;

/// Seats in a room.
pub const MAX_SEATS: u8 = 128;
/// Frames a second. A day at this rate still fits a [`ViewTime`](crate::ViewTime).
pub const MAX_TICK_RATE: u16 = 144;
/// Game time after which the relay ends a match.
pub const MAX_MATCH_LENGTH: Duration = Duration::from_secs(24 * 60 * 60);
/// The wait between everyone being ready and frame 0.
pub const MAX_COUNTDOWN: Duration = Duration::from_secs(60);

/// Bytes of UTF-8 in the name of a player, a room or a game.
pub const MAX_NAME: usize = 64;
/// Bytes in a seat's loadout.
pub const MAX_LOADOUT: usize = 128;
/// Bytes in a match's options.
pub const MAX_OPTIONS: usize = 4096;
/// Bytes in an outcome's details.
pub const MAX_OUTCOME_DETAILS: usize = 4096;

/// Bytes in an encoded input.
pub const MAX_INPUT: usize = 64;
/// Bytes in an encoded command.
pub const MAX_COMMAND: usize = 8 * 1024;
/// Commands that a seat may have sent and not yet seen in a frame.
pub const COMMAND_WINDOW: usize = 256;
/// Bytes in those commands.
pub const COMMAND_WINDOW_BYTES: usize = 32 * 1024;
/// Bytes in a frame. The relay's budgets keep every frame below it.
pub const MAX_FRAME: usize = 64 * 1024;

/// Bytes of UDP payload in a datagram.
pub const MAX_DATAGRAM: usize = 1200;
/// The same on a path that loses big datagrams: what every IPv4 host must accept.
pub const SMALL_DATAGRAM: usize = 508;
/// Bytes in a message from a client.
pub const MAX_MESSAGE_TO_RELAY: usize = 16 * 1024;
/// Bytes in a message from the relay.
pub const MAX_MESSAGE_TO_CLIENT: usize = 128 * 1024;
