//! A client's side of the protocol, on bytes: it knows seats and frames, and no game.
//!
//! [`Session`] only routes. Each rule belongs to one part, whose state is private:
//!
//! - The link: `connector` gets one, `admission` follows its join and welcome, `timing` measures
//!   it, and `send_schedule` says when to send on it. The connector asks `endpoints` where to
//!   dial, has `dialer` do so, and leaves a WebSocket when one of the `udp_trials` succeeds.
//!   In a fleet, `fleet_route` says which relays to dial, and `standby` prepares for a move.
//! - The seats: each `seat` has its inputs and commands, `seats` puts them all on the link, and
//!   `pause` has the first one's pauses.
//! - The holder of the seat: `holder` has the name and the token, `requests` what each new link
//!   must be told, and `side_messages` the chat.
//! - The match: `frames` has the header and the frames, `liveness` how evenly they come, and
//!   `snapshot_download` and `snapshot_upload` the states in transit. `tail` keeps the newest
//!   frames for a relay that adopts the match.

mod admission;
mod awake;
mod clock;
mod commands;
mod connector;
mod dialer;
mod endpoints;
mod event;
mod fleet_route;
mod frame_queue;
mod frames;
mod holder;
mod inputs;
mod jitter;
mod liveness;
mod pause;
mod peaks;
mod queueing;
mod requests;
mod router;
mod seat;
mod seats;
mod send_schedule;
mod side_messages;
mod snapshot_download;
mod snapshot_upload;
mod standby;
mod tail;
mod timing;
mod udp_trials;

pub(crate) use commands::MAX_QUEUED;
pub(crate) use connector::{Connector, MAX_DATAGRAMS, Received};
pub(crate) use event::SessionEvent;
pub(crate) use router::Session;
pub(crate) use timing::Targets;
