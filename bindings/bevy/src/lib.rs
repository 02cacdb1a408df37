//! Runs a Framelock [`Game`] in a Bevy app.
//!
//! - Add [`FramelockPlugin`], and insert a [`Session`] to begin a match.
//! - Give it the player's input from a system in [`FramelockSystems::Input`].
//! - Read the [`Confirmed`] state, the [`SessionStatus`], and messages such as [`GameEvent`].
//! - Implement [`Synced`] for what is drawn, and add its [`SyncPlugin`].
//!
//! The game's state stays one Rust value, and Bevy's entities only show it. So no system can cause
//! a desync, and a rollback never touches Bevy's world.

mod messages;
mod session;
mod status;
mod sync;

use std::marker::PhantomData;

use bevy::input::InputSystems;
use bevy::prelude::*;
use framelock::Game;

pub use messages::{Cue, GameEvent, ReplayedEvent, ShotReviewed, SideMessageReceived, StateJumped};
pub use session::{Confirmed, Session};
pub use status::{MatchPhase, SessionStats, SessionStatus};
pub use sync::{SyncPlugin, Synced};

/// A [`Game`] whose types can be shared between threads, as Bevy needs. Every such game has it.
pub trait BevyGame:
    Game<Input: Send + Sync, Command: Send + Sync, Event: Send + Sync> + Send + Sync
{
}

impl<G> BevyGame for G where
    G: Game<Input: Send + Sync, Command: Send + Sync, Event: Send + Sync> + Send + Sync
{
}

/// Updates the [`Session`] in each of Bevy's frames. An app has one, after `DefaultPlugins` or
/// Bevy's `TimePlugin` and `StatesPlugin`.
pub struct FramelockPlugin<G>(PhantomData<G>);

impl<G> Default for FramelockPlugin<G> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// These run in this order in `PreUpdate`, after Bevy has read the devices. So a key that was just
/// pressed is sent in the same frame, and all of `Update` sees the result.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FramelockSystems {
    /// For your systems that set the input and give commands. They run while there is a session.
    Input,
    /// Updates the client, the resources and the phase, and writes the messages.
    Update,
    /// Spawns, moves and despawns the [`Synced`] entities.
    Sync,
}

impl<G: BevyGame> Plugin for FramelockPlugin<G> {
    fn build(&self, app: &mut App) {
        let input = FramelockSystems::Input.run_if(resource_exists::<Session<G>>);
        let sets = (input, FramelockSystems::Update, FramelockSystems::Sync);
        let update = (session::update::<G>, session::publish_state::<G>, status::publish::<G>);
        messages::register::<G>(app);
        app.init_state::<MatchPhase>()
            .init_resource::<SessionStatus>()
            .init_resource::<SessionStats>()
            .configure_sets(PreUpdate, sets.chain().after(InputSystems))
            .add_systems(PreUpdate, update.chain().in_set(FramelockSystems::Update));
    }
}
