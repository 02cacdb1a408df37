//! The limits that both ends agree on. Each `MAX_` constant is the most that is allowed.

use std::time::Duration;

/// Seats in a room.
pub const MAX_SEATS: u8 = 128;
/// Players on one link.
pub const MAX_LOCAL_PLAYERS: usize = 8;
/// Players who take a seat in one match after it has begun, with the substitutes.
pub const MAX_LATE_JOINS: u32 = 1024;
/// Frames a second. A day at this rate still fits a [`ViewTime`](crate::ViewTime).
pub const MAX_TICK_RATE: u16 = 144;
/// Game time after which the relay ends a match.
pub const MAX_MATCH_LENGTH: Duration = Duration::from_secs(24 * 60 * 60);
/// The wait between everyone being ready and frame 0.
pub const MAX_COUNTDOWN: Duration = Duration::from_secs(60);
/// The time between two datagrams of frames, unless a single frame lasts longer.
pub const MAX_SEND_INTERVAL: Duration = Duration::from_millis(200);
/// How long a strict room's frame may wait for an input.
pub const MAX_STRICT_TIMEOUT: Duration = Duration::from_secs(60);
/// The least time that a pause is charged, which bounds the number of pauses.
pub const MIN_PAUSE: Duration = Duration::from_secs(1);
/// Spectators in a room.
pub const MAX_SPECTATORS: u16 = 1000;
/// How far spectators can be kept behind the players.
pub const MAX_SPECTATOR_DELAY: Duration = Duration::from_secs(30 * 60);

/// Bytes of UTF-8 in the name of a player, a room or a game.
pub const MAX_NAME: usize = 64;
/// Bytes in a token or a ticket.
pub const MAX_TOKEN: usize = 2048;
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
/// Payload bytes in those commands.
pub const COMMAND_WINDOW_BYTES: usize = 32 * 1024;
/// Bytes of commands in a frame. The command that reaches it is the last, and the rest wait.
pub const FRAME_COMMAND_BUDGET: usize = 768;
/// Bytes that a command counts for in addition to its payload.
pub const COMMAND_OVERHEAD: usize = 8;
/// Bytes in a frame. The relay's budgets keep every frame below it.
pub const MAX_FRAME: usize = 64 * 1024;

/// Bytes in a serialized state, before compression. A larger state cannot be sent as a snapshot.
pub const MAX_SNAPSHOT: usize = 16 << 20;
/// Compressed bytes of a snapshot that a client sends in a second.
pub const SNAPSHOT_RATE: u32 = 256 * 1024;
/// State hashes in a [`ToRelay::Inquire`](crate::message::ToRelay::Inquire).
pub const MAX_INQUIRY: usize = 256;
/// Fields that a desync report lists. Further ones are only counted.
pub const MAX_FIELDS: usize = 24;
/// Bytes in such a field's path, and in each of its values.
pub const MAX_FIELD_TEXT: usize = 200;
/// Bytes in a reported panic's message.
pub const MAX_PANIC_MESSAGE: usize = 1024;
/// Bytes in the text of its frame's inputs.
pub const MAX_PANIC_INPUTS: usize = 4096;
/// Panics that one match's log holds.
pub const MAX_PANIC_REPORTS: usize = 8;

/// Bytes in a side message.
pub const MAX_SIDE_MESSAGE: usize = 1024;
/// Bytes that a side message counts for in addition to its own.
pub const SIDE_MESSAGE_OVERHEAD: usize = 128;
/// Bytes of side messages, with their overhead, that a player may send in a second.
pub const SIDE_MESSAGE_RATE: u32 = 2048;
/// The burst that this rate limit allows.
pub const SIDE_MESSAGE_BURST: u32 = 4096;

/// Bytes of datagrams that a client may send in a second, for each of its players. Stream
/// acknowledgements and a snapshot that the relay asked for come on top of it.
pub const UPLOAD_RATE: u32 = 32 * 1024;
/// Bytes of UDP payload in a datagram.
pub const MAX_DATAGRAM: usize = 1200;
/// The same on a path that drops big datagrams. Every IPv4 host must accept this size.
pub const SMALL_DATAGRAM: usize = 508;
/// Bytes in a message from a client.
pub const MAX_MESSAGE_TO_RELAY: usize = 16 * 1024;
/// Bytes in a message from the relay.
pub const MAX_MESSAGE_TO_CLIENT: usize = 128 * 1024;
