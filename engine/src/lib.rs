//! A deterministic lockstep engine for multiplayer games.
//!
//! Players exchange only inputs. A relay puts them in frames, and every client runs the same
//! simulation on those frames.
//!
//! - Implement [`Game`] for your state, with the numbers in [`math`], and [`rewind`] for shots.
//! - Make a [`Client`], and call [`Client::update`] on every drawn frame. It plays online,
//!   as the host, alone, or from a recording.
//! - Step through a recorded match with [`Replay`].
//! - Write a [`Bot`] to get the `framelock-sim` tools for your game, and implement
//!   [`Draw`](draw::Draw) to get the replay viewer.

mod asset_store;
mod bot;
mod client;
mod desync;
mod download;
pub mod draw;
mod encoding_error;
mod entities;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod event_log;
mod frame;
mod game;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod match_state;
pub mod math;
mod replay;
#[doc(alias = "lag compensation")]
pub mod rewind;
mod rng;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod roster;
mod round_trip;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod rules;
mod session;
mod simulation;
mod stepper;
pub mod transport;
mod typed_rules;

pub use asset_store::{AssetError, AssetStore, assets_hash};
pub use bot::Bot;
pub use client::{
    Client, CommandError, ConnectError, Correction, Drawing, Ending, InstantReplay, Join,
    LocalPlayer, MessageError, PauseError, ReplayControls, Smoother, Stats, Status, Timeline,
    Update, View,
};
pub use desync::Desync;
pub use download::Download;
pub use encoding_error::EncodingError;
pub use entities::{Entities, EntityId};
pub use event_log::Event;
pub use frame::Frame;
pub use framelock_protocol::codec::CodecError;
pub use framelock_protocol::desync::{Field, Finding};
pub use framelock_protocol::frame::{LeaveReason, Presence};
pub use framelock_protocol::log::{EndReason, LogError, SeatHolder};
pub use framelock_protocol::message::{Audience, Refusal, SideMessage, StateHash};
pub use framelock_protocol::{
    FrameNumber, Hash, Header, InvalidValue, MatchId, Origin, Outcome, Pausers, Player,
    RoomSettings, Seat, Sight, StepPanic, TickRate, ViewTime, Voting,
};
pub use game::{Events, Game, Setup};
pub use replay::{Playback, Replay, ReplayError};
pub use rng::Rng;
pub use roster::Issued;
pub use simulation::Simulation;
#[doc(hidden)]
pub use stepper::Stepper;

/// The client for a game that is not a Rust type. It is for the crates in `bindings/` and the
/// viewer, and no part of the API.
#[doc(hidden)]
pub mod untyped {
    pub use crate::client::clip::Clip;
    pub use crate::client::scene::{Blend, Scene};
    pub use crate::client::untyped::UntypedClient;
    pub use crate::desync::Node;
    pub use crate::event_log::EventLog;
    pub use crate::match_state::{MatchState, StepError};
    pub use crate::replay::ReplayRunner;
    pub use crate::roster::{Decoder, FrameChanges, FrameData, Prediction, Roster};
    pub use crate::rules::Rules;

    /// An error of a game's own encoding.
    pub fn encoding_error(cause: String) -> crate::EncodingError {
        crate::EncodingError(cause)
    }
}
