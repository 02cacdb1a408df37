//! A deterministic lockstep engine for multiplayer games.
//!
//! Players exchange only inputs. A relay puts them in frames, and every client runs the same
//! simulation on those frames.
//!
//! - Implement [`Game`] for your state, with the numbers in [`math`], and [`rewind`] for shots.
//! - Make a [`Client`], and call [`Client::update`] on every drawn frame.
//! - Run a recorded match again with [`Replay`].
//! - Write a [`Bot`] to get the `framelock-sim` tools for your game.

mod bot;
mod client;
mod download;
mod entities;
mod frame;
mod game;
pub mod math;
mod replay;
pub mod rewind;
mod rng;
mod roster;
mod session;
mod simulation;
pub mod transport;

pub use bot::Bot;
pub use client::{Client, CommandError, ConnectError, Ending, Join, Stats, Status, Update, View};
pub use download::Download;
pub use entities::{Entities, EntityId};
pub use frame::{Frame, Issued};
pub use framelock_protocol::frame::{LeaveReason, Presence};
pub use framelock_protocol::log::{EndReason, LogError};
pub use framelock_protocol::message::Refusal;
pub use framelock_protocol::{
    FrameNumber, Hash, Header, InvalidValue, MatchId, Outcome, Player, RoomSettings, Seat, Sight,
    TickRate, ViewTime,
};
pub use game::{Event, Events, Game, Setup};
pub use replay::{Playback, Replay, ReplayError};
pub use rng::Rng;
pub use simulation::{EncodingError, Simulation};
